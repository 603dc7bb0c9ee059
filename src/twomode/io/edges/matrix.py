"""Convert a wide table to edges: row labels in the first column, and column labels in the header."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.display import format_count
from twomode.errors import InputError
from twomode.interop import combine_chunks, is_string_type
from twomode.io.arrays import ArrowColumn, concatenate_columns, count_matches
from twomode.io.edges.raw_edges import RawEdges, build_dictionary_array, check_scalar_columns, get_side_names
from twomode.io.edges.values import parse_weights
from twomode.io.header import is_common_column_name
from twomode.io.missing_values import NULL_MARKERS
from twomode.io.options import ReadOptions
from twomode.io.table import Table, normalize_name
from twomode.runtime import Bools, Floats, Ints, emit_warning, format_option

_ZERO_PATTERN = r"(?i)^\s*(0([.,]0*)?(e\+0+)?|false)\s*$"
_BINARY_PATTERN = r"(?i)^\s*([01]([.,]0*)?(e\+0+)?|true|false)\s*$"
_MARK_PATTERN = r"(?i)^\s*(true|false|x)\s*$"
_MISSING_CELLS = tuple(map(str.lower, NULL_MARKERS))
_ABSENT_MARKS = ("", "-", "false", "f", "no", "n")
_PRESENT_MARKS = ("t", "yes", "y", "x", "\u00d7", "\u2713", "\u2714")
_TOTAL_LABELS = ("total", "totals", "grand total", "sum", "all")
_WEB_OF_LIFE_MARGIN = re.compile(r'[A-Z][a-z. ]+"')  # such as `Abundance"`, with its unmatched quote


def convert_matrix(table: Table, options: ReadOptions) -> RawEdges:
    """Return one edge for each cell that is not zero, empty or missing."""
    table.find_column(2)
    columns, locate_row = table.load_columns(range(len(table.columns)), numeric_count=len(table.columns) - 1)
    check_scalar_columns(table.columns, columns)
    messages, row_count = list(table.messages), len(columns[0])
    has_row_labels = _has_row_labels(table, columns[0], options)
    row_labels = columns.pop(0) if has_row_labels else _create_labels(row_count)
    column_labels = _get_column_labels(table, table.columns[has_row_labels:])
    if not has_row_labels:
        messages.append(f"numbered the rows{'' if table.has_header else ' and columns'} from 1")

    def locate_cell(index: int) -> str:
        column, row = divmod(index, row_count)
        return f"{locate_row(row)}, column {column_labels[column].as_py()!r}"

    cells = combine_chunks(concatenate_columns(columns))
    indices, weights, missing_count = _parse_cells(cells, options.decimal, table.sep, locate_cell)
    if missing_count:
        messages.append(f"skipped {format_count(missing_count, 'missing cell')}")
    coordinates, labels = list(np.divmod(indices, row_count))[::-1], [row_labels, column_labels]
    for axis, noun in enumerate(("row", "column")):
        margin = _find_margin(labels[axis], coordinates[axis], coordinates[1 - axis], weights)
        if margin is not None:
            messages.append(f"skipped the {noun} of totals")
            labels[axis] = labels[axis].filter(np.arange(len(labels[axis])) != margin)
            keep_mask = coordinates[axis] != margin
            coordinates, weights = [values[keep_mask] for values in coordinates], weights[keep_mask]
            coordinates[axis] -= coordinates[axis] > margin
    has_corner = table.has_header and has_row_labels and table.columns[0] not in ("", "right")
    names = get_side_names(options, (table.columns[0] if has_corner else "left", "right"))
    ids = list(map(build_dictionary_array, coordinates, labels, strict=True))
    return RawEdges(names, ids, weights, declares_nodes=True, messages=messages)


def _create_labels(count: int) -> pa.Array:
    return pa.array(np.arange(1, count + 1)).cast(pa.string())


def _has_row_labels(table: Table, first_column: ArrowColumn, options: ReadOptions) -> bool:
    """Return whether the first column contains labels, and not cells as in a one-hot or unlabeled matrix."""
    row_count, corner = len(first_column), table.columns[0]
    zero_count, binary_count, mark_count, blank_count = (
        count_matches(first_column, pattern)
        for pattern in (_ZERO_PATTERN, _BINARY_PATTERN, _MARK_PATTERN, r"^\s*$")
    )
    if table.has_header and (not corner or is_common_column_name(corner)):
        if zero_count > 1:
            raise InputError(
                f"The first column of {table.name} contains 0 more than once, so it cannot label the rows. "
                "Save the matrix with distinct row labels, or use Bipartite.from_matrix."
            )
        return True
    is_indicator = binary_count == row_count > zero_count + 1 or (
        row_count > 1 and mark_count > 0 and mark_count + blank_count == row_count
    )
    has_cells = is_indicator or zero_count > 1
    if table.has_header and zero_count > 1 and binary_count < row_count:
        emit_warning(
            f"Read the column {corner!r} of {table.name} as cells, not row labels, because 0 repeats in it."
        )
    if table.has_header or options.header is False:
        return not has_cells
    first_row = table.sample[0]
    if not has_cells or len(set(first_row)) == len(first_row):  # distinct numbers could be labels
        emit_warning(
            f"Read {table.name} as a matrix without labels, because it contains only numbers. If its first "
            f"row contains labels, pass {format_option('header', True)}; if only its first column does, "
            f"pass {format_option('header', False)}."
        )
    return False


def _get_column_labels(table: Table, names: list[str]) -> pa.Array:
    if not table.has_header:
        return _create_labels(len(names))
    labels = pa.array(names, pa.string())
    if count_matches(labels, _ZERO_PATTERN) > 1:
        raise InputError(
            f"The header of {table.name} contains 0 more than once, so it looks like a row of cells. If the "
            f"matrix has no column labels, pass {format_option('header', False)}."
        )
    return labels


def _parse_cells(
    cells: ArrowColumn, decimal: str | None, sep: str | None, locate_cell: Callable[[int], str]
) -> tuple[Ints, Floats, int]:
    """Return the indices and weights of the nonzero cells, and the number of cells such as NA."""
    # Most cells of a wide table are zeros, and need no parsing.
    is_numeric = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
    is_nonzero = (
        pc.not_equal(cells, 0 if is_numeric else "0")
        if is_numeric or is_string_type(cells)
        else cells.is_valid()
    )
    indices = np.flatnonzero(np.asarray(is_nonzero.fill_null(False)))
    values = cells.take(indices)
    is_missing = is_absent = is_present = np.zeros(len(indices), np.bool_)
    if is_string_type(values):
        text = pc.utf8_lower(pc.utf8_trim_whitespace(values))
        values = pc.if_else(pc.equal(text, "true"), pa.scalar("1", values.type), values)
        is_missing, is_absent, is_present = (
            np.asarray(pc.is_in(text, pa.array(marks, text.type)))
            for marks in (_MISSING_CELLS, _ABSENT_MARKS, _PRESENT_MARKS)
        )
    elif pa.types.is_floating(values.type):
        is_missing = np.isnan(np.asarray(values))

    def parse_numbers(mask: Bools) -> Floats:
        selected = indices[mask]
        column = pa.chunked_array([values.filter(mask)])
        return parse_weights(column, decimal, sep, lambda index: locate_cell(int(selected[index])))

    is_number = ~(is_missing | is_absent | is_present)
    weights = is_present.astype(np.float64)
    if is_number.any():
        weights[is_number] = parse_numbers(is_number)
    if is_present.any() and weights[is_number].any():
        parse_numbers(is_present)  # raises: among numbers, a mark stands for an unknown weight
    return indices[weights != 0], weights[weights != 0], int(is_missing.sum())


def _find_margin(labels: ArrowColumn, indices: Ints, other_indices: Ints, weights: Floats) -> int | None:
    """Return the index of a row or column of totals: Web of Life's first one, or a pivot table's last one."""
    if len(labels) > 1 and _WEB_OF_LIFE_MARGIN.fullmatch(str(labels[0].as_py())):
        return 0
    last = int(indices.max(initial=0))
    if not last or normalize_name(labels[last].as_py()) not in _TOTAL_LABELS:
        return None
    totals, sums = (np.bincount(other_indices, weights * mask) for mask in (indices == last, indices != last))
    return last if np.allclose(totals, sums) else None
