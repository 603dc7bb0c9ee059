"""Dictionary-encode a column of ids, with a sorted dictionary."""

from collections.abc import Callable, Hashable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from twomode.graph.ids import Ids, to_id_index, to_pandas_index
from twomode.graph.packed_ids import (
    encode_long_ids,
    find_common_prefix,
    has_distinct_fingerprints,
    hash_words,
    pack_ids,
    unpack_ids,
)
from twomode.interop import combine_chunks, is_string_type, to_numpy
from twomode.runtime import Ints
from twomode.sparse import CACHE_BATCH_SIZE, remap_codes

_HASHING_THRESHOLD = 1 << 18  # rows; with fewer, Arrow's hash table stays in the CPU cache and is faster
_PACKED_SORT_THRESHOLD = 1 << 9


def encode(column: Iterable[Hashable]) -> tuple[pd.Index, Ints]:
    """Return the sorted distinct ids, and each row's index among them, or -1 for a null."""
    index = to_id_index(column)
    if isinstance(index.dtype, pd.StringDtype) and len(index):
        text, codes = encode_arrow(pa.chunked_array(pa.array(index.array)))
        return to_pandas_index(text), codes
    codes, distinct = index.factorize()
    ids, ranks = to_id_index(distinct), np.arange(len(distinct) + 1, dtype=np.int32)
    ranks[-1] = -1
    try:
        order = ids.argsort()
        ids, ranks[order] = ids.take(order), ranks[:-1].copy()
    except TypeError:  # ids that cannot be compared keep their input order
        to_id_index([value for value in ids.tolist() if isinstance(value, str)])  # raises for invalid Unicode
    return ids, remap_codes(codes, ranks)


def encode_arrow(
    column: pa.ChunkedArray, clean: Callable[[pa.Array], pa.Array] = lambda ids: ids
) -> tuple[Ids, Ints]:
    """Like `encode`, for an Arrow column. `clean` is applied only to the distinct values."""
    batches = (
        chunk[start : start + CACHE_BATCH_SIZE]
        for chunk in column.chunks
        for start in range(0, len(chunk), CACHE_BATCH_SIZE)
    )
    is_large = len(column) >= _HASHING_THRESHOLD
    if is_large and is_string_type(column) and (prefix := find_common_prefix(column)) is not None:
        words, slots, codes = hash_words((pack_ids(batch, len(prefix)) for batch in batches), len(column))
        order = np.argsort(words.byteswap())  # cheaper now than as text
        values, slots = unpack_ids(words.take(order), prefix), slots.take(order)
    elif is_large and pa.types.is_integer(column.type) and not column.null_count:
        words, slots, codes = hash_words(
            (to_numpy(batch).astype(np.uint64) for batch in batches), len(column)
        )
        values = pa.array(words.astype(column.type.to_pandas_dtype()))
    elif is_large and is_string_type(column) and not column.null_count and has_distinct_fingerprints(column):
        values, codes = encode_long_ids(column, list(batches))
        ids, ranks = encode_by_sorting(clean(values))
        return ids, remap_codes(codes, ranks, codes)
    else:
        encoded = combine_chunks(column.dictionary_encode("encode"))
        ids, ranks = encode_by_sorting(clean(encoded.dictionary))
        return ids, remap_codes(to_numpy(encoded.indices), ranks)
    ids, ranks = encode_by_sorting(clean(values))
    rank_by_slot = np.empty(slots.max() + 1, np.int32)
    rank_by_slot[slots] = ranks
    return ids, remap_codes(codes, rank_by_slot, codes)


def encode_by_sorting(values: pa.Array) -> tuple[Ids, Ints]:
    """Like `encode`, for an Arrow array with few duplicates."""
    if values.null_count:
        ranks = np.full(len(values), -1, np.int32)
        ids, ranks[to_numpy(values.is_valid())] = encode_by_sorting(values.drop_null())
        return ids, ranks
    if not is_string_type(values):
        return encode(values.to_pandas())
    if not pc.less(values[:-1], values[1:]).false_count:
        return values.cast(pa.large_string()), np.arange(len(values), dtype=np.int32)
    order = _argsort_strings(values)
    ordered, ranks = values.take(order), np.empty(len(values), np.int32)
    is_new = np.append(True, to_numpy(pc.not_equal(ordered[:-1], ordered[1:])))
    ranks[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return (ordered if is_new.all() else ordered.filter(is_new)).cast(pa.large_string()), ranks


def _argsort_strings(text: pa.Array) -> Ints:
    """Argsort by the eight bytes after the common prefix, and sort only the ties with Arrow."""
    if len(text) < _PACKED_SORT_THRESHOLD:
        return to_numpy(pc.sort_indices(text)).view(np.int64)
    minimum, maximum = (end.as_py().encode() for end in pc.min_max(text).values())
    prefix_length = next((n for n, byte in enumerate(minimum) if byte != maximum[n]), len(minimum))
    words = pack_ids(text, prefix_length).byteswap()
    order = np.argsort(words)
    is_tie = np.diff(words.take(order)) == 0
    tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
    order[tied] = order[tied][to_numpy(pc.sort_indices(text.take(order[tied])))]
    return order
