"""The backend's projections. Their signatures, results and errors are those of `networkx.bipartite`."""

from collections.abc import Callable, Collection, Hashable

import networkx as nx

from twomode.nx_backend.dispatch import clear_conversion_cache

# NetworkX loads this package for any function that a priority setting covers, so NumPy must load lazily.
lazy from twomode.nx_backend.edges import NxGraph, add_projected_edges


def projected_graph(B: NxGraph, nodes: Collection[Hashable], multigraph: bool = False) -> NxGraph:
    clear_conversion_cache(B)
    if B.is_multigraph():
        raise nx.NetworkXError("not defined for multigraphs")
    return _add_projection(B, nodes, _create_edgeless_graph(B, nodes, multigraph), None)


def weighted_projected_graph(B: NxGraph, nodes: Collection[Hashable], ratio: bool = False) -> NxGraph:
    graph = _create_edgeless_graph(B, nodes)
    n_other = len(B) - len(nodes)
    if n_other < 1:
        raise nx.NetworkXAlgorithmError(
            f"the size of the nodes to project onto ({len(nodes)}) is >= the graph size ({len(B)}). "
            "Give the nodes of one side, each once."
        )
    return _add_projection(B, nodes, graph, "ratio" if ratio else "count", n_other)


def collaboration_weighted_projected_graph(B: NxGraph, nodes: Collection[Hashable]) -> NxGraph:
    # Newman's measure, in which a neighbor of out-degree 1 (possible in a directed graph) adds nothing.
    return _add_projection(
        B, nodes, _create_edgeless_graph(B, nodes), "sum(min(deg_z - 1, 1) / max(deg_z - 1, 1))"
    )


def overlap_weighted_projected_graph(
    B: NxGraph, nodes: Collection[Hashable], jaccard: bool = True
) -> NxGraph:
    return _add_projection(B, nodes, _create_edgeless_graph(B, nodes), "jaccard" if jaccard else "overlap")


def generic_weighted_projected_graph(
    B: NxGraph,
    nodes: Collection[Hashable],
    weight_function: Callable[[NxGraph, Hashable, Hashable], object] | None = None,
) -> NxGraph:
    graph = _add_projection(
        B, nodes, _create_edgeless_graph(B, nodes), "count" if weight_function is None else None
    )
    if weight_function is not None:
        # As in NetworkX, an undirected pair is evaluated in both orders, and the later value is kept.
        for u in nodes:
            for v, data in graph._adj[u].items():  # type: ignore[attr-defined]
                data["weight"] = weight_function(B, u, v)
    return graph


def _create_edgeless_graph(B: NxGraph, nodes: Collection[Hashable], multigraph: bool = False) -> NxGraph:
    clear_conversion_cache(B)
    graph_types = (nx.MultiGraph, nx.MultiDiGraph) if multigraph else (nx.Graph, nx.DiGraph)
    graph: NxGraph = graph_types[B.is_directed()]()
    attributes = B.nodes
    graph.graph.update(B.graph)
    attributes_by_node = {node: attributes[node] for node in nodes}
    graph.add_nodes_from(attributes_by_node)
    for node, data in graph.nodes.items():
        data.update(attributes_by_node[node])
    return graph


def _add_projection(
    B: NxGraph, nodes: Collection[Hashable], graph: NxGraph, measure: str | None, n_other: int = 0
) -> NxGraph:
    add_projected_edges(B, list(dict.fromkeys(nodes)), graph, measure, n_other)
    return graph
