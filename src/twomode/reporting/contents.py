"""Select the nodes that a page holds, and convert the results to columns in the page's own node order.

On each side, the page lists the mapped nodes, the most active first, and then any others that it mentions.
The first nodes also have details: similar nodes and recommendations.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from twomode.display import format_cell
from twomode.graph import Bipartite, Nodes, Side, drop_zero_edges
from twomode.plot.scene import COMMUNITY, get_attribute, get_name_column, get_node_names, truncate_middle
from twomode.reporting.recommendations import ItemLists, UserLists
from twomode.reporting.results import Results
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

_MAX_TEXT_LENGTH = 200
_POSITION_SCALE = 2**15 - 1


def build_contents(
    results: Results, map_count: int, detail_count: int, label: str | bool, color: str | None
) -> dict[str, Any]:
    """Return the page's data for at most `map_count` mapped and `detail_count` detailed nodes a side."""
    g, groups = results.graph, results.groups
    page_nodes = _select_nodes(results, map_count, detail_count)
    # The extra last element maps the index -1 to itself.
    page_indices = [np.full(count + 1, -1) for count in g.shape]
    for indices, nodes in zip(page_indices, page_nodes, strict=True):
        indices[nodes] = np.arange(len(nodes))
    sides = []
    for index, side_results in enumerate(results.sides):
        side = Side(drop_zero_edges(g), index == 0)
        columns = _summarize_side(side, groups.labels[index], len(groups.shares))
        if side_results is not None:
            positions = np.round(side_results.positions[:map_count] * _POSITION_SCALE)
            columns |= _describe_nodes(side, page_nodes[index], label, color) | {
                "groups": groups.labels[index][page_nodes[index]],
                "mapCount": len(positions),
                "detailCount": min(detail_count, side_results.lists.matrix.n_rows),
                "x": positions[:, 0],
                "y": positions[:, 1],
                "similar": [
                    _encode_lists(m, detail_count, page_indices[index]) for m in side_results.similar
                ],
                "recommendations": _encode_recommendations(side_results.lists, detail_count, page_indices[1]),
            }
        sides.append(columns)
    contents = {"sides": sides, "groups": _encode_groups(results, page_indices[groups.profile_side], label)}
    if results.rules is not None:
        table, min_count = results.rules
        table = table.assign(**{name: page_indices[1][table[name]] for name in ("antecedent", "consequent")})
        contents["rules"] = {"rows": table.to_dict("records"), "minCount": min_count}
    if results.sides[0] is not None:
        contents["edges"] = _encode_edges(g, page_nodes[0], page_indices[1])
    return contents


def _select_nodes(results: Results, map_count: int, detail_count: int) -> list[Ints]:
    """Return, for each side, the nodes on the map followed by the others that some list mentions."""
    mentioned: list[list[Ints]] = [[np.empty(0, np.int64)], [np.empty(0, np.int64)]]
    for index, side in enumerate(results.sides):
        if side is not None:
            mentioned[index].insert(0, side.order[:map_count])
            mentioned[index] += [_take_rows(matrix, detail_count).indices for matrix in side.similar]
            mentioned[1].append(items := _take_rows(side.lists.matrix, detail_count).indices)
            if isinstance(side.lists, UserLists):
                mentioned[1].append(side.lists.because[: len(items)])
    mentioned[results.groups.profile_side].append(results.groups.profiles["node"].to_numpy())
    if results.rules is not None:
        mentioned[1].append(results.rules[0][["antecedent", "consequent"]].to_numpy().ravel())
    return [nodes[nodes >= 0] for nodes in (pd.unique(np.concatenate(parts)) for parts in mentioned)]


def _summarize_side(side: Side, labels: Ints, group_count: int) -> dict[str, Any]:
    degrees = side.positive.matrix.lengths
    return {
        "name": side.nodes.name,
        "count": len(degrees),
        "medianDegree": float(np.median(degrees)),
        "maxDegree": int(degrees.max()),
        "groupSizes": np.bincount(labels[labels >= 0], minlength=group_count),
    }


