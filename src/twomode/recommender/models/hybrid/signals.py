"""The sources of a hybrid score. Each maps a history of L1 norm 1 to item scores that sum to about 1."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy import sparse

from twomode.engine import RowProduct
from twomode.graph import Bipartite
from twomode.linalg import SubspaceSolver, limit_blas_threads
from twomode.recommender.dense_scores import find_top_candidates
from twomode.recommender.graph_filter import GraphFilter
from twomode.recommender.query import Query
from twomode.recommender.row_operations import normalize_rows, scale_rows
from twomode.recommender.scorer import Scorer
from twomode.runtime import Floats, Ints, get_thread_count
from twomode.sparse import Csr, get_values, select_top_k, sort_columns

_USER_NEIGHBOR_COUNT = 300
_MAX_DENSE_USER_COUNT = 100_000  # up to here, a dense vector finds one row's neighbors fastest
_SUBSPACE_ITERATION_COUNT = 5


class ItemSignal(Protocol):
    """An item-to-item matrix `W`. `GraphFilter` is one."""

    def compute_scores(self, histories: Csr) -> Floats:
        """Return the dense product `histories @ W`."""

    def compute_similarities(self, sources: Ints, targets: Ints) -> Floats:
        """Return `W[sources, targets]`."""


class SparseSignal:
    """A stored sparse matrix."""

    def __init__(self, matrix: Csr) -> None:
        self.matrix, self._scipy_matrix = matrix, matrix.to_scipy(copy=False)
        self._row_product = RowProduct(matrix)

    def compute_scores(self, histories: Csr) -> Floats:
        if RowProduct.is_available(histories):
            return self._row_product.compute_dense(histories)[None]
        if histories.n_rows == 1:  # the same sums in the same order, without SciPy's setup
            rows = self.matrix.take(histories.indices)
            terms = scale_rows(rows, histories.values).values
            return np.bincount(rows.indices, terms, rows.n_cols).astype(np.float64, copy=False)[None]
        scores: Floats = (histories.to_scipy(copy=False) @ self._scipy_matrix).toarray()
        return scores

    def compute_similarities(self, sources: Ints, targets: Ints) -> Floats:
        return get_values(self.matrix, sources, targets)


class DenseSignal:
    """A `GraphFilter` as a float32 matrix, so that one history reads its own rows instead of every edge."""

    def __init__(self, graph_filter: GraphFilter, item_count: int, threads: int | None) -> None:
        self._matrix = np.empty((item_count, item_count), np.float32)
        identity = Csr(np.arange(item_count + 1), np.arange(item_count, dtype=np.int32), None, item_count)

        def store_block(start: int, block: Floats) -> None:
            self._matrix[start : start + len(block)] = block

        list(graph_filter.score_histories(identity, store_block, threads))

    def compute_scores(self, histories: Csr) -> Floats:
        if RowProduct.is_available(histories):
            return RowProduct.multiply_dense_matrix(histories, self._matrix).astype(np.float64)[None]
        return np.asarray(_to_float32(histories) @ self._matrix, np.float64)

    def compute_similarities(self, sources: Ints, targets: Ints) -> Floats:
        return self._matrix[sources, targets].astype(np.float64)


class LowRankSignal:
    """The ideal low-pass filter of GF-CF (Shen et al., 2021): `W = Di^-1/2 V V' Di^1/2`.

    `V` holds the leading right singular vectors of the degree-normalized binary biadjacency matrix.
    """

    def __init__(self, g: Bipartite, rank: int, threads: int | None) -> None:
        self._scales = np.sqrt(np.maximum(g.transpose.deg, 1))
        edges = g.biadjacency.with_weights(1 / self._scales[g.biadjacency.indices])
        edges = scale_rows(edges, np.maximum(edges.deg, 1) ** -0.5)
        solver = SubspaceSolver(get_thread_count(threads), seed=0, advance=lambda _: None)
        forward, backward = (solver.make_operator(matrix.to_scipy()) for matrix in (edges, edges.transpose()))
        with limit_blas_threads():
            _, self._vectors = solver.compute_eigenpairs(
                lambda x: backward(forward(x)), edges.n_cols, min(rank, *g.shape), _SUBSPACE_ITERATION_COUNT
            )

    def compute_scores(self, histories: Csr) -> Floats:
        inputs = _to_float32(histories.with_weights(histories.values / self._scales[histories.indices]))
        with limit_blas_threads():
            return np.asarray((inputs @ self._vectors) @ self._vectors.T * self._scales)

    def compute_similarities(self, sources: Ints, targets: Ints) -> Floats:
        (rows, row_indices), (columns, column_indices) = (
            np.unique(indices, return_inverse=True) for indices in (sources, targets)
        )
        with limit_blas_threads():
            products = self._vectors[rows] @ self._vectors[columns].T
        return np.asarray(
            products[row_indices, column_indices] * self._scales[targets] / self._scales[sources]
        )


class UserSignal:
    """User kNN on decayed histories, in the style of TIFU-KNN (Hu et al., 2020)."""

    def __init__(self, histories: Csr, recent_edges: Csr) -> None:
        """Find neighbors by `histories`, and score by their `recent_edges`. Both ignore negative weights."""
        histories, recent_edges = (
            matrix.filter_entries(matrix.values > 0) for matrix in (histories, recent_edges)
        )
        with np.errstate(over="ignore"):
            item_users = scale_rows(
                histories, np.where(histories.norm > 0, histories.norm, 1) ** -1
            ).transpose()
        item_users = scale_rows(item_users, np.maximum(item_users.deg, 1) ** -0.5)
        self._search, self._similarities = Scorer(item_users), SparseSignal(item_users)
        mean_strength = recent_edges.values.sum() / max(int(np.count_nonzero(recent_edges.lengths)), 1)
        self._edges = SparseSignal(recent_edges.with_weights(recent_edges.values / (mean_strength or 1)))

    def compute_scores(self, histories: Csr, user_indices: Ints | None) -> Floats:
        """Return dense scores. A user in `user_indices` is not their own neighbor."""
        neighbors = self._find_neighbors(histories, user_indices)
        return self._edges.compute_scores(normalize_rows(neighbors.with_weights(neighbors.values**2)))

    def _find_neighbors(self, histories: Csr, user_indices: Ints | None) -> Csr:
        user_count = self._edges.matrix.n_rows
        if histories.n_rows == 1 and user_count <= _MAX_DENSE_USER_COUNT:
            similarities = self._similarities.compute_scores(histories)[0]
            if user_indices is not None:
                similarities[user_indices] = 0
            users = find_top_candidates(similarities, _USER_NEIGHBOR_COUNT)
            if len(users) > _USER_NEIGHBOR_COUNT:
                users = np.sort(users[select_top_k(similarities[users], _USER_NEIGHBOR_COUNT)])
            return Csr(np.array([0, len(users)]), users.astype(np.int32), similarities[users], user_count)
        query = Query(histories, n=min(_USER_NEIGHBOR_COUNT, max(user_count, 1)), threads=1, progress=False)
        if user_indices is not None:
            diagonal = Csr(np.arange(len(user_indices) + 1), user_indices.astype(np.int32), None, user_count)
            query = replace(query, histories=diagonal, exclude_seen=True)
        return sort_columns(self._search.compute_scores(histories, query))


def _to_float32(matrix: Csr) -> sparse.csr_array[np.float32]:
    arrays = matrix.values.astype(np.float32), matrix.indices, matrix.indptr
    return sparse.csr_array(arrays, (matrix.n_rows, matrix.n_cols))
