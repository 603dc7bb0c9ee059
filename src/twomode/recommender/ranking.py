"""Run a model within the memory limit, apply constraints, and fill short rankings, all on node indices."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from twomode.recommender.catalog import find_proxies, wrap_model
from twomode.recommender.constraints import Constraints, apply_group_limits
from twomode.recommender.models.base import Model
from twomode.recommender.models.popularity import Popularity
from twomode.recommender.query import Query, Reasons
from twomode.runtime import Ints, check_count, check_memory, fits_in_memory, format_option
from twomode.sparse import (
    Csr,
    concatenate_rows,
    get_entry_ranks,
    is_entry_in,
    stack_rows,
)

_BYTES_PER_SCORE, _BYTES_PER_TABLE_ROW = 24, 96
_SAMPLE_SIZE = 64  # histories that are scored to estimate the size of a result
_DEPTH_FACTOR = 4  # how much deeper each attempt ranks, for the rows that constraints left short
_BATCH_ENTRY_COUNT = 2**21


class Ranker:
    """The steps around `Model.score_queries` that are the same for every method."""

    def __init__(self, model: Model) -> None:
        self._graph, self.proxies = model.graph, find_proxies(model.graph)
        self.model = wrap_model(model, self.proxies)

    def compute_scores(self, query: Query) -> Csr:
        """Return the nonzero scores of a query without `n`, in item order."""
        self._check_result_size(query, _BYTES_PER_SCORE)
        scores = self.model.score_queries(query)
        return scores if scores.values.min(initial=1) > 0 else scores.filter_entries(scores.values != 0)

    def compute_rankings(self, query: Query, fallback: bool, constraints: Constraints) -> Csr:
        """Return the top `query.n` items. With `fallback`, popular items with score 0 fill short rows."""
        self._check_result_size(query, _BYTES_PER_TABLE_ROW)
        if constraints.excluded is None and not constraints.group_limits:
            return self._rank_with_fallback(query, fallback)
        n = min(
            [query.n or query.histories.n_cols, *(limit.max_length for limit in constraints.group_limits)]
        )
        return self._rank_with_constraints(query, fallback, constraints, n, n * _DEPTH_FACTOR)

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        """Return the model's reasons for `rankings`. Unknown users, who have only the fallback, have none."""
        if query.user_indices is None or query.user_indices.min(initial=0) >= 0:
            return self.model.find_reasons(query, rankings)
        rows = np.flatnonzero(query.user_indices >= 0)
        entries = np.repeat(query.user_indices >= 0, rankings.lengths)
        contributors, texts = np.full(rankings.nnz, -1), np.full(rankings.nnz, "", object)
        if len(rows):
            contributors[entries], texts[entries] = self.model.find_reasons(
                query.take_rows(rows), rankings.take(rows)
            )
        return Reasons(contributors, texts.tolist())

    def _rank_with_constraints(
        self, query: Query, fallback: bool, constraints: Constraints, n: int, depth: int
    ) -> Csr:
        """Filter the top `depth` items down to `n`, and rank deeper for the rows that are left short."""
        row_count, item_count, excluded = query.histories.n_rows, query.histories.n_cols, constraints.excluded
        depth = max(min(depth, item_count), 1)

        def rank_rows(rows: Ints, depth: int) -> Csr:
            subset = replace(constraints, excluded=None if excluded is None else excluded.take(rows))
            return self._rank_with_constraints(query.take_rows(rows), fallback, subset, n, depth)

        if row_count > 1 and row_count * depth > _BATCH_ENTRY_COUNT:
            halves = np.array_split(np.arange(row_count), 2)
            return stack_rows([rank_rows(rows, depth) for rows in halves], item_count)
        ranked = self._rank_with_fallback(replace(query, n=depth), fallback)
        kept = ranked if excluded is None else ranked.filter_entries(~is_entry_in(ranked, excluded))
        limits = constraints.group_limits
        kept = apply_group_limits(kept, limits, n) if limits else kept.truncate_rows(n)
        if kept.nnz == row_count * n or depth >= item_count:
            return kept
        short_rows = np.flatnonzero((kept.lengths < n) & (ranked.lengths == depth))
        if not len(short_rows):
            return kept
        sources = np.arange(row_count)
        sources[short_rows] = row_count + np.arange(len(short_rows))
        return stack_rows([kept, rank_rows(short_rows, depth * _DEPTH_FACTOR)], item_count).take(sources)

    def _rank_with_fallback(self, query: Query, fallback: bool) -> Csr:
        rankings = self._score_users(query) if fallback else self.model.score_queries(query)
        n = query.n or rankings.n_cols
        if not fallback or rankings.nnz == rankings.n_rows * n:
            return rankings
        popular = self._popularity.score_queries(replace(query, user_indices=None))
        if not rankings.nnz:
            return popular.with_weights(np.zeros(popular.nnz))
        popular = popular.filter_entries(~is_entry_in(popular, rankings))
        padded = concatenate_rows(rankings, popular.with_weights(np.zeros(popular.nnz)))
        return padded.filter_entries(get_entry_ranks(padded) < n)

    def _score_users(self, query: Query) -> Csr:
        """Like `score_queries`. A user whose index is -1 gets the list of an empty basket, with score 0."""
        if query.user_indices is None or query.user_indices.min(initial=0) >= 0:
            return self.model.score_queries(query)
        is_known = query.user_indices >= 0
        empty_basket = replace(query.take_rows(np.array([is_known.argmin()])), user_indices=None)
        default = self.model.score_queries(empty_basket)
        blocks = [default.with_weights(np.zeros(default.nnz))]
        if is_known.any():
            blocks.append(self.model.score_queries(query.take_rows(np.flatnonzero(is_known))))
        return stack_rows(blocks, default.n_cols).take(np.cumsum(is_known) * is_known)

    @cached_property
    def _popularity(self) -> Popularity:
        # Only a graph with times can have decayed weights, which the default weighting reads.
        settings = Popularity.build_settings({"weighting": "binary"} if self._graph.events is None else {})
        # `wrap_model` would score every proxy for every history, which takes quadratic time.
        return Popularity(self._graph, settings, self.proxies)

    def _check_result_size(self, query: Query, bytes_per_entry: int) -> None:
        """Raise TooLargeError if a sample of the histories shows that the result would not fit in memory."""
        history_count = query.histories.n_rows
        max_entry_count = history_count * (query.n or query.histories.n_cols)
        if history_count <= _SAMPLE_SIZE or fits_in_memory(max_entry_count * bytes_per_entry):
            return
        rows = np.linspace(0, history_count - 1, _SAMPLE_SIZE).astype(np.int64)
        entry_count = self._score_users(query.take_rows(rows)).nnz * history_count // _SAMPLE_SIZE
        check_memory(
            entry_count * bytes_per_entry,
            f"About {entry_count:,} scores",
            f"Request fewer users at a time, or a smaller {format_option('n')}.",
        )


def resolve_list_length(n: int | None, item_count: int) -> int:
    """Validate `n`, and return it as a `Query` needs it: from 1 to the number of items."""
    check_count("n", n)
    return max(min(int(n or item_count), item_count), 1)
