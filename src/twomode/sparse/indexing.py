"""Index arithmetic for compressed sparse rows."""

import numpy as np
from numpy.typing import NDArray

from twomode.runtime import Ints

MAX_INDEX = np.iinfo(np.int32).max
CACHE_BATCH_SIZE = 1 << 16  # elements whose temporaries fit in the CPU cache


def lengths_to_indptr(lengths: Ints) -> Ints:
    """Return the row pointers for rows of these lengths: 0, followed by the cumulative sums."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `range(start, start + length)` for each start and length."""
    indptr = lengths_to_indptr(lengths)
    indices = np.repeat(starts - indptr[:-1], lengths)
    indices += np.arange(len(indices))
    return indices


def argsort_stable(keys: Ints) -> Ints:
    """Argsort nonnegative integers stably. Sorting packed (key, index) words is several times faster."""
    shift = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + shift > 63:
        return np.argsort(keys, kind="stable")
    packed = np.left_shift(keys, shift, dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def remap_codes[Value: np.generic](
    codes: Ints, table: NDArray[Value], out: NDArray[Value] | None = None
) -> NDArray[Value]:
    """Return `table[codes]`, without the 64-bit copy of `codes` that NumPy would make."""
    out = np.empty(len(codes), table.dtype) if out is None else out
    for start in range(0, len(codes), CACHE_BATCH_SIZE):
        out[start : start + CACHE_BATCH_SIZE] = table.take(codes[start : start + CACHE_BATCH_SIZE])
    return out
