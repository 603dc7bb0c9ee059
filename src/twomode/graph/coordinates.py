"""Convert coordinate format (COO) to canonical CSR by one sort of packed keys, which is faster than SciPy."""

from collections.abc import Iterator
from itertools import batched, pairwise

import numpy as np

from twomode.runtime import Floats, Ints, map_ordered
from twomode.sparse import CACHE_BATCH_SIZE, Csr, lengths_to_indptr

_SORT_CHUNK_SIZE = 1 << 19  # entries that one thread sorts
_KEY_BITS = 63
_UNIT_ROUNDOFF = 2.0**-52


def compress_coordinates(
    rows: Ints, cols: Ints, weights: Floats | None, shape: tuple[int, int], rule: str
) -> Csr:
    """Return one entry for each distinct pair. Its weight is the "sum", "max" or "mean" of its duplicates."""
    row_bits, col_bits = (max(size - 1, 0).bit_length() for size in shape)
    # Each key's low bits hold its input index, which avoids an argsort.
    index_bits = 0 if weights is None else (len(rows) - 1).bit_length()
    if weights is not None and row_bits + col_bits + index_bits > _KEY_BITS:
        keys, index_bits = _pack_keys(rows, cols, col_bits, 0, np.int64), 0
        order = np.argsort(keys)
        keys, weights = keys.take(order), weights.take(order)
    else:
        is_narrow = weights is None and row_bits + col_bits < 32
        keys = _pack_keys(rows, cols, col_bits, index_bits, np.int32 if is_narrow else np.int64)
        _sort_in_parallel(keys)

    def merge_chunk(chunk: slice) -> tuple[int, Ints, Ints, Floats | None]:
        pairs: Ints = keys[chunk] >> index_bits
        chunk_weights = None
        if weights is not None:
            chunk_weights = (
                weights.take(keys[chunk] & ((1 << index_bits) - 1)) if index_bits else weights[chunk].copy()
            )
        pairs, chunk_weights = _merge_duplicates(pairs, chunk_weights, rule)
        first_row = int(pairs[0]) >> col_bits
        return (
            first_row,
            np.bincount((pairs >> col_bits) - first_row),
            pairs & ((1 << col_bits) - 1),
            chunk_weights,
        )

    lengths, indices, entry_count = np.zeros(shape[0], np.int64), np.empty(len(keys), np.int32), 0
    totals = None if weights is None else keys.view(np.float64)  # overwrites only consumed keys
    chunks = list(_partition_keys(keys, index_bits))
    for first_row, counts, columns, chunk_weights in map_ordered(
        merge_chunk, chunks, None if len(keys) > _SORT_CHUNK_SIZE else 1
    ):
        lengths[first_row : first_row + len(counts)] += counts
        indices[entry_count : entry_count + len(columns)] = columns
        if chunk_weights is not None:
            totals = np.ones(len(keys)) if totals is None else totals
            totals[entry_count : entry_count + len(chunk_weights)] = chunk_weights
        entry_count += len(columns)
    should_shrink = entry_count < 0.9 * len(keys)
    totals = None if totals is None else np.array(totals[:entry_count], copy=should_shrink)
    return Csr(
        lengths_to_indptr(lengths), np.array(indices[:entry_count], copy=should_shrink), totals, shape[1]
    )


def _pack_keys(rows: Ints, cols: Ints, col_bits: int, index_bits: int, dtype: type) -> Ints:
    """Pack each edge's row, column and, if `index_bits` is not 0, input index into one integer."""
    keys: Ints = np.empty(len(rows), dtype)

    def pack_batches(starts: tuple[int, ...]) -> None:
        for start in starts:
            batch = keys[start : start + CACHE_BATCH_SIZE]
            batch[:] = rows[start : start + CACHE_BATCH_SIZE]
            batch <<= col_bits
            batch |= cols[start : start + CACHE_BATCH_SIZE].astype(dtype, copy=False)
            if index_bits:
                batch <<= index_bits
                batch |= np.arange(start, start + len(batch))

    starts = range(0, len(rows), CACHE_BATCH_SIZE)
    list(map_ordered(pack_batches, batched(starts, _SORT_CHUNK_SIZE // CACHE_BATCH_SIZE, strict=False)))
    return keys


def _sort_in_parallel(keys: Ints) -> None:
    """Sort in place: partition at medians, which is cheap, and sort the chunks on separate threads."""

    def split_at_median(chunk: Ints) -> list[Ints]:
        chunk.partition(len(chunk) // 2)
        return np.split(chunk, [len(chunk) // 2])

    chunks = [keys]
    while len(chunks[0]) > _SORT_CHUNK_SIZE:
        chunks = [half for halves in map_ordered(split_at_median, chunks) for half in halves]
    list(map_ordered(np.ndarray.sort, chunks))


def _partition_keys(keys: Ints, index_bits: int) -> Iterator[slice]:
    """Split sorted keys into chunks, keeping the duplicates of a pair in one chunk."""
    starts = keys.searchsorted(keys[::CACHE_BATCH_SIZE] >> index_bits << index_bits).tolist()
    return (slice(start, stop) for start, stop in pairwise([*starts, len(keys)]) if start < stop)


def _merge_duplicates(pairs: Ints, weights: Floats | None, rule: str) -> tuple[Ints, Floats | None]:
    """Return the distinct values of the sorted `pairs`, and their merged weights."""
    is_first = np.append(True, pairs[1:] != pairs[:-1])
    duplicates = np.flatnonzero(~is_first)
    if not len(duplicates):
        return pairs, weights
    if weights is None and rule != "sum":
        return pairs[is_first], None
    group_indices = duplicates - np.arange(1, len(duplicates) + 1)
    counts = np.ones(len(pairs) - len(duplicates))
    np.add.at(counts, group_indices, 1.0)
    if weights is None:
        return pairs[is_first], counts
    if rule != "max" and len(order_dependent := duplicates[counts[group_indices] > 2]):
        # A sum of three or more floats depends on their order, so sort them first.
        in_large_group = np.zeros(len(pairs), np.bool_)
        in_large_group[order_dependent] = in_large_group[order_dependent - 1] = True
        if not _is_sum_exact(group_weights := weights[in_large_group]):
            weights[in_large_group] = group_weights[np.lexsort((group_weights, pairs[in_large_group]))]
    totals = weights[is_first]
    (np.maximum if rule == "max" else np.add).at(totals, group_indices, weights[duplicates])
    if rule != "max" and weights.min() < 0:
        # A purchase of 0.1 + 0.2 that is refunded as 0.3 must total 0, not the rounding residue 6e-17.
        magnitudes = np.abs(weights[is_first])
        np.add.at(magnitudes, group_indices, np.abs(weights[duplicates]))
        totals[np.abs(totals) < (counts - 1) * _UNIT_ROUNDOFF * magnitudes] = 0
    return pairs[is_first], totals / counts if rule == "mean" else totals


def _is_sum_exact(weights: Floats) -> bool:
    """Return whether every partial sum is exact, as for counts and for ratings in halves or quarters."""
    quarters = 4 * weights
    return bool((quarters == np.rint(quarters)).all() and np.abs(quarters).sum() < 2**53)
