"""Convert columns to Arrow, and inspect Arrow arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pandas as pd

from twomode.runtime import Ints


def is_string_type(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def combine_chunks(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a contiguous array. It is a copy only if `column` has several chunks."""
    chunks = getattr(column, "chunks", [column])
    return chunks[0] if len(chunks) == 1 else column.combine_chunks()


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Convert numbers or Booleans like `np.asarray`, but without its import of pandas if none is null."""
    if column.null_count:
        return np.asarray(column)
    if not len(column):
        return np.empty(0, column.type.to_pandas_dtype())
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8())).astype(np.bool_)
    arrays = [np.from_dlpack(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def get_string_buffers(text: pa.Array) -> tuple[NDArray[np.uint8], Ints]:
    """Return a string array's bytes and offsets. The first offset need not be 0."""
    _, offset_buffer, data = text.buffers()
    offset_dtype: type[np.integer] = np.int64 if pa.types.is_large_string(text.type) else np.int32
    offsets: Ints = np.frombuffer(offset_buffer, offset_dtype)[text.offset : text.offset + len(text) + 1]
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets


def to_arrow_array(values: pd.Series | list[Any]) -> pa.Array | pa.ChunkedArray:
    """Convert a column to Arrow, as strings if no one type represents all its values exactly."""
    if isinstance(categorical := getattr(values, "array", None), pd.Categorical):
        # Built directly, to skip Arrow's validation of the codes.
        null_mask = categorical.codes < 0 if categorical.codes.min(initial=0) < 0 else None
        ids = combine_chunks(to_arrow_array(pd.Series(categorical.categories)))
        return pa.DictionaryArray.from_arrays(pa.array(categorical.codes, mask=null_mask), ids, safe=False)
    if isinstance(values, pd.Series) and isinstance(values.dtype, pd.IntervalDtype | pd.PeriodDtype):
        values = values.astype(str)  # or Arrow would hold 2024-05 as 652
    if (isinstance(values, pd.Series) and values.dtype != object) or pd.api.types.infer_dtype(
        values
    ) != "mixed-integer-float":
        try:
            return pa.array(values, from_pandas=True)
        except pa.ArrowException, OverflowError:
            pass
    return pa.array(
        pd.Series(values, dtype=object).map(str, na_action="ignore"), pa.string(), from_pandas=True
    )


def to_flat_arrow_array(values: pd.Series) -> pa.Array:
    """Convert a column to a contiguous array that is neither nested nor dictionary-encoded."""
    array = to_arrow_array(values)
    if pa.types.is_nested(array.type):
        array = to_arrow_array(values.map(str, na_action="ignore"))
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_string(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
