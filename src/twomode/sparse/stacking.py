"""Concatenate sparse matrices."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from twomode.runtime import Floats, Ints, get_free_memory
from twomode.sparse.csr import Csr
from twomode.sparse.indexing import CACHE_BATCH_SIZE

BYTES_PER_EDGE = 12  # an int32 index and a float64 weight
_CAPACITY_CHECK_THRESHOLD = 2**23


def stack_row_stream(
    blocks: Iterable[Csr], n_rows: int, n_cols: int, max_entries: int = 0, producer_threads: int = 1
) -> Csr:
    """Stack `blocks` vertically as they arrive, without holding the entries twice.

    Untouched pages use no memory, so this reserves `max_entries`, grows if necessary, and shrinks to fit.
    One thread copies as fast as a few compute, so more `producer_threads` get a pool that copies.
    """
    capacity = max_entries
    if capacity > _CAPACITY_CHECK_THRESHOLD:
        capacity = min(capacity, get_free_memory() // (2 * BYTES_PER_EDGE))
    indptr, indices, values = np.zeros(n_rows + 1, np.int64), np.empty(capacity, np.int32), np.empty(capacity)

    def copy_block(block: Csr, row: int, offset: int) -> None:
        np.add(block.indptr[1:], offset, out=indptr[row + 1 : row + block.n_rows + 1])
        entries = slice(offset, offset + block.nnz)
        indices[entries], values[entries] = block.indices, block.values

    row, size, thread_count = 0, 0, max(producer_threads // 2, 1)
    copies: deque[Future[None]] = deque()
    with ThreadPoolExecutor(thread_count, thread_name_prefix="twomode") as pool:
        for block in blocks:
            if block.n_rows == n_rows and 2 * block.nnz >= capacity:
                return block
            must_grow = size + block.nnz > len(indices)
            while len(copies) > (0 if must_grow else thread_count):  # a resize may move the arrays
                copies.popleft().result()
            if must_grow:
                _resize_arrays(size + block.nnz + size // 16, indices, values)
            if thread_count > 1 and block.nnz >= CACHE_BATCH_SIZE:
                copies.append(pool.submit(copy_block, block, row, size))
            else:
                copy_block(block, row, size)
            row, size = row + block.n_rows, size + block.nnz
    for copy in copies:
        copy.result()
    _resize_arrays(size, indices, values)
    return Csr(indptr, indices, values, n_cols)


def stack_rows(blocks: Sequence[Csr], n_cols: int) -> Csr:
    """Stack `blocks`, whose sizes are known, vertically. The result has explicit weights."""
    n_rows, nnz = sum(block.n_rows for block in blocks), sum(block.nnz for block in blocks)
    matrix = stack_row_stream(blocks, n_rows, n_cols, nnz)
    return Csr(matrix.indptr, matrix.indices, matrix.values, n_cols)


def concatenate_rows(first: Csr, second: Csr) -> Csr:
    """Append each row of `second` to the same row of `first`."""
    interleaved_rows = np.arange(2 * first.n_rows).reshape(2, -1).T.ravel()
    merged = stack_rows([first, second], first.n_cols).take(interleaved_rows)
    return Csr(first.indptr + second.indptr, merged.indices, merged.weights, first.n_cols)


def _resize_arrays(size: int, *arrays: Ints | Floats) -> None:
    for array in arrays:
        array.resize(size, refcheck=False)
