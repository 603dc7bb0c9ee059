"""Limits on the number of nodes in a plot."""

from dataclasses import dataclass

from twomode.errors import InputError
from twomode.graph import Nodes
from twomode.runtime import Ints, check_count, format_option

MAX_NODES = 1_000


@dataclass(frozen=True)
class NodeLimit:
    """Draw all nodes if there are at most `threshold`, and otherwise `subset_size` of them."""

    threshold: int
    subset_size: int

    def apply_max_nodes(self, max_nodes: int | None) -> NodeLimit:
        """Validate `max_nodes`, and return the limit that it sets, or this limit if it is None."""
        check_count("max_nodes", max_nodes, 2)
        if max_nodes is not None and max_nodes > MAX_NODES:
            raise InputError(
                f"{format_option('max_nodes')} must be at most {MAX_NODES:,}, got {max_nodes:,}. "
                "For more nodes, write a .gexf file and open it in Gephi."
            )
        return self if max_nodes is None else NodeLimit(max_nodes, max_nodes)

    def get_drawn_count(self, count: int) -> int:
        """Return how many of `count` nodes to draw."""
        return count if count <= self.threshold else self.subset_size


def format_most_active_note(node_indices: Ints, nodes: Nodes) -> str:
    is_complete = len(node_indices) == len(nodes)
    return "" if is_complete else f"Showing the {len(node_indices):,} most active of {len(nodes):,} nodes."
