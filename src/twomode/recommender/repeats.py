"""The repeat term, which ranks the heaviest item of a history first when seen items are allowed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from twomode.recommender.confidence import compute_confidence
from twomode.recommender.query import Query
from twomode.recommender.row_operations import compute_row_norms, reduce_rows, scale_rows
from twomode.recommender.scorer import Scorer, make_overflow_error
from twomode.runtime import Floats
from twomode.sparse import Csr, concatenate_rows, stack_rows


def compute_repeat_weights(histories: Csr, weighting: str) -> Csr:
    """Return a factor from 0 to 2 for each entry. Its product with a bound of the row's scores is the term.

    The factor is proportional to the confidence in excess of one purchase, or of the row's smallest positive
    confidence if that is lower. So it is 0 throughout an unweighted history.

    >>> history = Csr(np.array([0, 3]), np.arange(3), np.array([7.0, 3.0, 1.0]), 3)
    >>> compute_repeat_weights(history, "log").weights
    array([2., 1., 0.])
    """
    confidence = compute_confidence(histories, weighting)
    if confidence.weights is None:
        return histories.with_weights(np.zeros(histories.nnz))
    baselines = reduce_rows(np.minimum, confidence.filter_entries(confidence.weights > 0), 1.0)
    excess = np.maximum(confidence.weights - np.repeat(baselines, histories.lengths), 0)
    maxima = np.repeat(reduce_rows(np.maximum, histories.with_weights(excess), 0.0), histories.lengths)
    return histories.with_weights(2 * np.divide(excess, maxima, out=excess, where=excess > 0))


def compute_dense_bounds(scores: Floats) -> Floats:
    """Return the largest absolute value of each row of `scores`, or 1 for a row of zeros."""
    bounds = np.maximum(scores.max(axis=1, initial=0), -scores.min(axis=1, initial=0))
    return np.where(bounds > 0, bounds, 1)


class RepeatScorer(Scorer):
    """A `Scorer` that adds the repeat term to the scores of seen items."""

    def __init__(self, matrix: Csr, history_weighting: str) -> None:
        super().__init__(matrix)
        self._history_weighting = history_weighting

    def compute_scores(self, query_vectors: Csr, query: Query) -> Csr:
        if query.exclude_seen:
            return super().compute_scores(query_vectors, query)
        weights = compute_repeat_weights(query.histories, self._history_weighting)
        if not weights.values.any():
            return super().compute_scores(query_vectors, query)
        terms = scale_rows(weights, self.compute_bounds(query_vectors))
        return self.compute_scores_with_terms(query_vectors, terms, query)

    def compute_scores_with_terms(self, query_vectors: Csr, terms: Csr, query: Query) -> Csr:
        """Return `query_vectors @ matrix + terms`, filtered as `query` specifies."""
        if not np.isfinite(terms.values).all():
            raise make_overflow_error()
        scorer = self._extended_scorer
        offset, column_count = np.int32(self.matrix.n_rows), scorer.matrix.n_rows
        terms = replace(terms, indices=terms.indices + offset, n_cols=column_count)
        vectors = replace(query_vectors, weights=query_vectors.values, n_cols=column_count)
        return scorer.compute_scores(concatenate_rows(vectors, terms.filter_entries(terms.values > 0)), query)

    def compute_bounds(self, query_vectors: Csr) -> Floats:
        """Return a positive upper bound for the absolute values in each row of `query_vectors @ matrix`."""
        return compute_row_norms(query_vectors) * self._entry_bound

    @cached_property
    def _entry_bound(self) -> float:
        values = self.matrix.values
        return float(max(values.max(initial=1), -values.min(initial=0)))

    @cached_property
    def _extended_scorer(self) -> Scorer:
        """`matrix` above an identity matrix, so that the product adds the term before its fused top-k."""
        item_count = self.matrix.n_cols
        identity = Csr(
            np.arange(item_count + 1), np.arange(item_count, dtype=np.int32), np.ones(item_count), item_count
        )
        return Scorer(stack_rows([self.matrix.with_weights(self.matrix.values), identity], item_count))
