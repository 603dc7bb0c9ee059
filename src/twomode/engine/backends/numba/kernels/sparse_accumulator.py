"""SpGEMM with a sparse accumulator: dense counters, and a list of the targets that the row touches.

The work for a row is proportional to its two-step paths, so this strategy suits any sparsity, and it accepts
any formula.

References: Gustavson (1978), "Two fast algorithms for sparse matrices: multiplication and permuted
transposition"; Gilbert, Moler and Schreiber (1992), "Sparse matrices in MATLAB: design and implementation".
"""

from twomode.engine.backends.numba.bytecode import TARGET_TERM_COUNT, USES_SHARED
from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.simd import LANES, WIDE_LANES, offset_pointer, to_pointers
from twomode.engine.backends.numba.intrinsics.sorting_networks import RUN_LENGTH, sort_lowest
from twomode.engine.backends.numba.jit import helper, inlined, kernel
from twomode.engine.backends.numba.kernels.scoring import (
    accumulate_sums,
    find_posting_range,
    gather_counts,
    prefetch_postings,
    run_epilogue,
)
from twomode.engine.backends.numba.kernels.top_k import append_row, sort_by_target
from twomode.engine.backends.numba.structures import (
    POOL_CAPACITY,
    Int32s,
    KernelJob,
    KernelMatrix,
    Numbers,
    Output,
    Workspace,
)

_PREFETCH_THRESHOLD = 100_000  # targets; beyond this the counters do not fit in the CPU cache


@helper
def _count_targets(workspace: Workspace, reached: Int32s, reached_count: int, size: int) -> int:
    """Increment the counters of `reached`, append new targets to the `size` candidates, return the size."""
    counts, touched, i = workspace.counts, workspace.targets, 0
    while i < reached_count:
        target = reached[i]
        count = counts[target]
        counts[target] = count + 1
        touched[size] = target
        size += count == 0
        i = simd.advance_index(i, 1)
    return size


@helper
def _prefetch_targets(inverted_index: KernelMatrix, neighbor: int, table: Numbers) -> None:
    """Prefetch the entries of `table` for the last six targets of a neighbor's posting list."""
    start, stop = inverted_index.indptr[neighbor], inverted_index.indptr[neighbor + 1]
    for offset in range(1, 7):
        simd.prefetch(
            offset_pointer(table, inverted_index.indices[max(stop - offset, start if stop > start else 0)])
        )


@inlined
def _traverse_paths(
    job: KernelJob, workspace: Workspace, source: int, first_target: int, prefetch_counts: bool
) -> tuple[int, int]:
    """Count the targets of long posting lists, and concatenate short lists in `workspace.buffer_targets`.

    Return the number of candidates and the size of that pool. Pooling avoids a mispredicted loop exit for
    each short list, which costs as much as ten paths.
    """
    sources, inverted_index, pool = job.sources, job.inverted_index, workspace.buffer_targets
    size, pool_size = 0, 0
    for edge in range(sources.indptr[source], sources.indptr[source + 1]):
        prefetch_postings(sources, inverted_index, edge)
        if inverted_index.node_count > _PREFETCH_THRESHOLD and edge + 4 < sources.nnz:
            next_neighbor = sources.indices[edge + 4]
            if prefetch_counts:
                _prefetch_targets(inverted_index, next_neighbor, workspace.counts)
            if job.programs[TARGET_TERM_COUNT] + job.sum_count:
                _prefetch_targets(
                    inverted_index,
                    next_neighbor,
                    inverted_index.node_terms if job.programs[TARGET_TERM_COUNT] else workspace.accumulators,
                )
        neighbor = sources.indices[edge]
        start, stop = inverted_index.indptr[neighbor], inverted_index.indptr[neighbor + 1]
        if (
            stop - start <= WIDE_LANES
            and pool_size < POOL_CAPACITY
            and stop + 2 * WIDE_LANES <= inverted_index.nnz
        ):
            pool_size += simd.append_targets(
                offset_pointer(pool, pool_size),
                offset_pointer(inverted_index.indices, start),
                stop - start,
                first_target,
            )
        else:
            start, stop = find_posting_range(inverted_index, neighbor, first_target)
            size = _count_targets(
                workspace, offset_pointer(inverted_index.indices, start), stop - start, size
            )
    return size, pool_size


