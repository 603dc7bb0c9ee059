"""Convert the two-step paths of a NetworkX graph to CSR matrices, and the engine's result to edges."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import chain, count
from typing import Any

import networkx as nx
import numpy as np

from twomode.engine import Engine, NodeStatsArrays, PairFilter, intersect_rows
from twomode.formula import parse_formula
from twomode.interop import add_networkx_edges, pause_garbage_collector, rows_to_lists, to_object_array
from twomode.sparse import Csr, lengths_to_indptr

type NxGraph = nx.Graph[Any]
type _Adjacency = Mapping[Hashable, Collection[Hashable]]


def add_projected_edges(
    B: NxGraph, sources: list[Hashable], graph: NxGraph, measure: str | None, n_other: int
) -> None:
    """Add to `graph` an edge from each source to every other node two steps away in `B`.

    NetworkX requires neither a whole side nor a bipartite graph, so the nodes of each step are indexed in
    order of appearance. The sources get the first target indices, so an undirected pair is computed once.
    """
    directed, formula = B.is_directed(), parse_formula(measure or "count")
    outgoing, incoming = get_adjacency(B)
    with pause_garbage_collector():
        common_neighbors, source_matrix = index_neighbors(outgoing, sources)
        targets, inverted_index = index_neighbors(outgoing, common_neighbors, initial_nodes=sources)
        source_indices = np.arange(len(sources))
        if directed:
            pair_filter = PairFilter(
                exclude=Csr(
                    np.arange(len(source_indices) + 1), source_indices.astype(np.int32), None, len(targets)
                )
            )
        else:
            pair_filter = PairFilter(first_target=source_indices + 1)
        degrees = np.ones(len(targets))
        if "deg_v" in formula.tree.names:
            degrees[:] = np.fromiter(map(len, map(incoming.__getitem__, targets)), np.int64, len(targets))
        engine = Engine(
            formula,
            inverted_index,
            target_stats=NodeStatsArrays(degrees, degrees, np.sqrt(degrees)),
            neighbor_stats=inverted_index,
            n_nodes=0,
            n_other=n_other,
        )
        pairs = engine.multiply(source_matrix, pair_filter, threads=1, progress=False)

        edge_data: list[dict[Any, object]]
        if graph.is_multigraph():
            via = intersect_rows(source_matrix, inverted_index, inverted_index.transpose(), pairs, 1)
            edge_data = [
                {z: {} for z in keys} for keys in rows_to_lists(to_object_array(common_neighbors), via)
            ]
        elif measure is None:
            edge_data = [{} for _ in range(pairs.nnz)]
        else:
            weights = pairs.values.astype(np.int64) if measure == "count" else pairs.values
            edge_data = [{"weight": weight} for weight in weights.tolist()]
        graph.add_nodes_from(targets[len(sources) :])
        add_networkx_edges(graph, to_object_array(targets), pairs, edge_data)


def get_adjacency(B: Any) -> tuple[_Adjacency, _Adjacency]:
    """Return the successors and predecessors: the internal dicts, unless a subclass may override them."""
    if type(B) in (nx.Graph, nx.DiGraph):
        return B._adj, B._pred if B.is_directed() else B._adj
    return B, B.pred if B.is_directed() else B.adj


def index_neighbors(
    adjacency: _Adjacency, nodes: list[Hashable], initial_nodes: Iterable[Hashable] = ()
) -> tuple[list[Hashable], Csr]:
    """Return `initial_nodes` and then the other neighbors of `nodes`, and the matrix from `nodes` to them."""
    counter = count()
    index_by_node: dict[Hashable, int] = defaultdict(
        counter.__next__, zip(initial_nodes, counter, strict=False)
    )
    neighbors = list(map(adjacency.__getitem__, nodes))
    indptr = lengths_to_indptr(np.fromiter(map(len, neighbors), np.int64, len(nodes)))
    indices = np.fromiter(
        map(index_by_node.__getitem__, chain.from_iterable(neighbors)), np.int32, indptr[-1]
    )
    return list(index_by_node), Csr(
        indptr, indices, None, len(index_by_node)
    ).transpose().transpose()  # sorts each row
