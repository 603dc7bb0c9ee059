"""Nearest-neighbor search among users, for a user or a basket, with a formula or a Python function."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from twomode.engine import Engine, NodeStatsArrays, NonFiniteScoreError, PairFilter
from twomode.errors import FormulaError
from twomode.formula import Expr, evaluate_expression, parse_formula
from twomode.graph import Bipartite, Nodes, Side, format_pair, to_id_index
from twomode.projection import (
    FunctionMeasure,
    ProjectionOptions,
    Projector,
    make_non_finite_error,
    project,
    select_edges,
)
from twomode.recommender.settings import Settings
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr, stack_rows


class FormulaSearch:
    """Finds neighbors on the engine. Each search returns one row of similarities for each user or basket."""

    def __init__(self, g: Bipartite, settings: Settings) -> None:
        self._settings, self._formula = settings, parse_formula(str(settings.measure), settings.params)
        side = Side(g, is_left=True)
        if settings.counts_all_pairs:
            self._user_count, self._item_count = g.shape
        else:
            side = select_edges(side, self._formula)
            self._user_count, self._item_count = side.active_count, side.other.active_count
        self._graph = side.graph
        options = ProjectionOptions(self._formula, top_k=settings.top_k, min_shared=settings.min_shared)
        self._projector = Projector(side, options)

    @cached_property
    def _engine(self) -> Engine:
        """One engine for every call, since preparing it takes a pass over the graph."""
        return self._projector.build_engine(self._user_count, self._item_count)

    def find_user_neighbors(self, user_indices: Ints, threads: int | None) -> Csr:
        subset = replace(self._projector, source_indices=user_indices)
        try:
            return self._engine.multiply(
                subset.source_matrix, subset.pair_filter, threads=threads, progress=False
            )
        except NonFiniteScoreError as error:
            nodes = self._graph.left
            pair = format_pair(nodes, nodes, user_indices[error.source], error.target)
            raise make_non_finite_error(self._formula, pair, error.value) from None

    def find_basket_neighbors(self, basket: Csr) -> Csr:
        """Return the neighbors that `basket` would have as an additional user of the graph."""
        item_count = self._item_count
        if not self._settings.counts_all_pairs:
            basket = basket.filter_entries(
                basket.values != 0 if self._formula.is_signed else basket.values > 0
            )
            item_count += int(np.count_nonzero(self._graph.transpose.lengths[basket.indices] == 0))
        biadjacency, item_users = self._graph.biadjacency, self._graph.transpose.take(basket.indices)
        item_stats = NodeStatsArrays(
            item_users.deg + 1, item_users.strength + basket.values, np.hypot(item_users.norm, basket.values)
        )
        engine = Engine(
            self._formula,
            item_users,
            target_stats=biadjacency,
            neighbor_stats=item_stats,
            n_nodes=self._user_count + 1,
            n_other=item_count,
        )
        source = Csr(basket.indptr, np.arange(basket.nnz, dtype=np.int32), basket.weights, basket.nnz)
        try:
            return engine.multiply(
                source, PairFilter(self._settings.top_k, None, self._settings.min_shared), threads=1
            )
        except NonFiniteScoreError as error:
            user = self._graph.left.ids[[error.target]].tolist()[0]
            raise make_non_finite_error(self._formula, f"(the basket, {user!r})", error.value) from None

    def compute_self_similarity(self, user_indices: Ints) -> Floats:
        """Return the measure of each pair (u, u). Some measures, such as newman, may give infinity."""
        histories, items = self._graph.biadjacency.take(user_indices), self._graph.transpose
        sizes = {"n_nodes": float(self._user_count), "n_other": float(self._item_count)}

        def evaluate_user_leaf(leaf: Expr) -> Floats:
            if leaf.op == "sum":
                return histories.sum_rows(
                    evaluate_expression(leaf.args[0], evaluate_edge_leaf) * np.ones(histories.nnz)
                )
            if leaf.value in sizes:
                return np.full(histories.n_rows, sizes[leaf.value])
            return histories.deg if leaf.value == "shared" else getattr(histories, leaf.value[:-2])

        def evaluate_edge_leaf(leaf: Expr) -> Floats:
            if leaf.value in ("w_u", "w_v"):
                return histories.values
            if leaf.value.endswith("_z"):
                item_values: Floats = getattr(items, leaf.value[:-2])
                return item_values[histories.indices]
            return np.repeat(evaluate_user_leaf(leaf), histories.lengths)

        return np.full(
            histories.n_rows, evaluate_expression(self._formula.tree, evaluate_user_leaf), np.float64
        )


class FunctionSearch:
    """The interface of `FormulaSearch` for a Python function, which needs a complete graph."""

    def __init__(self, g: Bipartite, settings: Settings) -> None:
        self._graph, self._settings = g, settings
        assert callable(settings.measure)
        self._function = FunctionMeasure.from_callable(settings.measure, settings.params)

    def find_user_neighbors(self, user_indices: Ints, threads: int | None) -> Csr:
        return self._project_users(self._graph, user_indices)

    def find_basket_neighbors(self, basket: Csr) -> Csr:
        g = self._graph
        users = Nodes(g.left.name, to_id_index([*g.left.ids, _BasketId()]))
        extended_graph = Bipartite(users, g.right, stack_rows([g.biadjacency, basket], basket.n_cols))
        return replace(self._project_users(extended_graph, np.array([len(g.left)])), n_cols=len(g.left))

    def compute_self_similarity(self, user_indices: Ints) -> Floats:
        side = select_edges(Side(self._graph, is_left=True), self._function)
        values = np.full(len(user_indices), np.nan)
        for index, user in enumerate(user_indices.reshape(-1, 1)):
            with suppress(FormulaError):
                values[index] = self._function.score_pairs(side, user, user, side.matrix.take(user))[0]
        return values

    def _project_users(self, g: Bipartite, user_indices: Ints) -> Csr:
        limits: dict[str, Any] = {"top_k": self._settings.top_k, "min_shared": self._settings.min_shared}
        return project(
            g, g.left.name, self._function.call, nodes=g.left.ids[user_indices], **limits
        ).matrix.take(user_indices)


class _BasketId:
    """A sentinel id that equals no user's id."""

    def __repr__(self) -> str:
        return "the basket"
