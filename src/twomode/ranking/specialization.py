"""The specialization index d' of Blüthgen, Menzel and Blüthgen (2006)."""

import numpy as np
lazy from scipy.special import xlogy

from twomode.runtime import Floats
from twomode.sparse import Csr, concatenate_ranges

_MAX_EXACT_INTEGER = 2.0**53
_MIN_DIVERGENCE_RANGE = 1e-12


def has_integer_weights(matrix: Csr) -> bool:
    """Return whether the weights are counts: integers whose sum is exact in floating point."""
    weights = matrix.weights
    return weights is None or bool((weights == np.rint(weights)).all() and weights.sum() < _MAX_EXACT_INTEGER)


def compute_d_prime(matrix: Csr) -> Floats:
    """Return each row's divergence from the column totals, rescaled between its bounds. Weights are positive.

    The lower bound is that of whole counts if the weights are integers, and 0 otherwise. A row is NaN if it
    is empty or its bounds are equal.
    """
    weights, nonempty = matrix.values, matrix.lengths > 0
    total, row_totals = weights.sum(), matrix.strength[nonempty]
    column_totals = np.bincount(matrix.indices, weights, matrix.n_cols)
    shares = weights / np.repeat(matrix.strength, matrix.lengths)
    divergences = matrix.sum_rows(xlogy(shares, shares * total / column_totals[matrix.indices]))[nonempty]
    minima = np.zeros(len(row_totals))
    if has_integer_weights(matrix):
        distinct_totals, inverse = np.unique(row_totals, return_inverse=True)
        descending = np.sort(column_totals[column_totals > 0])[::-1]
        minima = np.array([_find_min_divergence(int(count), descending, total) for count in distinct_totals])
        minima = minima[inverse]
    minima = np.minimum(minima, divergences)
    ranges = np.log(total / row_totals) - minima
    scores = np.full(matrix.n_rows, np.nan)
    scores[nonempty] = (divergences - minima) / np.where(ranges > _MIN_DIVERGENCE_RANGE, ranges, np.nan)
    return scores.clip(0, 1)


def _find_min_divergence(count: int, descending_totals: Floats, total: float) -> float:
    """Round the expected row of `count` interactions down, and add the remainder where it costs least."""
    capacities = descending_totals[:count]  # a rarer column would never be chosen
    availability = capacities / total
    row = np.floor(availability * count)
    remainder = max(count - int(row.sum()), 0)
    # The cost is convex in each cell, so the cheapest increments are the answer. A column gets more
    # candidate increments until one of them is left unused.
    limits = (capacities - row).astype(np.int64)
    depths = limits.clip(max=1)
    while True:
        columns = np.repeat(np.arange(len(row)), depths)
        before = concatenate_ranges(row.astype(np.int64), depths)
        costs = np.log1p(before) + before * np.log1p(1 / before.clip(min=1)) - np.log(availability[columns])
        increments = np.bincount(columns[np.argsort(costs)[:remainder]], minlength=len(row))
        is_exhausted = (increments == depths) & (depths < limits)
        if not is_exhausted.any():
            shares = (row + increments) / count
            return float(xlogy(shares, shares / availability).sum())
        depths = np.where(is_exhausted, np.minimum(2 * depths, limits), depths)
