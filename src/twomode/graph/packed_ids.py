"""Pack short ids into 64-bit words, which hash and sort several times faster than strings.

Most ids fit once their common prefix is removed: 536365, SKU-85123A, customer_0012345. Longer ids, such
as UUIDs, are hashed to a word and then compared.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from twomode.interop import combine_chunks, get_string_buffers, to_numpy
from twomode.runtime import Ints
from twomode.sparse import remap_codes

type Words = NDArray[np.uint64]

_WORD_BYTES = 8
_PROBE_ROWS = 64
_FINGERPRINT_PROBE_ROWS = 2048
_BYTE_MASKS = np.array([256**count - 1 for count in range(_WORD_BYTES + 1)], "<u8")
_NULL_WORD = _BYTE_MASKS[-1]  # no UTF-8 text has the byte 0xFF
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio


def find_common_prefix(column: pa.ChunkedArray) -> bytes | None:
    """Return a common prefix after which every id fits in a word, or None if there is none."""
    probe = [text.encode() for text in column[:_PROBE_ROWS].to_pylist() if text]
    if not probe:
        return None
    lengths = pc.binary_length(column)
    size = max(pc.max(lengths).as_py() - _WORD_BYTES, 0)
    prefix: bytes = probe[0][:size]
    if not all(len(text) > size and text.startswith(prefix) for text in probe):
        return None
    if prefix:
        fits = pc.and_(pc.starts_with(column, prefix), pc.greater(lengths, pa.scalar(size, lengths.type)))
        if (
            not pc.all(fits).as_py()
            and not pc.all(pc.or_(fits, pc.equal(lengths, pa.scalar(0, lengths.type)))).as_py()
        ):
            return None
    data = (get_string_buffers(chunk)[0] for chunk in column.chunks)
    # A zero byte would be indistinguishable from padding.
    return prefix if all(np.count_nonzero(batch) == len(batch) for batch in data) else None


def pack_ids(text: pa.Array, prefix_length: int) -> Words:
    """Return the eight bytes of each id after `prefix_length`, padded with zeros. The id "" is 0."""
    data, offsets = get_string_buffers(text)
    padded = np.concatenate([data, np.zeros(prefix_length + _WORD_BYTES, np.uint8)])
    windows = np.ndarray(len(data) + 1, f"V{_WORD_BYTES}", padded, prefix_length, (1,))
    words: Words = windows[offsets[:-1] - offsets[0]].view("<u8")
    words &= _BYTE_MASKS.take(np.diff(offsets) - prefix_length, mode="clip")
    if text.null_count:
        words[to_numpy(text.is_null())] = _NULL_WORD
    return words


def unpack_ids(words: Words, prefix: bytes) -> pa.Array:
    """Invert `pack_ids`."""
    suffixes = pa.array(words.view(f"S{_WORD_BYTES}"), pa.large_binary(), mask=words == _NULL_WORD)
    prefix_scalar, separator = pa.scalar(prefix, suffixes.type), pa.scalar(b"", suffixes.type)
    ids = pc.binary_join_element_wise(prefix_scalar, suffixes, separator)
    return (ids if words.all() else pc.if_else(words == 0, separator, ids)).cast(pa.large_string())


def hash_words(batches: Iterable[Words], size: int) -> tuple[Words, Ints, Ints]:
    """Dictionary-encode `size` words. Return the distinct words, their slots, and the slot of every word.

    A batch probes the table at once, so its cache misses overlap. That is two to three times as fast as
    Arrow's hash table, which here handles only the collisions.
    """
    bits = max(size.bit_length() - 1, 1)
    table, codes = np.zeros(1 << bits, np.uint64), np.empty(size, np.int32)
    table[0] = 1  # 0 marks a free slot, so the word 0, which hashes to slot 0, must overflow
    overflow_rows, overflow_words, start = [], [], 0
    for words in batches:
        hashes = words >> 32
        hashes ^= words
        hashes *= _HASH_MULTIPLIER
        hashes >>= 64 - bits
        slots = hashes.view(np.int64)
        rows = np.flatnonzero(table.take(slots) != words)
        free = rows[table.take(slots.take(rows)) == 0]
        table[slots.take(free)] = words.take(free)
        rows = rows[table.take(slots.take(rows)) != words.take(rows)]
        overflow_rows.append(rows + start)
        overflow_words.append(words.take(rows))
        codes[start : start + len(words)] = slots
        start += len(words)
    overflow = pa.array(np.concatenate(overflow_words)).dictionary_encode()
    codes[np.concatenate(overflow_rows)] = to_numpy(overflow.indices) + len(table)
    used, overflow_values = np.flatnonzero(table != 0)[1:], to_numpy(overflow.dictionary)
    return (
        np.append(table.take(used), overflow_values),
        np.append(used, np.arange(len(overflow_values)) + len(table)),
        codes,
    )


def fingerprint_ids(text: pa.Array) -> Words:
    """Hash the first, middle and last eight bytes of each id.

    Different ids may collide, and an id shorter than a word is hashed with its neighbors' bytes.
    """
    data, offsets = get_string_buffers(text)
    if len(data) < _WORD_BYTES:
        return np.zeros(len(text), np.uint64)
    windows = np.ndarray(len(data) - _WORD_BYTES + 1, f"V{_WORD_BYTES}", data, 0, (1,))
    first = (offsets[:-1] - offsets[0]).clip(max=len(windows) - 1)
    last = (offsets[1:] - offsets[0] - _WORD_BYTES).clip(min=0)
    words: Words = windows[first].view("<u8")
    for starts in (first + (last - first) // 2, last):
        words *= _HASH_MULTIPLIER
        words ^= words >> 32
        words += windows[starts].view("<u8")
    return words


def has_distinct_fingerprints(column: pa.ChunkedArray) -> bool:
    """Return whether the first ids have about one fingerprint each, so that `encode_long_ids` is fast."""
    probe = combine_chunks(column[:_FINGERPRINT_PROBE_ROWS])
    id_count = len(probe.unique())
    return id_count > 0 and abs(len(pa.array(fingerprint_ids(probe)).unique()) - id_count) <= id_count // 50


def encode_long_ids(column: pa.ChunkedArray, batches: Sequence[pa.Array]) -> tuple[pa.Array, Ints]:
    """Dictionary-encode a `column` without nulls, split into `batches`. The dictionary may repeat ids.

    Each row is compared with one row that has its fingerprint. Arrow encodes the rows that differ.
    """
    _, slots, codes = hash_words(map(fingerprint_ids, batches), len(column))
    index_by_slot = np.empty(slots.max() + 1, np.int32)
    index_by_slot[codes] = np.arange(len(column), dtype=np.int32)
    is_representative = np.zeros(len(column), np.bool_)
    is_representative[index_by_slot.take(slots)] = True
    values = combine_chunks(column.filter(is_representative))
    index_by_slot[codes[is_representative]] = np.arange(len(values), dtype=np.int32)
    codes = remap_codes(codes, index_by_slot, codes)
    is_collision, start = np.zeros(len(column), np.bool_), 0
    for batch in batches:
        rows = slice(start, start := start + len(batch))
        if not (expected := pc.take(values, codes[rows], boundscheck=False)).equals(batch):
            is_collision[rows] = to_numpy(pc.not_equal(expected, batch))
    if is_collision.any():
        collisions = combine_chunks(column.filter(is_collision)).dictionary_encode()
        codes[is_collision] = to_numpy(collisions.indices) + len(values)
        values = pa.concat_arrays([values, collisions.dictionary])
    return values, codes
