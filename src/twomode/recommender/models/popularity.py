"""The popularity baseline (`method="popular"`): one ranking for all users, minus their seen items."""

import numpy as np

from twomode.graph import Bipartite
from twomode.recommender.confidence import AUTO, choose_weighting, compute_confidence
from twomode.recommender.models.base import Model
from twomode.recommender.query import Contributions, Query, Reasons
from twomode.recommender.reasons import (
    POPULAR,
    make_constant_reasons,
)
from twomode.recommender.scorer import make_overflow_error
from twomode.recommender.settings import Settings
from twomode.sparse import (
    Csr,
    get_entry_ranks,
    lengths_to_indptr,
    sort_columns,
)


class Popularity(Model):
    """An item's score is the sum of its edges' confidence, or else of its `proxies`' weighted scores."""

    defaults = Settings("popular", weighting=AUTO)
    setting_names = ("weighting",)

    def __init__(self, g: Bipartite, settings: Settings, proxies: Csr | None = None) -> None:
        super().__init__(g, settings)
        self._weighting = choose_weighting(g.biadjacency, settings.weighting)
        edges = compute_confidence(g.biadjacency, self._weighting)
        self._scores = np.bincount(edges.indices, edges.weights, edges.n_cols).astype(np.float64)
        if proxies is not None:
            self._scores += proxies.sum_rows(proxies.values * self._scores[proxies.indices])
        if not np.isfinite(self._scores).all():
            raise make_overflow_error()
        self._ranking = np.argsort(-self._scores, kind="stable")[: (self._scores > 0).sum()].astype(np.int32)

    def score_queries(self, query: Query) -> Csr:
        histories = query.histories
        items = np.flatnonzero(self._scores).astype(np.int32) if query.n is None else self._ranking
        if query.candidate_mask is not None:
            items = items[query.candidate_mask[items]]
        n = min(query.n or len(items), len(items))
        # No row needs more than n items plus the length of its history.
        items = items[: n + histories.lengths.max(initial=0)]
        item_ranks = np.full(histories.n_cols, len(items), np.int32)
        if query.exclude_seen:
            item_ranks[items] = np.arange(len(items))
        skipped = Csr(histories.indptr, item_ranks.take(histories.indices), None, len(items))
        skipped = skipped.filter_entries(skipped.indices < len(items))
        skipped = sort_columns(
            skipped.filter_entries(skipped.indices < n + np.repeat(skipped.lengths, skipped.lengths))
        )
        # A row is runs of consecutive `items`. One run starts it, and another follows each seen item.
        lengths = np.minimum(len(items) - skipped.lengths, n)
        indptr, query_indices, skipped_counts = (
            lengths_to_indptr(lengths),
            skipped.get_entry_rows(),
            get_entry_ranks(skipped, 1),
        )
        row_starts, run_offsets = indptr[query_indices], skipped.indices + 1 - skipped_counts
        is_within_row = run_offsets < lengths[query_indices]
        run_starts = np.concatenate([indptr[:-1], (row_starts + run_offsets)[is_within_row]])
        shifts = np.concatenate([indptr[:-1], (row_starts - skipped_counts)[is_within_row]])
        order = np.argsort(run_starts, kind="stable")
        ranks = np.arange(indptr[-1])
        ranks -= np.repeat(shifts[order], np.diff(run_starts[order], append=indptr[-1]))
        return Csr(indptr, items.take(ranks), self._scores[items].take(ranks), histories.n_cols)

    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        item_users = compute_confidence(
            self.graph.transpose.slice_rows(item_index, item_index + 1), self._weighting
        )
        return Contributions(True, item_users.indices, item_users.values, np.ones(item_users.nnz))

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        return make_constant_reasons(rankings, POPULAR)
