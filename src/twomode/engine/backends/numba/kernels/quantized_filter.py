"""The top k of a formula with sums, by filtering on 16-bit upper bounds and scoring the survivors exactly.

`quantized_sums.py` bounds each target's sums, and `block_bounds.py` finds the targets with the best bounds. A
source with few paths uses the hash accumulator instead, and one that could overflow uses the sparse one.
"""

from typing import NamedTuple

import numpy as np

from twomode.engine.backends.numba.intrinsics import short_sums, simd
from twomode.engine.backends.numba.intrinsics.simd import (
    LANES,
    drop_literal,
    offset_pointer,
    to_pointers,
)
from twomode.engine.backends.numba.jit import helper, inlined, kernel
from twomode.engine.backends.numba.kernels.block_bounds import (
    Blocks,
    FilterWorkspace,
    bound_blocks,
    extend_candidates,
)
from twomode.engine.backends.numba.kernels.hash_accumulator import HashTable, Postings, score_paths
from twomode.engine.backends.numba.kernels.quantized_sums import (
    Accumulators,
    Lane,
    QuantizedIndex,
    accumulate_paths,
    take_sums,
)
from twomode.engine.backends.numba.kernels.rescoring import (
    Matches,
    TargetMatrices,
    append_unmarked,
    compute_sums,
    mark_excluded,
    score_candidates,
    set_marks,
)
from twomode.engine.backends.numba.kernels.sparse_accumulator import score_reached_targets
from twomode.engine.backends.numba.kernels.thresholds import count_at_least, list_at_least, raise_threshold
from twomode.engine.backends.numba.kernels.top_k import append_row
from twomode.engine.backends.numba.structures import (
    Bytes,
    Int32s,
    KernelJob,
    Output,
    Shorts,
    Workspace,
)
from twomode.runtime import Floats


class QuantizedJob(NamedTuple):
    lanes: tuple[Lane, Lane]  # equal if there is one lane
    is_unbounded: Bytes  # (edges,): 1 if every target of the edge's neighbor must be scored
    is_exact: bool  # whether every lane is, so that the survivors need no rescoring
    min_path_count: int  # a source with fewer paths is faster in the hash accumulator


@inlined
def _count_paths(job: KernelJob, is_unbounded: Bytes, source: int) -> tuple[int, bool]:
    """Return the number of the source's paths, and whether any has no envelope."""
    indptr, neighbors, edge = job.inverted_index.indptr, job.sources.indices, job.sources.indptr[source]
    path_count, has_unbounded = 0, False
    while edge < job.sources.indptr[source + 1]:
        path_count += indptr[neighbors[edge] + 1] - indptr[neighbors[edge]]
        has_unbounded |= is_unbounded[edge] != 0
        edge = simd.advance_index(edge, 1)
    return path_count, has_unbounded


@inlined
def _list_unbounded(job: KernelJob, targets: Int32s, is_unbounded: Bytes, marks: Bytes, source: int) -> int:
    """List the targets that have a path without an envelope, and return their number."""
    index, size = job.inverted_index, drop_literal(0)
    mark_excluded(job, marks, source, True)
    for edge in range(job.sources.indptr[source], job.sources.indptr[source + 1]):
        if is_unbounded[edge]:
            start, stop = index.indptr[job.sources.indices[edge]], index.indptr[job.sources.indices[edge] + 1]
            size = append_unmarked(targets, size, marks, index.indices, start, stop)
    mark_excluded(job, marks, source, False)
    set_marks(marks, targets, drop_literal(0), size, False)
    return size


@helper
def _clear_targets(
    sums: Shorts, columns: Int32s, lane_shift: int, targets: Int32s, start: int, stop: int
) -> None:
    while start < stop:
        take_sums(sums, columns[targets[start]], lane_shift)
        start = simd.advance_index(start, 1)


@inlined
def _unpack_exact_sums(
    job: KernelJob, workspace: Workspace, units: Floats, pairs: Int32s, start: int, stop: int
) -> None:
    """Do the work of `compute_sums` from exact lanes. Unless counts matter, a sum stands in for them."""
    while start < stop:
        short_sums.unpack_sums(offset_pointer(workspace.values, start), offset_pointer(pairs, start), 1, 1.0)
        for lane in range(job.sum_count):
            out = offset_pointer(workspace.pair_terms, lane * workspace.capacity + start)
            short_sums.unpack_sums(out, offset_pointer(pairs, start), lane, units[lane])
        start = simd.advance_index(start, LANES)


