"""The features of a graph that a blend weighs. A feature is a source times a factor for each item."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from twomode.graph import Bipartite
from twomode.recommender.confidence import compute_confidence
from twomode.recommender.graph_filter import DEFAULT_FILTER_PARAMS, GraphFilter
from twomode.recommender.models.hybrid.recency import Recency
from twomode.recommender.models.hybrid.signals import (
    DenseSignal,
    ItemSignal,
    LowRankSignal,
    SparseSignal,
    UserSignal,
)
from twomode.recommender.query import Query
from twomode.recommender.row_operations import normalize_rows, reduce_rows, scale_rows
from twomode.runtime import Floats
from twomode.sparse import Csr, concatenate_ranges

type Weights = dict[str, dict[str, float]]  # source -> factor -> weight; plain, so that JSON can hold it

# Fractions of the period's span. A weighted sum over a ladder of half-lives can follow any smooth decay.
HALF_LIVES = {"all": np.inf, "4": 1 / 4, "16": 1 / 16, "64": 1 / 64, "256": 1 / 256}
ITEM, USER, MULTIHOP, LOW_RANK, POPULARITY, AMOUNT = (
    "item",
    "user",
    "multihop",
    "low_rank",
    "popularity",
    "amount",
)
CONSTANT, TRENDS = "constant", ("trend_4", "trend_16", "trend_64")
RATES = {f"rate_{name}": HALF_LIVES[name] for name in ("all", "4", "16", "64")}
_NEIGHBOR_HALF_LIFE = HALF_LIVES["4"]
_MIN_HOPS, _DEFAULT_HOPS = 2, 4
_MAX_REQUEST_COST = 320_000  # edges * hops; it keeps the multihop source of one user under 2 ms
_MAX_STORED_ITEM_COUNT, _MAX_STORING_COST = 5_000, 10**10  # 100 MB; items * edges * hops


def choose_hop_count(g: Bipartite) -> int:
    """Return the most hops, up to 4, that leave one request fast enough for a server; 0 if none do."""
    if _should_store_filter(g, _DEFAULT_HOPS):
        return _DEFAULT_HOPS
    hops = min(_MAX_REQUEST_COST // max(g.biadjacency.nnz, 1), _DEFAULT_HOPS)
    return hops if hops >= _MIN_HOPS else 0


def _should_store_filter(g: Bipartite, hops: float) -> bool:
    item_count, cost = len(g.right), g.biadjacency.nnz * hops
    return (
        cost > _MAX_REQUEST_COST
        and item_count <= _MAX_STORED_ITEM_COUNT
        and item_count * cost <= _MAX_STORING_COST
    )


class Features:
    """Computes the sources for a query, and holds the factors.

    Attributes
    ----------
    item_signals : dict
        The sources that are item-to-item matrices.
    factors : dict
        One value for each item: 1, a trend (recent popularity over all-time popularity), or, under the name
        of a half-life, the item's share of the decayed edges.
    """

    def __init__(
        self,
        g: Bipartite,
        recency: Recency,
        history_half_life: float,
        similarity_matrix: Csr,
        params: Mapping[str, float],
        weighting: str,
        threads: int | None,
        sources: Collection[str] | None = None,
    ) -> None:
        """Prepare `sources`, or with None all that `params` and the graph allow."""

        def is_used(source: str) -> bool:
            return sources is None or source in sources

        self._weighting = weighting
        histories = recency.decay_confidence(history_half_life, by_user=True)
        self._inputs = normalize_rows(histories)
        self.item_signals: dict[str, ItemSignal] = {ITEM: SparseSignal(similarity_matrix)}
        if params["hops"] and is_used(MULTIHOP):
            graph_filter = GraphFilter(g.positive, DEFAULT_FILTER_PARAMS | {"hops": params["hops"]})
            # Validation scores fewer users than there are items, so a stored matrix would not pay off.
            is_stored = sources is not None and _should_store_filter(g, params["hops"])
            self.item_signals[MULTIHOP] = (
                DenseSignal(graph_filter, len(g.right), threads) if is_stored else graph_filter
            )
        if params["rank"] and is_used(LOW_RANK) and g.positive.n_edges:
            self.item_signals[LOW_RANK] = LowRankSignal(g.positive, int(params["rank"]), threads)
        self._user_signal = None
        if is_used(USER):
            self._user_signal = UserSignal(
                histories, recency.decay_confidence(_NEIGHBOR_HALF_LIFE, by_user=False)
            )
        self._rates = {
            source: recency.compute_purchase_rates(half_life)
            for source, half_life in RATES.items()
            if recency.has_times and is_used(source)
        }
        self.factors = _compute_factors(recency)

    def build_inputs(self, query: Query) -> Csr:
        """Return the decayed and normalized histories. A basket has no times, so it does not decay."""
        if query.user_indices is None:
            return normalize_rows(compute_confidence(query.histories, self._weighting))
        if len(query.user_indices) == 1:
            return self._inputs.slice_rows(query.user_indices[0], query.user_indices[0] + 1)
        return self._inputs.take(query.user_indices)

    def compute_dense_sources(self, query: Query) -> Iterator[tuple[str, Floats]]:
        """Yield each personalized source that can score any item, with the shape (histories, items)."""
        inputs = self.build_inputs(query)
        for source, signal in self.item_signals.items():
            yield source, signal.compute_scores(inputs)
        if self._user_signal is not None:
            yield USER, self.compute_user_source(inputs, query)

    def compute_user_source(self, inputs: Csr, query: Query) -> Floats:
        assert self._user_signal is not None
        return self._user_signal.compute_scores(inputs, query.user_indices)

    def compute_history_sources(self, query: Query) -> dict[str, Floats]:
        """Return the sources that score only seen items, with one value for each entry of the histories."""
        confidence = compute_confidence(query.histories, self._weighting)
        confidence = confidence.with_weights(np.maximum(confidence.values, 0))
        maxima = reduce_rows(np.maximum, confidence, 0.0)
        amounts = scale_rows(confidence, 1 / np.where(maxima > 0, maxima, 1)).values
        if query.user_indices is None:  # the rate of a user with one basket
            return {AMOUNT: amounts} | dict.fromkeys(self._rates, amounts / 2)
        entries = concatenate_ranges(self._inputs.indptr[query.user_indices], query.histories.lengths)
        return {AMOUNT: amounts} | {source: rates[entries] for source, rates in self._rates.items()}

    def combine_factors(self, weights: Weights) -> dict[str, Floats]:
        """Return each source's weighted sum of factors, which is its weight for each item."""
        return {
            source: np.sum([weight * self.factors[name] for name, weight in factors.items()], axis=0)
            for source, factors in weights.items()
        }


def _compute_factors(recency: Recency) -> dict[str, Floats]:
    item_count = recency.confidence.n_cols
    factors, totals = {CONSTANT: np.ones(item_count)}, {}
    for name, half_life in HALF_LIVES.items():
        if name == "all" or recency.has_times:
            edges = recency.decay_confidence(half_life, by_user=False)
            totals[name] = np.bincount(edges.indices, np.maximum(edges.values, 0), item_count)
            factors[name] = totals[name] / (totals[name].sum() or 1)
    # One average edge in each term smooths the trend of a rare item toward 1.
    smoothing = 1 / max(recency.confidence.nnz, 1)
    for trend in TRENDS if recency.has_times else ():
        factors[trend] = (factors[trend.removeprefix("trend_")] + smoothing) / (factors["all"] + smoothing)
    return factors
