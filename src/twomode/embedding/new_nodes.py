"""Match the edges of new nodes to the neighbors that an embedding knows."""

import numpy as np

from twomode.display import format_count
from twomode.embedding.network import build_network
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes
from twomode.runtime import emit_warning
from twomode.sparse import Csr, sort_columns


def match_neighbors(g: Bipartite, side_name: str, neighbors: Nodes) -> tuple[Nodes, Csr]:
    """Return the new nodes of `g`, and their edges with indices into `neighbors` as the columns."""
    if not isinstance(g, Bipartite):
        raise InputError(f"g must be a Bipartite graph, got {type(g).__name__}. Create one with tm.read.")
    if side_name in g.sides:
        side = g.sides.index(side_name)
    elif neighbors.name in g.sides:
        side = 1 - g.sides.index(neighbors.name)
    else:  # the sides have other names, so the neighbors are the side with more known ids
        known_counts = [(neighbors.match_indices(nodes.ids) >= 0).sum() for nodes in (g.right, g.left)]
        if known_counts[0] and known_counts[1]:
            raise InputError(
                f"Both sides of g, {g.sides}, have ids of {neighbors.name}. Name one of them {side_name!r}."
            )
        side = int(np.argmax(known_counts))
    network = build_network(g, g.sides[side], "an embedding")
    nodes, edges = network.sides[side], network.matrices[side]
    columns = neighbors.match_indices(network.sides[1 - side].ids).astype(np.int32)[edges.indices]
    known = Csr(edges.indptr, columns, edges.weights, len(neighbors)).filter_entries(columns >= 0)
    if edges.nnz and not known.nnz:
        raise InputError(
            f"The embedding knows no {neighbors.name} of these edges, such as "
            f"{network.sides[1 - side].ids[:1].tolist()[0]!r}. Check the columns and their ids."
        )
    if known.nnz < edges.nnz:
        emit_warning(
            f"Ignored {format_count(edges.nnz - known.nnz, 'edge')} to {neighbors.name} ids that the "
            "embedding does not know. "
            f"Nodes with no known neighbor get zeros: {np.sum(known.lengths == 0):,}."
        )
    return nodes, sort_columns(known)
