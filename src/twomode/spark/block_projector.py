"""The work of one projection task: an engine call on one block of sources and one block of targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from twomode.engine import (
    Engine,
    NodeStats,
    NodeStatsArrays,
    NonFiniteScoreError,
    PairFilter,
    intersect_row_blocks,
)
from twomode.formula import PAIR_NAMES, SUMMAND_NAMES
from twomode.graph import Bipartite, Nodes, drop_unit_weights, get_side
from twomode.projection import (
    FunctionMeasure,
    GlobalStats,
    ProjectionOptions,
    build_diagonal,
    make_non_finite_error,
)
from twomode.runtime import Floats, Ints
from twomode.spark.adjacency_lists import build_list_array, build_list_batch
from twomode.spark.blocks import Block, encode_ids, reindex_columns
from twomode.spark.sizing import get_task_threads
from twomode.spark.sorted_groups import Batches
from twomode.sparse import Csr, filter_scores, stack_rows


@dataclass(frozen=True)
class BlockProjector:
    """The options and the global counts of a projection. It is serialized with every task."""

    options: ProjectionOptions
    n_nodes: int = 0
    n_other: int = 0
    unused_numeric_columns: tuple[str, ...] = ()

    @property
    def variable_names(self) -> frozenset[str]:
        """The formula variables that the measure may read."""
        return (
            self.options.formula.tree.names if self.options.function is None else PAIR_NAMES | SUMMAND_NAMES
        )

    def __call__(self, sources: Block, targets: Block) -> Batches:
        """Yield the edges from `sources` to `targets` as adjacency lists."""
        pair = _BlockPair(self, sources, targets)
        for source_indices, edges in (
            pair.iter_formula_blocks(self.options)
            if self.options.function is None
            else pair.iter_function_blocks(self.options.function)
        ):
            if not self.options.via:
                yield pair.build_batch(source_indices, edges)
                continue
            for chunk_sources, chunk, common_neighbors in pair.attach_common_neighbors(source_indices, edges):
                via = build_list_array(
                    common_neighbors.lengths, targets.neighbor_ids.take(common_neighbors.indices)
                )
                yield pair.build_batch(chunk_sources, chunk, via=via)


class _BlockPair:
    """The product of `source_matrix` (sources by the targets' neighbors) and `inverted_index`."""

    def __init__(self, projector: BlockProjector, sources: Block, targets: Block) -> None:
        self.projector, self.options = projector, projector.options
        self.sources, self.targets = sources, targets
        self.source_matrix = reindex_columns(sources.matrix, sources.neighbor_ids, targets.neighbor_ids)
        self.inverted_index = targets.matrix.transpose()

    @cached_property
    def neighbor_stats(self) -> NodeStats:
        """The statistics of `z`. A broadcast block has whole columns; others carry those that are read."""
        if not (stats := self.targets.neighbor_stats):
            return self.inverted_index
        unused = np.ones(len(self.targets.neighbor_ids))
        return NodeStatsArrays(*(stats.get(name, unused) for name in NodeStatsArrays._fields))

    def build_batch(self, source_indices: Ints, edges: Csr, **extra_columns: pa.Array) -> pa.RecordBatch:
        target_ids = self.targets.ids.take(edges.indices)
        return build_list_batch(
            self.sources.ids.take(source_indices),
            edges.lengths,
            target=target_ids,
            weight=edges.values,
            **extra_columns,
        )

    def iter_formula_blocks(self, options: ProjectionOptions) -> Iterator[tuple[Ints, Csr]]:
        """Yield source indices with their rows of edges, as selected by `options`."""
        projector, sources, targets = self.projector, self.sources, self.targets
        source_indices: Ints = np.arange(len(sources.ids))
        source_matrix, full_rows = self.source_matrix, sources.matrix
        if sources.source_indices is not None:
            source_indices = sources.source_indices
            source_matrix = source_matrix.take(source_indices)
            full_rows = source_matrix if sources is targets else full_rows.take(source_indices)
        source_stats = full_rows if sources.node_stats is None else sources.get_node_stats(source_indices)
        if not source_matrix.nnz:
            return
        unweighted = sources.matrix.weights is None and targets.matrix.weights is None
        engine = Engine(
            options.formula.unweighted if unweighted else options.formula,
            self.inverted_index,
            target_stats=targets.matrix if targets.node_stats is None else targets.get_node_stats(),
            neighbor_stats=self.neighbor_stats,
            n_nodes=projector.n_nodes,
            n_other=projector.n_other,
        )
        pair_filter = self._build_pair_filter(source_indices, options)
        try:
            for start, edges in engine.multiply_blocks(
                source_matrix,
                pair_filter,
                source_stats=source_stats,
                threads=get_task_threads(),
                progress=False,
            ):
                yield source_indices[start : start + edges.n_rows], edges
        except NonFiniteScoreError as error:
            pair = sources.ids[source_indices[error.source]].as_py(), targets.ids[error.target].as_py()
            raise make_non_finite_error(options.formula, repr(pair), error.value) from None

    def iter_function_blocks(self, function: FunctionMeasure) -> Iterator[tuple[Ints, Csr]]:
        """Like `iter_formula_blocks`, for a measure that is a Python function."""
        compute_scores = self._bind_function(function)
        for candidates in self.iter_formula_blocks(self.options.get_candidate_options()):
            for source_indices, edges, common_neighbors in self.attach_common_neighbors(*candidates):
                scored_edges = edges.with_weights(
                    compute_scores(np.repeat(source_indices, edges.lengths), edges.indices, common_neighbors)
                )
                yield source_indices, filter_scores(scored_edges, self.options.min_weight, self.options.top_k)

    def attach_common_neighbors(self, source_indices: Ints, edges: Csr) -> Iterator[tuple[Ints, Csr, Csr]]:
        for start, stop, common_neighbors in intersect_row_blocks(
            self.source_matrix.take(source_indices), self.inverted_index, self.targets.matrix, edges, 1
        ):
            yield source_indices[start:stop], edges.slice_rows(start, stop), common_neighbors

    def _build_pair_filter(self, source_indices: Ints, options: ProjectionOptions) -> PairFilter:
        diagonal, first_targets = None, None
        if not options.directed:
            # As locally, `u` is the smaller id: a symmetric formula's rounding can depend on the order.
            _, ranks = encode_ids(pa.chunked_array([self.sources.ids, self.targets.ids]))
            source_ranks, target_ranks = np.split(ranks, [len(self.sources.ids)])
            first_targets = np.searchsorted(
                target_ranks, source_ranks[source_indices] + (not options.self_loops)
            )
        elif self.sources is self.targets and not options.self_loops:
            diagonal = build_diagonal(source_indices, len(self.targets.ids))
        return options.build_pair_filter(diagonal, first_targets)

    def _bind_function(self, function: FunctionMeasure) -> Callable[[Ints, Ints, Csr], Floats]:
        """Return a scorer that calls `function` on a graph of the sources followed by the targets."""
        blocks, n_sources = (self.sources, self.targets), len(self.sources.ids)
        neighbor_ids, new_indices = encode_ids(pa.chunked_array([block.neighbor_ids for block in blocks]))
        new_indices = new_indices[len(self.sources.neighbor_ids) :]
        matrix = stack_rows(
            [reindex_columns(block.matrix, block.neighbor_ids, neighbor_ids) for block in blocks],
            len(neighbor_ids),
        )
        ids = pa.concat_arrays([block.ids for block in blocks])
        nodes = Nodes("u", pd.Index(ids.to_pandas())), Nodes("z", pd.Index(neighbor_ids.to_pandas()))
        unused_columns = self.projector.unused_numeric_columns
        side = get_side(
            Bipartite(*nodes, drop_unit_weights(matrix), unused_numeric_columns=unused_columns), "left"
        )
        deg, strength = np.zeros((2, len(neighbor_ids)))
        deg[new_indices], strength[new_indices] = self.neighbor_stats.deg, self.neighbor_stats.strength
        global_stats = GlobalStats(
            NodeStatsArrays(deg, strength, deg), self.projector.n_nodes, self.projector.n_other
        )

        def compute_scores(sources: Ints, targets: Ints, common_neighbors: Csr) -> Floats:
            reindexed = Csr(
                common_neighbors.indptr, new_indices[common_neighbors.indices], None, len(neighbor_ids)
            )
            return function.score_pairs(side, sources, targets + n_sources, reindexed, global_stats)

        return compute_scores
