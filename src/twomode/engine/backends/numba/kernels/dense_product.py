"""The product of a sparse matrix and a tall dense one (SpMM), with the dense rows prefetched."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.intrinsics.simd import offset_pointer, prefetch, to_pointers
from twomode.engine.backends.numba.jit import kernel

_PREFETCH_DISTANCE = 12  # entries: about as many as are accumulated while one row arrives from memory
_CACHE_LINE_FLOATS = 16


class DenseProduct(NamedTuple):
    """The operands of `out = matrix @ dense`, where the CSR matrix has the shape (m, n)."""

    indptr: NDArray[np.int64]  # (m + 1,)
    indices: NDArray[np.int32]  # (nnz,)
    values: NDArray[np.float32]  # (nnz,)
    dense: NDArray[np.float32]  # (n, width)
    out: NDArray[np.float32]  # (m, width)


@kernel
def multiply_rows(product: DenseProduct, start: int, stop: int) -> None:
    """Set `out[start:stop] = matrix[start:stop] @ dense`, accumulating in entry order as SciPy does."""
    width = product.dense.shape[1]
    indptr, indices, values, dense, out = to_pointers(product)
    last_entry = indptr[stop] - 1
    for row in range(start, stop):
        out_row = offset_pointer(out, row * width)
        for column in range(width):
            out_row[column] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            upcoming_row = offset_pointer(dense, indices[min(entry + _PREFETCH_DISTANCE, last_entry)] * width)
            for column in range(0, width, _CACHE_LINE_FLOATS):
                prefetch(offset_pointer(upcoming_row, column))
            prefetch(offset_pointer(upcoming_row, width - 1))
            value, dense_row = values[entry], offset_pointer(dense, indices[entry] * width)
            for column in range(width):
                out_row[column] += value * dense_row[column]
