"""Seriation: row and column orders in which similar nodes are adjacent."""

import numpy as np
lazy from scipy.cluster import hierarchy

from twomode.runtime import Floats, Ints

_SWEEP_COUNT = 12


def _order_by_clustering(profiles: Floats, sort_keys: Floats | None = None) -> Ints:
    """Return the leaf order of an average-linkage clustering of the rows, with empty rows last.

    Of two sibling clusters, the one with the lower mean of `sort_keys` comes first.
    """
    norms = np.linalg.norm(profiles, axis=1)
    nonempty, empty = np.flatnonzero(norms > 0), np.flatnonzero(norms == 0)
    if len(nonempty) < 2:
        return np.concatenate([nonempty, empty])
    unit = profiles[nonempty] / norms[nonempty, None]
    distances = np.maximum(1 - unit @ unit.T, 0).round(12)[np.triu_indices(len(unit), 1)]
    tree = hierarchy.linkage(distances, "average", optimal_ordering=sort_keys is None)
    clusters = [[int(row)] for row in nonempty]
    for first_index, second_index in tree[:, :2].astype(int):
        first, second = clusters[first_index], clusters[second_index]
        swap = sort_keys is not None and sort_keys[first].mean() > sort_keys[second].mean()
        clusters.append(second + first if swap else first + second)
    return np.concatenate([clusters[-1], empty])


def order_square_matrix(weights: Floats) -> Ints:
    """Return one order for both the rows and the columns of an adjacency matrix."""
    profiles = _normalize_profiles(np.fmax(weights, weights.T))
    np.fill_diagonal(
        profiles, profiles.max(1, initial=0)
    )  # adjacent nodes are similar even with no common neighbor
    return _order_by_clustering(profiles)


def order_biadjacency(weights: Floats) -> tuple[Ints, Ints]:
    """Return row and column orders that put dense blocks on the diagonal."""
    profiles = _normalize_profiles(weights)
    rows = _order_by_clustering(profiles)
    return rows, _order_by_clustering(profiles.T, _compute_barycenters(profiles[rows].T ** 2))


def order_by_nestedness(weights: Floats) -> tuple[Ints, Ints]:
    """Return row and column orders by descending degree and then total weight, as NODF assumes."""
    present = ~np.isnan(weights)
    rows = np.lexsort((-np.nansum(weights, 1), -present.sum(1)))
    barycenters = _compute_barycenters(present[rows].T.astype(float))
    return rows, np.lexsort((barycenters, -np.nansum(weights, 0), -present.sum(0)))


def interleave_communities(communities: Ints, ranked: Ints) -> Ints:
    """Reorder `ranked` in a round-robin over communities, weighted by community size."""
    groups = communities[ranked]
    rank_in_group = np.tril(groups[:, None] == groups, -1).sum(1)
    order: Ints = np.argsort((rank_in_group + 0.5) / np.bincount(communities)[groups], kind="stable")
    return ranked[order]


def minimize_crossings(weights: Floats) -> tuple[Ints, Ints]:
    """Return row and column orders with few edge crossings, by the barycenter heuristic."""
    biadjacency = (~np.isnan(weights)).astype(float)
    best: tuple[Ints, Ints] = np.arange(len(biadjacency)), np.arange(biadjacency.shape[1])
    min_crossings = count_crossings(biadjacency)
    for left, right in (best, order_biadjacency(np.where(biadjacency, 1.0, np.nan))):
        for _ in range(_SWEEP_COUNT):
            right = right[np.argsort(_compute_barycenters(biadjacency[np.ix_(left, right)].T), kind="stable")]
            left = left[np.argsort(_compute_barycenters(biadjacency[np.ix_(left, right)]), kind="stable")]
            if (count := count_crossings(biadjacency[np.ix_(left, right)])) < min_crossings:
                best, min_crossings = (left, right), count
    return best


def count_crossings(biadjacency: Floats) -> float:
    """Return the number of edge crossings in a two-layer drawing of the 0/1 matrix `biadjacency`."""
    above = biadjacency.cumsum(0) - biadjacency
    above_and_later = above[:, ::-1].cumsum(1)[:, ::-1] - above
    return float((biadjacency * above_and_later).sum())


def _compute_barycenters(weights: Floats) -> Floats:
    """Return each row's weighted mean column index, or the column count for an empty row."""
    totals, size = weights.sum(1), weights.shape[1]
    return np.asarray(
        np.divide(weights @ np.arange(size), totals, np.full(len(totals), float(size)), where=totals > 0)
    )


def _normalize_profiles(weights: Floats) -> Floats:
    """Scale weights to about 0 to 1, clipped at the 95th percentile so that outliers do not dominate."""
    values = weights[~np.isnan(weights)]
    if len(values) == 0 or np.ptp(values) == 0:
        return (~np.isnan(weights)).astype(float)
    lower_bound = min(values.min(), 0)
    upper_bound = np.quantile(values[values > lower_bound], 0.95)
    return np.asarray(
        np.nan_to_num(0.02 + (np.minimum(weights, upper_bound) - lower_bound) / (upper_bound - lower_bound))
    )
