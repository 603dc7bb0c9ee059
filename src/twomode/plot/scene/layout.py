"""Node coordinates for a network plot."""

from collections.abc import Callable

import numpy as np

from twomode.plot.scene.ordering import order_square_matrix
from twomode.plot.scene.weight_styles import normalize_weights
from twomode.runtime import Floats, Ints

type _Block = tuple[slice, slice]

_INTERCOMMUNITY_LENGTH_FACTOR = 1.8
_BLOCK_ENTRY_COUNT = 2**15  # pairwise distances that stay in the CPU cache


def compute_affinity(weights: Floats) -> Floats:
    """Return a symmetric matrix of attractions, from 0 (no edge, or a negative one) to 1."""
    symmetric = np.fmax(weights, weights.T)
    has_edge = symmetric >= 0
    np.fill_diagonal(has_edge, False)
    affinity = np.zeros(symmetric.shape)
    affinity[has_edge] = 0.2 + 0.8 * normalize_weights(symmetric[has_edge])
    return affinity


def compute_stress_layout(affinity: Floats, communities: Ints, aspect_ratio: float, seed: int) -> Floats:
    """Return coordinates in a box `aspect_ratio` wide and 1 high, by packing per-component layouts."""
    if len(affinity) == 0:
        return np.empty((0, 2))
    distances = _compute_path_lengths(affinity, communities)
    component = np.isfinite(distances).argmax(1)
    groups = sorted((np.flatnonzero(component == n) for n in np.unique(component)), key=len, reverse=True)
    rng = np.random.default_rng(seed)
    layouts = [_lay_out_component(distances[np.ix_(group, group)], rng) for group in groups]
    xy = np.empty((len(affinity), 2))
    xy[np.concatenate(groups)] = np.vstack(_pack_components(layouts, aspect_ratio))
    xy -= (xy.max(0) + xy.min(0)) / 2
    scale_factors = np.array([aspect_ratio, 1]) / np.maximum(np.ptp(xy, axis=0), 1e-9)
    xy *= np.minimum(scale_factors, 1.5 * scale_factors.min())
    return _separate_nodes(
        xy + np.array([aspect_ratio, 1]) / 2, min(0.22, 0.5 * np.sqrt(aspect_ratio / len(xy))), aspect_ratio
    )


def compute_radial_layout(weights: Floats, aspect_ratio: float) -> Floats:
    """Center node 0 and surround it with the rest: stronger edges are shorter, similar nodes adjacent."""
    xy = np.zeros((len(weights), 2))
    if len(weights) > 1:
        center_weights = np.where(np.isnan(weights[0, 1:]), weights[1:, 0], weights[0, 1:])
        radius = 1 - 0.4 * normalize_weights(center_weights - min(center_weights.min(), 0))
        angle = 2 * np.pi * order_square_matrix(weights[1:, 1:]).argsort() / len(center_weights) + 0.3
        xy[1:] = np.c_[np.cos(angle), np.sin(angle)] * (radius / radius.max())[:, None]
    return np.asarray((xy + 1) / 2 * [aspect_ratio, 1])


def _compute_path_lengths(affinity: Floats, communities: Ints) -> Floats:
    """Return all-pairs shortest path lengths (Floyd-Warshall), where high affinity is a short edge."""
    scale_factors = np.where(communities[:, None] == communities, 1, _INTERCOMMUNITY_LENGTH_FACTOR)
    lengths = np.where(affinity > 0, (1.4 - 0.6 * affinity) * scale_factors, np.inf).astype(np.float32)
    np.fill_diagonal(lengths, 0)
    # Through nodes of low degree, which come first, few rows have a path yet.
    for intermediate in np.argsort(np.count_nonzero(affinity, axis=1), kind="stable"):
        rows = np.flatnonzero(np.isfinite(lengths[intermediate]))
        selection = rows if 2 * len(rows) < len(lengths) else slice(None)
        detours = lengths[intermediate, selection, None] + lengths[intermediate]
        lengths[selection] = np.minimum(lengths[selection], detours, out=detours)
    return lengths.astype(float)


