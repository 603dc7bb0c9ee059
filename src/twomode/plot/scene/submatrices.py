"""Submatrices of a CSR matrix."""

import numpy as np

from twomode.runtime import Floats, Ints
from twomode.sparse import Csr


def extract_dense_block(matrix: Csr, sources: Ints, targets: Ints) -> Floats:
    """Return the rows `sources` and columns `targets` as a dense array, with NaN for missing entries."""
    selected = take_columns(matrix.take(sources), targets)
    dense = np.full((len(sources), len(targets)), np.nan)
    dense[selected.get_entry_rows(), selected.indices] = selected.values
    return dense


def take_columns(matrix: Csr, columns: Ints) -> Csr:
    """Return the given columns, renumbered by their order in `columns`."""
    new_indices = np.full(matrix.n_cols, -1, np.int32)
    new_indices[columns] = np.arange(len(columns))
    selected = matrix.filter_entries((new_indices >= 0)[matrix.indices])
    return Csr(selected.indptr, new_indices[selected.indices], selected.values, len(columns))
