"""Answer ranking requests: convert ids to a query, run the ranker, and convert the result back to ids."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.recommender.baskets import Basket, build_basket_row, build_user_query, find_user_index
from twomode.recommender.conditions import Where
from twomode.recommender.constraints import ConstraintBuilder, Exclusions
from twomode.recommender.models.base import Model
from twomode.recommender.query import Query
from twomode.recommender.ranking import Ranker, resolve_list_length
from twomode.recommender.reason_formatter import ReasonFormatter
from twomode.recommender.tables import build_ranking_table
from twomode.runtime import Ints
from twomode.sparse import Csr


class RankingOptions(NamedTuple):
    """The keywords of `Recommender.recommend`, and how to run. The defaults suit a single request."""

    n: int | None
    exclude_seen: bool = True
    candidates: Iterable[Hashable] | None = None
    exclude: Exclusions | None = None
    where: Where | None = None
    max_per: Mapping[str, int] | None = None
    fallback: bool = False
    reasons: bool = False
    threads: int | None = 1
    progress: bool | None = False


class Recommendation(TypedDict):
    """One entry of `Recommender.recommend_list`. The optional keys follow `fallback` and `reasons`."""

    item: Hashable
    score: float
    fallback: NotRequired[bool]
    because: NotRequired[Hashable | None]
    reason: NotRequired[str]


class RankingService:
    """The state that one model's requests share. It is thread-safe."""

    def __init__(self, model: Model) -> None:
        self._graph, self.ranker = model.graph, Ranker(model)
        self._constraints, self._formatter = (
            ConstraintBuilder(model.graph),
            ReasonFormatter(model.graph.right),
        )

    def build_user_table(
        self, users: Hashable | Iterable[Hashable] | None, options: RankingOptions
    ) -> pd.DataFrame:
        query, user_ids = build_user_query(self._graph, users, unique=True, allow_unknown=options.fallback)
        rankings, reasons = self._rank_items(query.histories, query.user_indices, user_ids, options)
        return build_ranking_table(self._graph, rankings, user_ids, options.fallback, reasons)

    def build_basket_table(self, items: Basket, options: RankingOptions) -> pd.DataFrame:
        rankings, reasons = self._rank_items(build_basket_row(self._graph.right, items), None, None, options)
        return build_ranking_table(self._graph, rankings, None, options.fallback, reasons)

    def build_list(
        self, user: Hashable | None, items: Basket | None, options: RankingOptions
    ) -> list[Recommendation]:
        """Return the list of `user` or of the basket `items`, without creating a pandas object."""
        if (user is None) == (items is None):
            raise InputError("Give exactly one of user, items and similar_to.")
        if items is not None:
            rankings, reasons = self._rank_items(
                build_basket_row(self._graph.right, items), None, None, options
            )
        else:
            index, matrix = find_user_index(self._graph.left, user, options.fallback), self._graph.biadjacency
            history = (
                matrix.slice_rows(index, index + 1) if index >= 0 else build_basket_row(self._graph.right, [])
            )
            rankings, reasons = self._rank_items(history, np.array([index]), [user], options)
        ids, pairs = self._item_ids, zip(rankings.indices.tolist(), rankings.values.tolist(), strict=True)
        entries: list[Recommendation] = [{"item": ids[item], "score": score} for item, score in pairs]
        if options.fallback:
            for entry in entries:
                entry["fallback"] = entry["score"] == 0
        if reasons is not None:
            for entry, contributor, text in zip(entries, *reasons, strict=True):
                entry["because"], entry["reason"] = ids[contributor] if contributor >= 0 else None, text
        return entries

    def rank_baskets(self, baskets: Csr, options: RankingOptions) -> Csr:
        """Return the item indices and scores for each row of `baskets`."""
        return self._rank_items(baskets, None, None, options)[0]

    @cached_property
    def _item_ids(self) -> list[Hashable]:
        return list(self._graph.right.ids.tolist())

    def _rank_items(
        self,
        histories: Csr,
        user_indices: Ints | None,
        user_ids: list[Hashable] | pd.Index | None,
        options: RankingOptions,
    ) -> tuple[Csr, tuple[list[int], list[str]] | None]:
        n = resolve_list_length(options.n, histories.n_cols)
        constraints = self._constraints.build_constraints(
            user_ids, options.candidates, options.exclude, options.where, options.max_per
        )
        mask = constraints.candidate_mask
        query = Query(
            histories, user_indices, n, options.exclude_seen, mask, options.threads, options.progress
        )
        rankings = self.ranker.compute_rankings(query, options.fallback, constraints)
        if not options.reasons:
            return rankings, None
        return rankings, self._formatter.format_reasons(rankings, self.ranker.find_reasons(query, rankings))
