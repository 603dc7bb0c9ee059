"""Transpose a sparse matrix on threads, each of which writes its rows' entries to their final indices."""

import numpy as np

from twomode.engine.backends.numba.arrays import to_kernel_csr
from twomode.engine.dispatch import register_warm_up, should_use_jit
from twomode.runtime import get_thread_count, map_ordered
from twomode.sparse import MAX_INDEX, Csr, lengths_to_indptr
lazy from twomode.engine.backends.numba.kernels.transpose import Transposition, sort_block

_MIN_BLOCK_ENTRY_COUNT = 200_000
_REFERENCE_SECONDS_PER_ENTRY = 1.2e-8


def transpose_matrix(matrix: Csr) -> Csr:
    """Return `matrix.transpose()`, from a kernel if the matrix is large."""
    if _MIN_BLOCK_ENTRY_COUNT <= matrix.nnz <= MAX_INDEX and should_use_jit(
        "transpose", matrix.nnz * _REFERENCE_SECONDS_PER_ENTRY
    ):
        # Each block has a counter for every column, so it must have more entries than there are columns.
        max_block_count = max(matrix.nnz // max(_MIN_BLOCK_ENTRY_COUNT, 2 * matrix.n_cols), 1)
        return _transpose_blocks(matrix, min(get_thread_count(), max_block_count))
    return matrix.transpose()


def _transpose_blocks(matrix: Csr, block_count: int) -> Csr:
    arrays = to_kernel_csr(matrix, np.empty(0) if matrix.weights is None else matrix.weights)
    indices, weights = np.empty(matrix.nnz, np.int32), np.empty(len(arrays[2]))
    blocks, counters = matrix.partition_rows(block_count), np.zeros((block_count, matrix.n_cols), np.int32)

    def run_pass(is_counting: bool) -> None:
        def run_block(block: int) -> None:
            transposition = Transposition(*arrays, indices, weights, counters[block])
            sort_block(transposition, *blocks[block], is_counting)

        list(map_ordered(run_block, range(block_count), block_count))

    run_pass(is_counting=True)
    indptr = lengths_to_indptr(counters.sum(axis=0, dtype=np.int32))
    offsets = indptr[1:].astype(np.int32)
    for block_counters in counters[::-1]:  # a block's entries in a column precede those of later blocks
        offsets = np.subtract(offsets, block_counters, out=block_counters)
    run_pass(is_counting=False)
    return Csr(indptr, indices, None if matrix.weights is None else weights, matrix.n_rows)


@register_warm_up("transpose")
def warm_up_transpose() -> None:
    _transpose_blocks(Csr(np.array([0, 1]), np.zeros(1, np.int32), None, 1), 1)
