"""Reject a table whose first two columns would be read as edges, although it has another layout."""

import re
from collections import Counter
from collections.abc import Sequence

from twomode.errors import InputError
from twomode.io.header import Row, is_common_column_name, is_number
from twomode.io.missing_values import MISSING_CELLS
from twomode.io.table import Table
from twomode.runtime import format_option

UNNAMED_PATTERN = re.compile(r"|Unnamed: \d+(\.\d+)?")
_ZERO_PATTERN = re.compile(r"0*([.,]0*)?(e\+0+)?|false|f|no|n|\?", re.IGNORECASE)
_ONE_PATTERN = re.compile(r"1([.,]0*)?(e\+0+)?|true|t|yes|y|x", re.IGNORECASE)
_MIN_ZERO_SHARE = 0.2
_WIDE_COLUMN_COUNT = 10


def check_edge_layout(table: Table) -> None:
    """Raise an InputError that names the layout of a one-hot table, a matrix or padded baskets."""
    width = len(table.columns)
    if width < 3 or (table.has_header and all(map(is_common_column_name, table.columns[:2]))):
        return
    rows = [[*row, *[""] * width][:width] for row in table.sample if any(row)]
    if not rows:
        return
    matrix_advice = format_option("layout", "matrix")
    if _is_one_hot(rows):
        kind = "a one-hot table" if table.has_header else "a binary matrix without labels"
        layout, advice = f"{kind}, with one column for each item", matrix_advice
    elif _is_labeled_matrix(table, rows):
        layout, advice = "a wide matrix, with a row of values for each name", matrix_advice
    elif _is_padded_baskets(rows):
        layout = "baskets, with the items of one basket in each row"
        advice = (
            f"{format_option('layout', 'baskets')}, or {format_option('layout', 'adjacency')} if each row "
            "starts with its id"
        )
    elif _is_unlabeled_matrix(rows):
        layout, advice = "a matrix of numbers without row labels", matrix_advice
    else:
        return
    raise InputError(
        f"{table.name} looks like {layout}. Read it with {advice}. If it is an edge list, name the id "
        f"columns with {format_option('left')} and {format_option('right')}."
    )


def _is_zero(cell: str) -> bool:
    return cell in MISSING_CELLS or _ZERO_PATTERN.fullmatch(cell) is not None


def _is_binary(cell: str) -> bool:
    return _is_zero(cell) or _ONE_PATTERN.fullmatch(cell) is not None


def _get_zero_share(cells: Sequence[str]) -> float:
    return sum(map(_is_zero, cells)) / len(cells)


def _is_one_hot(rows: Sequence[Row]) -> bool:
    # "0 1 1" may be an edge of weight 1, so a zero must occur after the second column.
    has_zero = any(_is_zero(cell) for row in rows for cell in row[2:])
    return len(rows) > 1 and has_zero and all(_is_binary(cell) for row in rows for cell in row)


def _is_labeled_matrix(table: Table, rows: Sequence[Row]) -> bool:
    if len({row[0] for row in rows}) < len(rows):
        return False
    cells = [cell for row in rows for cell in row[1:]]
    is_sparse = len(rows) > 1 and table.has_header and _get_zero_share(cells) >= _MIN_ZERO_SHARE
    if is_sparse and all(map(_is_binary, cells)):
        return True
    if any(map(is_common_column_name, table.columns[1:])) or not all(
        is_number(cell) or cell in MISSING_CELLS for cell in cells
    ):
        return False
    is_wide = table.has_header and not is_number(rows[0][0]) and len(table.columns) > 5
    return is_sparse or is_wide or UNNAMED_PATTERN.fullmatch(table.columns[0]) is not None


def _is_unlabeled_matrix(rows: Sequence[Row]) -> bool:
    cells = [cell for row in rows for cell in row]
    if len(rows) < 2 or not all(is_number(cell) or cell in MISSING_CELLS for cell in cells):
        return False
    columns = list(zip(*rows, strict=True))
    if all(any(re.search(r"\.\d*[1-9]|e[-+]", cell) for cell in column) for column in columns):
        return True  # fractions in every column, so none holds ids
    if len(columns) < 4 or _get_zero_share(cells) < _MIN_ZERO_SHARE:
        return False
    has_zero = [any(map(_is_zero, column)) for column in columns]
    return all(has_zero) or (len(columns) >= _WIDE_COLUMN_COUNT and all(has_zero[:2]))


def _is_padded_baskets(rows: Sequence[Row]) -> bool:
    """Return whether rows differ in length, have blanks only at the end, and share items between columns."""
    baskets = [[cell for cell in row if cell not in MISSING_CELLS] for row in rows]
    if any(basket != row[: len(basket)] for basket, row in zip(baskets, rows, strict=True)):
        return False
    lengths = set(map(len, baskets))
    later_items = [item for basket in baskets for item in basket[2:]]
    # Two lengths of numeric rows are an edge list with some weights missing.
    if not later_items or len(lengths) < (3 if all(map(is_number, later_items)) else 2):
        return False
    column_counts = Counter(item for _, item in {pair for basket in baskets for pair in enumerate(basket)})
    shared_count = sum(column_counts[item] > 1 for item in later_items)
    return 2 * shared_count >= len(later_items) or (len(lengths) > 4 and shared_count > 0)
