"""Build ScanCount's inverted index: hubs as bit masks, and other posting lists as padded chunks."""

import numpy as np

from twomode.engine.backends.numba.arrays import allocate_aligned
from twomode.engine.backends.numba.degree_buckets import DegreeBuckets
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE
from twomode.engine.backends.numba.kernels.counting import fill_layout
from twomode.engine.backends.numba.structures import (
    CHUNK_SIZE,
    GROUP_BLOCKS,
    MAX_BUCKETS,
    SEGMENT_BLOCKS,
    KernelMatrix,
    TargetLayout,
)
from twomode.runtime import Ints

_HUB_THRESHOLD = 0.6  # postings for each block, above which adding a mask is faster than traversing the list


def build_target_layout(inverted_index: KernelMatrix, lengths: Ints, buckets: DegreeBuckets) -> TargetLayout:
    """Return the layout of an index whose rows have these `lengths`, with targets ordered by `buckets`."""
    target_count, segment_size = len(buckets.nodes), SEGMENT_BLOCKS * BLOCK_SIZE
    bucket_indptr = -(-buckets.indptr // segment_size)  # in segments
    block_count = int(bucket_indptr[-1]) * SEGMENT_BLOCKS
    segment_count = (block_count + GROUP_BLOCKS) // SEGMENT_BLOCKS + 1
    target_indices = np.zeros(segment_count * segment_size, np.int32)
    target_indices[:target_count] = buckets.nodes
    permuted_indices = np.empty(target_count, np.int32)
    permuted_indices[buckets.nodes] = np.arange(target_count, dtype=np.int32)
    segment_buckets = np.full(segment_count, MAX_BUCKETS - 1, np.uint8)
    segment_buckets[: bucket_indptr[-1]] = np.repeat(
        np.arange(len(bucket_indptr) - 1), np.diff(bucket_indptr)
    )

    hubs = np.flatnonzero(lengths > max(_HUB_THRESHOLD * block_count, CHUNK_SIZE))
    chunk_counts = (lengths + (CHUNK_SIZE - 1)) // CHUNK_SIZE
    chunk_counts[hubs] = 0
    list_headers = np.zeros((len(lengths) + 1, 2), np.int32)
    np.cumsum(chunk_counts, out=list_headers[1:, 0])
    list_headers[hubs, 1] = np.arange(1, len(hubs) + 1)
    mask_stride = -(-block_count // GROUP_BLOCKS) * BLOCK_SIZE
    layout = TargetLayout(
        block_count=block_count,
        bucket_count=len(bucket_indptr) - 1,
        target_indices=target_indices,
        permuted_indices=permuted_indices,
        segment_buckets=segment_buckets,
        segment_first_targets=target_indices[::segment_size].copy(),
        bucket_starts=bucket_indptr.astype(np.int64) * SEGMENT_BLOCKS,
        list_headers=list_headers.ravel(),
        chunks=allocate_aligned(int(list_headers[-1, 0]) * CHUNK_SIZE, np.int32, np.zeros),
        max_chunk_count=int(chunk_counts.max()),
        masks=allocate_aligned((len(hubs) + 1) * mask_stride, np.uint8, np.zeros),
        mask_stride=mask_stride,
    )
    fill_layout(layout, inverted_index, 0, len(lengths))
    return layout
