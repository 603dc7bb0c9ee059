"""Build the arguments of an SpGEMM kernel for a job, and run the kernel on chunks of sources."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twomode.engine.backends.numba.arrays import allocate_aligned
from twomode.engine.backends.numba.bytecode import REGISTER_SIZE, count_registers
from twomode.engine.backends.numba.degree_buckets import DegreeBuckets, bucket_by_degree
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, LANES
from twomode.engine.backends.numba.kernel_job import build_kernel_index, build_kernel_job
from twomode.engine.backends.numba.kernels.dense_accumulator import run_dense_accumulator
from twomode.engine.backends.numba.kernels.scan_count import run_scan_count
from twomode.engine.backends.numba.kernels.sparse_accumulator import run_sparse_accumulator
from twomode.engine.backends.numba.scale_factors import compute_scale_factors, compute_target_scales
from twomode.engine.backends.numba.structures import (
    BYTE_MAX,
    GROUP_BLOCKS,
    MAX_BUCKETS,
    PADDING,
    POOL_CAPACITY,
    SEGMENT_BLOCKS,
    KernelJob,
    KernelMatrix,
    Output,
    PreparedKernel,
    ScaleFactors,
    TargetLayout,
    Workspace,
)
from twomode.engine.backends.numba.target_layout import build_target_layout
from twomode.engine.backends.numba.upper_bounds import NO_BOUNDS, compute_upper_bounds
from twomode.engine.backends.reference import score_rows_reference
from twomode.engine.job import Job, Targets
from twomode.runtime import Floats, get_cancellation_flag, raise_if_cancelled
from twomode.sparse import Csr, lengths_to_indptr, stack_row_stream
lazy from twomode.engine.backends.numba.hash_layout import prepare_hash_accumulator
lazy from twomode.engine.backends.numba.hub_tree import prepare_hub_search
lazy from twomode.engine.backends.numba.quantized_layout import prepare_quantized_filter
lazy from twomode.engine.backends.numba.sum_pruning import SumLayouts

_NO_SCALES = ScaleFactors(np.zeros(0), np.zeros(0))


class _BucketedIndex(NamedTuple):
    inverted_index: KernelMatrix  # its node terms are in permuted order
    layout: TargetLayout
    term_ranges: tuple[Floats, Floats]  # the minimum and maximum of each target term in each bucket


@dataclass(frozen=True, eq=False)
class KernelTargets:
    """The kernels' representations of one right operand, each built on first use and reused by later jobs."""

    targets: Targets

    @cached_property
    def inverted_index(self) -> KernelMatrix:
        return build_kernel_index(self.targets)

    @cached_property
    def sum_layouts(self) -> SumLayouts:
        return SumLayouts(self.targets)

    @cached_property
    def scales(self) -> Floats | None:
        return compute_target_scales(self.targets)

    @cached_property
    def single_bucket_index(self) -> _BucketedIndex:
        target_count = self.inverted_index.node_count
        return self._build_bucketed_index(DegreeBuckets(np.arange(target_count), np.array([0, target_count])))

    @cached_property
    def degree_bucket_index(self) -> _BucketedIndex:
        buckets = bucket_by_degree(self.targets.stats.deg, MAX_BUCKETS - 1, SEGMENT_BLOCKS * BLOCK_SIZE)
        return self._build_bucketed_index(buckets)

    def _build_bucketed_index(self, buckets: DegreeBuckets) -> _BucketedIndex:
        layout = build_target_layout(self.inverted_index, self.targets.inverted_index.lengths, buckets)
        node_terms = self.inverted_index.node_terms.take(buckets.nodes, axis=1)
        term_ranges = buckets.compute_ranges(self.targets.node_terms)
        return _BucketedIndex(self.inverted_index._replace(node_terms=node_terms), layout, term_ranges)


