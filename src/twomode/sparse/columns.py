"""Sort, select and count the columns of a sparse matrix."""

import numpy as np

from twomode.runtime import Bools, Ints
from twomode.sparse.csr import Csr
from twomode.sparse.entries import ravel_entries
from twomode.sparse.indexing import argsort_stable, remap_codes


def argsort_columns(matrix: Csr) -> Ints:
    """Return the stable permutation of the entries that sorts each row by column index."""
    if matrix.n_rows * matrix.n_cols >= 2**63:
        return np.lexsort((matrix.indices, matrix.get_entry_rows()))
    return argsort_stable(ravel_entries(matrix))


def sort_columns(matrix: Csr) -> Csr:
    """Return a copy with each row sorted by column index, and with explicit weights."""
    order = argsort_columns(matrix)
    return Csr(matrix.indptr, matrix.indices.take(order), matrix.values.take(order), matrix.n_cols)


def select_columns(matrix: Csr, keep_mask: Bools) -> Csr:
    """Return `matrix[:, keep_mask]`."""
    matrix = matrix.filter_entries(remap_codes(matrix.indices, keep_mask))
    indices = remap_codes(matrix.indices, np.cumsum(keep_mask, dtype=np.int32) - 1, matrix.indices)
    return Csr(matrix.indptr, indices, matrix.weights, int(np.count_nonzero(keep_mask)))


def count_column_entries(matrix: Csr) -> Ints:
    """Return the number of stored entries in each column."""
    counts = np.zeros(matrix.n_cols, np.int64)
    np.add.at(counts, matrix.indices, 1)  # `bincount` would first copy the indices to 64 bits
    return counts
