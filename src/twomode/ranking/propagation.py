"""BiRank, Co-HITS, PageRank and HITS, which pass scores back and forth between the sides."""

from typing import NamedTuple

import numpy as np

from twomode.ranking.solvers import (
    MAX_ITERATIONS,
    TOLERANCE,
    Operator,
    find_leading_eigenvector,
    raise_strengths,
    solve_linear_system,
)
from twomode.runtime import Floats
from twomode.sparse import Csr

type Scores = tuple[Floats, Floats]  # of the rows, and of the columns


class Normalization(NamedTuple):
    """An edge passes on `weight / (sender's strength ** e * receiver's strength ** (1 - e))` of a score."""

    sender_exponent: float  # e
    is_one_distribution: bool  # whether priors and scores sum to 1 over both sides together


NORMALIZATIONS = {
    "birank": Normalization(0.5, is_one_distribution=False),
    "cohits": Normalization(1.0, is_one_distribution=False),
    "pagerank": Normalization(1.0, is_one_distribution=True),
}


def propagate_scores(matrix: Csr, method: str, priors: Scores | None, damping: float) -> Scores:
    """Return the scores of a method in `NORMALIZATIONS`. The default `priors` are uniform."""
    exponent, is_one_distribution = NORMALIZATIONS[method]
    if priors is None:
        row_prior, column_prior = (
            np.full(count, 1 if is_one_distribution else 1 / max(count, 1))
            for count in (matrix.n_rows, matrix.n_cols)
        )
        priors = row_prior, column_prior
    rows, columns = solve_propagation(matrix, priors, (damping, damping), exponent)
    # A walk restarts from an isolated node, which only rescales the solution.
    total = rows.sum() + columns.sum() if is_one_distribution else 1
    return rows / total, columns / total


def solve_propagation(
    matrix: Csr,
    priors: Scores,
    dampings: tuple[float, float],
    sender_exponent: float = 0.5,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Scores:
    """Solve `score = damping * received + (1 - damping) * prior` on both sides. One damping must be below 1.

    Rescaling each node makes every normalization symmetric, and eliminating the columns then leaves one
    positive definite system, which takes about a third of the products that power iteration does.
    """
    operator = Operator(matrix, 0.5)
    row_damping, column_damping = dampings
    row_scales = raise_strengths(operator.row_strengths, sender_exponent - 0.5)
    column_scales = raise_strengths(operator.column_strengths, sender_exponent - 0.5)
    row_restart = (1 - row_damping) * priors[0] / row_scales
    column_restart = (1 - column_damping) * priors[1] / column_scales
    rows = solve_linear_system(
        lambda values: values - row_damping * column_damping * operator.multiply_gram(values),
        row_restart + row_damping * operator.multiply(column_restart),
        tolerance,
        max_iterations,
    ).clip(min=0)
    columns = column_restart + column_damping * operator.multiply_transpose(rows)
    return rows * row_scales, columns * column_scales


def compute_hits(matrix: Csr) -> Scores:
    """Return the hub and authority scores, starting from equal scores for the columns."""
    return compute_leading_vectors(matrix, 0, matrix.strength / (matrix.strength.max(initial=0) or 1))


def compute_leading_vectors(
    matrix: Csr,
    exponent: float,
    start: Floats,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Scores:
    """Return the limit of undamped propagation from the row scores `start`, with a sum of 1 on each side.

    `exponent` is that of `Operator`. The scores are 0 if there is no edge.
    """
    if not matrix.strength.any():
        return np.zeros(matrix.n_rows), np.zeros(matrix.n_cols)
    operator = Operator(matrix, exponent)
    start = start * (operator.row_strengths > 0)
    rows = find_leading_eigenvector(operator.multiply_gram, start, tolerance, max_iterations).clip(min=0)
    columns = operator.multiply_transpose(rows)
    return rows / rows.sum(), columns / columns.sum()
