"""One sheet of a workbook, which calamine parses."""

from collections.abc import Iterable, Iterator, Sequence, Set
from datetime import date, datetime, time
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from twomode.display import format_count
from twomode.errors import InputError
from twomode.io.arrays import STRING_LIST_TYPE, ArrowColumn, build_array
from twomode.io.header import SAMPLE_ROWS, detect_header
from twomode.io.input_files import InputFile
from twomode.io.options import ReadOptions
from twomode.io.table import RowChunk, Table, find_column
from twomode.runtime import emit_warning, format_option


def read_sheet_table(file: InputFile, options: ReadOptions) -> Table:
    name, rows, row_offset = _load_sheet(file, options)
    head = [_format_row(row) for row in rows[:SAMPLE_ROWS]]
    header_info = detect_header(head, options, name)
    first_row = header_info.first_data_row

    def fetch_chunks(indices: Sequence[int], numeric_indices: Set[int]) -> Iterator[RowChunk]:
        columns = []
        for index in indices:
            cells = [row[index] for row in rows[first_row:]]
            cell_types = set(map(type, cells))
            if (
                CellError in cell_types and index in numeric_indices
            ):  # as text, so that the error message can quote it
                cells = [cell.value if type(cell) is CellError else cell for cell in cells]
            elif CellError in cell_types:
                _warn_of_error_cells(
                    f"the column {header_info.names[index]!r} of {name}", zip(cells), row_offset + first_row
                )
            columns.append(_build_column(cells, cell_types, options.decimal))
        yield RowChunk(columns, lambda row: row_offset + first_row + row + 1)

    return Table(
        name,
        header_info.names,
        fetch_chunks,
        lambda: head[first_row:],
        header_info.has_header,
        header_info.is_inferred,
        messages=header_info.messages,
    )


def read_sheet_lists(file: InputFile, options: ReadOptions) -> pa.ChunkedArray:
    """Read every row as an Arrow list of cells."""
    name, rows, row_offset = _load_sheet(file, options)
    if CellError in set(map(type, chain.from_iterable(rows))):
        _warn_of_error_cells(name, rows, row_offset)
    return pa.chunked_array([list(map(_format_row, rows))], STRING_LIST_TYPE)


def _load_sheet(file: InputFile, options: ReadOptions) -> tuple[str, list[list[Any]], int]:
    """Return a sheet's display name, the cells of its used range, and the number of rows above them."""
    try:
        with file.open_raw() as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            names = workbook.sheet_names
            sheet_index = (
                0 if options.sheet is None else find_column(names, options.sheet, file.name, noun="sheet")
            )
            sheet = workbook.get_sheet_by_index(sheet_index, load_merged_cells=file.suffix != ".ods")
            rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
            row_offset, column_offset = sheet.start or (0, 0)
    except CalamineError as error:
        raise InputError(f"Cannot read {file.name} as a workbook: {error}.") from None
    # A cell merged down a column, such as a customer beside their orders, holds for each row.
    for (first_row, column), (last_row, last_column) in sheet.merged_cell_ranges or ():
        if (
            column == last_column
            and 0 <= first_row - row_offset < len(rows)
            and 0 <= column - column_offset < len(rows[0])
        ):
            for row in rows[first_row - row_offset + 1 : last_row - row_offset + 1]:
                row[column - column_offset] = rows[first_row - row_offset][column - column_offset]
    if options.sheet is None and len(names) > 1:
        emit_warning(
            f"Read the sheet {names[0]!r} of {file.name}. Choose another with the {format_option('sheet')} "
            f"option: {', '.join(map(repr, names[1:]))}."
        )
    skipped_count = max((options.skip or 0) - row_offset, 0)
    return f"{file.name} (sheet {names[sheet_index]!r})", rows[skipped_count:], row_offset + skipped_count


def _warn_of_error_cells(location: str, rows: Iterable[Iterable[object]], row_offset: int) -> None:
    errors = [
        (row_number, cell.value)
        for row_number, row in enumerate(rows, row_offset + 1)
        for cell in row
        if type(cell) is CellError
    ]
    emit_warning(
        f"Took {format_count(len(errors), 'error')} in {location} as blank, starting with {errors[0][1]} "
        f"in row {errors[0][0]:,}."
    )


def _build_column(cells: list[Any], cell_types: Set[type], decimal: str | None) -> ArrowColumn:
    if cell_types == {str}:
        return pa.array(cells, pa.string())
    if cell_types >= {
        date,
        datetime,
    }:  # calamine returns a date for midnight, and Arrow would infer dates only
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    if cell_types == {float} and np.abs(numbers := np.array(cells)).max() < 2**53:
        return pa.array(numbers if (numbers % 1).any() else numbers.astype(np.int64))
    return build_array([None if cell == "" else cell for cell in map(_normalize_cell, cells)], decimal)


def _format_row(row: list[object]) -> list[str]:
    return [(cell if type(cell) is str else str(_normalize_cell(cell))).strip() for cell in row]


def _normalize_cell(cell: object) -> object:
    """Convert an integral float to an integer, because sheets store 7 as 7.0, and an error to a blank."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    return "" if type(cell) is CellError else cell
