"""Arrays with the exact types that the kernels are compiled for. This module does not import Numba."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.structures import PADDING
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

CACHE_LINE_BYTES = 64

type CsrArrays = tuple[Ints, Ints, Floats]  # int64 indptr, int32 indices, float64 values


def to_kernel_array[Scalar: np.generic](array: NDArray[np.generic], dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return a writable, C-contiguous array of `dtype`. Any other array would compile the kernel again."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


def to_kernel_csr(matrix: Csr, values: Floats) -> CsrArrays:
    """Return `matrix.indptr`, `matrix.indices` and `values` as kernel arrays."""
    return (
        to_kernel_array(matrix.indptr, np.int64),
        to_kernel_array(matrix.indices, np.int32),
        to_kernel_array(values, np.float64),
    )


def pad_indices(indices: Ints) -> NDArray[np.int32]:
    """Return `indices` followed by `PADDING` zeros, for a kernel that reads whole vectors."""
    return np.concatenate([indices, np.zeros(PADDING, np.int32)], dtype=np.int32)


def allocate_aligned[Scalar: np.generic](
    size: int,
    dtype: type[Scalar],
    allocate: Callable[[int, type[np.uint8]], NDArray[np.uint8]] = np.empty,
    alignment: int = CACHE_LINE_BYTES,
) -> NDArray[Scalar]:
    """Return an array that starts on a cache line. A vector load across two lines takes twice as long."""
    byte_count = size * np.dtype(dtype).itemsize
    buffer = allocate(byte_count + alignment, np.uint8)
    start = -buffer.ctypes.data % alignment
    return buffer[start : start + byte_count].view(dtype)
