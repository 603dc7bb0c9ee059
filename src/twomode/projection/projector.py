"""Compute the rows of a projection: the biadjacency matrix times its transpose, under a measure."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from twomode.engine import Engine, NonFiniteScoreError, PairFilter, intersect_row_blocks
from twomode.errors import FormulaError
from twomode.formula import Formula
from twomode.graph import Side, format_pair
from twomode.projection.duplicate_rows import find_duplicate_rows
from twomode.projection.function_measure import FunctionMeasure
from twomode.projection.options import ProjectionOptions
from twomode.runtime import Ints, check_count, progress_bar
from twomode.sparse import Csr, filter_scores, stack_row_stream

# Grouping or copying one edge takes as long as traversing this many two-step paths.
_DEDUPLICATION_COST_IN_PATHS = 200

type RowBlock = tuple[Ints, Csr]  # the indices of some source nodes, and one row of edges for each


@dataclass(frozen=True, eq=False)
class Projector:
    """Runs `options` on one side of a graph, either all at once or in blocks of rows."""

    side: Side  # the result of `select_edges`
    options: ProjectionOptions
    _: KW_ONLY
    source_indices: Ints | None = None  # ascending; None makes every node a source
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        check_count("threads", self.threads)

    @property
    def directed(self) -> bool:
        return self.options.directed or self.source_indices is not None

    @cached_property
    def path_count(self) -> float:
        """The number of two-step paths between all nodes of the side."""
        degrees = self.side.other.matrix.lengths
        return float(degrees @ degrees)

    @cached_property
    def row_nodes(self) -> Ints:
        """The node index of each row of `source_matrix`."""
        return np.arange(len(self.side.nodes)) if self.source_indices is None else self.source_indices

    @cached_property
    def source_matrix(self) -> Csr:
        return self.side.matrix if self.source_indices is None else self.side.matrix.take(self.source_indices)

    @cached_property
    def pair_filter(self) -> PairFilter:
        nodes, self_loops = self.row_nodes, self.options.self_loops
        if not self.directed:  # only the upper triangle
            return self.options.build_pair_filter(None, nodes if self_loops else nodes + 1)
        diagonal = None if self_loops else build_diagonal(nodes, len(self.side.nodes))
        return self.options.build_pair_filter(diagonal, None)

    def with_thresholds(self, *, min_weight: float | None = None, min_shared: int = 1) -> Projector:
        """Return a copy in which both thresholds are replaced."""
        return replace(self, options=replace(self.options, min_weight=min_weight, min_shared=min_shared))

    def build_engine(self, n_nodes: int, n_other: int) -> Engine:
        """Return the engine for this side, with these values for the formula's `n_nodes` and `n_other`."""
        matrix, transpose = self.side.matrix, self.side.other.matrix
        formula = self.options.formula.unweighted if matrix.weights is None else self.options.formula
        return Engine(
            formula,
            transpose,
            target_stats=matrix,
            neighbor_stats=transpose,
            n_nodes=n_nodes,
            n_other=n_other,
            target_rows=matrix,
        )

    def compute_matrix(self) -> Csr:
        """Return one row of edges for each of `row_nodes`."""
        row_count, node_count = len(self.row_nodes), len(self.side.nodes)
        if self.options.function is not None:
            return stack_row_stream((block for _, block in self.iter_blocks()), row_count, node_count)
        if (blocks := self._project_distinct_rows()) is not None:
            capacity = row_count * min(node_count, self.options.top_k or 0)
            return stack_row_stream((block for _, block in blocks), row_count, node_count, capacity)
        with self._translate_score_errors():
            return self._engine.multiply(
                self.source_matrix, self.pair_filter, threads=self.threads, progress=self.progress
            )

    def iter_blocks(self) -> Iterator[RowBlock]:
        """Yield the rows of `compute_matrix` in consecutive blocks, each computed on demand."""
        if self.options.function is not None:
            yield from self._iter_function_blocks(self.options.function)
            return
        with self._translate_score_errors():
            blocks = self._project_distinct_rows() or self._engine.multiply_blocks(
                self.source_matrix, self.pair_filter, threads=self.threads, progress=self.progress
            )
            for start, block in blocks:
                yield self.row_nodes[start : start + block.n_rows], block

    def attach_common_neighbors(self, blocks: Iterable[RowBlock]) -> Iterator[tuple[Ints, Csr, Csr]]:
        """Extend each block with a matrix that has one row of common neighbors for each edge."""
        matrix, transpose = self.side.matrix, self.side.other.matrix
        for sources, block in blocks:
            for start, stop, common_neighbors in intersect_row_blocks(
                matrix.take(sources), transpose, matrix, block, self.threads
            ):
                yield sources[start:stop], block.slice_rows(start, stop), common_neighbors

    @cached_property
    def _engine(self) -> Engine:
        return self.build_engine(self.side.active_count, self.side.other.active_count)

    def _iter_function_blocks(self, function: FunctionMeasure) -> Iterator[RowBlock]:
        options = self.options
        candidates = replace(self, options=options.get_candidate_options(), progress=False).iter_blocks()
        with progress_bar(f"Calling {function}", len(self.row_nodes), self.progress) as advance:
            for sources, block, common_neighbors in self.attach_common_neighbors(candidates):
                edge_sources = np.repeat(sources, block.lengths)
                scores = function.score_pairs(self.side, edge_sources, block.indices, common_neighbors)
                advance(len(sources))
                yield sources, filter_scores(block.with_weights(scores), options.min_weight, options.top_k)

    def _project_distinct_rows(self) -> Iterator[tuple[int, Csr]] | None:
        """Compute the top-k once for each group of identical rows. Return None if that is not faster."""
        matrix, options = self.side.matrix, self.options
        if options.top_k is None or self.source_indices is not None:
            return None
        top_k = min(options.top_k, matrix.n_rows)
        if self.path_count <= _DEDUPLICATION_COST_IN_PATHS * (matrix.nnz + matrix.n_rows * top_k):
            return None
        reads_weights = options.formula.tree.names & {"w_u", "strength_u", "norm_u"}
        groups = find_duplicate_rows(matrix if reads_weights else matrix.with_weights(None))
        if groups is None:
            return None
        pair_filter = replace(options, top_k=top_k + 1).build_pair_filter(
            None if options.self_loops else groups.build_exclusions(), None
        )
        try:
            group_rows = self._engine.multiply(
                matrix.take(groups.representatives), pair_filter, threads=self.threads, progress=self.progress
            )
        except NonFiniteScoreError:
            return None  # the run over all rows reports the first such pair
        return groups.expand_rows(group_rows, top_k, options.self_loops)

    @contextmanager
    def _translate_score_errors(self) -> Iterator[None]:
        """Turn the engine's error, which has row indices, into one that names the two nodes."""
        try:
            yield
        except NonFiniteScoreError as error:
            nodes = self.side.nodes
            pair = format_pair(nodes, nodes, self.row_nodes[error.source], error.target)
            raise make_non_finite_error(self.options.formula, pair, error.value) from None


def build_diagonal(source_indices: Ints, column_count: int) -> Csr:
    """Return the pattern whose row `i` has the single entry `source_indices[i]`: the self-loops."""
    return Csr(np.arange(len(source_indices) + 1), source_indices.astype(np.int32), None, column_count)


def make_non_finite_error(formula: Formula, pair: str, value: float) -> FormulaError:
    """Return the error for a `formula` that evaluates to infinity or NaN for `pair`."""
    definition = formula.text if formula.label == formula.text else f"{formula.label} = {formula.text}"
    return FormulaError(
        f"{definition} gives {value} for the pair {pair}. Guard the formula against dividing by zero and "
        "against logarithms or roots of negative numbers, or filter out the edges that cause it."
    )
