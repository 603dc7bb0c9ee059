"""Convert between the upper triangle of a symmetric matrix and the whole matrix."""

from collections.abc import Callable, Iterator

import numpy as np
lazy from scipy import sparse

from twomode.runtime import Ints, map_ordered, partition_by_cost
from twomode.sparse.columns import argsort_columns
from twomode.sparse.csr import Csr
from twomode.sparse.indexing import MAX_INDEX

_ENTRY_BITS = 32
_BLOCK_ENTRY_COUNT = 2**16


def extract_upper_triangle[Result](
    matrix: Csr, merge: Callable[[Csr, Ints, Ints], Result]
) -> Iterator[Result]:
    """Yield `merge(pairs, forward, backward)` for consecutive blocks of rows, computed on worker threads.

    `pairs` is the pattern of `triu(matrix + matrix.T)`, with sorted rows. `forward` and `backward` are the
    indices in `matrix` of each pair's entries `(row, column)` and `(column, row)`; where only one exists,
    both are its index. `matrix` is square, and has fewer than 2**32 entries.
    """
    rows = matrix.get_entry_rows()
    keys = np.maximum(rows, matrix.indices).astype(np.int64)
    keys <<= _ENTRY_BITS
    keys |= np.arange(matrix.nnz, dtype=np.uint32)
    indptr = matrix.indptr.astype(np.int32) if matrix.nnz <= MAX_INDEX else matrix.indptr
    # The conversion to CSC is a stable counting sort by each entry's smaller index, and keeps duplicates.
    shape = matrix.n_rows, matrix.n_cols
    grouped = sparse.csr_array((keys, np.minimum(rows, matrix.indices), indptr), shape).tocsc()

    def merge_block(row_range: tuple[int, int]) -> Result:
        block_indptr = grouped.indptr[row_range[0] : row_range[1] + 1].astype(np.int64)
        block_keys = grouped.data[block_indptr[0] : block_indptr[-1]]
        block_indptr -= block_indptr[0]
        columns = (block_keys >> _ENTRY_BITS).astype(np.int32)
        order = argsort_columns(Csr(block_indptr, columns, None, matrix.n_cols))
        columns, entries = columns.take(order), block_keys.take(order) & (2**_ENTRY_BITS - 1)
        is_first = np.empty(len(columns) + 1, np.bool_)
        is_first[1:-1], is_first[block_indptr] = columns[1:] != columns[:-1], True
        starts = np.flatnonzero(is_first)
        pairs = Csr(starts.searchsorted(block_indptr), columns.take(starts[:-1]), None, matrix.n_cols)
        return merge(pairs, entries.take(starts[:-1]), entries.take(starts[1:] - 1))

    return map_ordered(merge_block, partition_by_cost((np.diff(grouped.indptr) + 1) / _BLOCK_ENTRY_COUNT))


def expand_symmetric(upper: Csr) -> Csr:
    """Return the symmetric matrix that has this upper triangle. Both have sorted rows."""
    nonempty = np.flatnonzero(upper.lengths)
    has_diagonal = (upper.indices[upper.indptr[nonempty]] == nonempty).any()
    if not has_diagonal and upper.values.all():  # SciPy's sum would double the diagonal and drop stored zeros
        triangle = upper.to_scipy(copy=False)
        return Csr.from_scipy(triangle + triangle.T)
    lower = upper.transpose()
    lower = lower.filter_entries(lower.indices != lower.get_entry_rows())
    lengths = np.stack([lower.lengths, upper.lengths], axis=1).ravel()
    is_lower = np.repeat(np.tile([True, False], upper.n_rows), lengths)
    indices, weights = np.empty(len(is_lower), np.int32), np.empty(len(is_lower))
    for half, mask in ((lower, is_lower), (upper, ~is_lower)):
        indices[mask], weights[mask] = half.indices, half.values
    return Csr(lower.indptr + upper.indptr, indices, weights, upper.n_cols)
