"""JSON records, one a line or in an array. Arrow parses regular runs of lines, and `json` the rest."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from twomode.errors import InputError
from twomode.io.arrays import ArrowColumn, build_array, concatenate_columns
from twomode.io.input_files import InputFile, normalize_newlines
from twomode.io.options import ReadOptions
from twomode.io.readers.dataframes import SAMPLE_ROWS, build_list_column
from twomode.io.table import RowChunk, Table
from twomode.runtime import map_ordered

type Records = list[dict[str, object]]

_HEAD_BYTES = 1 << 17
_REGULAR_TYPES = (pa.string(), pa.int64(), pa.float64())


def read_json_table(file: InputFile, options: ReadOptions) -> Table:
    """Read JSON records. The columns are the keys that occur in the first block."""
    blocks = (block for block in file.read_blocks(size=_HEAD_BYTES) if not block[1].isspace())
    if (first_block := next(blocks, None)) is None:
        raise InputError(f"{file.name} is empty.")
    is_array = first_block[1].lstrip().startswith(b"[")
    head = _parse_array(file) if is_array else _parse_records(file.name, *first_block)
    is_fully_parsed = is_array or next(blocks, None) is None
    # The most common order among the records with the most keys: the first record may be atypical.
    key_orders = Counter(map(tuple, head))
    key_order = max(key_orders, key=lambda keys: (len(keys), key_orders[keys]))
    names = list(dict.fromkeys(chain(key_order, *key_orders)))

    def find_line_number(first_line: int, row: int) -> int:
        return _number_lines(*next(file.read_blocks(first_line)))[row][0]

    def parse_block(schema: pa.Schema, block: tuple[int, bytes]) -> RowChunk:
        columns = _parse_with_arrow(normalize_newlines(block[1]), schema) or _build_columns(
            _parse_records(file.name, *block), schema.names
        )
        return RowChunk(columns, partial(find_line_number, block[0]))

    def fetch_chunks(indices: Sequence[int], _: object) -> Iterator[RowChunk]:
        selected = [names[index] for index in indices]
        columns = _build_columns(head, selected)
        if is_fully_parsed:
            return iter([RowChunk(columns) if is_array else RowChunk(columns, partial(find_line_number, 1))])
        chunks = list(
            map_ordered(partial(parse_block, pa.table(columns, selected).schema), file.read_blocks())
        )
        unified = [
            _unify_nested_types([chunk.columns[index] for chunk in chunks], f"{name!r} of {file.name}")
            for index, name in enumerate(selected)
        ]
        return (replace(chunk, columns=arrays) for chunk, *arrays in zip(chunks, *unified, strict=True))

    def read_head() -> Iterator[Iterable[object]]:
        return (map(record.get, names) for record in head[:SAMPLE_ROWS])

    return Table(file.name, names, fetch_chunks, read_head, row_noun="record" if is_array else "line")


def _parse_array(file: InputFile) -> Records:
    try:
        records: Records = json.loads(b"".join(data for _, data in file.read_blocks()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {file.name} as one JSON array of objects: {error}.") from None
    if set(map(type, records)) != {dict}:
        raise InputError(f'{file.name} must hold objects, such as [{{"user": "Ava", "item": "tea"}}].')
    return records


def _parse_with_arrow(data: bytes, schema: pa.Schema) -> list[ArrowColumn] | None:
    """Parse a block with Arrow. Return None unless every line is an object that matches `schema`."""
    if not all(data_type in _REGULAR_TYPES for data_type in schema.types) or not data.lstrip().startswith(
        b"{"
    ):
        return None
    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except pa.ArrowInvalid:
        return None
    codes = np.frombuffer(data, np.uint8)
    if len(table) != np.count_nonzero((codes[:-1] == ord("}")) & (codes[1:] == ord("\n"))):
        return None
    # A large integer in a float column would have been rounded.
    float_columns = (column for column in table.columns if column.type == pa.float64())
    return (
        None
        if any((pc.max(pc.abs(column)).as_py() or 0) >= 2**53 for column in float_columns)
        else table.columns
    )


def _build_columns(records: Records, names: Sequence[str]) -> list[ArrowColumn]:
    columns = ([record.get(name) for record in records] for name in names)
    return [
        build_list_column(cells) if list in set(map(type, cells)) else build_array(cells) for cells in columns
    ]


def _unify_nested_types(arrays: list[pa.Array], description: str) -> list[pa.Array]:
    """Cast the chunks of a column to one type if any holds lists or objects. Scalars are unified later."""
    types = {array.type for array in arrays}
    if len(types) == 1 or not any(map(pa.types.is_nested, types)):
        return arrays
    try:
        if any(map(pa.types.is_large_list, types)):
            arrays = [
                array if pa.types.is_large_list(array.type) else build_list_column(array.to_pylist())
                for array in arrays
            ]
            common_type = pa.large_list(concatenate_columns(array.values for array in arrays).type)
        else:
            schemas = [pa.schema([("value", array.type)]) for array in arrays]
            common_type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        return [array.cast(common_type) for array in arrays]
    except pa.ArrowException:
        raise InputError(f"The column {description} mixes nested values of different types.") from None


def _number_lines(first_line: int, data: bytes) -> list[tuple[int, bytes]]:
    return [(number, line) for number, line in enumerate(data.splitlines(), first_line) if line.strip()]


def _parse_records(source: str, first_line: int, data: bytes) -> Records:
    lines = list(filter(bytes.strip, data.splitlines()))
    records = _parse_objects(b"[%b]" % b",".join(lines))
    if records is not None and len(records) == len(lines):
        return records
    number, line = next(
        pair for pair in _number_lines(first_line, data) if len(_parse_objects(b"[%b]" % pair[1]) or ()) != 1
    )
    raise InputError(
        f"{source}, line {number:,}: expected one JSON object a line, but found {line.decode()[:80]!r}."
    )


def _parse_objects(array: bytes) -> Records | None:
    try:
        records: Records = json.loads(array.decode())
    except ValueError, RecursionError:
        return None
    return records if set(map(type, records)) <= {dict} else None
