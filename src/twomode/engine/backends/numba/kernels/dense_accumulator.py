"""SpGEMM with a dense accumulator, for a formula with one sum and no use of `shared`.

Each target has a float64 accumulator, in which -0.0 means untouched, so no counters are needed. For a source
with many paths, a SIMD scan of all accumulators finds the candidates. For one with few paths, the touched
targets are tracked. If the formula is a scaled sum, candidates are pruned before the epilogue.
"""

import numpy as np

from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.simd import (
    BLOCK_SIZE,
    LANES,
    extract_set_bits,
    offset_pointer,
    to_pointers,
)
from twomode.engine.backends.numba.jit import helper, kernel
from twomode.engine.backends.numba.kernels.scoring import accumulate_sums, run_epilogue
from twomode.engine.backends.numba.kernels.top_k import append_row, estimate_threshold, sort_by_target
from twomode.engine.backends.numba.structures import (
    RELATIVE_TOLERANCE,
    Int32s,
    KernelJob,
    Output,
    ScaleFactors,
    Workspace,
)
from twomode.runtime import Floats

_UNTOUCHED = -0.0
_MIN_THRESHOLD = 1e-100
# Targets that a scan covers in the time that it takes to track one path, without and with a threshold.
_TARGETS_PER_PATH, _RANKED_TARGETS_PER_PATH = 25, 5


@helper
def _has_more_paths(job: KernelJob, source: int, limit: int) -> bool:
    """Return whether `source` has more than `limit` two-step paths."""
    sources, indptr, edge = job.sources, job.inverted_index.indptr, job.sources.indptr[source]
    while edge < sources.indptr[source + 1] and limit >= 0:
        limit -= indptr[sources.indices[edge] + 1] - indptr[sources.indices[edge]]
        edge += 1
    return limit < 0


@helper
def _set_excluded(job: KernelJob, accumulators: Floats, source: int, value: float) -> None:
    """Set the accumulators of the source's excluded targets to `value`."""
    excluded = offset_pointer(job.exclude_indptr, source * job.exclude_stride)
    i = excluded[0]
    while i < excluded[1]:
        accumulators[job.exclude_indices[i]] = value
        i = simd.advance_index(i, 1)


@helper
def _list_candidates(
    job: KernelJob,
    workspace: Workspace,
    accumulators: Floats,
    scales: Floats,
    size: int,
    min_score: float,
    out: Int32s,
) -> int:
    """Write to `out` the indices at which `accumulators * scales` may reach `min_score` and the top k.

    Return their number, or -1 if the threshold is too low to tell candidates from untouched targets.
    """
    threshold = (
        max(min_score, estimate_threshold(workspace, accumulators, scales, size, job.top_k))
        if job.top_k
        else min_score
    )
    if threshold < _MIN_THRESHOLD:  # an untouched accumulator compares as 0
        return -1
    candidate_count, start = 0, 0
    while start < size:
        mask = simd.mask_products_at_least(
            offset_pointer(accumulators, start),
            offset_pointer(scales, start),
            threshold * (1 - RELATIVE_TOLERANCE),
        )
        candidate_count += extract_set_bits(
            offset_pointer(out, candidate_count), mask & simd.mask_low_bits(size - start), start
        )
        start = simd.advance_index(start, BLOCK_SIZE)
    return candidate_count


@helper
def _filter_touched(
    job: KernelJob, workspace: Workspace, scales: Floats, touched_count: int, min_score: float
) -> int:
    """Apply `_list_candidates` to the touched targets in `workspace.buffer_targets` only."""
    touched, i = workspace.buffer_targets, 0
    while i < touched_count:
        simd.gather(offset_pointer(workspace.values, i), workspace.accumulators, offset_pointer(touched, i))
        simd.gather(offset_pointer(workspace.scales, i), scales, offset_pointer(touched, i))
        i = simd.advance_index(i, LANES)
    for i in (touched_count, touched_count + LANES):
        simd.fill(offset_pointer(workspace.values, i), 0.0)
        simd.fill(offset_pointer(workspace.scales, i), 0.0)
    size, i = (
        _list_candidates(
            job, workspace, workspace.values, workspace.scales, touched_count, min_score, workspace.indices
        ),
        0,
    )
    simd.fill(offset_pointer(workspace.indices, max(size, 0)), 0)
    while i < size:
        simd.gather(offset_pointer(workspace.targets, i), touched, offset_pointer(workspace.indices, i))
        i = simd.advance_index(i, LANES)
    return size


