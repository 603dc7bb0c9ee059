"""The ages of a graph's rows, and the decayed weights that follow from them."""

from functools import cached_property

import numpy as np

from twomode.graph import Bipartite, Events
from twomode.recommender.confidence import compute_confidence
from twomode.runtime import Bools, Floats, Ints
from twomode.sparse import Csr

_SPAN_QUANTILE = 0.95  # a few rows with a wrong date must not stretch the half-lives
_MAX_HALF_LIVES = 200  # bounds the decay, so that no weight underflows to 0


def has_user_clocks(events: Events) -> bool:
    """Return whether times count from each user's own start, as order numbers do, and are not a calendar."""
    if events.axis.units_per_second or not len(events):
        return False
    starters = np.unique(events.left_indices[events.times == events.times.min()])
    return 2 * len(starters) >= int(np.count_nonzero(events.matrix.lengths))


def compute_user_ages(events: Events) -> Floats:
    """Return the time from each row to its user's latest row."""
    latest_times = np.full(events.matrix.n_rows, -np.inf)
    np.maximum.at(latest_times, events.left_indices, events.times)
    return np.asarray(latest_times[events.left_indices] - events.times)


class Recency:
    """Decays the edges of a graph. Without times, nothing decays.

    A half-life is a fraction of `span`, the length of the period in the unit of the times.
    """

    def __init__(self, g: Bipartite, weighting: str, span: float | None = None) -> None:
        self.confidence = compute_confidence(g.biadjacency, weighting)
        self._events = events = g.events if g.events is not None and len(g.events) else None
        self._user_ages = self._ages = np.zeros(0)
        if events is not None:
            self._user_ages = compute_user_ages(events)
            self._ages = self._user_ages if has_user_clocks(events) else events.times.max() - events.times
            span = span or float(np.quantile(self._ages, _SPAN_QUANTILE) or self._ages.max())
        self.span = span or 1.0

    def decay_confidence(self, half_life: float, *, by_user: bool) -> Csr:
        """Return the decayed confidence. `by_user` measures ages from each user's latest row."""
        if self._events is None or half_life == np.inf:
            return self.confidence
        totals = self._sum_entries(self._decay(self._user_ages if by_user else self._ages, half_life))
        factors = np.log1p(totals) / np.log1p(np.maximum(self._event_counts, 1))
        return self.confidence.with_weights(self.confidence.values * factors)

    def compute_purchase_rates(self, half_life: float) -> Floats:
        """Return, for each edge, the smoothed, decayed share of its user's baskets that hold the item."""
        assert self._events is not None
        totals = self._sum_entries(self._decay(self._user_ages, half_life))
        users, ages = self._baskets
        basket_counts = np.bincount(users, self._decay(ages, half_life), self.confidence.n_rows)
        rates: Floats = totals / np.repeat(basket_counts + 1, self.confidence.lengths)
        return rates * (self.confidence.values > 0)

    @property
    def has_times(self) -> bool:
        return self._events is not None

    def _decay(self, ages: Floats, half_life: float) -> Floats:
        return np.exp2(-np.minimum(ages / (half_life * self.span), _MAX_HALF_LIVES))

    def _sum_entries(self, values: Floats | float) -> Floats:
        """Sum `values` over each pair's rows. A return is omitted, because it is not a recent purchase."""
        assert self._events is not None
        totals = np.bincount(self._events.entries, values * self._is_counted, self.confidence.nnz)
        return totals.astype(np.float64, copy=False)

    @cached_property
    def _is_counted(self) -> Bools:
        assert self._events is not None
        return (self._events.values >= 0) | (self._events.matrix.values[self._events.entries] <= 0)

    @cached_property
    def _event_counts(self) -> Floats:
        return self._sum_entries(1.0)

    @cached_property
    def _baskets(self) -> tuple[Ints, Floats]:
        """The user and the age of each basket, which is the rows that share both."""
        assert self._events is not None
        # A complex number packs the two keys for one sort.
        keys = np.unique(self._events.left_indices + 1j * self._user_ages)
        return keys.real.astype(np.int64), keys.imag
