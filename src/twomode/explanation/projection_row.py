"""Compute one row of a projection, in time proportional to that row's two-step paths."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twomode.engine import Engine, NonFiniteScoreError
from twomode.errors import UnknownIdError
from twomode.formula import Formula, parse_formula
from twomode.graph import Side, format_pair
from twomode.projection import FunctionMeasure, Measure, make_non_finite_error
from twomode.runtime import Floats, Ints, format_option
from twomode.sparse import Csr


def parse_measure(
    measure: Measure, params: Mapping[str, float] | None, allow_unused_params: bool = False
) -> Formula | FunctionMeasure:
    """Return the parsed formula, or the wrapped function."""
    if callable(measure):
        return FunctionMeasure.from_callable(measure, None if allow_unused_params else params)
    return parse_formula(measure, params, spare_params=allow_unused_params)


def get_node_index(side: Side, node: Hashable) -> int:
    """Return the index of `node`. The error for an unknown id says if the other side has it."""
    try:
        return side.nodes.get_index(node)
    except UnknownIdError as error:
        other = side.other.nodes
        if other.find_indices([node])[0] < 0:
            raise
        raise UnknownIdError(
            f"{error} The side {other.name!r} has that id: should {format_option('onto')} name it?"
        ) from None


@dataclass(frozen=True, eq=False)
class RowSubsetStats:
    """The `NodeStats` of the rows of `matrix` at `row_indices`."""

    matrix: Csr
    row_indices: Ints

    @property
    def deg(self) -> Floats:
        return self.matrix.deg[self.row_indices]

    @property
    def strength(self) -> Floats:
        return self.matrix.strength[self.row_indices]

    @property
    def norm(self) -> Floats:
        return self.matrix.norm[self.row_indices]


@dataclass(frozen=True, eq=False)
class ProjectionRow:
    """The subgraph of the two-step paths from node `u` to `targets`, with local indices."""

    side: Side
    u: int
    common_neighbors: Ints  # the neighbors of `u` that the paths may pass through
    weights: Floats | None  # of the edge from `u` to each of `common_neighbors`
    targets: Ints
    inverted_index: Csr  # one row for each of `common_neighbors`, with indices into `targets`

    @classmethod
    def for_all_targets(cls, side: Side, u: int, min_shared: int) -> ProjectionRow:
        """Return the row from `u` to every other node with at least `min_shared` common neighbors."""
        source_row = side.matrix.slice_rows(u, u + 1)
        inverted_index = side.other.matrix.take(source_row.indices)
        reachable, inverse, shared = np.unique(
            inverted_index.indices, return_inverse=True, return_counts=True
        )
        keep_mask = (shared >= min_shared) & (reachable != u)
        target_indices = (np.cumsum(keep_mask, dtype=np.int32) - 1)[inverse]
        inverted_index = Csr(
            inverted_index.indptr, target_indices, inverted_index.weights, int(keep_mask.sum())
        ).filter_entries(keep_mask[inverse])
        return cls(side, u, source_row.indices, source_row.weights, reachable[keep_mask], inverted_index)

    @classmethod
    def for_pair(cls, side: Side, u: int, v: int) -> ProjectionRow:
        """Return the row from `u` to the single target `v`."""
        source_row, target_row = side.matrix.slice_rows(u, u + 1), side.matrix.slice_rows(v, v + 1)
        z, source_entries, target_entries = np.intersect1d(
            source_row.indices, target_row.indices, assume_unique=True, return_indices=True
        )
        w_u, w_v = (
            (None, None)
            if source_row.weights is None
            else (source_row.values[source_entries], target_row.values[target_entries])
        )
        inverted_index = Csr(np.arange(len(z) + 1), np.zeros(len(z), np.int32), w_v, 1)
        return cls(side, u, z, w_u, np.array([v]), inverted_index)

    @cached_property
    def source_matrix(self) -> Csr:
        size = len(self.common_neighbors)
        return Csr(np.array([0, size]), np.arange(size, dtype=np.int32), self.weights, size)

    def compute_scores(self, measure: Formula | FunctionMeasure) -> Floats:
        """Return the value of `measure` from `u` to each of `targets`."""
        matrix = self.side.matrix
        if not self.inverted_index.nnz:
            return np.empty(0)
        if isinstance(measure, FunctionMeasure):
            transpose = self.inverted_index.transpose()
            shared = Csr(transpose.indptr, self.common_neighbors[transpose.indices], None, matrix.n_cols)
            return measure.score_pairs(self.side, np.full(len(self.targets), self.u), self.targets, shared)
        engine = Engine(
            measure.unweighted if matrix.weights is None else measure,
            self.inverted_index,
            target_stats=RowSubsetStats(matrix, self.targets),
            neighbor_stats=RowSubsetStats(self.side.other.matrix, self.common_neighbors),
            n_nodes=self.side.active_count,
            n_other=self.side.other.active_count,
        )
        try:
            return engine.multiply(
                self.source_matrix,
                source_stats=RowSubsetStats(matrix, np.array([self.u])),
                threads=1,
                progress=False,
            ).values
        except NonFiniteScoreError as error:
            pair = format_pair(self.side.nodes, self.side.nodes, self.u, self.targets[error.target])
            raise make_non_finite_error(measure, pair, error.value) from None
