"""Read a delimited text file as a table, or as lists of cells."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import islice

import pyarrow as pa

from twomode.display import format_count
from twomode.io.arrays import STRING_LIST_TYPE
from twomode.io.edges.values import has_decimal_point
from twomode.io.escaping import unescape_formulas, unescape_names
from twomode.io.header import SAMPLE_ROWS, Row, detect_header, is_number
from twomode.io.input_files import InputFile
from twomode.io.options import ReadOptions
from twomode.io.table import NoRowsError, RowChunk, Table
from twomode.io.text.detection import SAMPLE_SIZE, find_dialect, split_line
from twomode.io.text.dialect import WHITESPACE_SEPARATOR, Dialect
from twomode.runtime import emit_warning, format_option, map_ordered

_WIDE_TABLE_THRESHOLD = 40  # columns beyond which a smaller sample is enough
_KONECT_HEADER = re.compile(r"%\s*(?:bip|sym|asym)\s+(\w+)")


def read_text_lists(file: InputFile, options: ReadOptions) -> pa.ChunkedArray:
    """Read every row as an Arrow list of cells, whatever its length."""
    dialect = find_dialect(file, options)
    if dialect.sep != WHITESPACE_SEPARATOR and any(dialect.sep in comment for comment in dialect.comments):
        emit_warning(
            f"Skipped {format_count(len(dialect.comments), 'comment line')} at the top of {file.name}, "
            f"starting with {dialect.comments[0]!r}. If such a line is data, quote its first cell."
        )

    def parse_block(block: tuple[int, bytes]) -> pa.LargeListArray:
        lists = dialect.parse_lists(block[1], block[0], file.name)
        return pa.LargeListArray.from_arrays(lists.offsets, unescape_formulas(lists.values))

    blocks = dialect.read_blocks(file, dialect.first_line)
    return pa.chunked_array(list(map_ordered(parse_block, blocks)), STRING_LIST_TYPE)


def read_text_table(file: InputFile, options: ReadOptions) -> Table:
    """Read a file whose rows all have the same number of cells."""
    dialect = find_dialect(file, options)
    line, data = next(dialect.read_blocks(file, dialect.first_line, SAMPLE_SIZE), (1, b"\n"))
    line_numbers, raw_rows = zip(*islice(dialect.parse_rows(data, line, file.name), SAMPLE_ROWS), strict=True)
    if len(raw_rows[-1]) > _WIDE_TABLE_THRESHOLD:
        raw_rows = raw_rows[: SAMPLE_ROWS // 4]
    rows = [[cell.strip() for cell in dialect.extract_edge_weight(row)] for row in raw_rows]
    if options.header is not False and _has_row_names(rows, is_header_quoted=data.startswith(b'"')):
        rows[0] = ["", *rows[0]]
    weight_index = _find_declared_weight(file, dialect, rows) if options.layout == "edges" else None
    if dialect.has_edge_data or (weight_index is not None and options.header is None):
        options = replace(options, header=False)
    is_edge_list = dialect.sep in (WHITESPACE_SEPARATOR, "::") or (
        dialect.first_line > 1 and dialect.sep == "\t"
    )
    header_info = detect_header(rows, options, file.name, default_has_header=not is_edge_list)
    if header_info.first_data_row == len(rows):
        raise NoRowsError(
            f"{file.name} has a header, {', '.join(header_info.names)!r}, and no rows below it. If that "
            f"line is data, pass {format_option('header', False)}.",
            header_info.names,
        )
    names = unescape_names(header_info.names)
    if weight_index is not None and weight_index < len(names) and not header_info.has_header:
        names[weight_index] = "weight"

    def find_line_number(first_line: int, row_index: int) -> int:
        """Only an error message needs a row's line number, so its block is read again."""
        _, data = next(dialect.read_blocks(file, first_line))
        block_rows = dialect.parse_table_rows(data, first_line, file.name, len(names))
        return next(islice(block_rows, row_index, None), (first_line,))[0]

    def fetch_columns(indices: Sequence[int], numeric_indices: Set[int]) -> Iterator[RowChunk]:
        parses_floats = dialect.sep != WHITESPACE_SEPARATOR and has_decimal_point(
            options.decimal, dialect.sep
        )
        types = {
            index: pa.float64() if parses_floats and index in numeric_indices else pa.string()
            for index in indices
        }

        def parse_block(block: tuple[int, bytes]) -> RowChunk:
            first_line, data = block
            columns = dialect.parse_columns(data, first_line, file.name, len(names), types)
            return RowChunk(columns, partial(find_line_number, first_line))

        first_line = line_numbers[header_info.first_data_row]
        return map_ordered(parse_block, dialect.read_blocks(file, first_line, file.block_size))

    sample = rows[header_info.first_data_row :]
    messages = [f"skipped {format_count(len(dialect.comments), 'comment line')}"] if dialect.comments else []
    return Table(
        file.name,
        names,
        fetch_columns,
        lambda: sample,
        header_info.has_header,
        header_info.is_inferred,
        "line",
        dialect.sep,
        [*messages, *header_info.messages],
    )


def _has_row_names(rows: Sequence[Row], is_header_quoted: bool) -> bool:
    """Return whether each row starts with a name that has no header cell, as R's `write.table` saves it."""
    header, body = rows[0], [row for row in rows[1:] if any(row)]
    if len(header) < 2 or not all(header) or any(len(row) != len(header) + 1 for row in body):
        return False
    row_names = [row[0] for row in body]
    if not any(row[-1] for row in body) or len(set(row_names)) < len(body):
        return False
    is_numbered = len(body) > 1 and row_names == [str(number + 1) for number in range(len(body))]
    return is_header_quoted or (is_numbered and not any(map(is_number, header)))


def _find_declared_weight(file: InputFile, dialect: Dialect, rows: Sequence[Row]) -> int | None:
    """Return the index of the weight column of a headerless edge list, if the file declares one."""
    if dialect.has_edge_data:
        return 2
    if dialect.comments and (konect := _KONECT_HEADER.match(dialect.comments[0])):
        return None if konect[1] == "unweighted" else 2
    first_row = rows[0]
    names = split_line(dialect.comments[-1].lstrip("#% ").lower(), dialect.sep) if dialect.comments else []
    if "weight" in names[2:] and len(names) == len(first_row):  # a commented header, as in SNAP
        index = names.index("weight", 2)
    elif file.suffix == ".edgelist" and len(first_row) == 3:  # NetworkX's write_weighted_edgelist
        index = 2
    else:
        return None
    return index if is_number(first_row[index]) else None
