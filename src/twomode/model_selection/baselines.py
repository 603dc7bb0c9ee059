"""The baselines that a recommender must beat: popularity, recent popularity and buy-again."""

import numpy as np

from twomode.graph import Bipartite, Events
from twomode.recommender import Recommender
from twomode.runtime import Floats
from twomode.sparse import Csr

_RECENT_FRACTION = 0.05  # the half-life is the period of this fraction of the rows, the latest ones
_MAX_HALF_LIVES = 200  # no weight underflows to 0, so old items still fill a list


def fit_recent_popularity(train: Bipartite) -> tuple[Recommender, str] | None:
    """Return popularity in which each edge decays with the age of its latest row, and its half-life as text.

    A graph with fewer than two distinct times has no recent popularity.
    """
    events = train.events
    if not events or not (ages := events.times.max() - events.times).any():
        return None
    half_life = max(float(np.quantile(ages, _RECENT_FRACTION)), float(ages[ages > 0].min()))
    weights = np.exp2(-np.minimum(_compute_edge_ages(events) / half_life, _MAX_HALF_LIVES))
    decayed = train.biadjacency.with_weights(weights * (train.biadjacency.values > 0))
    units = events.axis.units_per_second
    duration = f"{half_life / units / 86_400:.3g}d" if units else f"{half_life:.3g}"
    model = Recommender(Bipartite(train.left, train.right, decayed), "popular", weighting="raw")
    return model, f"half_life={duration}"


def compute_buy_again_scores(train: Bipartite) -> Csr:
    """Score each user's own items by their number of rows and then recency, or without times by weight."""
    edges, events = train.biadjacency, train.events
    scores = edges.values
    if events:
        age_ranks = np.unique(_compute_edge_ages(events), return_inverse=True)[1]
        scores = np.bincount(events.entries, events.values > 0, edges.nnz) + 1 / (2 + age_ranks)
    return edges.with_weights(scores).filter_entries(edges.values > 0)


def _compute_edge_ages(events: Events) -> Floats:
    """Return the age of each edge's latest row with a positive weight; infinite if there is none."""
    ages, is_positive = np.full(events.matrix.nnz, np.inf), events.values > 0
    np.minimum.at(ages, events.entries[is_positive], events.times.max() - events.times[is_positive])
    return ages
