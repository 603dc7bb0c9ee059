"""Convert to and from NetworkX, where both sides share one namespace of ids."""

import numbers
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

import numpy as np
lazy import networkx as nx
lazy import pandas as pd

from twomode.errors import InputError
from twomode.graph.attribute_frames import infer_attribute_types
from twomode.graph.encoding import encode
from twomode.graph.nodes import Nodes
from twomode.interop import NetworkxGraph, add_networkx_edges, pause_garbage_collector, to_object_array
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr


def to_networkx(left: Nodes, right: Nodes, matrix: Csr) -> NetworkxGraph:
    graph: NetworkxGraph = nx.Graph(left=left.name, right=right.name)
    keys = _build_node_keys(left, right)
    for side, nodes in enumerate((left, right)):
        records = ({**record, "bipartite": side} for record in nodes.to_records())
        graph.add_nodes_from(zip(keys[side], records, strict=True))
    with pause_garbage_collector():
        # As one square matrix, with the right side's nodes after the left's.
        indptr = np.pad(matrix.indptr, (0, len(right)), "edge")
        square = Csr(indptr, matrix.indices + len(left), None, len(left) + len(right))
        data = [{"weight": weight} for weight in matrix.values.tolist()]
        add_networkx_edges(graph, to_object_array(keys[0] + keys[1]), square, data)
    return graph


def _build_node_keys(left: Nodes, right: Nodes) -> tuple[list[Hashable], list[Hashable]]:
    """Return the ids of both sides, or `(side, id)` pairs if any id is on both sides."""
    left_ids, right_ids = left.ids.tolist(), right.ids.tolist()
    if set(left_ids).isdisjoint(right_ids):
        return left_ids, right_ids
    return [(left.name, node) for node in left_ids], [(right.name, node) for node in right_ids]


def from_networkx(
    graph: NetworkxGraph, left_nodes: Iterable[Hashable] | None, names: Sequence[str], weight: str | None
) -> tuple[Nodes, Nodes, Ints, Ints, Floats]:
    """Return both sides, and the row index, column index and weight of each edge."""
    left_set = _find_left_nodes(graph, left_nodes)
    keys = [node for node in graph if node in left_set], [node for node in graph if node not in left_set]
    is_tagged = all(
        isinstance(key, tuple) and len(key) == 2 and key[0] == graph.graph.get(side)
        for side, members in zip(("left", "right"), keys, strict=True)
        for key in members
    )
    sides: list[Nodes] = []
    signed_indices: dict[Hashable, int] = {}  # a right node's index is stored as ~index, which is negative
    records = dict(graph.nodes(data=True))
    for name, members in zip(names, keys, strict=True):
        ids, node_indices = encode([key[1] for key in members] if is_tagged else members)
        signed_indices.update(zip(members, (~node_indices if sides else node_indices).tolist(), strict=True))
        nodes, side_records = Nodes(name, ids), [records[key] for key in members]
        if set(chain.from_iterable(side_records)) - {"bipartite"}:
            table = pd.DataFrame(side_records, ids.take(node_indices), dtype=object)
            nodes = nodes.with_attributes(
                infer_attribute_types(table.drop(columns="bipartite", errors="ignore"))
            )
        sides.append(nodes)

    adjacency = dict(graph.adjacency())
    sources = list(graph) if graph.is_directed() else keys[0]
    neighbors = [adjacency[node] for node in sources]
    source_indices = np.repeat(
        np.array([signed_indices[node] for node in sources], np.int32), list(map(len, neighbors))
    )
    target_indices = np.fromiter(
        map(signed_indices.__getitem__, chain.from_iterable(neighbors)), np.int32, len(source_indices)
    )
    has_edge_within_right = not graph.is_directed() and sum(len(adjacency[node]) for node in keys[1]) != len(
        target_indices
    )
    if has_edge_within_right or ((source_indices < 0) == (target_indices < 0)).any():
        u, v = next((u, v) for u, v in graph.edges() if (u in left_set) == (v in left_set))
        side = names[u not in left_set]
        raise InputError(f"The edge {(u, v)!r} joins two {side} nodes. Every edge must join both sides.")
    edges = (data for mapping in neighbors for data in mapping.values())
    if graph.is_multigraph():
        parallel = list(edges)
        source_indices, target_indices = np.repeat(
            [source_indices, target_indices], list(map(len, parallel)), axis=1
        )
        edges = (data for mapping in parallel for data in mapping.values())
    weights = [data.get(weight, 1) for data in edges]
    if not all(issubclass(weight_type, numbers.Number) for weight_type in set(map(type, weights))):
        values = graph.edges(data=str(weight), default=1)
        u, v, value = next(edge for edge in values if not isinstance(edge[2], numbers.Number))
        raise InputError(f"The edge {(u, v)!r} has the weight {value!r}, which is not a number.")
    return (
        sides[0],
        sides[1],
        np.maximum(source_indices, target_indices),
        ~np.minimum(source_indices, target_indices),
        np.array(weights, np.float64),
    )


def _find_left_nodes(graph: NetworkxGraph, left_nodes: Iterable[Hashable] | None) -> set[Hashable]:
    if left_nodes is not None:
        selected = list(left_nodes)
        for node in selected:
            if node not in graph:
                raise InputError(f"left_nodes holds {node!r}, which is not in the graph.")
        return set(selected)
    sides = list(graph.nodes(data="bipartite"))
    for node, side in sides:
        if side not in (0, 1):
            found = "no `bipartite` attribute" if side is None else f"bipartite={side!r}"
            raise InputError(
                f"The node {node!r} has {found}. Set it to 0 (left) or 1 (right), or pass left_nodes=."
            )
    return {node for node, side in sides if side == 0}
