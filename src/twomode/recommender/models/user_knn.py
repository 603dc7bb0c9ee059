"""User-based k-nearest neighbors (`method="user"`)."""

from typing import ClassVar

import numpy as np

from twomode.graph import Bipartite
from twomode.recommender.confidence import AUTO, choose_weighting, compute_confidence
from twomode.recommender.models.base import ALPHA_GRID, ParamGrid
from twomode.recommender.models.neighborhood import NeighborhoodModel
from twomode.recommender.models.user_neighbors import FormulaSearch, FunctionSearch
from twomode.recommender.query import Contributions, Query, Reasons
from twomode.recommender.reasons import (
    SIMILAR_USERS,
    make_constant_reasons,
)
from twomode.recommender.repeats import RepeatScorer
from twomode.recommender.row_operations import compute_row_norms, normalize_rows
from twomode.recommender.settings import Settings
from twomode.runtime import partition_by_cost, progress_bar
from twomode.sparse import Csr, concatenate_rows, sort_columns, stack_rows, transform_in_place

_NEIGHBOR_BATCH_SIZE = 4_000_000


class UserKNN(NeighborhoodModel):
    """Scores are the product of user similarities and the biadjacency matrix.

    Neighbors are computed for each query, one chunk of users at a time, so none are stored.
    """

    defaults = Settings(
        "user",
        measure="sum(deg_z ** -alpha) ** 2 / deg_v ** beta",
        params={"alpha": 0.5, "beta": 1.0},
        top_k=300,
        weighting=AUTO,
    )
    param_grid: ClassVar[ParamGrid] = {"beta": (0, 0.5, 0.75, 1, 1.25, 1.5, 2), "alpha": ALPHA_GRID}

    def __init__(self, g: Bipartite, settings: Settings) -> None:
        super().__init__(g, settings)
        self._search = (FunctionSearch if callable(settings.measure) else FormulaSearch)(g, settings)
        self._weighting = choose_weighting(g.biadjacency, settings.weighting)
        edges = compute_confidence(g.biadjacency, self._weighting)
        self._scorer = RepeatScorer(edges, settings.history_weighting)

    def score_queries(self, query: Query) -> Csr:
        histories, item_users = query.histories, self.graph.transpose
        path_counts = histories.count_paths(item_users)
        chunks = partition_by_cost(
            np.minimum(path_counts, self.settings.top_k or item_users.n_cols) / _NEIGHBOR_BATCH_SIZE
        )
        blocks = []
        with progress_bar("Recommending", len(chunks), query.progress) as advance:
            for bounds in chunks:
                block = query if len(chunks) == 1 else query.slice_rows(*bounds)
                blocks.append(self._scorer.compute_scores(self._build_query_vectors(block), block))
                advance(1)
        return stack_rows(blocks, histories.n_cols)

    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        neighbors, item_users = (
            self._build_query_vectors(query),
            self.graph.transpose.slice_rows(item_index, item_index + 1),
        )
        users, neighbor_entries, item_entries = np.intersect1d(
            neighbors.indices, item_users.indices, True, return_indices=True
        )
        weights = compute_confidence(item_users, self._weighting).values[item_entries]
        repeat_terms = self._history_reasons.make_repeat_terms(
            query,
            item_index,
            lambda: self._scorer.compute_bounds(neighbors),
        )
        return Contributions(True, users, weights, neighbors.values[neighbor_entries], repeat_terms)

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        return self._history_reasons.mark_repeats(
            query, rankings, make_constant_reasons(rankings, SIMILAR_USERS)
        )

    def _build_query_vectors(self, query: Query) -> Csr:
        """Return each history's similarity to its nearest users, with sorted column indices."""
        if query.user_indices is None:
            baskets = (query.histories.slice_rows(row, row + 1) for row in range(query.histories.n_rows))
            neighbors = stack_rows(
                list(map(self._search.find_basket_neighbors, baskets)), len(self.graph.left)
            )
        else:
            neighbors = self._search.find_user_neighbors(query.user_indices, query.threads)
        normalize = self.settings.normalize
        if query.user_indices is None or query.exclude_seen:
            return transform_in_place(
                neighbors,
                lambda block: sort_columns(normalize_rows(block) if normalize else block),
                query.threads,
            )
        # A user with neighbors is also their own neighbor, outside the norm. That raises only seen items.
        norms, self_similarities = (
            compute_row_norms(neighbors) if normalize else np.ones(neighbors.n_rows),
            self._search.compute_self_similarity(query.user_indices),
        )
        diagonal = Csr(
            np.arange(neighbors.n_rows + 1),
            query.user_indices.astype(np.int32),
            self_similarities,
            neighbors.n_cols,
        )
        neighbors = concatenate_rows(
            neighbors, diagonal.filter_entries((neighbors.lengths > 0) & np.isfinite(self_similarities))
        )
        return transform_in_place(
            neighbors.with_weights(neighbors.values / np.repeat(norms, neighbors.lengths)),
            sort_columns,
            query.threads,
        )
