"""Compute item scores as a sparse matrix product with fused top-k."""

import numpy as np

from twomode.engine import Engine, NodeStatsArrays, NonFiniteScoreError, PairFilter, RowProduct
from twomode.errors import InputError
from twomode.formula import parse_formula
from twomode.recommender.query import MIN_SCORE, Query
from twomode.runtime import Ints, format_option, map_ordered, partition_by_cost
from twomode.sparse import Csr, get_values

_PAIR_BATCH_SIZE = 2**16


class Scorer:
    """Multiplies query vectors by `matrix`, whose rows are items or users and whose columns are items."""

    def __init__(self, matrix: Csr) -> None:
        self.matrix, self._row_product = matrix, RowProduct(matrix)
        unused_stats = NodeStatsArrays(*[np.broadcast_to(1.0, matrix.n_cols)] * 3)  # `dot` reads no statistic
        self._engine = Engine(
            parse_formula("dot"),
            matrix,
            target_stats=unused_stats,
            neighbor_stats=matrix,
            n_nodes=matrix.n_cols,
            n_other=matrix.n_rows,
        )

    def compute_scores(self, query_vectors: Csr, query: Query) -> Csr:
        """Return `query_vectors @ matrix`, filtered as `query` specifies. Both need sorted column indices."""
        try:
            if query.n and RowProduct.is_available(query_vectors, query.n):
                excluded = query.histories.indices if query.exclude_seen else None
                return self._row_product.select_top_k(query_vectors, query.n, excluded, query.candidate_mask)
            return self._multiply(query_vectors, query)
        except NonFiniteScoreError:
            raise make_overflow_error() from None

    def find_top_contributors(self, query_vectors: Csr, rankings: Csr, threads: int | None) -> Ints:
        """Return, for each entry of `rankings`, the row of `matrix` with the largest positive term, or -1."""
        if RowProduct.is_available(query_vectors, rankings.nnz):
            return self._row_product.find_largest_terms(query_vectors, rankings.indices)
        query_indices = rankings.get_entry_rows()
        contributors = np.full(rankings.nnz, -1, np.int64)

        def search_chunk(bounds: tuple[int, int]) -> None:
            entries = slice(*bounds)
            pairs = query_vectors.take(query_indices[entries])  # for each ranked item, its query's vector
            pair_rows, row_maxima = pairs.get_entry_rows(), np.zeros(pairs.n_rows)
            columns = rankings.indices[entries].take(pair_rows)
            terms = pairs.values * get_values(self.matrix, pairs.indices, columns)
            np.maximum.at(row_maxima, pair_rows, terms)
            maximal = np.flatnonzero((terms == row_maxima.take(pair_rows)) & (terms > 0))
            rows, first_indices = np.unique(pair_rows[maximal], return_index=True)
            contributors[entries][rows] = pairs.indices[maximal[first_indices]]

        chunks = partition_by_cost(query_vectors.lengths[query_indices] / _PAIR_BATCH_SIZE)
        list(map_ordered(search_chunk, chunks, threads))
        return contributors

    def _multiply(self, query_vectors: Csr, query: Query) -> Csr:
        engine = self._engine
        if query.candidate_mask is not None:
            # Filter only the rows that the query vectors select, so that one basket stays fast.
            used_rows, remapped_indices = np.unique(query_vectors.indices, return_inverse=True)
            matrix = self.matrix.take(used_rows)
            engine = Scorer(matrix.filter_entries(query.candidate_mask[matrix.indices]))._engine
            query_vectors = Csr(
                query_vectors.indptr, remapped_indices.astype(np.int32), query_vectors.weights, len(used_rows)
            )
        pair_filter = PairFilter(
            top_k=query.n,
            min_weight=None if query.n is None else MIN_SCORE,
            exclude=query.histories if query.exclude_seen else None,
        )
        return engine.multiply(query_vectors, pair_filter, threads=query.threads, progress=query.progress)


def make_overflow_error() -> InputError:
    return InputError(
        f"The weights are so large that a score overflows. Use {format_option('weighting', 'log')}."
    )
