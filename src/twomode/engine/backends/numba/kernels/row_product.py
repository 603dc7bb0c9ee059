"""Products of single sparse rows with a sparse matrix, for requests that cannot afford an engine's setup."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.intrinsics.simd import offset_pointer, prefetch, to_pointers
from twomode.engine.backends.numba.jit import inlined, kernel

type _Int64s = NDArray[np.int64]
type _Int32s = NDArray[np.int32]
type _Floats = NDArray[np.float64]

SCAN_WIDTH = 64
_PREFETCH_DISTANCE = 2  # rows
_CHUNK_LENGTH = 8  # the values in one cache line


class _Operands(NamedTuple):
    """The arrays that the inner loops read through raw pointers."""

    indices: _Int32s  # (nnz,)
    values: _Floats  # (nnz,), or empty
    column_buffer: _Floats | _Int32s  # (n_cols,) or longer


@inlined
def _add_rows(
    indptr: _Int64s, indices: _Int32s, values: _Floats, rows: _Int32s, weights: _Floats, totals: _Floats
) -> None:
    index_pointer, value_pointer, total_pointer = to_pointers(_Operands(indices, values, totals))
    for position in range(len(rows)):
        weight, start, stop = weights[position], indptr[rows[position]], indptr[rows[position] + 1]
        if not len(values):
            for entry in range(start, stop):
                total_pointer[index_pointer[entry]] += weight
            continue
        # Prefetches are spread between the additions, so that the two overlap.
        upcoming = indptr[rows[min(position + _PREFETCH_DISTANCE, len(rows) - 1)]] - start
        while start + _CHUNK_LENGTH <= stop:
            prefetch(offset_pointer(index_pointer, start + upcoming))
            prefetch(offset_pointer(value_pointer, start + upcoming))
            for offset in range(_CHUNK_LENGTH):
                total_pointer[index_pointer[start + offset]] += weight * value_pointer[start + offset]
            start += _CHUNK_LENGTH
        for entry in range(start, stop):
            total_pointer[index_pointer[entry]] += weight * value_pointer[entry]


@kernel
def add_sparse_rows(
    indptr: _Int64s, indices: _Int32s, values: _Floats, rows: _Int32s, weights: _Floats, totals: _Floats
) -> None:
    """Add `weights @ matrix[rows]` to `totals`, in the order of `rows`. Empty `values` are all 1."""
    _add_rows(indptr, indices, values, rows, weights, totals)


@kernel
def add_dense_rows(
    matrix: NDArray[np.float32], rows: _Int32s, weights: NDArray[np.float32], totals: NDArray[np.float32]
) -> None:
    """Add `weights @ matrix[rows]` to `totals`, in the order of `rows`."""
    for position in range(len(rows)):
        weight, row = weights[position], matrix[rows[position]]
        for column in range(len(totals)):
            totals[column] += weight * row[column]


@kernel
def select_row_top_k(
    indptr: _Int64s,
    indices: _Int32s,
    values: _Floats,
    rows: _Int32s,
    weights: _Floats,
    excluded: _Int32s,
    mask: NDArray[np.bool_],
    totals: _Floats,
    top_columns: _Int32s,
    top_scores: _Floats,
) -> int:
    """Write the largest positive entries of `weights @ matrix[rows]`, descending, with ties in column order.

    `indptr`, `indices` and `values` are the CSR matrix; empty `values` are all 1. An empty `mask` allows
    every column. `totals` is a work buffer of zeros, whose length is a multiple of `SCAN_WIDTH`; it is zeros
    again afterward. Returns the number of entries written, or -1 if a sum is not finite.
    """
    _add_rows(indptr, indices, values, rows, weights, totals)
    total_pointer = to_pointers(_Operands(indices, values, totals))[2]
    for column in excluded:
        totals[column] = 0

    k, count, threshold, is_finite = len(top_columns), 0, 0.0, True
    for block in range(0, len(totals), SCAN_WIDTH):
        rejected_count = 0  # a count, unlike a flag, lets the loop vectorize
        for offset in range(SCAN_WIDTH):
            rejected_count += total_pointer[block + offset] <= threshold
        for column in range(block, block + SCAN_WIDTH * (rejected_count < SCAN_WIDTH)):
            score = total_pointer[column]
            if score <= threshold or score == 0 or (len(mask) and not mask[column]):
                continue
            is_finite &= np.isfinite(score)
            count = min(count + 1, k)
            slot = count - 1
            while slot and top_scores[slot - 1] < score:
                top_columns[slot], top_scores[slot] = top_columns[slot - 1], top_scores[slot - 1]
                slot -= 1
            top_columns[slot], top_scores[slot] = column, score
            if count == k:
                threshold = top_scores[k - 1]
        for offset in range(SCAN_WIDTH):
            total_pointer[block + offset] = 0
    return count if is_finite else -1


@kernel
def find_row_largest_terms(
    indptr: _Int64s,
    indices: _Int32s,
    values: _Floats,
    rows: _Int32s,
    weights: _Floats,
    columns: _Int32s,
    slots: _Int32s,
    maxima: _Floats,
    largest_rows: _Int64s,
) -> None:
    """For each of the distinct `columns`, write the first of `rows` with the largest positive term, or -1.

    `slots` has a zero for each column of the matrix, and has them again afterward. `maxima` has one for each
    of `columns`.
    """
    for slot in range(len(columns)):
        slots[columns[slot]], largest_rows[slot] = slot + 1, -1
    index_pointer, value_pointer, slot_pointer = to_pointers(_Operands(indices, values, slots))
    for position in range(len(rows)):
        for entry in range(indptr[rows[position]], indptr[rows[position] + 1]):
            slot = slot_pointer[index_pointer[entry]] - 1
            if slot >= 0:
                term = weights[position] * (value_pointer[entry] if len(values) else 1.0)
                if term > maxima[slot]:
                    maxima[slot], largest_rows[slot] = term, rows[position]
    for column in columns:
        slots[column] = 0
