"""Block-max pruning: find the ScanCount counters whose upper bound reaches the threshold.

The threshold is converted to a pruned count for each degree bucket of targets: the largest count that cannot
reach it. Each scan appends permuted indices to the `size` candidates in `workspace.targets` until there are
`max_candidates`, and returns the block or chunk at which to resume and the new size.

Reference: Ding and Suel (2011), "Faster top-k document retrieval using block-max indexes".
"""

import numpy as np

from twomode.engine.backends.numba.intrinsics import byte_counters, simd
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, extract_set_bits, offset_pointer
from twomode.engine.backends.numba.jit import helper
from twomode.engine.backends.numba.kernels.counting import clear_excluded
from twomode.engine.backends.numba.kernels.hub_masks import count_hubs, locate_mask_bit
from twomode.engine.backends.numba.kernels.scoring import gather_counts
from twomode.engine.backends.numba.structures import (
    BYTE_MAX,
    CHUNK_SIZE,
    GROUP_BLOCKS,
    MAX_BUCKETS,
    SEGMENT_BLOCKS,
    Bytes,
    KernelJob,
    TargetLayout,
    UpperBounds,
    Workspace,
)

NO_TARGET = 2**31


@helper
def set_threshold(
    job: KernelJob,
    bounds: UpperBounds,
    workspace: Workspace,
    source_bucket: int,
    threshold: float,
    threshold_target: int,
) -> None:
    """Fill `workspace.pruned_counts` for a threshold.

    `threshold_target` is the target whose score is the threshold, or `NO_TARGET`. Larger targets lose a tie
    with it, so they get a second, stricter row of pruned counts.
    """
    upper_bounds = offset_pointer(bounds.values, source_bucket * bounds.level_count * MAX_BUCKETS)
    workspace.threshold_target[0] = threshold_target
    for loses_tie in range(1 + (threshold_target != NO_TARGET)):
        pruned_counts, min_pruned_count = (
            offset_pointer(workspace.pruned_counts, loses_tie * MAX_BUCKETS),
            min(job.min_shared, BYTE_MAX) - 1,
        )
        byte_counters.find_pruned_counts(
            pruned_counts,
            min_pruned_count,
            upper_bounds,
            bounds.level_max_counts,
            bounds.level_count,
            threshold,
        )
        pruned_counts[MAX_BUCKETS - 1] = BYTE_MAX  # the bucket of the padding
        threshold = np.nextafter(threshold, np.inf)


@helper
def _get_pruned_count(
    layout: TargetLayout, pruned_counts: Bytes, threshold_target: int, segment: int
) -> np.uint8:
    """Return the largest count that is pruned in a segment."""
    return pruned_counts[  # type: ignore[no-any-return]
        layout.segment_buckets[segment]
        + MAX_BUCKETS * (layout.segment_first_targets[segment] > threshold_target)
    ]


@helper
def scan_blocks(
    layout: TargetLayout, workspace: Workspace, block: int, stop_block: int, size: int, max_candidates: int
) -> tuple[int, int]:
    """Scan the complete counters of the blocks in `[block, stop_block)`."""
    masks, threshold_target, segments_per_group = (
        workspace.masks,
        workspace.threshold_target[0],
        GROUP_BLOCKS // SEGMENT_BLOCKS,
    )
    while block < stop_block and size < max_candidates:
        width = min(stop_block - block, BLOCK_SIZE)
        counts, out, segment = (
            offset_pointer(workspace.byte_counts, block * BLOCK_SIZE),
            masks,
            block // SEGMENT_BLOCKS,
        )
        while segment * SEGMENT_BLOCKS < block + width:
            for i in range(segments_per_group):
                pruned_count = _get_pruned_count(
                    layout, workspace.pruned_counts, threshold_target, segment + i
                )
                for j in range(i * SEGMENT_BLOCKS, (i + 1) * SEGMENT_BLOCKS):
                    out[j] = byte_counters.mask_counts_above(
                        offset_pointer(counts, j * BLOCK_SIZE), pruned_count
                    )
            counts, out, segment = (
                offset_pointer(counts, GROUP_BLOCKS * BLOCK_SIZE),
                offset_pointer(out, GROUP_BLOCKS),
                simd.advance_index(segment, segments_per_group),
            )
        hits = byte_counters.mask_nonzero_words(masks) & simd.mask_low_bits(width)
        while hits:
            i = simd.find_lowest_bit(hits)
            hits &= hits - 1
            size += extract_set_bits(
                offset_pointer(workspace.targets, size), masks[i], (block + i) * BLOCK_SIZE
            )
            if size >= max_candidates:
                width = (i | SEGMENT_BLOCKS - 1) + 1
                hits &= simd.mask_low_bits(width)
        block += width
    return block, size


