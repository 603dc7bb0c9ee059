"""Detect where a table starts in a file or a sheet, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from twomode.display import format_count
from twomode.errors import InputError
from twomode.io.missing_values import NULL_MARKERS
from twomode.io.options import ReadOptions
from twomode.io.table import normalize_name
from twomode.runtime import format_option

type Row = list[str]

_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
# A noun after a space is no evidence, because ids end that way too: Blue Man Group, The Lego Movie.
_COMMON_COLUMN_NAMES = re.compile(
    r"(\S*[_.])?(id|name|code|source|target|from|to|left|right|node|user|item|customer|product|store|basket"
    r"|order|invoice|sku|author|paper|actor|movie|person|group|event|plant|species|country|weight|count"
    r"|value|rating)s?([ _.]?id)?|.* ids?|\S+ (name|code)s?"
)
SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class HeaderInfo:
    """The column names of a table, and where its data starts."""

    names: list[str]
    first_data_row: int
    has_header: bool
    is_inferred: bool  # whether a header was assumed without evidence
    messages: list[str]


def detect_header(
    rows: Sequence[Row], options: ReadOptions, source: str, default_has_header: bool = True
) -> HeaderInfo:
    """Skip any title and detect the header, given a source's first rows of stripped cells."""
    nonempty_indices = [index for index, row in enumerate(rows) if any(row)]
    if not nonempty_indices:
        raise InputError(f"{source} is empty.")
    rows = [rows[index] for index in nonempty_indices]
    title_count = (
        0 if options.header is False or options.skip is not None else _count_title_rows(rows, options)
    )
    first_row, body = rows[title_count], rows[title_count + 1 :]
    messages = [f"skipped {format_count(title_count, 'line')} above the table"] if title_count else []
    is_header: bool | None = options.header is not False
    if options.header is None and options.layout == "matrix":
        is_header = not _is_unlabeled_matrix(first_row, body)
    elif options.header is None and not options.named_columns:
        is_header = _is_header(first_row, body)
        if is_header is False or (is_header is None and not default_has_header):
            messages.append("no header")
        elif not _is_certain_header(first_row, body):
            messages.append(
                f"took {', '.join(first_row)!r} as the header ({format_option('header', False)} if it is "
                "data)"
            )
    has_header = default_has_header if is_header is None else is_header
    names = first_row if has_header else [f"column{index + 1}" for index in range(len(first_row))]
    if options.layout == "matrix" and body and len(body[0]) == len(names) + 1 and names[0] and body[0][-1]:
        names = ["", *names]  # R omits the corner cell
    first_data_row = nonempty_indices[title_count] + has_header
    return HeaderInfo(names, first_data_row, has_header, has_header and is_header is None, messages)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_common_column_name(name: str) -> bool:
    return _COMMON_COLUMN_NAMES.fullmatch(normalize_name(name)) is not None


def _count_title_rows(rows: Sequence[Row], options: ReadOptions) -> int:
    requested_names = set(map(normalize_name, options.named_columns))
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if requested_names and requested_names <= set(map(normalize_name, row)):
            return index
    has_gaps = "" in rows[0][1:] and not _is_certain_header(rows[0], rows[1:])
    if has_gaps and len(rows) > 2 and all(rows[1]) and _is_certain_header(rows[1], rows[2:]):
        return 1  # the labels of column groups, above the header
    widths = [next(width for width in range(len(row), 0, -1) if row[width - 1]) for row in rows]
    usual_width = max(Counter(widths).items(), key=lambda pair: (pair[1], pair[0]))[0]
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if widths[index] >= max(usual_width, 2):
            if not index:
                break
            is_header = _is_header(row, rows[index + 1 :])
            # A single cell is a title. Wider rows are skipped only above a certain header.
            if is_header or (max(widths[:index], default=0) <= 1 and is_header is None):
                return index
            return index if all(len(title) == 1 for title in rows[:index]) else 0
    return 0


def _is_unlabeled_matrix(first_row: Row, body: Sequence[Row]) -> bool:
    """Return whether the first row, with its corner cell, and the first column contain only numbers."""
    if first_row == [str(index) for index in range(max(len(first_row), 3))]:  # pandas' default column names
        return False
    cells = [*first_row, *(row[0] for row in body)]
    is_rectangular = all(len(row) == len(first_row) for row in body)
    return is_rectangular and all(is_number(cell) or cell in NULL_MARKERS for cell in cells)


def _is_header(first_row: Row, body: Sequence[Row]) -> bool | None:
    """Return whether `first_row` is a header, or None if there is no evidence either way."""
    pairs = _pair_cells_with_columns(first_row, body)
    if _is_certain_header(first_row, body):
        return True
    if not first_row[0] and len(first_row) > 2 and all(first_row[1:]) and all(row[0] for row in body):
        return True  # the empty corner of a matrix, or of a saved index
    if any(is_number(cell) or _mask_digits(cell) in map(_mask_digits, column) for cell, column in pairs):
        return None if any(_is_name_above_numbers(*pair) for pair in pairs) else False
    if any(is_common_column_name(cell) for cell, _ in pairs):
        return True
    has_digits = (column and all(_mask_digits(value) != value for value in column) for _, column in pairs)
    return True if any(has_digits) and all(_mask_digits(cell) == cell for cell, _ in pairs) else None


def _is_certain_header(first_row: Row, body: Sequence[Row]) -> bool:
    """Whether the row starts with two common column names, or has no number and a name above numbers."""
    pairs = _pair_cells_with_columns(first_row, body)
    if all(
        is_common_column_name(cell) and not (" " in cell and cell in column) for cell, column in pairs[:2]
    ):
        return True
    return not any(map(is_number, first_row)) and any(_is_name_above_numbers(*pair) for pair in pairs)


def _pair_cells_with_columns(first_row: Row, body: Sequence[Row]) -> list[tuple[str, Row]]:
    other_rows = [row for row in body if row != first_row]
    return [
        (cell, [row[index] for row in other_rows if index < len(row) and row[index]])
        for index, cell in enumerate(first_row)
        if cell
    ]


def _is_name_above_numbers(cell: str, column: Row) -> bool:
    is_name = not is_number(cell) and cell not in NULL_MARKERS
    return bool(column) and is_name and all(map(is_number, column))


def _mask_digits(cell: str) -> str:
    """Replace each number in `cell` with a placeholder, so that u1 equals u27."""
    return re.sub(r"\d+", "\0", cell)