@inlined
def _count_by_sorting(workspace: Workspace, pool_size: int, excluded: int) -> int:
    """Sort a small pool and run-length encode it into candidates and counts. Return their number.

    This avoids cache misses on the dense counters. `excluded` is one target to omit, or -1.
    """
    pool, size, previous, shared, i = workspace.buffer_targets, 0, -1, 0, 0
    sort_lowest(pool, pool_size, pool_size)
    while i < pool_size:
        target = pool[i]
        is_repeated = target == previous
        size -= is_repeated & (target != excluded)
        shared = shared * is_repeated + 1
        workspace.targets[size], workspace.values[size] = target, shared
        size, previous, i = size + (target != excluded), target, simd.advance_index(i, 1)
    return size


@helper
def _filter_by_min_shared(workspace: Workspace, size: int, min_shared: int) -> int:
    """Remove the candidates whose count is below `min_shared`, clear their counters, return the size."""
    kept_count = 0
    for i in range(size):
        target = workspace.targets[i]
        is_kept = workspace.counts[target] >= min_shared
        workspace.counts[target] *= is_kept
        workspace.targets[kept_count] = target
        kept_count += is_kept
    return kept_count


@inlined
def score_reached_targets(
    job: KernelJob, workspace: Workspace, source: int, has_sums: bool | None, prefetch_counts: bool
) -> tuple[int, bool]:
    """Score all targets of a source.

    Return their number, or -1 if a score is not finite; and whether they were counted by sorting.
    """
    counts, targets, target_count = workspace.counts, workspace.targets, job.inverted_index.node_count
    first_target = job.first_target[source * job.first_target_stride]
    excluded = offset_pointer(job.exclude_indptr, source * job.exclude_stride)
    for i in range(excluded[0], excluded[1]):
        counts[job.exclude_indices[i]] = 1  # marked as touched, so never a candidate
    size, pool_size = _traverse_paths(job, workspace, source, first_target, prefetch_counts)
    is_sorted = (
        size == 0 and pool_size <= RUN_LENGTH and excluded[1] - excluded[0] <= 1 and job.min_shared == 1
    )
    is_sorted &= has_sums is None
    if is_sorted:
        excluded_target = job.exclude_indices[excluded[0]] if excluded[1] > excluded[0] else -1
        size = _count_by_sorting(workspace, pool_size, excluded_target)
    else:
        size = _count_targets(workspace, workspace.buffer_targets, pool_size, size)
    for i in range(excluded[0], excluded[1]):
        counts[job.exclude_indices[i]] = 0
    if job.min_shared > 1:
        size = _filter_by_min_shared(workspace, size, job.min_shared)
    if not job.top_k and not is_sorted:
        sort_by_target(workspace, size, target_count)
    if has_sums is not None:
        for sum_index in range(job.sum_count):
            for i in range(size):
                workspace.accumulators[sum_index * target_count + targets[i]] = 0.0
        accumulate_sums(job, workspace, source, first_target, None)
    if job.programs[USES_SHARED] and not is_sorted:
        gather_counts(workspace, counts, 0, size)
    if not run_epilogue(job, workspace, source, 0, size, None, None):
        return -1, is_sorted
    i = 0
    while i < size and not is_sorted:
        for lane in range(LANES):
            counts[targets[i + lane]] = 0
        i = simd.advance_index(i, LANES)
    return size, is_sorted


@kernel
def run_sparse_accumulator(
    job_arrays: KernelJob,
    workspace_arrays: Workspace,
    output_arrays: Output,
    start: int,
    stop: int,
    has_sums: bool | None,
) -> int:
    """Compute the output rows of the sources in `[start, stop)`.

    Return `stop`; or the first unprocessed source, if the output is full or the job is cancelled; or
    `~source`, if a score of that source is not finite. The arguments are documented in `structures.py`.

    `has_sums` is None if the formula has no sums, so that Numba compiles a version without their code.
    """
    job, workspace, output = to_pointers((job_arrays, workspace_arrays, output_arrays))
    written_count, is_sorted = 0, False
    for source in range(start, stop):
        if written_count > output.capacity or output.cancelled[0] != 0:
            return source
        size, is_sorted = score_reached_targets(job, workspace, source, has_sums, not is_sorted)
        if size < 0:
            return ~source
        written_count = append_row(job, workspace, size, output, source - start, written_count)
    return stop