def _compute_repulsion(xy: Floats, compute_magnitudes: Callable[[_Block, Floats], Floats]) -> Floats:
    """Sum the forces that push each node away from the others.

    `compute_magnitudes(block, distances)` returns the forces' magnitudes for a block of the distance matrix.
    They are symmetric, so the blocks cover only its upper triangle.
    """
    squares, homogeneous = (xy**2).sum(1), np.column_stack([xy, np.ones(len(xy))])
    sources = np.column_stack([homogeneous, squares])
    targets = np.vstack([-2 * xy.T, squares, np.ones(len(xy))])
    sums, block_size = np.zeros_like(homogeneous), 1 + _BLOCK_ENTRY_COUNT // len(xy)
    for start in range(0, len(xy), block_size):
        rows, columns = slice(start, start + block_size), slice(start, None)
        distances = sources[rows] @ targets[:, columns]
        np.sqrt(np.maximum(distances, 1e-12, out=distances), out=distances)  # positive, to divide by
        factors = np.divide(compute_magnitudes((rows, columns), distances), distances, out=distances)
        np.fill_diagonal(factors, 0)
        sums[rows] += factors @ homogeneous[columns]
        sums[rows.stop :] += factors[:, block_size:].T @ homogeneous[rows]
    return sums[:, 2:] * xy - sums[:, :2]


def _lay_out_component(distances: Floats, rng: np.random.Generator) -> Floats:
    """Lay out a connected component with a horizontal principal axis and about unit area per node."""
    size = len(distances)
    if size <= 2:
        return np.array([[0, 0], [0, 0.8]])[:size]
    xy = _minimize_stress(distances, rng)
    xy -= xy.mean(0)
    xy = xy @ np.linalg.svd(xy, full_matrices=False)[2].T
    xy *= np.where(xy[0] > 0, -1, 1)
    extent = np.ptp(xy, axis=0)
    area = extent[0] * max(extent[1], extent[0] / size)
    return np.asarray((xy - xy.min(0)) * (np.sqrt(size) - 0.6) / np.sqrt(area))


def _minimize_stress(distances: Floats, rng: np.random.Generator) -> Floats:
    """Fit 2D coordinates to `distances` by stress majorization, initialized with classical MDS."""
    squares = distances**2
    centered = squares - squares.mean(0) - squares.mean(1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centered / 2)
    xy = vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0))
    xy = xy * np.where(xy[0] > 0, -1, 1) + rng.normal(scale=0.2, size=xy.shape)
    stress_weights = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    inverse_laplacian = np.linalg.inv(np.diag(stress_weights.sum(1)) - stress_weights + 1 / len(xy))
    weighted_distances = stress_weights * distances
    for _ in range(150):
        repulsion = _compute_repulsion(xy, lambda block, _: weighted_distances[block])
        previous, xy = xy, inverse_laplacian @ repulsion
        if np.abs(xy - previous).max() < 1e-3:
            break
    return np.asarray(xy)


def _pack_components(layouts: list[Floats], aspect_ratio: float) -> list[Floats]:
    """Translate the layouts by shelf packing, with the row width that best fills the box."""
    sizes = np.array([layout.max(0) + np.array([1.2, 0.9]) for layout in layouts])

    def compute_offsets(width: float) -> Floats:
        offsets, x, top, row = np.empty_like(sizes), 0.0, 0.0, list[int]()
        for n in [*np.argsort(-sizes[:, 1], kind="stable"), None]:
            if row and (n is None or x + sizes[n, 0] > width):
                height = sizes[row, 1].max()
                offsets[row, 0] -= x / 2
                offsets[row, 1] = top - (height + sizes[row, 1]) / 2
                x, top, row = 0.0, top - height, []
            if n is not None:
                offsets[n, 0], x, row = x, x + sizes[n, 0], [*row, n]
        return offsets

    def compute_required_scale(offsets: Floats) -> float:
        return float((((offsets + sizes).max(0) - offsets.min(0)) / [aspect_ratio, 1]).max())

    widths = np.geomspace(sizes[:, 0].max(), sizes[:, 0].sum() + 1e-6, 24)
    best = min(map(compute_offsets, widths), key=compute_required_scale)
    return [layout + offset for layout, offset in zip(layouts, best, strict=True)]


def _separate_nodes(xy: Floats, gap: float, aspect_ratio: float) -> Floats:
    """Move apart the nodes that are closer than `gap`, keeping them inside the box."""
    for _ in range(40):
        repulsion = _compute_repulsion(xy, lambda _, distances: np.maximum(gap - distances, 0))
        xy = np.clip(xy + 0.4 * repulsion, 0, [aspect_ratio, 1])
    return xy
