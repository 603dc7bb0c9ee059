"""Find the ids in a table of node attributes."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import numpy as np
lazy import pandas as pd

from twomode.errors import InputError
from twomode.graph.ids import to_id_index
from twomode.graph.nodes import Nodes
from twomode.runtime import suggest_matches


class SupportsToPandas(Protocol):
    """A table of another library, such as Polars or Arrow."""

    def to_pandas(self) -> pd.DataFrame: ...


type AttributeTable = pd.DataFrame | pd.Series | Mapping[Any, Any] | SupportsToPandas


def index_by_id(nodes: Nodes, table: AttributeTable, key: Hashable | None) -> pd.DataFrame:
    """Return `table` indexed by the column `key`, or else by the column or index that has the most ids."""
    frame = convert_to_frame(table, "table")
    if key is None:
        key = _find_key_column(nodes, frame)
        if key is None:
            return frame
    if key not in frame.columns:
        raise InputError(
            f"key={key!r} is not a column of the attribute table.{suggest_matches(key, frame.columns)}"
        )
    return frame.set_index(key)


def _find_key_column(nodes: Nodes, frame: pd.DataFrame) -> Hashable | None:
    """Return the column named after the side, or else the one with the most ids. None means the index."""
    for name, column in frame.items():
        if str(name).casefold() == nodes.name.casefold() and (
            count_ids(nodes, column[:1]) or count_ids(nodes, column)
        ):
            return name
    match_counts = [count_ids(nodes, column) for _, column in frame.items()]
    if max(match_counts, default=0) and not _is_indexed_by_id(nodes, frame, max(match_counts)):
        return frame.columns[int(np.argmax(match_counts))]
    if isinstance(frame.index, pd.RangeIndex) and len(match_counts) > 1 and nodes.ids.dtype.kind != "i":
        raise InputError(
            f"No column of the attribute table holds ids of {nodes.name}, such as "
            f"{nodes.ids[:1].tolist()}. Its columns are: {', '.join(map(str, frame.columns))}."
        )
    return None


def count_ids(nodes: Nodes, column: pd.Series) -> int:
    """Return the number of distinct nodes whose id is in `column`."""
    return int(np.count_nonzero(np.bincount(nodes.match_indices(to_id_index(column)) + 1)[1:]))


def _is_indexed_by_id(nodes: Nodes, frame: pd.DataFrame, best_match_count: int) -> bool:
    if len(frame.columns) == 1:
        return True
    # Row numbers that merely coincide with ids are not ids.
    is_default = frame.index.name is None and frame.index.dtype.kind == "i"
    return (
        not is_default and int((nodes.match_indices(to_id_index(frame.index)) >= 0).sum()) >= best_match_count
    )


def convert_to_frame(table: AttributeTable, parameter: str) -> pd.DataFrame:
    """Convert a Series, a dict of columns or any dataframe. `parameter` names `table` in the error."""
    if isinstance(table, pd.Series):
        return table.to_frame("label" if table.name is None else table.name)
    if isinstance(table, Mapping):
        return pd.DataFrame(dict(table))
    frame = getattr(table, "to_pandas", lambda: table)()
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{parameter} must be a dataframe, a Series or a dict, got {type(table).__name__}. "
            "For a file, use twomode.io.join_attributes(graph, side, path), or tm.read's attribute options."
        )
    return frame
