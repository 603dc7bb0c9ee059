"""A polynomial of the degree-normalized item projection, applied without forming that projection.

With `A` the binary biadjacency matrix, the projection is `P = Di^(-alpha/2) A' Du^-alpha A Di^(-alpha/2)`,
scaled so that its largest eigenvalue is 1. The filter passes the eigenvectors with large eigenvalues equally,
and attenuates those near the noise level. This follows the graph filters of GF-CF (Shen et al., 2021) and
ChebyCF (Kim et al., 2025), but needs no eigendecomposition.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from twomode.engine import HopOperator, apply_polynomial_filter
from twomode.graph import Bipartite
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

DEFAULT_FILTER_PARAMS = {"alpha": 0.7, "beta": 0.1, "gamma": 0.55, "damping": 5.0, "hops": 8.0}
_POWER_ITERATION_COUNT = 30


class GraphFilter:
    """The item-to-item matrix `W = diag(input_scales) h(P) diag(output_scales)`."""

    def __init__(self, g: Bipartite, params: Mapping[str, float]) -> None:
        user_items, item_users = g.biadjacency.with_weights(None), g.transpose.with_weights(None)
        alpha, degrees = params["alpha"], np.maximum(item_users.deg, 1)
        # Scaling only the rows gives a matrix similar to P, whose products need no weight for each edge.
        operator = HopOperator(
            user_items, item_users, np.maximum(user_items.deg, 1) ** -alpha, degrees**-alpha
        )
        self._operator = replace(
            operator, item_scales=operator.item_scales / _bound_spectral_radius(operator)
        )
        self._input_scales, self._output_scales = (
            degrees ** -params["gamma"],
            degrees ** (alpha - params["beta"]),
        )
        cutoff = params["damping"] * _estimate_noise_level(self._operator)
        self._horner_steps = _interpolate_response(cutoff, int(params["hops"]))

    def score_histories[Result](
        self, histories: Csr, epilogue: Callable[[int, Floats], Result], threads: int | None
    ) -> Iterator[Result]:
        """Yield `epilogue(first_row, scores)` for consecutive blocks of the dense product `histories @ W`."""
        with np.errstate(over="ignore"):
            inputs = histories.with_weights(histories.values * self._input_scales[histories.indices])
        return apply_polynomial_filter(
            self._operator, self._horner_steps, inputs, self._output_scales, epilogue, threads
        )

    def compute_scores(self, histories: Csr) -> Floats:
        """Return the dense product `histories @ W` of at least one row, on the calling thread."""
        return np.vstack(list(self.score_histories(histories, lambda _, block: block, 1)))

    def compute_similarities(self, sources: Ints, targets: Ints) -> Floats:
        """Return `W[sources, targets]`. Since P is symmetric, each distinct target takes one signal."""
        columns, column_indices = np.unique(targets, return_inverse=True)
        if not len(columns):
            return np.zeros(0)
        item_scales = self._operator.item_scales
        values = item_scales[columns] * self._output_scales[columns]
        signals = Csr(np.arange(len(columns) + 1), columns.astype(np.int32), values, len(item_scales))
        scales = self._input_scales / item_scales
        blocks = apply_polynomial_filter(
            self._operator, self._horner_steps, signals, scales, lambda _, block: block, 1
        )
        return np.asarray(np.vstack(list(blocks))[column_indices, sources])


def _bound_spectral_radius(operator: HopOperator) -> float:
    """Return a tight upper bound (Collatz-Wielandt). The polynomial diverges for eigenvalues above 1."""
    vector, bound = np.ones((operator.item_users.n_rows, 1)), 1.0
    for _ in range(_POWER_ITERATION_COUNT if operator.item_users.nnz else 0):
        product = operator.multiply(vector)
        bound = float((product[vector > 0] / vector[vector > 0]).max())
        vector = product / product.max()
    return bound


def _estimate_noise_level(operator: HopOperator) -> float:
    """Return the mean of the operator's diagonal, weighted by item degree."""
    item_users = operator.item_users
    diagonal = operator.item_scales * item_users.sum_rows(operator.user_scales[item_users.indices])
    return float(np.average(diagonal, weights=item_users.deg)) if diagonal.any() else 1.0


def _interpolate_response(cutoff: float, degree: int) -> Floats:
    """Interpolate `h(x) = x^2 / (x^2 + cutoff^2)`, scaled so that `h(1) = 1`, at Chebyshev points.

    The result is the Newton form, as one row (shift, coefficient) for each step of Horner's rule.
    """
    points = (1 - np.cos(np.pi * np.arange(degree + 1) / degree)) / 2
    differences = points**2 * (1 + cutoff**2) / (points**2 + cutoff**2)
    for order in range(1, degree + 1):
        differences[order:] = np.diff(differences[order - 1 :]) / (points[order:] - points[:-order])
    return np.stack([points[-2::-1], differences[:0:-1]], axis=1)
