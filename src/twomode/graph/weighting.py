"""The schemes of `Bipartite.reweight`. Left nodes are the documents, and right nodes the terms.

Each scheme but "center", for which 0 is a rating, receives only positive entries. Empty rows are not
documents, so they affect no statistic.
"""

from collections.abc import Callable

import numpy as np

from twomode.errors import InputError
from twomode.runtime import Floats
from twomode.sparse import Csr, count_column_entries

_BM25_K1 = 1.2
_BM25_B = 0.75


def _repeat_by_row(matrix: Csr, row_values: Floats) -> Floats:
    return np.repeat(row_values, matrix.lengths)


def _compute_share(matrix: Csr) -> Floats:
    return matrix.values / _repeat_by_row(matrix, matrix.strength)


def _compute_tfidf(matrix: Csr) -> Floats:
    return (
        matrix.values
        * np.log(np.count_nonzero(matrix.lengths) / count_column_entries(matrix))[matrix.indices]
    )


def _compute_bm25(matrix: Csr) -> Floats:
    document_count, frequencies = np.count_nonzero(matrix.lengths), count_column_entries(matrix)
    idf: Floats = np.log1p((document_count - frequencies + 0.5) / (frequencies + 0.5))[matrix.indices]
    relative_length: Floats = matrix.strength / (matrix.strength.sum() / document_count)
    length_norm = _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_length)
    return idf * matrix.values * (_BM25_K1 + 1) / (matrix.values + _repeat_by_row(matrix, length_norm))


def _compute_rca(matrix: Csr) -> Floats:
    column_totals = np.bincount(matrix.indices, matrix.values, matrix.n_cols)[matrix.indices]
    # One division, so that a ratio of exactly 1 is not rounded to just below it.
    return (
        matrix.values * float(matrix.values.sum()) / (_repeat_by_row(matrix, matrix.strength) * column_totals)
    )


def _compute_center(matrix: Csr) -> Floats:
    """Subtract the row's mean, damped by one rating at the global mean so that a lone rating has a sign."""
    ratings = matrix.values
    if np.ptp(ratings) == 0:
        raise InputError(
            f"The weighting scheme 'center' needs ratings that differ, but every weight is {ratings[0]:g}."
        )
    return ratings - _repeat_by_row(matrix, (matrix.strength + ratings.mean()) / (matrix.deg + 1))


SCHEMES: dict[str, Callable[[Csr], Floats | None]] = {
    "binary": lambda matrix: None,
    "log": lambda matrix: np.log1p(matrix.values),
    "share": _compute_share,
    "tfidf": _compute_tfidf,
    "bm25": _compute_bm25,
    "rca": _compute_rca,
    "center": _compute_center,
}


def apply_scheme(scheme: str, matrix: Csr, positive: Csr) -> Csr:
    """Reweight the `positive` submatrix of `matrix`, and give the other entries weight 0."""
    positive = matrix if scheme == "center" else positive
    with np.errstate(invalid="ignore", divide="ignore"):
        weights = SCHEMES[scheme](positive) if positive.nnz else None
    if positive is matrix:
        return matrix.with_weights(weights)
    padded = np.zeros(matrix.nnz)
    padded[matrix.values > 0] = 1 if weights is None else weights
    return matrix.with_weights(padded)