@kernel
def run_quantized_filter(
    job_arrays: KernelJob,
    workspace_arrays: Workspace,
    output_arrays: Output,
    start: int,
    stop: int,
    index_arrays: QuantizedIndex,
    block_arrays: Blocks,
    quantized_arrays: QuantizedJob,
    matrix_arrays: TargetMatrices,
    accumulator_arrays: Accumulators,
    state_arrays: FilterWorkspace,
    match_arrays: Matches,
    posting_arrays: Postings,
    table_arrays: HashTable,
) -> int:
    """Compute the output rows of the sources in `[start, stop)`. Return as `run_sparse_accumulator`."""
    job, workspace, output = to_pointers((job_arrays, workspace_arrays, output_arrays))
    index, blocks, quantized = to_pointers((index_arrays, block_arrays, quantized_arrays))
    matrices, accumulators, state = to_pointers((matrix_arrays, accumulator_arrays, state_arrays))
    matches, postings, table = to_pointers((match_arrays, posting_arrays, table_arrays))
    sums, units, keys, zero = accumulators.sums, accumulators.units, workspace.indices, drop_literal(0)
    floor, written_count = max(job.min_weight, short_sums.MIN_BOUND), zero
    rescored_count = job.top_k + (0 if quantized.is_exact else job.top_k // 8 + 2)  # so a second pass is rare
    for source in range(start, stop):
        if written_count > output.capacity or output.cancelled[0] != 0:
            return source
        path_count, has_unbounded = _count_paths(job, quantized.is_unbounded, source)
        is_light = path_count < quantized.min_path_count
        if is_light or not accumulate_paths(
            job, index, quantized.lanes, quantized.is_unbounded, accumulators, source
        ):
            if is_light:
                size = score_paths(job, workspace, postings, table, source)
            else:
                size, _ = score_reached_targets(job, workspace, source, True, True)
            if size < 0:
                return ~source
            written_count = append_row(job, workspace, size, output, source - start, written_count)
            continue
        size = (
            _list_unbounded(job, workspace.targets, quantized.is_unbounded, matches.marks, source)
            if has_unbounded
            else zero
        )
        excluded = offset_pointer(job.exclude_indptr, source * job.exclude_stride)
        _clear_targets(sums, index.columns, index.lane_shift, job.exclude_indices, excluded[0], excluded[1])
        _clear_targets(sums, index.columns, index.lane_shift, workspace.targets, zero, size)
        bound_blocks(job, blocks, sums, units, state, source)
        # The first pass scores the candidates with the best bounds. If the k-th score is below a bound that
        # remains, the second pass scores every candidate whose bound reaches it.
        threshold, candidate_count, scored_count, best_count = floor, zero, zero, rescored_count
        while True:
            candidate_count, threshold = extend_candidates(
                blocks, sums, units, state, keys, candidate_count, threshold, best_count
            )
            for i in range(list_at_least(state.bounds, candidate_count, threshold, keys)):
                workspace.targets[size], state.bounds[keys[i]] = (
                    blocks.targets[state.candidates[keys[i]]],
                    -np.inf,
                )
                workspace.buffer_targets[size] = state.candidate_sums[keys[i]]
                size += 1
            if size > scored_count:
                if quantized.is_exact:
                    _unpack_exact_sums(job, workspace, units, workspace.buffer_targets, scored_count, size)
                else:
                    compute_sums(job, workspace, matrices, matches, source, scored_count, size)
                size = scored_count = score_candidates(job, workspace, source, scored_count, size)
                if size < 0:
                    return ~source
            if (
                best_count == 0
                or threshold == floor
                or count_at_least(workspace.values, size, threshold) >= job.top_k
            ):
                break
            threshold = raise_threshold(floor, workspace.values, size, job.top_k, drop_literal(6), keys)
            best_count = zero
        written_count = append_row(job, workspace, size, output, source - start, written_count)
    return stop
