"""Build NetworkX and igraph graphs from the arrays of a projection."""

from collections.abc import Mapping
from typing import Any

lazy import igraph
lazy import networkx as nx

from twomode.errors import InputError
from twomode.graph import Nodes
from twomode.interop import add_networkx_edges, pause_garbage_collector, to_object_array
from twomode.projection.edge_batches import EdgeColumn
from twomode.projection.size_checks import check_export_memory
from twomode.projection.via import Via
from twomode.runtime import import_extra
from twomode.sparse import Csr

_NETWORKX_BYTES_PER_EDGE = 350
_IGRAPH_BYTES_PER_EDGE = 150


def build_networkx_graph(
    nodes: Nodes, matrix: Csr, columns: Mapping[str, EdgeColumn | Via], *, directed: bool, multigraph: bool
) -> nx.Graph:  # type: ignore[type-arg]  # generic only in the stubs
    """See `Projection.to_networkx`. `columns` holds the edge attributes, starting with `weight`."""
    parallel_edge_count = 0
    if multigraph:
        if not isinstance(via := columns.get("via"), Via):
            raise InputError(
                "multigraph=True gives one edge for each shared neighbor. Project with via=True first."
            )
        parallel_edge_count = via.matrix.nnz
    check_export_memory((matrix.nnz + parallel_edge_count) * _NETWORKX_BYTES_PER_EDGE, "The NetworkX graph")
    graph_types = (nx.MultiGraph, nx.MultiDiGraph) if multigraph else (nx.Graph, nx.DiGraph)
    graph: nx.Graph[Any] = graph_types[directed]()
    ids = nodes.ids.tolist()
    with pause_garbage_collector():
        graph.add_nodes_from(ids)
        if nodes.attributes is not None:
            for node, record in zip(ids, nodes.to_records(), strict=True):
                graph.nodes[node].update(record)
        lists = {name: column.tolist() for name, column in columns.items()}
        edge_data: list[dict[Any, object]] = [{"weight": weight} for weight in lists.pop("weight")]
        edge_keys = lists.pop("via") if multigraph else []
        for name, values in lists.items():
            for attributes, value in zip(edge_data, values, strict=True):
                attributes[name] = value
        if multigraph:
            edge_data = [
                {key: data.copy() for key in keys} for data, keys in zip(edge_data, edge_keys, strict=True)
            ]
        add_networkx_edges(graph, to_object_array(ids), matrix, edge_data)
    return graph


def build_igraph_graph(
    nodes: Nodes, matrix: Csr, columns: Mapping[str, EdgeColumn | Via], *, directed: bool
) -> igraph.Graph:
    """See `Projection.to_igraph`."""
    import_extra("igraph", "igraph")
    check_export_memory(matrix.nnz * _IGRAPH_BYTES_PER_EDGE, "The igraph graph")
    indices = to_object_array(range(len(nodes)))  # one Python int for each node, not two for each edge
    edges = zip(indices[matrix.get_entry_rows()].tolist(), indices[matrix.indices].tolist(), strict=True)
    graph = igraph.Graph(len(nodes), edges, directed=directed)
    graph.vs["name"] = nodes.ids.tolist()
    if nodes.attributes is not None:
        records = nodes.to_records()
        for name in nodes.attributes.columns:
            graph.vs["name_" if name == "name" else name] = [record.get(name) for record in records]
    for name, column in columns.items():
        graph.es[name] = column.tolist()
    return graph
