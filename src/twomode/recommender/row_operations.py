"""Reduce and scale the rows of a sparse matrix."""

import numpy as np

from twomode.runtime import Floats
from twomode.sparse import Csr


def reduce_rows(function: np.ufunc, matrix: Csr, initial: float) -> Floats:
    """Reduce each row's values and `initial` with `function`, such as `np.maximum`."""
    results = np.full(matrix.n_rows, initial)
    function.at(results, matrix.get_entry_rows(), matrix.values)
    return results


def scale_rows(matrix: Csr, factors: Floats) -> Csr:
    """Multiply each row by its factor. An overflow gives values that are not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        return matrix.with_weights(matrix.values * np.repeat(factors, matrix.lengths))


def compute_row_norms(matrix: Csr) -> Floats:
    """Return each row's L1 norm, or 1 for a row of zeros."""
    norms = matrix.sum_rows(np.abs(matrix.values))
    norms[norms == 0] = 1
    return norms


def normalize_rows(matrix: Csr) -> Csr:
    """Scale each row to an L1 norm of 1. A row of zeros is unchanged."""
    if matrix.n_rows == 1 and matrix.nnz:  # the same sum, with fewer calls for a served request
        return matrix.with_weights(matrix.values / (np.add.reduceat(np.abs(matrix.values), [0])[0] or 1))
    divisors = np.repeat(compute_row_norms(matrix), matrix.lengths)
    return matrix.with_weights(np.divide(matrix.values, divisors, out=divisors))
