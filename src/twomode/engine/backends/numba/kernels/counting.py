"""The counting phase of ScanCount: one source's common neighbors with each target, in one-byte counters.

A hub's posting list is a bit mask. Other lists are padded to whole chunks, so that one loop runs over all of
a source's paths: a mispredicted loop exit for each list would cost as much as twenty paths.
"""

import numpy as np

from twomode.engine.backends.numba.intrinsics import byte_counters, simd
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, offset_pointer, to_pointers
from twomode.engine.backends.numba.jit import helper, kernel
from twomode.engine.backends.numba.kernels.hub_masks import count_hubs, locate_mask_bit
from twomode.engine.backends.numba.structures import (
    BYTE_MAX,
    CHUNK_SIZE,
    GROUP_BLOCKS,
    KernelJob,
    KernelMatrix,
    TargetLayout,
    Workspace,
)

_PREFETCH_DISTANCE = 16


@helper
def list_chunks_and_hubs(
    job: KernelJob, layout: TargetLayout, workspace: Workspace, edge: int, stop_edge: int, first_index: int
) -> tuple[int, int]:
    """List the chunks and hubs that the first `BYTE_MAX` edges in `[edge, stop_edge)` lead to.

    Fill `workspace.chunk_indices` and `workspace.hub_offsets`, and return their lengths. Chunks that end
    before the permuted index `first_index` are skipped.
    """
    sources, chunk_count, hub_count = job.sources, 0, 0
    stop_edge = min(stop_edge, edge + BYTE_MAX)
    while edge < stop_edge:
        simd.prefetch(
            offset_pointer(
                layout.list_headers, 2 * sources.indices[min(edge + 2 * _PREFETCH_DISTANCE, sources.nnz - 1)]
            )
        )
        header = offset_pointer(layout.list_headers, 2 * sources.indices[edge])
        start, hub, stop = np.int64(header[0]), header[1], header[2]
        workspace.hub_offsets[hub_count] = hub * layout.mask_stride
        hub_count += hub != 0
        simd.prefetch(offset_pointer(layout.chunks, start * CHUNK_SIZE))
        size = stop - start if first_index else 0
        while size > 0:
            half = size >> 1
            start += (size - half) * (layout.chunks[(start + half + 1) * CHUNK_SIZE - 1] < first_index)
            size = half
        chunk_indices = offset_pointer(workspace.chunk_indices, chunk_count)
        chunk_count += stop - start
        while True:
            byte_counters.store_range(chunk_indices, start)
            chunk_indices, start = (
                offset_pointer(chunk_indices, byte_counters.RANGE_LANES),
                simd.advance_index(start, byte_counters.RANGE_LANES),
            )
            if start >= stop:
                break
        edge = simd.advance_index(edge, 1)
    return chunk_count, hub_count


@helper
def count_chunks(layout: TargetLayout, workspace: Workspace, chunk_count: int) -> None:
    """Increment the byte counter of every entry of the listed chunks."""
    counts, chunk_indices, chunks, i = workspace.byte_counts, workspace.chunk_indices, layout.chunks, 0
    while i < chunk_count:
        simd.prefetch(offset_pointer(chunks, chunk_indices[i + _PREFETCH_DISTANCE] * CHUNK_SIZE))
        chunk = offset_pointer(chunks, chunk_indices[i] * CHUNK_SIZE)
        for lane in range(CHUNK_SIZE):
            counts[chunk[lane]] += 1
        i = simd.advance_index(i, 1)


@helper
def count_common_neighbors(
    job: KernelJob,
    layout: TargetLayout,
    workspace: Workspace,
    source: int,
    first_index: int,
    chunk_count: int,
    hub_count: int,
) -> None:
    """Set every counter from `first_index` onward, given the result of `list_chunks_and_hubs`.

    If the source has more than `BYTE_MAX` edges, the byte counters saturate and `workspace.counts` is exact.
    """
    byte_counts, counts, counter_count = (
        workspace.byte_counts,
        workspace.counts,
        layout.block_count * BLOCK_SIZE,
    )
    edge, stop_edge = job.sources.indptr[source], job.sources.indptr[source + 1]
    start, may_saturate = first_index & -GROUP_BLOCKS * BLOCK_SIZE, stop_edge - edge > BYTE_MAX
    if may_saturate:
        simd.clear_bytes(offset_pointer(counts, start), 4 * (counter_count - start))
    while True:
        count_hubs(
            offset_pointer(byte_counts, start),
            offset_pointer(layout.masks, start >> 3),
            workspace.hub_offsets,
            hub_count,
            counter_count - start >> 6,
        )
        count_chunks(layout, workspace, chunk_count)
        for permuted_index in range(start, counter_count * may_saturate):
            counts[permuted_index] += byte_counts[permuted_index]
            byte_counts[permuted_index] = min(counts[permuted_index], BYTE_MAX)
        edge += BYTE_MAX
        if edge >= stop_edge:
            break
        chunk_count, hub_count = list_chunks_and_hubs(job, layout, workspace, edge, stop_edge, first_index)
    if first_index:
        simd.clear_bytes(offset_pointer(byte_counts, start), first_index - start)


@helper
def clear_excluded(job: KernelJob, layout: TargetLayout, workspace: Workspace, source: int) -> None:
    """Set the byte counters of the source's excluded targets to zero."""
    excluded = offset_pointer(job.exclude_indptr, source * job.exclude_stride)
    i = excluded[0]
    while i < excluded[1]:
        workspace.byte_counts[layout.permuted_indices[job.exclude_indices[i]]] = 0
        i = simd.advance_index(i, 1)


@kernel
def fill_layout(layout_arrays: TargetLayout, index_arrays: KernelMatrix, start: int, stop: int) -> None:
    """Write the posting lists of the neighbors in `[start, stop)` to `layout.chunks` or `layout.masks`."""
    layout, inverted_index = to_pointers(layout_arrays), to_pointers(index_arrays)
    padding = (layout.block_count + GROUP_BLOCKS) * BLOCK_SIZE
    for neighbor in range(start, stop):
        header, posting, stop_posting = (
            offset_pointer(layout.list_headers, 2 * neighbor),
            inverted_index.indptr[neighbor],
            inverted_index.indptr[neighbor + 1],
        )
        masks, index = offset_pointer(layout.masks, header[1] * layout.mask_stride), header[0] * CHUNK_SIZE
        while header[1] and posting < stop_posting:
            byte, bit = locate_mask_bit(layout.permuted_indices[inverted_index.indices[posting]])
            masks[byte] |= 1 << bit
            posting = simd.advance_index(posting, 1)
        for lane in range(CHUNK_SIZE * (posting < stop_posting)):
            layout.chunks[(header[2] - 1) * CHUNK_SIZE + lane] = (
                padding + (neighbor * CHUNK_SIZE + lane) % BLOCK_SIZE
            )
        while posting < stop_posting:
            layout.chunks[index] = layout.permuted_indices[inverted_index.indices[posting]]
            posting, index = simd.advance_index(posting, 1), index + 1
