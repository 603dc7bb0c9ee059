"""The two passes of a counting sort that transposes a block of rows of a sparse matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.intrinsics.simd import offset_pointer, prefetch, to_pointers
from twomode.engine.backends.numba.jit import kernel
from twomode.runtime import Ints

_PREFETCH_DISTANCE = 24  # entries


class Transposition(NamedTuple):
    """A CSR matrix and the entries of its transpose. Both weight arrays are empty if it is unweighted."""

    indptr: Ints  # int64
    indices: Ints  # int32
    weights: NDArray[np.float64]
    out_indices: NDArray[np.int32]
    out_weights: NDArray[np.float64]
    counters: NDArray[np.int32]  # one for each column; each block of rows has its own


@kernel
def sort_block(transposition: Transposition, start: int, stop: int, is_counting: bool) -> None:
    """Increment the column's counter for each entry of rows `start:stop`.

    Unless `is_counting`, the counter is also the output index to which the entry is written.
    """
    is_weighted = len(transposition.weights) > 0
    indptr, indices, weights, out_indices, out_weights, counters = to_pointers(transposition)
    last_entry = indptr[stop] - 1
    if is_counting:
        for entry in range(indptr[start], last_entry + 1):
            counters[indices[entry]] += 1
        return
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            index = counters[indices[entry]]
            counters[indices[entry]] = index + 1
            upcoming_index = counters[indices[min(entry + _PREFETCH_DISTANCE, last_entry)]]
            prefetch(offset_pointer(out_indices, upcoming_index))
            out_indices[index] = row
            if is_weighted:
                prefetch(offset_pointer(out_weights, upcoming_index))
                out_weights[index] = weights[entry]
