"""The low-latency form of the sparse product: one row, with no planning and no thread pool."""

import threading

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.arrays import to_kernel_array
from twomode.engine.dispatch import register_warm_up, should_use_jit
from twomode.engine.job import NonFiniteScoreError
from twomode.runtime import Bools, Floats, Ints
from twomode.sparse import Csr
lazy from twomode.engine.backends.numba.kernels.row_product import (
    SCAN_WIDTH,
    add_dense_rows,
    add_sparse_rows,
    find_row_largest_terms,
    select_row_top_k,
)

_MAX_K = 1_000  # the kernel keeps its top k by insertion
_NO_COLUMNS, _NO_MASK = np.zeros(0, np.int32), np.zeros(0, np.bool_)

_buffers = threading.local()


class RowProduct:
    """Computes `vector @ matrix` for a `vector` of one row. It gives the same bits as `Engine.multiply`."""

    def __init__(self, matrix: Csr) -> None:
        self._n_cols = matrix.n_cols
        self._arrays = (
            to_kernel_array(matrix.indptr, np.int64),
            to_kernel_array(matrix.indices, np.int32),
            np.zeros(0) if matrix.weights is None else to_kernel_array(matrix.weights, np.float64),
        )

    @staticmethod
    def is_available(vectors: Csr, k: int | None = 1) -> bool:
        """Return whether the methods apply: one row, a short list, and a kernel that is already loaded."""
        return vectors.n_rows == 1 and k is not None and 0 < k <= _MAX_K and should_use_jit("row_product", 0)

    def compute_dense(self, vector: Csr) -> Floats:
        """Return the whole product as a dense vector."""
        totals = np.zeros(self._n_cols)
        rows, weights = _convert_array(vector.indices, np.int32), _convert_array(vector.values, np.float64)
        add_sparse_rows(*self._arrays, rows, weights, totals)
        return totals

    @staticmethod
    def multiply_dense_matrix(vector: Csr, matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return `vector @ matrix` in float32, with the same bits as SciPy. `matrix` is C-contiguous."""
        totals = np.zeros(matrix.shape[1], np.float32)
        rows, weights = _convert_array(vector.indices, np.int32), _convert_array(vector.values, np.float32)
        add_dense_rows(matrix, rows, weights, totals)
        return totals

    def select_top_k(self, vector: Csr, k: int, excluded: Ints | None, mask: Bools | None) -> Csr:
        """Return the `k` largest positive entries that are in `mask` and not in `excluded`, descending."""
        columns, scores = np.empty(k, np.int32), np.empty(k)
        count = select_row_top_k(
            *self._arrays,
            _convert_array(vector.indices, np.int32),
            _convert_array(vector.values, np.float64),
            _NO_COLUMNS if excluded is None else _convert_array(excluded, np.int32),
            _NO_MASK if mask is None else _convert_array(mask, np.bool_),
            _get_zeros("totals", -(-self._n_cols // SCAN_WIDTH) * SCAN_WIDTH, np.float64),
            columns,
            scores,
        )
        if count < 0:
            raise NonFiniteScoreError(0, -1, np.inf)
        return Csr(np.array([0, count]), columns[:count], scores[:count], self._n_cols)

    def find_largest_terms(self, vector: Csr, columns: Ints) -> Ints:
        """Return, for each of `columns`, the row of the matrix with the largest positive term, or -1."""
        rows = np.empty(len(columns), np.int64)
        find_row_largest_terms(
            *self._arrays,
            _convert_array(vector.indices, np.int32),
            _convert_array(vector.values, np.float64),
            _convert_array(columns, np.int32),
            _get_zeros("slots", self._n_cols, np.int32),
            np.zeros(len(columns)),
            rows,
        )
        return rows


def _get_zeros[Scalar: np.generic](name: str, size: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return this thread's work buffer, which the kernels leave zeroed. A new one would cost page faults."""
    buffers: dict[str, NDArray[Scalar]] = vars(_buffers)
    if name not in buffers or len(buffers[name]) < size:
        buffers[name] = np.zeros(size, dtype)
    return buffers[name][:size]


def _convert_array[Scalar: np.generic](array: NDArray[np.generic], dtype: type[Scalar]) -> NDArray[Scalar]:
    """`to_kernel_array` for a short array, which takes less time to copy than to check."""
    return array.astype(dtype)


@register_warm_up("row_product")
def _warm_up() -> None:
    matrix = Csr(np.array([0, 1]), np.zeros(1, np.int32), None, 1)
    product = RowProduct(matrix)
    product.compute_dense(matrix)
    product.multiply_dense_matrix(matrix, np.ones((1, 1), np.float32))
    product.find_largest_terms(matrix, product.select_top_k(matrix, 1, None, None).indices)
