"""The bipartite configuration model: edge probabilities xy / (1 + xy) that give the degrees on average."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twomode.errors import TwomodeError
from twomode.runtime import Floats, Ints
from twomode.sparse import lengths_to_indptr

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-12  # of an expected degree, relative to the observed one
_MAX_STEP_SIZE = 4.0  # in log odds


class DegreeClasses(NamedTuple):
    """One side's nodes, grouped by degree."""

    degrees: Ints  # distinct and ascending
    node_classes: Ints  # each node's class index
    sizes: Ints
    members: Ints  # node indices, sorted by class

    @classmethod
    def from_degrees(cls, degrees: Ints) -> DegreeClasses:
        return cls(
            *np.unique(degrees, return_inverse=True, return_counts=True), np.argsort(degrees, kind="stable")
        )


def compute_edge_probabilities(rows: DegreeClasses, columns: DegreeClasses) -> Floats:
    """Return the edge probability for each class of rows and class of columns.

    The degrees can force cells to 0 or 1, where x or y would be infinite: empty and full rows are the
    simplest case. That happens wherever the k largest rows hold all the edges that the columns could give to
    k rows (a tight Gale-Ryser inequality). Such cuts split the rows into bands, and a column is open in one
    band at most: it is full in the bands above, and empty in those below.
    """
    degrees, sizes = rows.degrees[::-1], rows.sizes[::-1]
    cumulative_rows = lengths_to_indptr(sizes)
    capacity = np.minimum(cumulative_rows[:, None], columns.degrees) @ columns.sizes
    p = np.zeros((len(degrees), len(columns.degrees)))
    for first, last in pairwise(np.flatnonzero(lengths_to_indptr(degrees * sizes) == capacity)):
        band = slice(first, last)
        is_full = columns.degrees >= cumulative_rows[last]
        is_open = ~is_full & (columns.degrees > cumulative_rows[first])
        p[band, is_full] = 1
        if is_open.any():
            residual_row_degrees, residual_column_degrees = (
                degrees[band] - columns.sizes[is_full].sum(),
                columns.degrees[is_open] - cumulative_rows[first],
            )
            p[band, is_open] = _solve_newton(
                residual_row_degrees, sizes[band], residual_column_degrees, columns.sizes[is_open]
            )
    return np.ascontiguousarray(p[::-1])


def _solve_newton(row_degrees: Ints, row_sizes: Ints, column_degrees: Ints, column_sizes: Ints) -> Floats:
    """Newton's method on log x and log y, with a backtracking line search, where no probability is 0 or 1."""
    if len(row_degrees) > len(column_degrees):
        return _solve_newton(column_degrees, column_sizes, row_degrees, row_sizes).T

    def evaluate_residuals(log_x: Floats, log_y: Floats) -> tuple[Floats, Floats, Floats, float]:
        with np.errstate(over="ignore"):
            p = 1 / (1 + np.exp(-log_x[:, None] - log_y))
        row_residuals, column_residuals = row_degrees - p @ column_sizes, column_degrees - row_sizes @ p
        relative_residuals = np.r_[row_residuals / row_degrees, column_residuals / column_degrees]
        return p, row_residuals, column_residuals, float(np.sqrt(np.mean(relative_residuals**2)))

    log_x, log_y = np.log(row_degrees / (row_degrees @ row_sizes)), np.log(column_degrees)
    p, row_residuals, column_residuals, error = evaluate_residuals(log_x, log_y)
    for _ in range(_MAX_ITERATIONS):
        if error < _TOLERANCE:
            return p
        # Eliminating the column variables (a Schur complement) leaves one equation for each class of rows.
        variances = p * (1 - p)
        row_jacobian, column_jacobian = variances * column_sizes, variances.T * row_sizes
        column_diagonal = column_jacobian.sum(axis=1)
        schur_complement = (
            np.diag(row_jacobian.sum(axis=1)) - (row_jacobian / column_diagonal) @ column_jacobian
        )
        right_hand_side = row_residuals - row_jacobian @ (column_residuals / column_diagonal)
        # Only the products xy matter, so one x is fixed: that of the class with the most edges, which is
        # least sensitive to the rounding errors of the others.
        is_free = np.arange(len(log_x)) != np.argmax(row_degrees * row_sizes)
        dx = np.zeros(len(log_x))
        dx[is_free] = np.linalg.solve(schur_complement[np.ix_(is_free, is_free)], right_hand_side[is_free])
        dy = (column_residuals - column_jacobian @ dx) / column_diagonal
        step_size = max(dx.max() + dy.max(), -dx.min() - dy.min(), _MAX_STEP_SIZE)
        for step in _MAX_STEP_SIZE / step_size * 0.5 ** np.arange(30):
            candidate = evaluate_residuals(log_x + step * dx, log_y + step * dy)
            if candidate[-1] < error:
                break
        log_x, log_y = log_x + step * dx, log_y + step * dy
        p, row_residuals, column_residuals, error = candidate
    raise TwomodeError(
        f"The configuration model did not converge: after {_MAX_ITERATIONS} iterations its expected degrees "
        f"have a relative error of {error:.2g}. The models 'fdsm' and 'hypergeometric' need no solver."
    )