@helper
def scan_hub_blocks(
    job: KernelJob,
    layout: TargetLayout,
    workspace: Workspace,
    source: int,
    block: int,
    hub_count: int,
    size: int,
    max_candidates: int,
) -> tuple[int, int]:
    """Scan only the buckets in which `hub_count` common neighbors can reach the threshold.

    The counters lack the hubs' contribution on entry, and those scanned are zero on return. The candidates'
    complete counts are written to `workspace.values`.
    """
    while block < layout.block_count and size < max_candidates:
        if (
            _get_pruned_count(
                layout, workspace.pruned_counts, workspace.threshold_target[0], block // SEGMENT_BLOCKS
            )
            >= hub_count
        ):
            block = layout.bucket_starts[layout.segment_buckets[block // SEGMENT_BLOCKS] + 1]
            continue
        block &= -GROUP_BLOCKS
        counts, first = offset_pointer(workspace.byte_counts, block * BLOCK_SIZE), size
        count_hubs(
            workspace.hub_counts,
            offset_pointer(layout.masks, block * BLOCK_SIZE >> 3),
            workspace.hub_offsets,
            hub_count,
            GROUP_BLOCKS,
        )
        byte_counters.add_group(counts, workspace.hub_counts)
        clear_excluded(job, layout, workspace, source)
        block, size = scan_blocks(layout, workspace, block, block + GROUP_BLOCKS, size, NO_TARGET)
        gather_counts(workspace, workspace.byte_counts, first, size)
        simd.clear_bytes(counts, GROUP_BLOCKS * BLOCK_SIZE)
    return block, size


@helper
def scan_chunks(
    layout: TargetLayout,
    workspace: Workspace,
    chunk: int,
    chunk_count: int,
    hub_count: int,
    size: int,
    max_candidates: int,
) -> tuple[int, int]:
    """Scan only the counters that the source's chunks in `[chunk, chunk_count)` refer to.

    The counters lack the hubs' contribution on entry, and those scanned are zero on return. The candidates'
    complete counts are written to `workspace.values`.
    """
    counts, targets, first = workspace.byte_counts, workspace.targets, size
    # With few paths most counts are 1, and a count of 1 is pruned from some bucket onward.
    candidate_buckets = ~byte_counters.mask_counts_above(
        workspace.pruned_counts, hub_count
    ) & simd.mask_low_bits(layout.bucket_count)
    first_pruned_index = layout.bucket_starts[simd.get_bit_length(candidate_buckets)] * BLOCK_SIZE
    simd.clear_bytes(
        offset_pointer(counts, (layout.block_count + GROUP_BLOCKS) * BLOCK_SIZE), BLOCK_SIZE
    )  # the padding counters
    while chunk < chunk_count and size < max_candidates:
        reached = offset_pointer(layout.chunks, workspace.chunk_indices[chunk] * CHUNK_SIZE)
        for lane in range(CHUNK_SIZE):
            permuted_index = reached[lane]
            count = counts[permuted_index]
            counts[permuted_index] = 0
            targets[size], workspace.indices[size] = permuted_index, count
            size += count > (permuted_index >= first_pruned_index)
        chunk += 1
    while first < size:
        shared, permuted_index, hub = np.int64(workspace.indices[first]), targets[first], 0
        byte, bit = locate_mask_bit(permuted_index)
        while hub < hub_count:
            shared += layout.masks[workspace.hub_offsets[hub] + byte] >> bit & 1
            hub = simd.advance_index(hub, 1)
        workspace.values[first] = shared
        first = simd.advance_index(first, 1)
    return chunk, size
