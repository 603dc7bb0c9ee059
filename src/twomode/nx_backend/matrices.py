"""Convert an undirected NetworkX graph to a biadjacency matrix."""

from collections.abc import Hashable
from itertools import chain, repeat

import numpy as np

from twomode.engine import label_components
from twomode.interop import to_object_array
from twomode.nx_backend.edges import NxGraph, get_adjacency, index_neighbors
from twomode.sparse import Csr, lengths_to_indptr, select_columns


def split_sides(graph: NxGraph) -> tuple[list[Hashable], list[Hashable], Csr, Csr] | None:
    """Return the row nodes, the column nodes, the matrix and its transpose, or None if not bipartite."""
    nodes = list(graph)
    _, adjacency = index_neighbors(get_adjacency(graph)[0], nodes, initial_nodes=nodes)
    # As a biadjacency matrix this is the bipartite double cover. An odd cycle connects a node's two copies.
    first_labels, second_labels = np.split(label_components(adjacency), 2)
    if (first_labels == second_labels).any():
        return None
    is_row, node_array = first_labels < second_labels, to_object_array(nodes)
    matrix = select_columns(adjacency.take(np.flatnonzero(is_row)), ~is_row)
    return node_array[is_row].tolist(), node_array[~is_row].tolist(), matrix, matrix.transpose()


def build_biadjacency(
    graph: NxGraph, rows: list[Hashable], columns: list[Hashable], weight: str | None
) -> Csr:
    """Return the weights of the edges from `rows` to `columns`, with unsorted indices."""
    adjacency = graph._adj  # type: ignore[attr-defined]
    neighbors = [adjacency.get(node, {}) for node in rows]
    index_by_node = {node: index for index, node in enumerate(columns)}
    indptr = lengths_to_indptr(np.fromiter(map(len, neighbors), np.int64, len(rows)))
    indices = np.fromiter(map(index_by_node.get, chain.from_iterable(neighbors), repeat(-1)), np.int32)
    weights = None
    if weight is not None:
        weights = np.array([data.get(weight, 1) for row in neighbors for data in row.values()], np.float64)
    return Csr(indptr, indices, weights, len(columns)).filter_entries(indices >= 0)
