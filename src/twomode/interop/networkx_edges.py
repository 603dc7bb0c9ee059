"""Add the entries of a sparse matrix to a NetworkX graph in bulk."""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import networkx as nx

from twomode.interop.python_objects import to_object_array
from twomode.runtime import Ints
from twomode.sparse import Csr

# Only the stubs make `nx.Graph` subscriptable. `inspect.signature` does not evaluate an alias.
type NetworkxGraph = nx.Graph[Any]


def add_networkx_edges(graph: Any, nodes: NDArray[np.object_], matrix: Csr, data: list[Any]) -> None:
    """Give a graph that already holds `nodes` one edge for each entry, whose attributes are in `data`.

    In a multigraph, `data` maps each pair's keys to their attributes. An undirected pair is listed once.
    """
    # NetworkX keeps one attribute dict under both ends of an edge. `add_edges_from` is several times slower.
    attribute_dicts = to_object_array(data)
    entry_indices: Any = np.arange(matrix.nnz)
    transpose = matrix.with_weights(entry_indices).to_scipy(copy=False).tocsc()
    entry_order = np.asarray(transpose.data, np.intp)
    incoming = graph._pred if graph.is_directed() else graph._adj
    _fill_adjacency(
        incoming, nodes, transpose.indptr, transpose.indices, attribute_dicts[entry_order].tolist()
    )
    _fill_adjacency(graph._adj, nodes, matrix.indptr, matrix.indices, data)


def _fill_adjacency(
    adjacency: Any, nodes: NDArray[np.object_], indptr: Ints, indices: Ints, data: list[Any]
) -> None:
    edges = zip(nodes[indices].tolist(), data, strict=True)
    lengths = np.diff(indptr)
    nonempty = np.flatnonzero(lengths)
    for node, length in zip(nodes[nonempty].tolist(), lengths[nonempty].tolist(), strict=True):
        adjacency[node].update(islice(edges, length))
