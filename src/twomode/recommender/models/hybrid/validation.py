"""Hold out the part of a training graph on which the blend is fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twomode.graph import Bipartite, select_events
from twomode.recommender.models.hybrid.recency import compute_user_ages, has_user_clocks
from twomode.recommender.query import Query
from twomode.runtime import Bools, Ints
from twomode.sparse import Csr

MIN_USER_COUNT = 100  # fewer validation users cannot improve on the default blend
_FRACTION = 0.15
_MAX_USER_COUNT, _MIN_SAMPLE_SIZE = 2_000, 500
_MAX_SCORE_COUNT = 10**8  # validation users times items


class Validation(NamedTuple):
    train: Bipartite  # with the nodes of the whole graph
    query: Query  # the sampled users, with their histories in `train`
    targets: Csr  # their held-out items
    is_random: bool = False  # whether the held-out edges are random ones, and not the latest


def split_for_validation(g: Bipartite) -> Validation | None:
    """Hold out the latest rows, or random edges if too few users span them. Return None for a small graph."""
    if len(g.left) < MIN_USER_COUNT:
        return None
    return _split_by_time(g) or _split_at_random(g)


def _split_by_time(g: Bipartite) -> Validation | None:
    if (events := g.events) is None or not len(events):
        return None
    if has_user_clocks(events):
        is_held_out = compute_user_ages(events) == 0
    else:
        cutoff = np.quantile(events.times, 1 - _FRACTION, method="higher")
        is_held_out = events.times >= cutoff
    train = select_events(g, ~is_held_out)
    is_target = np.zeros(events.matrix.nnz, np.bool_)
    is_target[events.entries[is_held_out & (events.values > 0)]] = True
    targets = g.biadjacency.filter_entries(is_target & (g.biadjacency.values > 0))
    users = _sample_users((targets.lengths > 0) & (train.biadjacency.lengths > 0), len(g.right))
    return _build_validation(train, targets, users)


def _split_at_random(g: Bipartite) -> Validation | None:
    edges = g.biadjacency
    is_target = (np.random.default_rng(0).random(edges.nnz) < _FRACTION) & (edges.values > 0)
    target_counts = edges.filter_entries(is_target).lengths
    users = _sample_users((target_counts > 0) & (target_counts < edges.lengths), len(g.right))
    is_target &= np.repeat(np.isin(np.arange(edges.n_rows), users), edges.lengths)
    train = replace(g, biadjacency=edges.filter_entries(~is_target))
    validation = _build_validation(train, edges.filter_entries(is_target), users)
    return validation and validation._replace(is_random=True)


def _sample_users(is_eligible: Bools, item_count: int) -> Ints:
    size = min(max(_MAX_SCORE_COUNT // max(item_count, 1), _MIN_SAMPLE_SIZE), _MAX_USER_COUNT)
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(is_eligible))[:size])


def _build_validation(train: Bipartite, targets: Csr, users: Ints) -> Validation | None:
    if len(users) < MIN_USER_COUNT:
        return None
    query = Query(train.biadjacency.take(users), users, threads=1, progress=False)
    return Validation(train, query, targets.take(users).with_weights(None))
