"""Item-based k-nearest neighbors (`method="item"`).

1. Project onto the items with the measure, and keep each item's `top_k` nearest: the similarity matrix S.
2. Scale each row of S to an L1 norm of 1.
3. A user's score for item `v` is the sum, over their items `u`, of `confidence(weight_u) * S[u, v]`.
4. A seen item also gets the repeat term (`repeats`).
5. Recommend scores above zero, highest first. Ties go to the smaller id.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from twomode.graph import Bipartite
from twomode.projection import build_adjacency, project
from twomode.recommender.confidence import compute_confidence
from twomode.recommender.models.base import ALPHA_GRID, MatrixReader, ParamGrid
from twomode.recommender.models.neighborhood import NeighborhoodModel
from twomode.recommender.query import Contributions, Query, Reasons
from twomode.recommender.repeats import RepeatScorer
from twomode.recommender.row_operations import normalize_rows
from twomode.recommender.settings import Settings
from twomode.runtime import Ints
from twomode.sparse import Csr, get_values, sort_columns, transform_in_place

MATRIX_MEMBER = "neighbours"  # the model file's name for the similarity matrix


class ItemKNN(NeighborhoodModel):
    """Scores are the product of the histories' confidence and the item-by-item `similarity_matrix`."""

    # A two-step random walk like rp3beta. The square concentrates a row's mass on its nearest items, and
    # `shrink` confines the popularity penalty to items with more than about that fraction of the users.
    defaults = Settings(
        "item",
        measure="sum(deg_z ** -alpha) ** 2 / (deg_v + shrink * n_other) ** beta",
        params={"alpha": 0.55, "beta": 1.1, "shrink": 0.01},
        top_k=200,
    )
    param_grid: ClassVar[ParamGrid] = {
        "beta": (0, 0.3, 0.6, 0.85, 1.1, 1.35, 1.6, 2),
        "shrink": (0, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1),
        "alpha": ALPHA_GRID,
    }

    def __init__(self, g: Bipartite, settings: Settings, similarity_matrix: Csr) -> None:
        super().__init__(g, settings)
        self.similarity_matrix = similarity_matrix
        self._scorer = RepeatScorer(similarity_matrix, settings.weighting)

    @classmethod
    def fit(
        cls,
        g: Bipartite,
        settings: Settings,
        threads: int | None,
        progress: bool | None,
        item_indices: Ints | None = None,
    ) -> Self:
        projection = project(
            g,
            g.right.name,
            settings.similarity_measure,
            params=settings.params,
            top_k=settings.top_k,
            min_shared=settings.min_shared,
            nodes=None if item_indices is None else g.right.ids.take(np.unique(item_indices)),
            threads=threads,
            progress=progress,
        )

        def sort_and_normalize(chunk: Csr) -> Csr:
            chunk = sort_columns(chunk) if projection.directed else chunk
            return normalize_rows(chunk) if settings.normalize else chunk

        matrix = projection.matrix if projection.directed else build_adjacency(projection)
        return cls(g, settings, transform_in_place(matrix, sort_and_normalize, threads))

    def score_queries(self, query: Query) -> Csr:
        return self._scorer.compute_scores(
            compute_confidence(query.histories, self.settings.weighting, query.threads), query
        )

    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        history = compute_confidence(query.histories, self.settings.weighting)
        columns = np.full(history.nnz, item_index, np.int32)
        similarities = get_values(self.similarity_matrix, history.indices, columns)
        repeat_terms = self._history_reasons.make_repeat_terms(
            query,
            item_index,
            lambda: self._scorer.compute_bounds(history),
        )
        return Contributions(False, history.indices, history.values, similarities, repeat_terms)

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        confidence = compute_confidence(query.histories, self.settings.weighting)
        contributors = self._scorer.find_top_contributors(confidence, rankings, query.threads)
        return self._history_reasons.mark_repeats(query, rankings, Reasons(contributors, [""] * rankings.nnz))

    def export_state(self) -> tuple[dict[str, Any], dict[str, Csr]]:
        keywords = self.settings.to_keywords()
        if callable(self.settings.measure):
            keywords["measure"] = self.settings.label
        return keywords, {MATRIX_MEMBER: self.similarity_matrix}

    @classmethod
    def restore(
        cls, g: Bipartite, keywords: Mapping[str, Any], counts_all_pairs: bool, read_matrix: MatrixReader
    ) -> Self:
        # The matrix is already fitted, so the measure is only a label, and may name a Python function.
        keywords = dict(keywords)
        label, params = str(keywords.pop("measure")), dict(keywords.pop("params"))
        settings = replace(cls.build_settings(keywords), measure=label, params=params)
        return cls(g, settings, read_matrix(MATRIX_MEMBER, len(g.right), len(g.right)))


def fit_default_similarities(
    g: Bipartite, threads: int | None, progress: bool | None, item_indices: Ints | None
) -> Csr:
    """Return the similarity matrix of the default item model. `item_indices` is as for `Model.fit`."""
    return ItemKNN.fit(g, ItemKNN.build_settings({}), threads, progress, item_indices).similarity_matrix
