"""The multihop method: a graph filter propagates each history, which scores every item that it reaches."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from twomode.errors import TooLargeError
from twomode.graph import Bipartite
from twomode.recommender.confidence import compute_confidence
from twomode.recommender.dense_scores import add_repeat_terms, select_scores, stack_blocks
from twomode.recommender.graph_filter import DEFAULT_FILTER_PARAMS, GraphFilter
from twomode.recommender.models.base import ALPHA_GRID, Model, ParamGrid, check_param_ranges
from twomode.recommender.query import Contributions, Query, Reasons
from twomode.recommender.reasons import (
    find_largest_terms,
)
from twomode.recommender.repeats import compute_dense_bounds
from twomode.recommender.settings import Measure, Settings
from twomode.runtime import Floats, Ints, format_option
from twomode.sparse import Csr

_PARAM_RANGES = {"alpha": (0, 2), "beta": (-2, 2), "gamma": (-2, 2), "damping": (0.01, 1000), "hops": (1, 16)}
MAX_OPERATION_COUNT = 4 * 10**12  # histories * edges * hops in one call; Gowalla needs a twentieth of this


class Multihop(Model):
    """Scores items by `confidence @ W`, where `W` is a `GraphFilter`."""

    defaults = Settings("multihop")
    setting_names = ("params", "weighting")
    param_grid: ClassVar[ParamGrid] = {
        "damping": (0.5, 1, 1.5, 2.5, 3.5, 5, 6.5, 9, 13, 20),
        "beta": (-0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.4, 0.5),
        "alpha": ALPHA_GRID,
        "gamma": ALPHA_GRID,
    }

    @classmethod
    def resolve_params(cls, settings: Settings) -> dict[str, float]:
        check_param_ranges("multihop", settings.params, _PARAM_RANGES, integer_names=["hops"])
        return {
            name: float(settings.params.get(name, default)) for name, default in DEFAULT_FILTER_PARAMS.items()
        }

    @classmethod
    def get_param_names(cls, measure: Measure | None, params: Mapping[str, float]) -> Collection[str]:
        return DEFAULT_FILTER_PARAMS

    def score_queries(self, query: Query) -> Csr:
        query_count, edge_count = query.histories.n_rows, self._filtered_graph.n_edges
        operations_per_query = edge_count * int(self.settings.params["hops"])
        if query_count * operations_per_query > MAX_OPERATION_COUNT:
            raise TooLargeError(
                f"{format_option('method', 'multihop')} traverses all {edge_count:,} edges for each user, so "
                f"one call serves at most {MAX_OPERATION_COUNT // operations_per_query:,} users of this "
                f"graph, "
                f"not {query_count:,}. Request fewer users, or use {format_option('method', 'item')}."
            )

        def select_block(start: int, scores: Floats) -> Csr:
            block = query.slice_rows(start, start + len(scores))
            if not query.exclude_seen:
                add_repeat_terms(scores, block.histories, self.settings.weighting)
            return select_scores(scores, block)

        confidence = compute_confidence(query.histories, self.settings.weighting)
        return stack_blocks(self._filter.score_histories(confidence, select_block, query.threads), query)

    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        history = compute_confidence(query.histories, self.settings.weighting)
        similarities = self._filter.compute_similarities(history.indices, np.full(history.nnz, item_index))
        repeat_terms = self._history_reasons.make_repeat_terms(
            query,
            item_index,
            lambda: compute_dense_bounds(self._filter.compute_scores(history)),
        )
        return Contributions(False, history.indices, history.values, similarities, repeat_terms)

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        graph_filter = self._filter

        def compute_similarities(sources: Ints, entries: Ints) -> Floats:
            return graph_filter.compute_similarities(sources, rankings.indices[entries])

        confidence = compute_confidence(query.histories, self.settings.weighting)
        contributors, _ = find_largest_terms(confidence, rankings, compute_similarities, query.threads)
        return self._history_reasons.mark_repeats(query, rankings, Reasons(contributors, [""] * rankings.nnz))

    @cached_property
    def _filtered_graph(self) -> Bipartite:
        return self.graph if self.settings.counts_all_pairs else self.graph.positive

    @cached_property
    def _filter(self) -> GraphFilter:
        return GraphFilter(self._filtered_graph, self.settings.params)
