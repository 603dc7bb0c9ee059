"""Selection of the nodes to draw from both sides of a graph."""

import numpy as np

from twomode.graph import Bipartite, get_side
from twomode.plot.scene.node_limits import NodeLimit
from twomode.runtime import Ints
from twomode.sparse import select_top_k


def select_bipartite_subgraph(g: Bipartite, node_limit: NodeLimit) -> tuple[Ints, Ints, str]:
    """Return the left and right node indices to draw, and a caption note.

    The smaller side is selected by degree, and the other by the number of edges to that selection.
    """
    counts = [node_limit.get_drawn_count(size) for size in g.shape]
    side = get_side(g, g.sides[g.shape[0] > g.shape[1]])
    first = np.sort(select_top_k(side.matrix.deg, counts[not side.is_left]))
    edge_counts = np.bincount(side.matrix.take(first).indices, minlength=side.matrix.n_cols)
    second = np.sort(
        select_top_k(edge_counts + side.other.matrix.deg / (side.matrix.n_rows + 1), counts[side.is_left])
    )
    # A node whose neighbors are all omitted would look isolated.
    second = second[(edge_counts[second] > 0) | (side.other.matrix.lengths[second] == 0)]
    is_covered = np.isin(first, side.other.matrix.take(second).indices)
    first = first[is_covered | (side.matrix.lengths[first] == 0)]
    left, right = (first, second) if side.is_left else (second, first)
    descriptions = [
        f"{len(selected):,} of {len(nodes):,} {nodes.name}"
        for selected, nodes in ((left, g.left), (right, g.right))
        if len(selected) < len(nodes)
    ]
    return (
        left,
        right,
        f"Showing the best-connected {' and '.join(descriptions)} nodes." if descriptions else "",
    )
