"""Process a sparse matrix in cache-sized chunks of rows, on threads."""

from collections.abc import Callable

from twomode.runtime import get_thread_count, map_ordered, partition_by_cost
from twomode.sparse.csr import Csr
from twomode.sparse.indexing import CACHE_BATCH_SIZE

_ROW_COST = 8  # the overhead of one row, in entries


def for_each_chunk(matrix: Csr, function: Callable[[Csr, slice], object], threads: int | None) -> None:
    """Call `function` with each chunk of consecutive rows, and the slice of its entries in `matrix`."""
    if matrix.nnz <= CACHE_BATCH_SIZE:
        function(matrix, slice(None))
        return

    def process_chunk(bounds: tuple[int, int]) -> None:
        start, stop = bounds
        function(matrix.slice_rows(start, stop), slice(matrix.indptr[start], matrix.indptr[stop]))

    chunks = partition_by_cost((matrix.lengths + _ROW_COST) / CACHE_BATCH_SIZE)
    list(map_ordered(process_chunk, chunks, get_thread_count(threads)))


def transform_in_place(matrix: Csr, transform: Callable[[Csr], Csr], threads: int | None) -> Csr:
    """Overwrite `matrix`, which the caller must own, with a `transform` that keeps each row's length."""

    def overwrite_chunk(chunk: Csr, _: slice) -> None:
        result = transform(chunk)
        chunk.indices[:], chunk.values[:] = result.indices, result.values

    matrix = matrix.with_weights(matrix.values)
    for_each_chunk(matrix, overwrite_chunk, threads)
    return matrix
