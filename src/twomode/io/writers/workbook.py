"""Write batches as one xlsx sheet, with XlsxWriter."""

import io
import math
import re
import tempfile
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from twomode.errors import InputError, TooLargeError
from twomode.io.arrays import is_list_type
from twomode.io.writers.lines import format_json_cells
from twomode.runtime import format_option

MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_DIGITS = 15
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4})")


class _Sheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(data: object) -> str:
        """XlsxWriter's own escape misses sequences that share an underscore, as in `_x005F_x0041_`."""
        return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(data))


def write_workbook(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    """Write one sheet. Text is stored as text, so no cell is a formula."""
    buffered, row_count = [], 0
    for batch in batches:
        buffered.append(batch)
        row_count += batch.num_rows
        if row_count >= MAX_ROWS or batch.num_columns > _MAX_COLUMNS:
            raise TooLargeError(
                f"An xlsx sheet holds {MAX_ROWS - 1:,} rows of {_MAX_COLUMNS:,} columns below its header, "
                "and this result is larger. Write .csv or .parquet, or reduce it with "
                f"{format_option('top_k')}."
            )
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as temporary_directory:
        workbook = Workbook(content, {"constant_memory": True, "tmpdir": temporary_directory})
        sheet = workbook.add_worksheet(worksheet_class=_Sheet)
        try:
            _write_sheet(sheet, schema.names, buffered)
            workbook.close()
        except (OSError, FileCreateError) as error:
            cause = error.args[0] if isinstance(error, FileCreateError) else error
            _close_open_files(cause)
            raise OSError(cause.errno, cause.strerror, tempfile.gettempdir()) from None
        except BaseException as error:
            _close_open_files(error)
            raise
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()
    file.write(content.getvalue())


def _close_open_files(error: BaseException) -> None:
    """Close the files that XlsxWriter left open after `error`, whose finalizers would print a traceback."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for file in (getattr(frame.f_locals.get("self"), "fh", None), frame.f_locals.get("xlsx_file")):
            if file is not None:
                with suppress(OSError):
                    file.close()


def _write_sheet(sheet: Worksheet, names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> None:
    sheet.freeze_panes(1, 0)
    _write_row(sheet, 0, names)
    row_index = 0
    for batch in batches:
        columns = [
            format_json_cells(column) if is_list_type(column.type) else column for column in batch.columns
        ]
        for values in zip(*(column.to_pylist() for column in columns), strict=True):
            row_index += 1
            _write_row(sheet, row_index, values)


def _write_row(sheet: Worksheet, row_index: int, values: Iterable[object]) -> None:
    for column_index, value in enumerate(values):
        if isinstance(value, bool):
            sheet.write_boolean(row_index, column_index, value)
        elif (isinstance(value, float) and math.isfinite(value)) or (
            isinstance(value, int) and abs(value) < 10**_MAX_DIGITS
        ):
            sheet.write_number(row_index, column_index, value)
        elif value is not None:
            text = str(value)
            if len(text) > _MAX_CELL_LENGTH:
                raise InputError(
                    f"Row {row_index} has a value of {len(text):,} characters, and an xlsx cell holds "
                    f"{_MAX_CELL_LENGTH:,}. Write .csv or .parquet."
                )
            sheet.write_string(row_index, column_index, text)