def build_chunk_scorer(strategy: str, job: Job, targets: KernelTargets) -> Callable[[int, int], Csr]:
    """Return a thread-safe function from a range of sources, `(start, stop)`, to their output rows."""
    inverted_index, pair_filter, max_chunk_count = targets.inverted_index, job.pair_filter, 0
    if strategy == "quantized_filter":
        kernel = prepare_quantized_filter(job, inverted_index, targets.sum_layouts)
    elif strategy == "hub_search":
        kernel = prepare_hub_search(job, targets.sum_layouts.matrices)
    elif strategy == "hash_accumulator":
        kernel = prepare_hash_accumulator(job, targets.sum_layouts.postings)
    elif strategy == "sparse_accumulator":
        kernel = PreparedKernel(
            run_sparse_accumulator, lambda: (True if job.targets.plan.summands else None,)
        )
    elif strategy == "dense_accumulator":
        has_threshold = pair_filter.top_k or pair_filter.min_weight is not None
        scales = compute_scale_factors(job, targets.scales) if has_threshold else None
        kernel = PreparedKernel(run_dense_accumulator, lambda: (scales or _NO_SCALES, scales is not None))
    else:
        can_prune = strategy == "block_max_pruning"
        # Without top_k a row must be in target order, so the targets are not permuted.
        inverted_index, layout, term_ranges = (
            targets.degree_bucket_index if can_prune and pair_filter.top_k else targets.single_bucket_index
        )
        bounds = compute_upper_bounds(job, term_ranges) if can_prune else NO_BOUNDS
        kernel = PreparedKernel(run_scan_count, lambda: (layout, bounds))
        max_chunk_count = BYTE_MAX * layout.max_chunk_count
    kernel_job = build_kernel_job(job, inverted_index)
    max_candidates = max(min(job.cost.max_row_paths, job.target_count), kernel.min_capacity)
    workspace_pool: list[tuple[Workspace, tuple[object, ...]]] = []

    def score_chunk(start: int, stop: int) -> Csr:
        try:
            workspace, arguments = workspace_pool.pop()
        except IndexError:
            workspace = _allocate_workspace(kernel_job, max_candidates, max_chunk_count, strategy)
            arguments = kernel.allocate_arguments()
        blocks: list[Csr] = []
        while not blocks or start < stop:  # repeats, with twice the capacity, if the estimate was too low
            capacity = int(job.cost.estimate_pair_count(start, stop) * 1.25 + PADDING) * 2 ** len(blocks)
            size = capacity + min(job.max_row_length, job.cost.max_row_paths) + PADDING
            lengths, indices, values = (
                np.empty(stop - start, np.int64),
                np.empty(size, np.int32),
                np.empty(size),
            )
            output = Output(lengths, indices, values, capacity, get_cancellation_flag())
            next_source = kernel.function(kernel_job, workspace, output, start, stop, *arguments)
            raise_if_cancelled()
            if next_source < 0:
                score_rows_reference(job, ~next_source, ~next_source + 1)  # raises NonFiniteScoreError
                raise AssertionError(f"{strategy} and the reference disagree on source {~next_source}.")
            indptr = lengths_to_indptr(lengths[: next_source - start])
            blocks.append(Csr(indptr, indices[: indptr[-1]], values[: indptr[-1]], job.target_count))
            start = next_source
        workspace_pool.append((workspace, arguments))
        if len(blocks) == 1:
            return blocks[0]
        return stack_row_stream(blocks, sum(block.n_rows for block in blocks), job.target_count)

    return score_chunk


def _allocate_workspace(
    job: KernelJob, max_candidates: int, max_chunk_count: int, strategy: str
) -> Workspace:
    target_count, is_dense = job.inverted_index.node_count, strategy == "dense_accumulator"
    block_count = target_count // BLOCK_SIZE
    capacity = PADDING + max(max_candidates, 2 * min(job.top_k, target_count), block_count, POOL_CAPACITY)
    capacity -= capacity % LANES  # so that every row of `pair_terms` is aligned
    accumulators = allocate_aligned(job.sum_count * target_count + PADDING, np.float64, np.zeros)
    if is_dense:
        accumulators[:] = -0.0
    return Workspace(
        targets=np.empty(capacity, np.int32),
        values=allocate_aligned(capacity, np.float64),
        buffer_targets=np.empty(capacity, np.int32),
        buffer_values=allocate_aligned(capacity, np.float64),
        keys=allocate_aligned(capacity, np.float64),
        indices=np.empty(capacity, np.int32),
        registers=allocate_aligned(count_registers(job.programs) * REGISTER_SIZE, np.float64, np.zeros),
        masks=allocate_aligned(block_count + PADDING, np.int64, np.zeros),
        counts=allocate_aligned(
            0 if is_dense else target_count + SEGMENT_BLOCKS * BLOCK_SIZE, np.int32, np.zeros
        ),
        accumulators=accumulators,
        scales=allocate_aligned(capacity, np.float64),
        pair_terms=allocate_aligned(
            (job.sum_count + len(job.inverted_index.node_terms)) * capacity, np.float64
        ),
        capacity=capacity,
        byte_counts=allocate_aligned(target_count + 2 * GROUP_BLOCKS * BLOCK_SIZE, np.uint8, np.zeros),
        chunk_indices=np.zeros(max_chunk_count + PADDING, np.int32),
        hub_offsets=np.zeros(BYTE_MAX + PADDING, np.int64),
        hub_counts=allocate_aligned(GROUP_BLOCKS * BLOCK_SIZE, np.uint8),
        pruned_counts=allocate_aligned(BLOCK_SIZE, np.uint8, np.zeros),
        threshold_target=np.zeros(1, np.int64),
        threshold_estimates=np.full(256, -np.inf),
    )
