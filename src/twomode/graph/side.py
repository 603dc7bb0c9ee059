"""A view of a graph in which one side's nodes are the rows."""

from dataclasses import dataclass

import numpy as np

from twomode.errors import InputError
from twomode.graph.bipartite import Bipartite, drop_zero_edges
from twomode.graph.nodes import Nodes
from twomode.graph.side_names import is_left_side
from twomode.sparse import Csr


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a graph."""

    graph: Bipartite
    is_left: bool

    @property
    def nodes(self) -> Nodes:
        return self.graph.left if self.is_left else self.graph.right

    @property
    def matrix(self) -> Csr:
        """The biadjacency matrix with this side's nodes as rows. Column indices are sorted."""
        return self.graph.biadjacency if self.is_left else self.graph.transpose

    @property
    def other(self) -> Side:
        return Side(self.graph, not self.is_left)

    @property
    def positive(self) -> Side:
        """The same side of `graph.positive`."""
        return Side(self.graph.positive, self.is_left)

    @property
    def nonzero(self) -> Side:
        """The same side of `drop_zero_edges(graph)`."""
        return Side(drop_zero_edges(self.graph), self.is_left)

    @property
    def active_count(self) -> int:
        """The number of nodes with at least one stored entry."""
        return int(np.count_nonzero(self.matrix.lengths))


def get_side(g: Bipartite, name: str, parameter: str = "onto") -> Side:
    """Validate a caller's graph and side name, and return that side. `parameter` names `name` in errors."""
    if not isinstance(g, Bipartite):
        advice = (
            "Pass the graph that it came from." if hasattr(g, "directed") else "Make one with tm.read(...)."
        )
        raise InputError(f"Expected a Bipartite graph, got {type(g).__name__}. {advice}")
    return Side(g, is_left_side(g.sides, name, parameter))
