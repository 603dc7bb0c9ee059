"""Convert to and from igraph."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
lazy import pandas as pd

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph.attribute_frames import infer_attribute_types
from twomode.graph.encoding import encode
from twomode.graph.ids import disambiguate_labels
from twomode.graph.nodes import Nodes
from twomode.interop import to_object_array
from twomode.runtime import Bools, Floats, Ints, emit_warning, import_extra
from twomode.sparse import Csr

_IGRAPH_RESERVED = ("name", "type")


def to_igraph(left: Nodes, right: Nodes, matrix: Csr) -> Any:
    vertex_indices = to_object_array(range(len(left) + len(right)))
    edges = zip(
        vertex_indices[matrix.get_entry_rows()].tolist(),
        vertex_indices[matrix.indices + len(left)].tolist(),
        strict=True,
    )
    graph = import_extra("igraph", "igraph").Graph(len(vertex_indices), edges)
    graph.es["weight"] = matrix.values.tolist()
    graph["left"], graph["right"] = left.name, right.name
    records = left.to_records() + right.to_records()
    for key in dict.fromkeys(key for record in records for key in record):
        graph.vs[f"{key}_" if key.rstrip("_") in _IGRAPH_RESERVED else key] = [
            record.get(key) for record in records
        ]
    graph.vs["name"] = left.ids.tolist() + right.ids.tolist()
    graph.vs["type"] = [False] * len(left) + [True] * len(right)
    return graph


def from_igraph(
    graph: Any, left_nodes: Iterable[Hashable] | None, names: Sequence[str | None], weight: str | None
) -> tuple[Nodes, Nodes, Ints, Ints, Floats | None]:
    """Return both sides, and the row index, column index and weight of each edge.

    A name that is None defaults to the graph attribute `left` or `right`.
    """
    columns = {key: graph.vs[key] for key in graph.vs.attributes()}
    labels = columns.pop("name" if "name" in columns else "id", list(range(graph.vcount())))
    is_right = _find_igraph_sides(columns, labels, left_nodes)
    # `to_igraph` appends an underscore to the attributes whose names igraph reserves.
    columns = {
        key.removesuffix("_") if key.rstrip("_") in _IGRAPH_RESERVED else key: columns[key] for key in columns
    }
    sides, node_indices = [], np.empty(len(labels), np.int32)
    for side, name, mask in zip(("left", "right"), names, (~is_right, is_right), strict=True):
        members = np.flatnonzero(mask).tolist()
        unique, homonym_count = disambiguate_labels([labels[index] for index in members], members)
        if homonym_count:
            emit_warning(f"Appended the vertex index to {format_count(homonym_count, 'repeated name')}.")
        ids, node_indices[mask] = encode(unique)
        nodes = Nodes(name or (str(graph[side]) if side in graph.attributes() else side), ids)
        table = pd.DataFrame({key: pd.Series(values, dtype=object)[mask] for key, values in columns.items()})
        if not (table := table.dropna(axis=1, how="all")).empty:
            nodes = nodes.with_attributes(infer_attribute_types(table.set_axis(ids.take(node_indices[mask]))))
        sides.append(nodes)
    endpoints = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64).reshape(-1, 2)
    if len(invalid := endpoints[np.equal(*is_right[endpoints.T])]):
        u, v = invalid[0]
        raise InputError(
            f"The edge {(labels[u], labels[v])!r} joins two {sides[int(is_right[u])].name} nodes. "
            "Every edge must join both sides."
        )
    rows, cols = node_indices[np.where(is_right[endpoints[:, :1]], endpoints[:, ::-1], endpoints).T]
    return sides[0], sides[1], rows, cols, _get_igraph_weights(graph, weight)


def _find_igraph_sides(
    columns: dict[str, list[Any]], labels: list[Any], left_nodes: Iterable[Hashable] | None
) -> Bools:
    """Return the mask of right vertices, and remove the attribute that defines it from `columns`."""
    key = next(
        (
            key
            for key in ("type", "bipartite")
            if key in columns and all(value in (0, 1) for value in columns[key])
        ),
        None,
    )
    types = columns.pop(key) if key else None
    if left_nodes is not None:
        selected = set(left_nodes)
        if unknown := selected.difference(labels):
            raise InputError(f"left_nodes holds {unknown.pop()!r}, which is not in the graph.")
        return np.array([label not in selected for label in labels], np.bool_)
    if types is None:
        raise InputError(
            "Every vertex needs the attribute `type`, False (left) or True (right). Or pass left_nodes=."
        )
    return np.array(types, np.bool_)


def _get_igraph_weights(graph: Any, weight: str | None) -> Floats | None:
    if weight is None:
        return None
    try:
        return np.array([1.0 if value is None else value for value in graph.es[weight]], np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The edge attribute {weight!r} must hold numbers: {error}.") from None
