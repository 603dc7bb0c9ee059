"""Multiply a sparse matrix by tall dense matrices in float32, with the same result for any thread count."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from twomode.engine.backends.numba.arrays import to_kernel_array
from twomode.engine.dispatch import register_warm_up, should_use_jit
from twomode.runtime import map_ordered, partition_by_cost
lazy from twomode.engine.backends.numba.kernels.dense_product import DenseProduct, multiply_rows

type _Dense = NDArray[np.float32]

_BLOCK_ENTRY_COUNT = 100_000
_MAX_BLOCK_ROW_COUNT = 8_192
_REFERENCE_SECONDS_PER_ENTRY = 2e-7  # summed over all the products of one factorization


def prepare_dense_product(matrix: sparse.csr_array[np.floating], threads: int) -> Callable[[_Dense], _Dense]:
    """Return the function `dense -> matrix @ dense`. The matrix is converted and partitioned only once."""
    indptr, (row_count, column_count) = matrix.indptr, matrix.shape
    values = to_kernel_array(matrix.data, np.float32)
    blocks = partition_by_cost(np.diff(indptr) / _BLOCK_ENTRY_COUNT + 1 / _MAX_BLOCK_ROW_COUNT)

    if should_use_jit("dense_product", matrix.nnz * _REFERENCE_SECONDS_PER_ENTRY):
        arrays = to_kernel_array(indptr, np.int64), to_kernel_array(matrix.indices, np.int32), values

        def multiply_block(dense: _Dense, out: _Dense, block: tuple[int, int]) -> None:
            multiply_rows(DenseProduct(*arrays, dense, out), *block)
    else:
        submatrices = {}
        for start, stop in blocks:
            entries = slice(indptr[start], indptr[stop])
            block_arrays = values[entries], matrix.indices[entries], indptr[start : stop + 1] - indptr[start]
            submatrices[start, stop] = sparse.csr_array(block_arrays, (stop - start, column_count))

        def multiply_block(dense: _Dense, out: _Dense, block: tuple[int, int]) -> None:
            out[slice(*block)] = submatrices[block] @ dense

    def multiply_dense(dense: _Dense) -> _Dense:
        dense, out = to_kernel_array(dense, np.float32), np.empty((row_count, dense.shape[1]), np.float32)
        list(map_ordered(lambda block: multiply_block(dense, out, block), blocks, threads))
        return out

    return multiply_dense


@register_warm_up("dense_product")
def _warm_up() -> None:
    dense = np.ones((1, 1), np.float32)
    multiply_rows(DenseProduct(np.array([0, 1]), np.zeros(1, np.int32), dense[0], dense, dense.copy()), 0, 1)
