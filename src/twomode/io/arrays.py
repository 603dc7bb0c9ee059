"""Operations on Arrow arrays that the readers, the layouts and the writers share."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.interop import get_string_buffers, is_string_type, to_arrow_array
from twomode.runtime import Bools


def contains_any_byte(text: pa.Array, candidates: bytes) -> bool:
    """Scan the data buffer of a string array, which is many times faster than a search of each cell."""
    data = get_string_buffers(text)[0].tobytes()
    return any(byte in data for byte in candidates)


def contains_pattern(data: bytes, pattern: str) -> bool:
    """Search with RE2, which is faster than `re` on long input, and releases the GIL."""
    return bool(pc.match_substring_regex(pa.scalar(data, pa.large_binary()), pattern).as_py())


type ArrowColumn = pa.Array | pa.ChunkedArray

STRING_TYPE = pa.large_string()


def is_list_type(data_type: pa.DataType) -> bool:
    return bool(
        pa.types.is_list(data_type)
        or pa.types.is_large_list(data_type)
        or pa.types.is_fixed_size_list(data_type)
    )


def cast_to_string(column: ArrowColumn) -> ArrowColumn:
    """Convert each value to text, as Arrow formats it."""
    return format_distinct(column, lambda values: values.cast(STRING_TYPE))


def format_distinct(column: pa.Array, format_values: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `format_values` to `column`, once for each distinct value if it holds repeated floats."""
    if pa.types.is_float64(column.type):
        # Formatting a float is the most expensive step, and most measures repeat few values.
        sample = column[:2048]
        if 4 * len(sample.unique()) < 3 * len(sample):
            encoded = column.dictionary_encode()
            return format_values(encoded.dictionary).take(encoded.indices)
    return format_values(column)


def count_matches(column: ArrowColumn, pattern: str) -> int:
    """Count the values whose text matches the regular expression `pattern`."""
    text = column if is_string_type(column) else cast_to_string(column)
    return int(pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0)


def to_string_scalar(value: ArrowColumn | str) -> ArrowColumn | pa.Scalar:
    """Convert a Python string to an Arrow scalar. An array is returned unchanged."""
    return pa.scalar(value, STRING_TYPE) if isinstance(value, str) else value


def concatenate_strings(*columns: ArrowColumn | str) -> ArrowColumn:
    """Join string columns and constant strings row by row."""
    return pc.binary_join_element_wise(*map(to_string_scalar, columns), to_string_scalar(""))


STRING_LIST_TYPE = pa.large_list(pa.large_string())
_MAX_STRING_BYTES = 1 << 30  # Arrow's string type has 32-bit offsets


def concatenate_columns(columns: Iterable[ArrowColumn]) -> pa.ChunkedArray:
    """Concatenate Arrow arrays. Mixed integer types widen to int64, and other mixed types become text."""
    arrays = [array for column in columns for array in getattr(column, "chunks", [column])]
    arrays = [
        array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array for array in arrays
    ]
    data_types = {array.type for array in arrays if array.null_count < len(array)}
    if len(data_types) > 1 and all(map(pa.types.is_signed_integer, data_types)):
        data_types = {pa.int64()}
    if not data_types and arrays and pa.types.is_nested(arrays[0].type):
        data_types = {arrays[0].type}
    data_type = data_types.pop() if len(data_types) == 1 else pa.large_string()
    if (
        data_type == pa.string()
        and sum(array.get_total_buffer_size() for array in arrays) > _MAX_STRING_BYTES
    ):
        data_type = pa.large_string()
    return pa.chunked_array(
        [array if array.type == data_type else array.cast(data_type) for array in arrays], data_type
    )


def build_array(values: list[Any], decimal: str | None = None) -> ArrowColumn:
    """Convert the cells of a sheet or of JSON to Arrow. A mix of integers and floats becomes float64."""
    data_types = set(map(type, values)) - {type(None)}
    if data_types == {int, float} and all(abs(value or 0) < 2**53 for value in values):
        return pa.array(values, pa.float64())
    if decimal == "," and len(data_types) > 1:  # numbers among text are about to become text too
        values = [str(value).replace(".", ",") if isinstance(value, float) else value for value in values]
    return to_arrow_array(values)


def is_blank(column: ArrowColumn) -> Bools:
    """Return a mask of the cells that are null or contain only whitespace."""
    blank = pc.equal(pc.utf8_trim_whitespace(column), "") if is_string_type(column) else pc.is_null(column)
    return np.asarray(blank.fill_null(True))


def is_binary_type(data_type: pa.DataType) -> bool:
    return data_type in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(
        data_type
    )
