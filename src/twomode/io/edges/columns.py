"""Select the columns of an edge table that hold the two sides and the weights."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from twomode.errors import InputError
from twomode.io.edges.layout_checks import UNNAMED_PATTERN, check_edge_layout
from twomode.io.header import is_number
from twomode.io.missing_values import MISSING_CELLS
from twomode.io.options import Column, ReadOptions
from twomode.io.table import Table, normalize_name
from twomode.runtime import format_option

# What R's read.csv, readr, data.table and pandas' reset_index call an index that was saved without a name.
_INDEX_NAME_PATTERN = re.compile(r"X(\.\d+)?|\.\.\.\d+|X1|V1|index|level_0")
_ROW_NUMBER_PATTERN = re.compile(r"\d+(\.0)?")
_COORDINATE_NAMES = {"Y", "X2", "V2"}  # beside these, X, X1 and V1 are ordinary columns


@dataclass(frozen=True)
class ColumnSelection:
    """The selected columns, as indices from 0."""

    left: int
    right: int
    weight: int | None
    extra_columns: list[int]
    unused_numeric_columns: list[str]
    messages: list[str]  # for `Bipartite.account`


def select_columns(table: Table, options: ReadOptions, extra_columns: Sequence[Column]) -> ColumnSelection:
    """Resolve the columns that `options` names, and choose defaults for the others."""
    sides = [
        None if column is None else table.find_column(column) for column in (options.left, options.right)
    ]
    extra_indices = [table.find_column(column) for column in extra_columns]
    weight = None if options.weight_column is None else table.find_column(options.weight_column)
    time = None if options.time is None else table.find_column(options.time)
    available = [
        index
        for index in range(len(table.columns))
        if index not in (*sides, weight, time) and not _is_empty_column(table, index)
    ]
    saved_indices = [index for index in available if _is_saved_index(table, index)]
    data_columns = [index for index in available if index not in saved_indices]
    default_count = sides.count(None)
    if weight is None and len(data_columns) > default_count:
        default_weight = _find_default_weight(
            table, [index for index in data_columns if index not in extra_indices]
        )
        if default_weight is not None:
            available.remove(default_weight)
            data_columns.remove(default_weight)
            weight = None if options.weight is False else default_weight
    if default_count == 2 and weight is None and time is None:
        check_edge_layout(table)

    defaults = _choose_default_sides(table, available, data_columns, default_count)
    left, right = (defaults.pop(0) if index is None else index for index in sides)
    if left == right:
        raise InputError(
            f"{format_option('left')} and {format_option('right')} are both the column "
            f"{table.columns[left]!r} of {table.name}. Choose two different columns."
        )
    skipped = [
        index
        for index in saved_indices
        if default_count and index < max(left, right) and index not in (left, right)
    ]
    unused = [index for index in data_columns if index not in (left, right, *extra_indices)]
    is_unweighted = weight is None and options.weight is None
    return ColumnSelection(
        left,
        right,
        weight,
        extra_indices,
        [table.columns[index] for index in unused if is_unweighted and _is_numeric(table, index)],
        [f"skipped the saved index in column {index + 1}" for index in skipped],
    )


def _find_default_weight(table: Table, candidates: Sequence[int]) -> int | None:
    """The last column named `weight`, as in `Bipartite.to_pandas`, or else one so named in another case."""
    matches = [index for index in candidates if normalize_name(table.columns[index]) == "weight"]
    return max(matches, key=lambda index: (table.columns[index] == "weight", index), default=None)


def _choose_default_sides(
    table: Table, available: list[int], data_columns: list[int], count: int
) -> list[int]:
    """Return the first `count` columns that are not a saved index."""
    if len(available) < count:
        table.find_column(len(table.columns) + 1)  # raises the error that lists the columns
    has_alternative = len(data_columns) >= count
    defaults = (data_columns if has_alternative else available)[:count]
    for index in defaults:
        # An unnamed first column of labels is a side if nothing else can be. Row numbers never are.
        is_unnamed = index == 0 and table.has_header and UNNAMED_PATTERN.fullmatch(table.columns[0])
        if is_unnamed and (index not in data_columns or len(available) > count):
            raise InputError(
                f"The first column of {table.name} has no name, like a saved index. If it holds ids, pass "
                f"{format_option('left', 1)}. Otherwise choose {format_option('left')} and "
                f"{format_option('right')} from: {', '.join(map(repr, table.columns[1:10]))}."
            )
    return defaults


def _get_cells(table: Table, index: int) -> list[str]:
    return [row[index] for row in table.sample if index < len(row) and row[index]]


def _is_empty_column(table: Table, index: int) -> bool:
    return not table.columns[index] and not _get_cells(table, index)


def _is_saved_index(table: Table, index: int) -> bool:
    """Return whether a column holds row numbers that R or pandas wrote."""
    name = table.columns[index]
    if name.startswith("__index_level_"):
        return True
    if UNNAMED_PATTERN.fullmatch(name):
        is_leading = all(
            _is_saved_index(table, index) or _is_empty_column(table, index) for index in range(index)[-1:]
        )
        return is_leading and all(map(_ROW_NUMBER_PATTERN.fullmatch, _get_cells(table, index)))
    if not _INDEX_NAME_PATTERN.fullmatch(name) or _COORDINATE_NAMES.intersection(table.columns):
        return False
    cells = _get_cells(table, index)
    return all(map(_ROW_NUMBER_PATTERN.fullmatch, cells)) and len(set(cells)) == len(cells) > 1


def _is_numeric(table: Table, index: int) -> bool:
    cells = [cell for cell in _get_cells(table, index) if cell not in MISSING_CELLS]
    return bool(cells) and all(map(is_number, cells))
