"""The normalized biadjacency operator, and the Krylov solvers that the iterative rankings share."""

from collections.abc import Callable

import numpy as np

from twomode.errors import InputError
from twomode.runtime import Floats
from twomode.sparse import Csr

TOLERANCE = 1e-10
MAX_ITERATIONS = 10_000
_LANCZOS_BASIS_SIZE = 30

type Product = Callable[[Floats], Floats]


class ConvergenceError(InputError):
    """An iteration did not reach its tolerance."""


class Operator:
    """The matrix `S = D_r^-exponent W D_c^-exponent`, whose diagonal matrices hold the strengths."""

    def __init__(self, matrix: Csr, exponent: float) -> None:
        if matrix.weights is not None and matrix.nnz:  # no ranking depends on the scale, which could overflow
            matrix = matrix.with_weights(matrix.weights / (matrix.weights.max() or 1))
        self._matrix = matrix.to_scipy(copy=False)
        self._transpose = self._matrix.T
        self.row_strengths: Floats = matrix.strength
        self.column_strengths: Floats = self._transpose @ np.ones(matrix.n_rows)
        self._row_scales = raise_strengths(self.row_strengths, -exponent)
        self._column_scales = raise_strengths(self.column_strengths, -exponent)

    def multiply(self, column_values: Floats) -> Floats:
        """Return `S @ column_values`."""
        return self._row_scales * (self._matrix @ (self._column_scales * column_values))

    def multiply_transpose(self, row_values: Floats) -> Floats:
        """Return `S.T @ row_values`."""
        return self._column_scales * (self._transpose @ (self._row_scales * row_values))

    def multiply_gram(self, row_values: Floats) -> Floats:
        """Return `S @ S.T @ row_values`."""
        return self.multiply(self.multiply_transpose(row_values))


def raise_strengths(strengths: Floats, exponent: float) -> Floats:
    """Return `strengths ** exponent`, with 1 for isolated nodes."""
    return np.where(strengths > 0, strengths, 1.0) ** exponent


def solve_linear_system(
    multiply: Product, right_side: Floats, tolerance: float, max_iterations: int
) -> Floats:
    """Solve a positive definite system by conjugate gradients, to a relative residual of `tolerance`.

    SciPy's solver takes longer to import than this takes to run, and its BLAS calls depend on the threads.
    """
    solution, residual, direction = np.zeros_like(right_side), right_side.copy(), right_side.copy()
    squared_norm = _dot(residual, residual)
    threshold = tolerance**2 * squared_norm
    for _ in range(max_iterations):
        if squared_norm <= threshold:
            break
        product = multiply(direction)
        step = squared_norm / _dot(direction, product)
        solution += step * direction
        residual -= step * product
        previous_norm, squared_norm = squared_norm, _dot(residual, residual)
        direction = residual + squared_norm / previous_norm * direction
    if squared_norm > threshold:
        raise ConvergenceError(
            f"The scores did not converge in {max_iterations:,} iterations. Lower damping."
        )
    return solution


def find_leading_eigenvector(
    multiply: Product, start: Floats, tolerance: float = TOLERANCE, max_iterations: int = MAX_ITERATIONS
) -> Floats:
    """Return the unit projection of `start` onto the leading eigenspace of a positive semidefinite matrix.

    This is the limit of power iteration, found by restarted Lanczos iteration. ARPACK would return an
    arbitrary vector where the eigenvalue is repeated, as it is for two identical components.
    """
    vector, basis = start, np.empty((_LANCZOS_BASIS_SIZE, len(start)))
    for remaining in range(max_iterations, 0, -_LANCZOS_BASIS_SIZE):
        projected = np.zeros((_LANCZOS_BASIS_SIZE, _LANCZOS_BASIS_SIZE))
        norm = np.sqrt(_dot(vector, vector))
        for size in range(1, min(remaining, _LANCZOS_BASIS_SIZE) + 1):
            basis[size - 1] = vector / norm
            vector = multiply(basis[size - 1])
            for _ in range(2):  # the second orthogonalization removes the rounding error of the first
                coefficients = np.einsum("ij,j", basis[:size], vector)
                vector -= np.einsum("i,ij", coefficients, basis[:size])
                projected[size - 1, :size] += coefficients
            norm = np.sqrt(_dot(vector, vector))
            eigenvalues, eigenvectors = np.linalg.eigh(projected[:size, :size])
            if is_converged := norm * abs(eigenvectors[-1, -1]) <= tolerance * abs(eigenvalues[-1]):
                break
        vector = np.einsum("i,ij", eigenvectors[:, -1], basis[:size])
        if is_converged:
            eigenvector: Floats = vector if _dot(vector, start) > 0 else -vector
            return eigenvector
    raise ConvergenceError(
        f"The scores did not converge in {max_iterations:,} iterations, because the leading eigenvalues of "
        "the graph are almost equal. The methods 'birank' and 'pagerank' converge on any graph."
    )


def _dot(first: Floats, second: Floats) -> float:
    return float(np.einsum("i,i", first, second))
