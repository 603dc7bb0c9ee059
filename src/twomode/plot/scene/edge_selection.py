"""Sparsification of a dense network for drawing. No method leaves a node that has edges without one."""

import numpy as np
lazy from scipy.sparse import csgraph

from twomode.runtime import Bools, Floats

_NEGATIVE_EDGE_FRACTION = 0.25  # of the drawn edges, unless there are too few positive ones


def select_strongest_edges(weights: Floats, max_edges: int, symmetric: bool = False) -> Bools:
    """Return a mask of `max_edges` edges: each node's strongest, then its second strongest, and so on.

    Each node's strongest edge is kept even beyond `max_edges`. A global threshold would keep a dense core
    and isolate the peripheral nodes.
    """
    ranks = _rank_edges(weights, symmetric)
    return _extend_selection(ranks == 0, weights, ranks, max_edges, symmetric)


def select_network_edges(weights: Floats, max_edges: int, required: Bools, symmetric: bool) -> Bools:
    """Like `select_strongest_edges` for a square matrix, starting from the mask `required`.

    Positive edges determine the layout, so their spanning forest is kept if it fits, and negative edges get
    only a fraction of `max_edges`.
    """
    positive, negative = np.where(weights >= 0, weights, np.nan), np.where(weights < 0, -weights, np.nan)
    positive_ranks, negative_ranks = _rank_edges(positive, symmetric), _rank_edges(negative, symmetric)
    forest = find_spanning_forest(positive)
    keep_mask = required | forest
    if _count_edges(keep_mask, symmetric) > max_edges:
        keep_mask = required | _select_for_uncovered_nodes(required & (weights >= 0), positive_ranks)
    keep_mask |= _select_for_uncovered_nodes(keep_mask, negative_ranks)
    reserved_count = min(_count_edges(weights < 0, symmetric), int(_NEGATIVE_EDGE_FRACTION * max_edges))
    keep_mask = _extend_selection(keep_mask, positive, positive_ranks, max_edges - reserved_count, symmetric)
    return _extend_selection(keep_mask, negative, negative_ranks, max_edges, symmetric)


def select_tree_edges(weights: Floats, max_edges: int, strong_weight: float | None, symmetric: bool) -> Bools:
    """Return a maximum spanning forest, plus the strongest edges of at least `strong_weight`.

    This is how Hidalgo, Klinger, Barabási and Hausmann (2007) draw the product space.
    """
    strong = weights if strong_weight is None else np.where(weights >= strong_weight, weights, np.nan)
    return _extend_selection(
        find_spanning_forest(weights), strong, np.zeros(weights.shape), max_edges, symmetric
    )


def find_spanning_forest(weights: Floats) -> Bools:
    """Return the mask of a maximum spanning forest. Of two opposite edges, it has the stronger, or both."""
    merged = np.fmax(weights, weights.T)
    rows, cols = np.nonzero(np.triu(~np.isnan(merged), 1))
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), -merged[rows, cols]))
    costs = np.zeros(weights.shape)  # ranks, because SciPy reads a cost of 0 as no edge
    costs[rows[order], cols[order]] = np.arange(1, len(order) + 1)
    forest = csgraph.minimum_spanning_tree(costs).toarray() > 0
    return np.asarray((forest | forest.T) & (weights == merged))


def _rank_edges(weights: Floats, symmetric: bool) -> Floats:
    """Return each edge's better rank among the edges of its row and of its column, or NaN for no edge."""
    present = ~np.isnan(weights)
    # Break ties at random: breaking them by index would turn the first nodes into hubs.
    tie_breakers = np.random.default_rng(0).random(weights.shape)
    keys = (tie_breakers + tie_breakers.T if symmetric else tie_breakers, np.where(present, -weights, np.inf))
    row_ranks, column_ranks = (np.lexsort(keys, axis=axis).argsort(axis) for axis in (1, 0))
    return np.where(present, np.minimum(row_ranks, column_ranks), np.nan)


def _select_for_uncovered_nodes(keep_mask: Bools, ranks: Floats) -> Bools:
    is_uncovered = ~(keep_mask.any(0) | keep_mask.any(1))
    return np.asarray((ranks == 0) & (is_uncovered[:, None] | is_uncovered))


def _extend_selection(
    keep_mask: Bools, weights: Floats, ranks: Floats, max_edges: int, symmetric: bool
) -> Bools:
    """Add edges by ascending rank and then descending weight, until `keep_mask` has `max_edges`."""
    candidates = ~np.isnan(weights) & ~keep_mask
    rows, cols = np.nonzero(np.triu(candidates) if symmetric else candidates)
    capacity = max(max_edges - _count_edges(keep_mask, symmetric), 0)
    selected = np.lexsort((-weights[rows, cols], ranks[rows, cols]))[:capacity]
    extended = keep_mask.copy()
    extended[rows[selected], cols[selected]] = True
    return extended | extended.T if symmetric else extended


def _count_edges(mask: Bools, symmetric: bool) -> int:
    return int((np.triu(mask) if symmetric else mask).sum())
