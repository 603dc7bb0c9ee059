"""A sparse k-nearest-neighbor graph under any formula, for estimators that take a precomputed one."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from scipy import sparse

from twomode.engine import Engine, NodeStatsArrays, NonFiniteScoreError, PairFilter
from twomode.errors import InputError
from twomode.formula import parse_formula
from twomode.projection import make_non_finite_error
from twomode.runtime import Floats, check_choice, check_count
from twomode.sklearn.base import GraphTransformer, SampleMatrix
from twomode.sparse import Csr, concatenate_rows, is_entry_in

_MODES = ("distance", "connectivity", "similarity")
_UNIT_RANGE_MEASURES = (
    *("jaccard", "overlap", "cosine", "dice", "proximity", "confidence"),
    *("weighted_cosine", "weighted_jaccard"),
)


class NeighborsTransformer(GraphTransformer):
    """Link each sample to its most similar training samples, like scikit-learn's `KNeighborsTransformer`.

    Parameters
    ----------
    n_neighbors
        The number of neighbors of each sample. A training sample can be its own neighbor, so the mode
        "distance" returns one more, which estimators with `metric="precomputed"` expect.
    measure, params
        A built-in measure or a formula, and its parameters, as in `tm.project`.
    mode
        "similarity" returns the measure, and "connectivity" returns ones. "distance" returns `1 - s` for
        the built-in measures that lie between 0 and 1, and `1 / (1 + s)` for the others (`1 - s` below 0).
        It fills a short row with samples that share no feature, at a distance of 1 or the row's largest.
    threads
        Defaults to the CPUs that the process may use.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of training samples.

    Examples
    --------
    >>> NeighborsTransformer(1, measure="jaccard").fit_transform([[1, 1, 0], [1, 0, 0], [0, 0, 1]]).data
    array([0. , 0.5, 0. , 0.5, 0. , 1. ])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        measure: str = "weighted_cosine",
        params: Mapping[str, float] | None = None,
        mode: str = "distance",
        threads: int | None = None,
    ) -> None:
        self.n_neighbors, self.measure, self.params = n_neighbors, measure, params
        self.mode, self.threads = mode, threads

    def fit(self, X: SampleMatrix, y: object = None) -> Self:
        """Index the training samples.

        Parameters
        ----------
        X
            A sparse or dense, non-negative matrix of samples by features.
        y
            Ignored.

        Returns
        -------
        NeighborsTransformer
            This estimator.

        Examples
        --------
        >>> NeighborsTransformer(1).fit([[1, 1], [1, 0]]).n_samples_fit_
        2
        """
        check_count("n_neighbors", self.n_neighbors, required=True)
        check_choice("mode", self.mode, _MODES)
        self._formula = parse_formula(self.measure, self.params)
        self._graph = self._build_graph(X, reset=True)
        self.n_samples_fit_ = self._n_features_out = len(self._graph.left)
        return self

    def transform(self, X: SampleMatrix) -> sparse.csr_array[np.float64]:
        """Find the nearest training samples of each row.

        Parameters
        ----------
        X
            A matrix with the same columns as the training matrix.

        Returns
        -------
        scipy.sparse.csr_array
            Rows of `X` by training samples, with each row's entries nearest first.

        Raises
        ------
        InputError
            If the mode "distance" needs more neighbors than there are training samples.

        Examples
        --------
        >>> transformer = NeighborsTransformer(1, measure="count", mode="similarity").fit([[1, 1], [1, 0]])
        >>> transformer.transform([[1, 1]]).toarray()
        array([[2., 0.]])
        """
        queries = self._build_graph(X, reset=False).biadjacency
        if self.mode != "distance":
            nearest = self._find_nearest(queries, self.n_neighbors)
            return (nearest if self.mode == "similarity" else nearest.with_weights(None)).to_scipy()
        count = self.n_neighbors + 1
        if count > self.n_samples_fit_:
            raise InputError(
                f"n_neighbors={self.n_neighbors} needs {count} training samples, got {self.n_samples_fit_}."
            )
        nearest = self._find_nearest(queries, count)
        return _pad_rows(nearest.with_weights(self._convert_to_distances(nearest.values)), count).to_scipy()

    def _find_nearest(self, queries: Csr, count: int) -> Csr:
        matrix, transpose = self._graph.biadjacency, self._graph.transpose
        # A shared feature has two samples, counting the query, so formulas with deg_z - 1 stay finite.
        feature_stats = NodeStatsArrays(np.maximum(transpose.deg, 2), transpose.strength, transpose.norm)
        engine = Engine(
            self._formula,
            transpose,
            target_stats=matrix,
            neighbor_stats=feature_stats,
            n_nodes=int(np.count_nonzero(matrix.lengths)),
            n_other=int(np.count_nonzero(transpose.lengths)),
        )
        try:
            return engine.multiply(queries, PairFilter(count), threads=self.threads)
        except NonFiniteScoreError as error:
            raise make_non_finite_error(
                self._formula, str((error.source, error.target)), error.value
            ) from None

    def _convert_to_distances(self, similarities: Floats) -> Floats:
        if any(self._formula.text == parse_formula(name).text for name in _UNIT_RANGE_MEASURES):
            return np.maximum(1 - similarities, 0)
        return np.where(similarities < 0, 1 - similarities, 1 / (1 + np.abs(similarities)))


def _pad_rows(distances: Csr, count: int) -> Csr:
    """Fill each row up to `count` entries with the first samples that it lacks."""
    row_count = distances.n_rows
    columns = np.tile(np.arange(count, dtype=np.int32), row_count)
    row_maxima = np.ones(row_count)
    np.maximum.at(row_maxima, distances.get_entry_rows(), distances.values)
    padding = Csr(np.arange(row_count + 1) * count, columns, np.repeat(row_maxima, count), distances.n_cols)
    padding = padding.filter_entries(~is_entry_in(padding, distances))
    return concatenate_rows(distances, padding).truncate_rows(count)
