"""Rank items for the test users under one protocol, whatever the source of the lists."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from twomode.graph import Bipartite, to_id_list
from twomode.model_selection.baselines import compute_buy_again_scores, fit_recent_popularity
from twomode.model_selection.ground_truth import GroundTruth, get_histories
from twomode.model_selection.recommendation_table import convert_table
from twomode.recommender import Query, Recommender, rank_items
from twomode.runtime import Bools, Ints, check_count, emit_warning
from twomode.sparse import Csr, concatenate_rows, is_entry_in, stack_rows


@dataclass(eq=False)
class Evaluator:
    """Each `rank_` method returns the top `n` items of each test user, with weights that mark the hits."""

    train: Bipartite
    ground_truth: GroundTruth
    n: int
    exclude_seen: bool = True
    candidates: Iterable[Hashable] | None = None
    fallback: bool = False

    def __post_init__(self) -> None:
        check_count("n", self.n, required=True)
        self.candidates = None if self.candidates is None else to_id_list(self.candidates)

    @cached_property
    def popularity(self) -> Recommender:
        return Recommender(self.train, "popular")

    @cached_property
    def recent_popularity(self) -> tuple[Recommender, str] | None:
        return fit_recent_popularity(self.train)

    def rank_with_model(self, recommender: Recommender) -> Csr:
        """Rank with `recommender` for known users. New users get the cold start that all models share."""
        is_known = self.ground_truth.user_indices >= 0
        known_rows = np.flatnonzero(is_known)
        user_indices = self.ground_truth.user_indices[known_rows]
        rankings = self._rank_items(
            recommender, Query(self.train.biadjacency.take(user_indices), user_indices)
        )
        if not is_known.all():
            rows = np.where(is_known, np.cumsum(is_known) - 1, len(known_rows))
            rankings = stack_rows([rankings, self._cold_start], rankings.n_cols).take(rows)
        return self._mark_hits(rankings)

    def rank_with_table(self, table: Any) -> Csr:
        """Rank by another system's table. A new user without a list gets the shared cold start."""
        rankings = convert_table(table, self.train, self.ground_truth)
        is_known = self.ground_truth.user_indices >= 0
        if missing_count := int((is_known & (rankings.lengths == 0)).sum()):
            emit_warning(
                f"{missing_count:,} of {is_known.sum():,} known test users have no recommendations in the "
                f"table, and {'get popular items' if self.fallback else 'score 0'}."
            )
        if self.exclude_seen:
            histories = get_histories(self.train, self.ground_truth.user_indices)
            is_seen = is_entry_in(rankings, replace(histories, n_cols=rankings.n_cols))
            if is_seen.any():
                emit_warning(
                    f"Skipped {is_seen.sum():,} recommended items that their users have in training."
                )
            rankings = rankings.filter_entries(~is_seen)
        return self._complete_rankings(rankings)

    def rank_buy_again(self) -> Csr:
        """Rank each user's own items."""
        scores = replace(self.train, biadjacency=compute_buy_again_scores(self.train))
        histories = get_histories(scores, self.ground_truth.user_indices)
        return self._complete_rankings(self._mark_hits(histories.select_top_k(histories.n_cols)))

    @cached_property
    def _cold_start(self) -> Csr:
        """The one list for an empty history."""
        model = self.popularity if self.recent_popularity is None else self.recent_popularity[0]
        return self._rank_items(model, Query(get_histories(self.train, np.array([-1]))))

    def _rank_items(self, recommender: Recommender, query: Query) -> Csr:
        return rank_items(recommender, query, self.n, self.exclude_seen, self.candidates, self.fallback)

    def _mark_hits(self, rankings: Csr) -> Csr:
        return rankings.with_weights(is_entry_in(rankings, self.ground_truth.relevant_items).astype(float))

    def _complete_rankings(self, rankings: Csr) -> Csr:
        """Apply the candidates, the cold start, the fallback and the cut to lists that no model made."""
        if self.candidates is not None:
            candidate_indices: Ints = self.train.right.find_indices(self.candidates)
            rankings = rankings.filter_entries(np.isin(rankings.indices, candidate_indices))
        is_known = self.ground_truth.user_indices >= 0
        needs_padding: Bools = self.fallback | (~is_known & (rankings.lengths == 0))
        if needs_padding.any():
            padding = replace(self.rank_with_model(self.popularity), n_cols=rankings.n_cols)
            is_padding = np.repeat(needs_padding, padding.lengths) & ~is_entry_in(padding, rankings)
            rankings = concatenate_rows(rankings, padding.filter_entries(is_padding))
        return replace(rankings.truncate_rows(self.n), n_cols=len(self.train.right))