def _describe_nodes(side: Side, indices: Ints, label: str | bool, color: str | None) -> dict[str, Any]:
    nodes, name_column = side.nodes, get_name_column(side.nodes, label)
    color_name = (
        None if color in (None, COMMUNITY) else getattr(get_attribute(nodes, str(color)), "name", None)
    )
    table = pd.DataFrame() if nodes.attributes is None else nodes.attributes
    omitted = {getattr(name_column, "name", None)} - {color_name}
    names = [name for name in table if name not in omitted]
    default_option = len(names) + 1 if color is None else 0
    return {
        "ids": get_node_names(nodes, indices, "id"),
        "names": None if name_column is None else _get_names(nodes, indices, label),
        "degrees": side.positive.matrix.lengths[indices],
        "edgeCounts": side.matrix.lengths[indices],
        "weights": side.matrix.strength[indices],
        "positiveWeights": side.positive.matrix.strength[indices],
        "attributes": [_encode_attribute(table[name].take(indices)) for name in names],
        "colorOption": default_option if color_name is None else names.index(color_name) + 1,
    }


def _get_names(nodes: Nodes, indices: Ints, label: str | bool) -> list[str]:
    names = get_node_names(nodes, indices, label)
    return [truncate_middle(" ".join(name.split()), _MAX_TEXT_LENGTH) for name in names]


def _encode_attribute(column: pd.Series) -> dict[str, object]:
    texts = [format_cell(value)[:_MAX_TEXT_LENGTH] for value in column.tolist()]
    return {"name": str(column.name), "isNumeric": column.dtype.kind in "iuf", **_encode_texts(texts)}


def _encode_texts(texts: Sequence[str]) -> dict[str, object]:
    """Return the distinct texts, the most frequent first, and each text's code. An empty text has -1."""
    series = pd.Series(texts, dtype=object)
    values = series[series != ""].value_counts().index
    return {"values": values.tolist(), "codes": values.get_indexer(pd.Index(series))}


def _take_rows(matrix: Csr, count: int) -> Csr:
    return matrix.slice_rows(0, min(count, matrix.n_rows))


def _encode_lists(matrix: Csr, row_count: int, page_indices: Ints) -> dict[str, Any]:
    rows = _take_rows(matrix, row_count)
    return {
        "indptr": rows.indptr,
        "indices": page_indices[rows.indices],
        "values": _round_scores(rows.values),
    }


def _round_scores(scores: Floats) -> Any:
    """Round to four significant digits but keep whole numbers, so that the scores compress well."""
    scales = 10 ** np.clip(3 - np.floor(np.log10(np.abs(scores) + 1e-30)), 0, None)
    return (np.round(scores * scales) / scales).astype(np.float32)


def _encode_recommendations(lists: UserLists | ItemLists, row_count: int, items: Ints) -> dict[str, Any]:
    columns = _encode_lists(lists.matrix, row_count, items)
    count = len(columns["indices"])
    if isinstance(lists, ItemLists):
        return columns | {"sharedCounts": lists.shared_counts[:count]}
    return columns | {
        "because": items[lists.because[:count]],
        "reasons": _encode_texts(lists.reasons[:count]),
    }


def _encode_groups(results: Results, page_indices: Ints, label: str | bool) -> dict[str, object]:
    groups, naming = results.groups, results.groups.get_naming_nodes()
    nodes = (results.graph.left, results.graph.right)[groups.profile_side]
    names: list[list[str]] = [[] for _ in groups.shares]
    for group, name in zip(naming["group"], _get_names(nodes, naming["node"].to_numpy(), label), strict=True):
        names[group].append(name)
    return {
        "names": [", ".join(dict.fromkeys(parts)) for parts in names],
        "shares": groups.shares,
        "modularity": groups.modularity,
        "profileSide": groups.profile_side,
        "profiles": groups.profiles.assign(node=page_indices[groups.profiles["node"]]).to_dict("records"),
    }


def _encode_edges(g: Bipartite, users: Ints, items: Ints) -> dict[str, object]:
    """Return the edges between the page's nodes, with rows for the left side and sorted columns."""
    matrix = drop_zero_edges(g).biadjacency.take(users)
    matrix = matrix.filter_entries(items[matrix.indices] >= 0)
    renumbered = Csr(matrix.indptr, items[matrix.indices].astype(np.int32), matrix.weights, len(items))
    matrix = renumbered.transpose().transpose()
    return {"indptr": matrix.indptr, "indices": matrix.indices, "values": matrix.values}