@kernel
def run_dense_accumulator(
    job_arrays: KernelJob,
    workspace_arrays: Workspace,
    output_arrays: Output,
    start: int,
    stop: int,
    scale_arrays: ScaleFactors,
    can_prune: bool,
) -> int:
    """Compute the output rows of the sources in `[start, stop)`.

    Return `stop`; or the first unprocessed source, if the output is full or the job is cancelled; or
    `~source`, if a score of that source is not finite. The arguments are documented in `structures.py`.

    `scale_arrays` is read only if `can_prune`, which says that a score equals its scaled sum up to rounding.
    """
    job, workspace, output = to_pointers((job_arrays, workspace_arrays, output_arrays))
    scales, accumulators, target_count = (
        to_pointers(scale_arrays),
        workspace.accumulators,
        job.inverted_index.node_count,
    )
    max_tracked_paths = target_count // (
        _RANKED_TARGETS_PER_PATH if job.top_k or can_prune else _TARGETS_PER_PATH
    )
    written_count = 0
    for source in range(start, stop):
        if written_count > output.capacity or output.cancelled[0] != 0:
            return source
        first_target = job.first_target[source * job.first_target_stride]
        min_score = job.min_weight / scales.sources[source] if can_prune else -np.inf
        is_dense, touched, touched_count, size = (
            _has_more_paths(job, source, max_tracked_paths),
            workspace.buffer_targets,
            0,
            -1,
        )
        if is_dense:
            accumulate_sums(job, workspace, source, first_target, None)
            _set_excluded(job, accumulators, source, _UNTOUCHED)
            if can_prune:
                size = _list_candidates(
                    job, workspace, accumulators, scales.targets, target_count, min_score, workspace.targets
                )
            if size < 0:
                size = 0
                for first in range(first_target & -BLOCK_SIZE, target_count, BLOCK_SIZE):
                    size += extract_set_bits(
                        offset_pointer(workspace.targets, size),
                        simd.mask_touched(offset_pointer(accumulators, first)),
                        first,
                    )
        else:
            _set_excluded(job, accumulators, source, 0.0)  # marked as touched, so never listed
            touched_count = accumulate_sums(job, workspace, source, first_target, touched)
            _set_excluded(job, accumulators, source, _UNTOUCHED)
            simd.fill(offset_pointer(touched, touched_count), 0)
            if can_prune and touched_count > 2 * job.top_k + BLOCK_SIZE:
                size = _filter_touched(job, workspace, scales.targets, touched_count, min_score)
            if size < 0:
                size = touched_count
                for i in range(0, size, LANES):
                    simd.copy(offset_pointer(workspace.targets, i), offset_pointer(touched, i))
            if not job.top_k:
                sort_by_target(workspace, size, target_count)
        if not run_epilogue(job, workspace, source, 0, size, None, None):
            return ~source
        if is_dense and (can_prune or size * LANES > target_count):
            for target in range(first_target & -BLOCK_SIZE, target_count, LANES):
                simd.fill(offset_pointer(accumulators, target), _UNTOUCHED)
        else:
            touched, touched_count = (workspace.targets, size) if is_dense else (touched, touched_count)
            i = 0
            while i < touched_count:
                for lane in range(LANES):
                    accumulators[touched[i + lane]] = _UNTOUCHED
                i = simd.advance_index(i, LANES)
        written_count = append_row(job, workspace, size, output, source - start, written_count)
    return stop
