"""SpGEMM by ScanCount, with optional block-max pruning, for a formula without sums.

For each source, count its common neighbors with every target in one-byte counters, then scan the counters
with SIMD comparisons. With upper bounds, only the counts that can reach the threshold are scored. The
threshold starts from an estimate and rises to the k-th best score found. If the estimate turns out too high,
the row is scanned again, so the result is exact.

Reference: Li, Lu and Lu (2008), "Efficient merging and filtering algorithms for approximate string searches".
"""

from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, LANES, offset_pointer, to_pointers
from twomode.engine.backends.numba.jit import helper, kernel
from twomode.engine.backends.numba.kernels.block_max_pruning import (
    NO_TARGET,
    scan_blocks,
    scan_chunks,
    scan_hub_blocks,
    set_threshold,
)
from twomode.engine.backends.numba.kernels.counting import (
    clear_excluded,
    count_chunks,
    count_common_neighbors,
    list_chunks_and_hubs,
)
from twomode.engine.backends.numba.kernels.scoring import gather_counts, run_epilogue
from twomode.engine.backends.numba.kernels.top_k import copy_pairs, update_threshold_estimate, write_row
from twomode.engine.backends.numba.structures import (
    BYTE_MAX,
    CHUNK_SIZE,
    GROUP_BLOCKS,
    SEGMENT_BLOCKS,
    Int32s,
    KernelJob,
    Output,
    TargetLayout,
    UpperBounds,
    Workspace,
)
from twomode.runtime import Floats

_HUB_COST_IN_PATHS = 500  # the sparse scan also scans a few blocks for each hub


@helper
def _score_candidates(
    job: KernelJob,
    layout: TargetLayout,
    workspace: Workspace,
    source: int,
    scored_count: int,
    size: int,
    targets: Int32s,
    values: Floats,
) -> int:
    """Score the candidates in `[scored_count, size)`, and write the best of all `size` to the output row.

    The new candidates hold permuted indices and counts on entry. Return the length of the row in `targets`
    and `values`, or -1 if a score is not finite.
    """
    if job.min_shared > 1:
        stop, size = size, scored_count
        for i in range(scored_count, stop):
            workspace.targets[size], workspace.values[size] = workspace.targets[i], workspace.values[i]
            size += workspace.values[i] >= job.min_shared
    if not run_epilogue(job, workspace, source, scored_count, size, None, None):
        return -1
    while scored_count < size and job.top_k:
        simd.gather(
            offset_pointer(workspace.targets, scored_count),
            layout.target_indices,
            offset_pointer(workspace.targets, scored_count),
        )
        scored_count = simd.advance_index(scored_count, LANES)
    return write_row(job, workspace, size, targets, values)


@kernel
def run_scan_count(
    job_arrays: KernelJob,
    workspace_arrays: Workspace,
    output_arrays: Output,
    start: int,
    stop: int,
    layout_arrays: TargetLayout,
    bound_arrays: UpperBounds,
) -> int:
    """Compute the output rows of the sources in `[start, stop)`.

    Return `stop`; or the first unprocessed source, if the output is full or the job is cancelled; or
    `~source`, if a score of that source is not finite. The arguments are documented in `structures.py`.

    A source with few paths (`is_sparse`) revisits its chunks instead of scanning every counter.
    """
    job, workspace, output = (
        to_pointers(job_arrays),
        to_pointers(workspace_arrays),
        to_pointers(output_arrays),
    )
    layout, bounds = to_pointers(layout_arrays), to_pointers(bound_arrays)
    k, block_count, written_count, are_counts_clear = job.top_k, layout.block_count, 0, False
    can_prune = bounds.level_count > 0 and k > 0
    max_candidates = 2 * k + 48 if can_prune else NO_TARGET
    for source in range(start, stop):
        if written_count > output.capacity or output.cancelled[0] != 0:
            return source
        targets, values = (
            offset_pointer(output.targets, written_count),
            offset_pointer(output.values, written_count),
        )
        edge, stop_edge = job.sources.indptr[source], job.sources.indptr[source + 1]
        first_index = min(job.first_target[source * job.first_target_stride], job.inverted_index.node_count)
        source_bucket = bounds.source_buckets[source] if bounds.level_count else 0
        may_saturate = stop_edge - edge > BYTE_MAX

        chunk_count, hub_count = list_chunks_and_hubs(job, layout, workspace, edge, stop_edge, first_index)
        is_sparse = (
            can_prune
            and not may_saturate
            and chunk_count * CHUNK_SIZE * (2 + hub_count) // 2 + _HUB_COST_IN_PATHS * hub_count < block_count
        )
        if not is_sparse:
            count_common_neighbors(job, layout, workspace, source, first_index, chunk_count, hub_count)
        elif not are_counts_clear:
            simd.clear_bytes(workspace.byte_counts, (block_count + GROUP_BLOCKS) * BLOCK_SIZE)
        are_counts_clear = is_sparse

        threshold = max(workspace.threshold_estimates[source_bucket], job.min_weight)
        while True:  # runs twice if the estimated threshold was too high
            if is_sparse:
                count_chunks(layout, workspace, chunk_count)
            clear_excluded(job, layout, workspace, source)
            set_threshold(job, bounds, workspace, source_bucket, threshold, NO_TARGET)
            block = (
                block_count
                if is_sparse and not hub_count
                else first_index // (SEGMENT_BLOCKS * BLOCK_SIZE) * SEGMENT_BLOCKS
            )
            chunk, kept_count = 0 if is_sparse else chunk_count, 0
            while block < block_count or chunk < chunk_count:
                if kept_count:
                    copy_pairs(workspace.targets, workspace.values, targets, values, kept_count)
                    if kept_count == k and values[k - 1] >= threshold:
                        set_threshold(job, bounds, workspace, source_bucket, values[k - 1], targets[k - 1])
                if is_sparse:
                    block, size = scan_hub_blocks(
                        job, layout, workspace, source, block, hub_count, kept_count, max_candidates
                    )
                    chunk, size = scan_chunks(
                        layout, workspace, chunk, chunk_count, hub_count, size, max_candidates
                    )
                else:
                    block, size = scan_blocks(
                        layout, workspace, block, block_count, kept_count, max_candidates
                    )
                    if may_saturate:
                        gather_counts(workspace, workspace.counts, kept_count, size)
                    else:
                        gather_counts(workspace, workspace.byte_counts, kept_count, size)
                if size > kept_count:
                    kept_count = _score_candidates(
                        job, layout, workspace, source, kept_count, size, targets, values
                    )
                if kept_count < 0:
                    return ~source
            final_threshold = values[k - 1] if k and kept_count == k else job.min_weight
            if final_threshold >= threshold:
                break
            threshold = final_threshold

        output.lengths[source - start] = kept_count
        written_count += kept_count
        if can_prune and kept_count:
            workspace.threshold_estimates[source_bucket] = update_threshold_estimate(
                workspace.threshold_estimates[source_bucket], values[kept_count - 1]
            )
    return stop
