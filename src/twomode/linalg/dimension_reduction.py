"""Reduce vectors to two dimensions, by PCA or t-SNE."""

import numpy as np
from numpy.typing import NDArray

from twomode.runtime import Floats

_STEP_COUNT, _EARLY_STEP_COUNT, _EXAGGERATION = 400, 100, 8


def compute_pca(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the first two principal components, and the fraction of the variance that each explains."""
    centered = np.c_[vectors - vectors.mean(0), np.zeros((len(vectors), 2))]
    variances, axes = np.linalg.eigh(centered.T @ centered)
    coordinates = centered @ axes[:, :-3:-1]
    return coordinates * np.where(coordinates[0] > 0, -1, 1), np.maximum(variances[:-3:-1], 0) / (
        variances.sum() or 1
    )


def compute_tsne(vectors: Floats, seed: int) -> Floats:
    """Return coordinates in the plane by exact t-SNE (van der Maaten and Hinton, 2008)."""
    point_count = len(vectors)
    initial = compute_pca(vectors)[0]
    if point_count < 4:
        return initial
    affinities = _compute_affinities(vectors, min(30, (point_count - 1) / 3))
    coordinates = 1e-2 * initial / (initial.std() or 1) + np.random.default_rng(seed).normal(
        scale=1e-3, size=initial.shape
    )
    velocity = np.zeros_like(coordinates)
    kernel, gradient_weights = np.empty_like(affinities), np.empty_like(affinities)
    left_factor, right_factor = np.ones((2, point_count, 4), np.float32)
    for step in range(_STEP_COUNT):
        exaggeration, momentum = (_EXAGGERATION, 0.5) if step < _EARLY_STEP_COUNT else (1, 0.8)
        # The product of (x, y, 1, square) and (-2x, -2y, 1 + square, 1) is 1 + the squared distance.
        left_factor[:, :2], right_factor[:, :2], left_factor[:, 3] = (
            coordinates,
            -2 * coordinates,
            (coordinates**2).sum(1),
        )
        right_factor[:, 2] = 1 + left_factor[:, 3]
        np.reciprocal(np.matmul(left_factor, right_factor.T, out=kernel), out=kernel)
        np.multiply(
            kernel,
            -1 / (exaggeration * ((kernel @ left_factor[:, 2]).sum() - point_count)),
            out=gradient_weights,
        )
        gradient_weights += affinities
        gradient_weights *= kernel
        sums = gradient_weights @ left_factor
        velocity = momentum * velocity - point_count * (sums[:, 2:3] * coordinates - sums[:, :2])
        coordinates = coordinates + velocity
    return compute_pca(coordinates)[0]


def _compute_affinities(vectors: Floats, perplexity: float) -> NDArray[np.float32]:
    """Return t-SNE's symmetric joint probabilities, with each point's bandwidth set by `perplexity`."""
    is_off_diagonal = ~np.eye(len(vectors), dtype=bool)
    squared_distances = (vectors**2).sum(1) - 2 * vectors @ vectors.T  # up to a constant in each row
    squared_distances = (
        squared_distances - squared_distances.min(1, where=is_off_diagonal, initial=np.inf, keepdims=True)
    ).round(12) * is_off_diagonal
    squared_distances = (squared_distances / (squared_distances.max() or 1)).astype(np.float32)
    log_precisions = np.full(len(squared_distances), 5, np.float32)  # found by bisection
    for step in 8 / 2 ** np.arange(14):
        exponents = np.minimum(squared_distances * np.exp(log_precisions)[:, None], 40)
        weights = np.exp(-exponents)
        np.fill_diagonal(weights, 0)
        totals = weights.sum(1)
        entropy = np.log(totals) + np.vecdot(weights, exponents) / totals
        log_precisions += np.where(entropy > np.log(perplexity), step, -step)
    weights /= totals[:, None]
    return np.asarray((weights + weights.T) / (2 * len(squared_distances)))
