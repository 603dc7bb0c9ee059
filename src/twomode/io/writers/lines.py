"""Format record batches as lines of text, one column at a time."""

import json
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.interop import to_numpy
from twomode.io.arrays import (
    STRING_TYPE,
    cast_to_string,
    concatenate_strings,
    contains_any_byte,
    format_distinct,
    is_list_type,
    to_string_scalar,
)
from twomode.runtime import map_ordered

type Segment = pa.Array | str  # a column of formatted cells, or text that is the same in every line

_BATCH_SIZE = 1 << 15


def format_json_cells(column: pa.Array) -> pa.Array:
    """Format each value as JSON."""
    data_type = column.type
    if pa.types.is_dictionary(data_type):
        return format_json_cells(column.dictionary_decode())
    if is_list_type(data_type):
        lists = column.cast(pa.large_list(data_type.value_type))
        starts = pc.subtract(lists.offsets, lists.offsets[0])
        items = format_json_cells(lists.values[lists.offsets[0].as_py() : lists.offsets[-1].as_py()])
        text = concatenate_strings(
            "[", pc.binary_join(pa.LargeListArray.from_arrays(starts, items), to_string_scalar(",")), "]"
        )
        return pc.if_else(column.is_valid(), text, to_string_scalar("null"))
    text = format_scalars(column)
    if pa.types.is_floating(data_type):
        text = pc.if_else(pc.is_finite(column), text, None)
    elif not is_unquoted_type(data_type):
        if contains_any_byte(text, b'"\\' + bytes(range(32))):
            return pa.array(
                [json.dumps(value, ensure_ascii=False) for value in text.to_pylist()], STRING_TYPE
            )
        text = concatenate_strings('"', text, '"')
    return text.fill_null("null")


def is_unquoted_type(data_type: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(data_type) or pa.types.is_floating(data_type) or pa.types.is_boolean(data_type)
    )


def format_scalars(column: pa.Array) -> pa.Array:
    """Convert each value to text. 1.0 keeps its decimal point, so that readers do not infer integers."""
    return (
        format_distinct(column, _format_floats)
        if pa.types.is_floating(column.type)
        else cast_to_string(column)
    )


def _format_floats(column: pa.Array) -> pa.Array:
    text = column.cast(STRING_TYPE)
    values = to_numpy(column)
    if not (np.trunc(values) == values).any():
        return text
    is_integral = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    return concatenate_strings(text, pc.if_else(is_integral, to_string_scalar(".0"), to_string_scalar("")))


def format_lines(
    batches: Iterable[pa.RecordBatch],
    format_cells: Callable[[pa.Array], pa.Array],
    arrange_line: Callable[[list[pa.Array]], list[Segment]],
) -> Iterator[pa.Buffer]:
    """Yield the lines of `batches` in chunks, which are formatted in parallel.

    `format_cells` converts a column to text, and `arrange_line` lists the segments of a line, given the
    converted columns.
    """
    dictionary_cache: dict[int, tuple[pa.Array, pa.Array]] = {}

    def format_dictionary(index: int, column: pa.Array) -> pa.Array:
        # Batches share their dictionary of ids, so each id is formatted once.
        if not pa.types.is_dictionary(column.type):
            return column
        if column.null_count:
            return column.dictionary_decode()
        if index not in dictionary_cache or not dictionary_cache[index][0].equals(column.dictionary):
            dictionary_cache[index] = column.dictionary, format_cells(column.dictionary)
        return pa.DictionaryArray.from_arrays(column.indices, dictionary_cache[index][1], safe=False)

    def format_chunk(columns: list[pa.Array]) -> pa.Buffer:
        return _interleave_segments(
            arrange_line(
                [
                    column.dictionary_decode()
                    if pa.types.is_dictionary(column.type)
                    else format_cells(column)
                    for column in columns
                ]
            )
        )

    def iterate_chunks() -> Iterator[list[pa.Array]]:
        for batch in batches:
            columns = [format_dictionary(*pair) for pair in enumerate(batch.columns)]
            for start in range(0, batch.num_rows, _BATCH_SIZE):
                yield [column.slice(start, _BATCH_SIZE) for column in columns]

    return map_ordered(format_chunk, iterate_chunks())


def _interleave_segments(segments: list[Segment]) -> pa.Buffer:
    """Concatenate `segments` row by row with one `take`, which is twice as fast as Arrow's join."""
    arrays = [
        pa.array([segment], STRING_TYPE) if isinstance(segment, str) else segment for segment in segments
    ]
    rows = np.arange(max(map(len, arrays)), dtype=np.int32)
    take_indices, start = np.empty((len(rows), len(arrays)), np.int32), 0
    for index, values in enumerate(arrays):
        take_indices[:, index] = start if len(values) == 1 else start + rows
        start += len(values)
    text = pc.take(pa.concat_arrays(arrays), take_indices.ravel(), boundscheck=False)
    return text.buffers()[2][: np.frombuffer(text.buffers()[1], np.int64)[len(text)]]
