"""Locate and look up the entries of a sparse matrix."""

import numpy as np

from twomode.runtime import Bools, Floats, Ints
from twomode.sparse.csr import Csr


def ravel_entries(matrix: Csr) -> Ints:
    """Return each entry's flat index, `row * n_cols + column`."""
    flat_indices = np.repeat(np.arange(matrix.n_rows) * matrix.n_cols, matrix.lengths)
    flat_indices += matrix.indices
    return flat_indices


def get_entry_ranks(matrix: Csr, first: int = 0) -> Ints:
    """Return each entry's index within its row, counting from `first`."""
    ranks = np.arange(first, first + matrix.nnz)
    ranks -= np.repeat(matrix.indptr[:-1], matrix.lengths)
    return ranks


def is_entry_in(matrix: Csr, other: Csr) -> Bools:
    """Return the mask of the entries of `matrix` that `other` also stores."""
    # A 64-bit Bloom filter of each row's columns rules out most entries without a search.
    filters = np.zeros(other.n_rows, np.int64)
    np.bitwise_or.at(filters, other.get_entry_rows(), np.int64(1) << (other.indices & 63))
    filters = np.repeat(filters, matrix.lengths)
    filters >>= matrix.indices & 63
    mask: Bools = (filters.astype(np.uint8) & 1).view(np.bool_)
    queries = ravel_entries(matrix.filter_entries(mask))
    keys = np.append(ravel_entries(other), np.iinfo(np.int64).max)  # with a sentinel
    keys.sort()
    mask[np.flatnonzero(mask)] = keys.take(np.searchsorted(keys, queries)) == queries
    return mask


def get_values(matrix: Csr, rows: Ints, columns: Ints) -> Floats:
    """Return `matrix[rows, columns]` by a vectorized binary search. Column indices must be sorted."""
    if not matrix.nnz:
        return np.zeros(len(rows))
    low, last = matrix.indptr.take(rows), matrix.indptr[1:].take(rows) - 1
    for power in reversed(range(int((last - low).max(initial=0)).bit_length())):
        probe = np.minimum(low + (1 << power), last)
        low += (matrix.indices.take(probe) <= columns) << power
    entries = np.minimum(low, last)
    is_stored = (matrix.indices.take(entries) == columns) & (last >= matrix.indptr.take(rows))
    values: Floats = matrix.values.take(entries) * is_stored
    return values
