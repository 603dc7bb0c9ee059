"""Convert a list of pairs or triples to node indices and weights."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
lazy import pandas as pd

from twomode.errors import InputError
from twomode.graph.encoding import encode
from twomode.graph.nodes import Nodes
from twomode.runtime import Floats, Ints


def encode_edge_list(
    edges: Iterable[Sequence[Any]], names: tuple[str, str]
) -> tuple[Nodes, Nodes, Ints, Ints, Floats | None]:
    """Return both sides, and the row index, column index and weight of each edge."""
    left_values, right_values, weights = _split_edges(edges)
    try:
        (left_ids, rows), (right_ids, cols) = encode(left_values), encode(right_values)
    except TypeError as error:
        raise InputError(f"edges must hold hashable ids, such as strings or numbers: {error}.") from None
    if len(missing := np.flatnonzero((rows < 0) | (cols < 0))):
        index = missing[0]
        raise InputError(f"edges[{index}] has a missing id: {(left_values[index], right_values[index])!r}.")
    return Nodes(names[0], left_ids), Nodes(names[1], right_ids), rows, cols, weights


def _split_edges(edges: Iterable[Sequence[Any]]) -> tuple[list[Any], list[Any], Floats | None]:
    """Split pairs or triples into left ids, right ids and weights."""
    if isinstance(edges, pd.DataFrame):
        edges = _move_weight_column_last(edges).itertuples(index=False)
    elif isinstance(edges, dict):  # such as a Counter of pairs
        edges = [(*pair, weight) if isinstance(pair, tuple) else pair for pair, weight in edges.items()]
    rows = edges.tolist() if isinstance(edges, np.ndarray) else edges
    rows = rows if isinstance(rows, list) else list(rows)
    widths = set(map(len, rows)) if set(map(type, rows)) <= {tuple, list} else {0}
    if not widths <= {2, 3}:
        for index, edge in enumerate(rows):
            if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) not in (2, 3):
                raise InputError(
                    f"edges[{index}] must be (left, right) or (left, right, weight), got {edge!r}."
                )
        widths = set(map(len, rows))
    if len(widths) > 1:
        rows = [(*edge, 1.0)[:3] for edge in rows]
    try:
        weights = np.fromiter(map(itemgetter(2), rows), np.float64, len(rows)) if 3 in widths else None
    except (TypeError, ValueError) as error:
        raise InputError(f"A weight in edges is not a number: {error}.") from None
    return list(map(itemgetter(0), rows)), list(map(itemgetter(1), rows)), weights


def _move_weight_column_last(table: pd.DataFrame) -> pd.DataFrame:
    """If a column is named `weight` in any case, return the first two other columns and that one."""
    is_weight = np.array([str(name).strip().casefold() == "weight" for name in table.columns])
    if table.shape[1] < 3 or is_weight.sum() != 1:
        return table
    return table.iloc[:, [*np.flatnonzero(~is_weight)[:2], int(is_weight.argmax())]]
