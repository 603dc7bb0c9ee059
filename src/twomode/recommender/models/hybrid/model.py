"""The hybrid method (`method="hybrid"`): a fitted blend of history, kNN, graph filters and popularity."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np

from twomode.graph import Bipartite
from twomode.recommender.dense_scores import add_repeat_terms, get_block_size, select_scores, stack_blocks
from twomode.recommender.models.base import MatrixReader, Model, check_param_ranges
from twomode.recommender.models.hybrid.features import (
    HALF_LIVES,
    POPULARITY,
    USER,
    Features,
    choose_hop_count,
)
from twomode.recommender.models.hybrid.fitting import Blend, fit_blend
from twomode.recommender.models.hybrid.recency import Recency
from twomode.recommender.models.item_knn import MATRIX_MEMBER, fit_default_similarities
from twomode.recommender.models.multihop import MAX_OPERATION_COUNT
from twomode.recommender.query import Contributions, Query, Reasons, SignalTerm
from twomode.recommender.reasons import POPULAR, SIMILAR_USERS, find_largest_terms
from twomode.recommender.repeats import compute_dense_bounds
from twomode.recommender.settings import Measure, Settings
from twomode.runtime import Bools, Floats, Ints, get_thread_count, map_ordered
from twomode.sparse import Csr, get_values

_PARAM_RANGES = {"hops": (0, 16), "rank": (0, 2048)}
_TUNING_PARAMS = {"hops": 8.0, "rank": 512.0}
_MAX_TUNING_ITEM_COUNT = 250_000  # the low-rank term takes about 8 kB for each item while it is fitted
_DAY = 86_400
_POPULARITY_TEXTS = {
    _DAY // 2: "popular today",
    14 * _DAY: "popular this week",
    60 * _DAY: "popular this month",
}


class Hybrid(Model):
    """A score is the sum of each source times that source's weight for the item.

    New and seen items have separate weights on one scale, so a score does not depend on `exclude_seen`.
    """

    defaults = Settings("hybrid")
    setting_names = ("params", "weighting")

    def __init__(
        self,
        g: Bipartite,
        settings: Settings,
        blend: Blend,
        similarity_matrix: Csr,
        recency: Recency,
        threads: int | None = None,
    ) -> None:
        super().__init__(g, settings)
        self.blend, self._similarity_matrix, self._span = blend, similarity_matrix, recency.span
        self._features = Features(
            g,
            recency,
            HALF_LIVES[blend.history_half_life],
            similarity_matrix,
            _fill_params(g, settings),
            settings.weighting,
            threads,
            blend.sources,
        )
        self._new_weights = self._features.combine_factors(blend.new_weights)
        self._seen_weights = self._features.combine_factors(blend.repeat_weights or blend.new_weights)
        self._popularity_reason = self._choose_popularity_reason()

    @classmethod
    def fit(
        cls,
        g: Bipartite,
        settings: Settings,
        threads: int | None,
        progress: bool | None,
        item_indices: Ints | None = None,
    ) -> Self:
        recency = Recency(g, settings.weighting)
        blend = fit_blend(g, recency, _fill_params(g, settings), settings.weighting, threads)
        similarity_matrix = fit_default_similarities(g, threads, progress, item_indices)
        return cls(g, settings, blend, similarity_matrix, recency, threads)

    @classmethod
    def resolve_params(cls, settings: Settings) -> dict[str, float]:
        check_param_ranges("hybrid", settings.params, _PARAM_RANGES, integer_names=_PARAM_RANGES)
        return {name: float(value) for name, value in settings.params.items()}

    @classmethod
    def get_param_names(cls, measure: Measure | None, params: Mapping[str, float]) -> Collection[str]:
        return _PARAM_RANGES

    @classmethod
    def get_tuning_start(cls, g: Bipartite, settings: Settings) -> Settings:
        """Enable the sources that are too slow for a server. Fitting then chooses their weights."""
        params = _fill_params(g, replace(settings, params={}))
        if len(g.left) * g.n_edges * _TUNING_PARAMS["hops"] <= MAX_OPERATION_COUNT:
            params["hops"] = _TUNING_PARAMS["hops"]
        if 2 * _TUNING_PARAMS["rank"] <= min(g.shape) and len(g.right) <= _MAX_TUNING_ITEM_COUNT:
            params["rank"] = _TUNING_PARAMS["rank"]
        return replace(settings, params=params | dict(settings.params))

    def score_queries(self, query: Query) -> Csr:
        history_count, block_size = query.histories.n_rows, get_block_size(query.histories.n_cols)

        def score_block(block: Query) -> Csr:
            scores = self._blend_sources(block)
            if self.blend.repeat_weights is None and not query.exclude_seen:
                add_repeat_terms(scores, block.histories, self.settings.weighting)
            return select_scores(scores, block)

        if history_count == 1:  # a served request needs no thread pool and no progress bar
            return score_block(query)
        starts = range(0, history_count, block_size)
        blocks = (query.slice_rows(start, min(start + block_size, history_count)) for start in starts)
        return stack_blocks(map_ordered(score_block, blocks, get_thread_count(query.threads)), query)

    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        inputs = self._features.build_inputs(query)
        entries = np.flatnonzero(inputs.indices == item_index)
        is_seen = bool(len(entries))
        targets = np.full(inputs.nnz, item_index)
        similarities = self._compute_similarities(inputs.indices, targets, np.full(inputs.nnz, is_seen))
        weights = {
            source: float(item_weights[item_index])
            for source, item_weights in (self._seen_weights if is_seen else self._new_weights).items()
        }
        terms = [SignalTerm(self._popularity_reason, 1.0, weights.get(POPULARITY, 0.0))]
        if USER in weights:
            user_scores = self._features.compute_user_source(inputs, query)
            terms.append(SignalTerm(SIMILAR_USERS, 1.0, weights[USER] * float(user_scores[0, item_index])))
        if self.blend.repeat_weights is None:
            terms += self._history_reasons.make_repeat_terms(
                query, item_index, lambda: compute_dense_bounds(self._blend_sources(query))
            )
        elif is_seen:
            # The item's similarity to itself is also a consequence of having bought it.
            value = self._blend_history_sources(query)[entries] + (inputs.values * similarities)[entries]
            similarities[entries] = 0
            (text,) = self._history_reasons.describe_pairs(query, np.zeros(1, np.int64), targets[:1])
            terms.append(SignalTerm(text, 1.0, float(value[0])))
        return Contributions(False, inputs.indices, inputs.values, similarities, tuple(terms))

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        """Name the largest of three parts: similar items, popularity and similar users. A repeat says so."""
        items, seen = rankings.indices, query.histories.with_weights(None)
        is_seen = get_values(seen, rankings.get_entry_rows(), items) > 0

        def compute_similarities(sources: Ints, entries: Ints) -> Floats:
            return self._compute_similarities(sources, items[entries], is_seen[entries])

        inputs = self._features.build_inputs(query)
        contributors, item_parts = find_largest_terms(inputs, rankings, compute_similarities, query.threads)
        popularity_parts = self._get_weights(POPULARITY, items, is_seen)
        user_parts = rankings.values - item_parts - popularity_parts
        largest = np.argmax(
            [np.where(contributors >= 0, item_parts, -np.inf), popularity_parts, user_parts], axis=0
        )
        texts = np.array(["", self._popularity_reason, SIMILAR_USERS], object)[largest].tolist()
        reasons = Reasons(np.where(largest == 0, contributors, -1), texts)
        return self._history_reasons.mark_entries(query, rankings, reasons, seen)

    def export_state(self) -> tuple[dict[str, Any], dict[str, Csr]]:
        return self.settings.to_keywords() | {"blend": asdict(self.blend)}, {
            MATRIX_MEMBER: self._similarity_matrix
        }

    @classmethod
    def restore(
        cls, g: Bipartite, keywords: Mapping[str, Any], counts_all_pairs: bool, read_matrix: MatrixReader
    ) -> Self:
        keywords = dict(keywords)
        blend, settings = Blend(**keywords.pop("blend")), cls.build_settings(keywords)
        similarity_matrix = read_matrix(MATRIX_MEMBER, len(g.right), len(g.right))
        return cls(g, settings, blend, similarity_matrix, Recency(g, settings.weighting))

    def _blend_sources(self, query: Query) -> Floats:
        """Return the dense scores without the repeat term. With `exclude_seen`, seen items' are arbitrary."""
        histories = query.histories
        scores = np.zeros((histories.n_rows, histories.n_cols))
        scores += self._new_weights.get(POPULARITY, 0)
        rows, items = histories.get_entry_rows(), histories.indices
        has_seen_blend = self.blend.repeat_weights is not None and not query.exclude_seen
        seen_scores = np.zeros(histories.nnz)
        for source, source_scores in self._features.compute_dense_sources(query):
            if has_seen_blend and source in self._seen_weights:
                seen_scores += source_scores[rows, items] * self._seen_weights[source][items]
            if source in self._new_weights:
                scores += np.multiply(source_scores, self._new_weights[source], out=source_scores)
        if has_seen_blend:
            popularity = self._get_weights(POPULARITY, items, np.ones(len(items), np.bool_))
            scores[rows, items] = seen_scores + popularity + self._blend_history_sources(query)
        return scores

    def _blend_history_sources(self, query: Query) -> Floats:
        scores = np.zeros(query.histories.nnz)
        for source, values in self._features.compute_history_sources(query).items():
            if source in self._seen_weights:
                scores += values * self._seen_weights[source][query.histories.indices]
        return scores

    def _compute_similarities(self, sources: Ints, targets: Ints, is_seen: Bools) -> Floats:
        """Return the blended item-to-item similarity of each pair."""
        similarities = np.zeros(len(sources))
        for source, signal in self._features.item_signals.items():
            weights = self._get_weights(source, targets, is_seen)
            similarities += weights * signal.compute_similarities(sources, targets)
        return similarities

    def _get_weights(self, source: str, items: Ints, is_seen: Bools) -> Floats:
        seen, new = (
            weights[source][items] if source in weights else 0.0
            for weights in (self._seen_weights, self._new_weights)
        )
        return np.where(is_seen, seen, new)

    def _choose_popularity_reason(self) -> str:
        """Describe the half-life that has the largest weight in the popularity of new items."""
        weights = self.blend.new_weights.get(POPULARITY, {})
        half_life = HALF_LIVES[max(weights, key=weights.__getitem__, default="all")] * self._span
        if half_life == np.inf or self.graph.events is None:
            return POPULAR
        units_per_second = self.graph.events.axis.units_per_second
        seconds = half_life / units_per_second if units_per_second else np.inf
        return next(
            (text for limit, text in _POPULARITY_TEXTS.items() if seconds < limit), "popular recently"
        )


def _fill_params(g: Bipartite, settings: Settings) -> dict[str, float]:
    """Return `params` with its defaults. The default of `hops` depends on the graph's size."""
    return {"hops": float(choose_hop_count(g)), "rank": 0.0} | dict(settings.params)
