"""The core algorithm: a row-wise sparse matrix product (SpGEMM) with a fused epilogue and top-k.

The left operand maps each source `u` to its neighbors `z`. The right operand, the inverted index, maps each
neighbor to its targets `v`. One output row is computed at a time (Gustavson's algorithm): every two-step
path `u -> z -> v` adds to the accumulators of `v`, the epilogue turns the accumulators into a score, and the
row is filtered before the next one starts. The full product is therefore never held in memory.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from twomode.engine import strategy
from twomode.engine.backends.reference import score_rows_reference
from twomode.engine.backends.scipy_product import ScipyScorer
from twomode.engine.job import Job, NodeStats, PairFilter, Targets
from twomode.engine.plan import make_plan
from twomode.formula import Formula
from twomode.runtime import config_context, get_thread_count, map_ordered, partition_by_cost, progress_bar
from twomode.sparse import Csr, stack_row_stream
lazy from twomode.engine.backends.numba.driver import KernelTargets, build_chunk_scorer

_KEEP_ALL = PairFilter()

# Costs are measured in two-step paths.
_MIN_CHUNK_COST = 500_000  # a smaller chunk does not amortize its scheduling on a thread
_MAX_CHUNK_COST = 20_000_000  # a larger chunk delays the progress bar and streamed output
_MAX_REFERENCE_CHUNK_COST = 1_000_000  # the reference backend holds every path of a chunk in memory
_CHUNKS_PER_THREAD = 12
_SCHEDULING_COST = 200_000  # of one chunk
_MAX_CHUNK_OVERSHOOT = 4  # a chunk is split again if it costs more than this multiple of its target

# The strategies whose time is proportional to the paths. The others skip most of a hub's paths.
_PER_PATH_STRATEGIES = (
    "reference",
    "scipy_product",
    "sparse_accumulator",
    "dense_accumulator",
    "hash_accumulator",
)


class Engine:
    """A formula and a right operand, prepared once for any number of products from any threads.

    Parameters
    ----------
    formula : Formula
        The score of a pair.
    inverted_index : Csr
        The right operand, neighbors by targets, with ascending indices in each row.
    target_stats, neighbor_stats : NodeStats
        The statistics of `v` and of `z`. Only those that the formula names are read.
    n_nodes, n_other : int
        The values of these two names in the formula.
    target_rows : Csr, optional
        The transpose of `inverted_index`. The strategies that need it compute it if it is not given.

    References
    ----------
    Gustavson (1978), "Two fast algorithms for sparse matrices: multiplication and permuted transposition",
    ACM Transactions on Mathematical Software 4(3).
    """

    def __init__(
        self,
        formula: Formula,
        inverted_index: Csr,
        *,
        target_stats: NodeStats,
        neighbor_stats: NodeStats,
        n_nodes: int,
        n_other: int,
        target_rows: Csr | None = None,
    ) -> None:
        sizes = {"n_nodes": float(n_nodes), "n_other": float(n_other)}
        self._targets = Targets(
            make_plan(formula), inverted_index, target_stats, neighbor_stats, sizes, target_rows
        )

    def multiply(
        self,
        sources: Csr,
        pair_filter: PairFilter = _KEEP_ALL,
        *,
        source_stats: NodeStats | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Csr:
        """Score every source against the targets with which it has a common neighbor.

        Parameters
        ----------
        sources : Csr
            The left operand, sources by neighbors, with ascending indices in each row.
        pair_filter : PairFilter, optional
            Which pairs to keep. The default keeps all.
        source_stats : NodeStats, optional
            The statistics of `u`. The default is those of the rows of `sources`.
        threads : int, optional
            The number of threads. The result does not depend on it.
        progress : bool, optional
            Whether to show a progress bar.

        Returns
        -------
        Csr
            The scores, sources by targets. A row is ordered by target, or by descending score with `top_k`.

        Raises
        ------
        NonFiniteScoreError
            If the formula is infinite or NaN for a pair.
        """
        job = Job(self._targets, sources, source_stats or sources, pair_filter)
        blocks = (block for _, block in self._run_job(job, threads, progress))
        max_pair_count = int(job.cost.pair_counts.sum())
        return stack_row_stream(
            blocks, sources.n_rows, job.target_count, max_pair_count, get_thread_count(threads)
        )

    def multiply_blocks(
        self,
        sources: Csr,
        pair_filter: PairFilter = _KEEP_ALL,
        *,
        source_stats: NodeStats | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Iterator[tuple[int, Csr]]:
        """Yield the result of `multiply` as `(first row index, block)`, in blocks of bounded size."""
        job = Job(self._targets, sources, source_stats or sources, pair_filter)
        return self._run_job(job, threads, progress)

    def _run_job(self, job: Job, threads: int | None, progress: bool | None) -> Iterator[tuple[int, Csr]]:
        threads = get_thread_count(threads)
        with config_context(threads=threads):  # the preparation uses threads too
            strategy_name = strategy.choose_strategy(job)
            score_chunk = self._build_scorer(strategy_name, job)
        total_cost = float(job.cost.batch_costs.sum())
        if total_cost <= _MIN_CHUNK_COST and not progress:
            yield 0, score_chunk(0, job.sources.n_rows)
            return
        max_cost = _MAX_REFERENCE_CHUNK_COST if strategy_name == "reference" else _MAX_CHUNK_COST
        # Scheduling grows with the number of chunks, and the wait for the last one with their size.
        balanced_cost = math.sqrt(total_cost / threads * _SCHEDULING_COST)
        chunk_cost = min(
            max(total_cost / (threads * _CHUNKS_PER_THREAD), balanced_cost, _MIN_CHUNK_COST), max_cost
        )
        chunks = job.cost.partition_sources(chunk_cost)
        subchunks = (
            _split_chunks(job, chunks, chunk_cost) if strategy_name in _PER_PATH_STRATEGIES else chunks
        )
        blocks = map_ordered(
            lambda chunk: (chunk[0], score_chunk(*chunk)),
            subchunks,
            threads,
            blocking=total_cost > _MAX_CHUNK_COST,
        )
        with progress_bar("Scoring pairs", total_cost, progress) as advance:
            for start, block in blocks:
                advance(job.cost.estimate_cost(start, start + block.n_rows))
                yield start, block

    def _build_scorer(self, strategy_name: str, job: Job) -> Callable[[int, int], Csr]:
        if strategy_name == "reference":
            return partial(score_rows_reference, job)
        if strategy_name == "scipy_product":
            return ScipyScorer(job)
        return build_chunk_scorer(strategy_name, job, self._kernel_targets)

    @cached_property
    def _kernel_targets(self) -> KernelTargets:
        return KernelTargets(self._targets)


def _split_chunks(job: Job, chunks: list[tuple[int, int]], chunk_cost: float) -> Iterator[tuple[int, int]]:
    """Split, by exact path counts, the chunks that the coarse estimate left far above `chunk_cost`."""
    for start, stop in chunks:
        if job.cost.estimate_cost(start, stop) <= _MAX_CHUNK_OVERSHOOT * chunk_cost:
            yield start, stop
            continue
        path_counts = job.sources.slice_rows(start, stop).count_paths(job.targets.inverted_index)
        for first, last in partition_by_cost((path_counts / chunk_cost).clip(max=1)):
            yield start + first, start + last
