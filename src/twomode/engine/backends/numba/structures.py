"""The named tuples that Python passes to the SpGEMM kernels, and the constants of their memory layout.

A kernel converts each array to a raw pointer on entry, so it indexes every array as flat and row-major,
with no bounds check. The posting list of a neighbor is its row of the inverted index: its targets.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.runtime import Floats, Ints

type Bytes = NDArray[np.uint8]
type Shorts = NDArray[np.uint16]
type Int32s = NDArray[np.int32]
type Int64s = NDArray[np.int64]
type Numbers = NDArray[np.number]

PADDING = 128  # elements after the end of a buffer, which a SIMD operation may read or overwrite
POOL_CAPACITY = 512  # targets from short posting lists that the sparse accumulator counts in one loop
RELATIVE_TOLERANCE = 1e-12  # far above the rounding error of reassociating a few products
BYTE_MAX = 255

# The ScanCount layout. A block is 64 consecutive counters.
CHUNK_SIZE = 8  # postings in a chunk
SEGMENT_BLOCKS = 4  # blocks in a segment, all of which belong to one degree bucket
GROUP_BLOCKS = 8  # blocks in a group, to which a hub's mask is added in one operation
MAX_BUCKETS = 32  # the last bucket is reserved for the padding


class PreparedKernel(NamedTuple):
    """A kernel, ready for one job."""

    function: Callable[..., int]
    allocate_arguments: Callable[[], tuple[object, ...]]  # returns its own arguments, for one thread
    min_capacity: int = 0  # of the workspace, if the kernel needs more than one element for each candidate


class KernelMatrix(NamedTuple):
    """A CSR operand and its precomputed formula terms.

    The nodes are the sources (rows) for the left operand, and the targets (columns) for the inverted index.
    """

    indptr: Int64s  # (rows + 1,)
    indices: Int32s  # (nnz,), ascending within a row
    node_terms: Floats  # (epilogue terms, node_count)
    edge_terms: Floats  # (terms of all summands, nnz)
    node_count: int
    nnz: int


class KernelJob(NamedTuple):
    """The operands, the formula and the pair filter. Read-only, and shared by all threads."""

    sources: KernelMatrix  # sources by neighbors
    inverted_index: KernelMatrix  # neighbors by targets
    programs: Int64s  # (1 + sum_count, program_size): the bytecode of the epilogue, then of each summand
    program_size: int
    sum_count: int
    top_k: int  # 0 keeps every pair
    min_weight: float  # -inf keeps every pair
    min_shared: int  # at least 1
    first_target: Int64s  # (sources,): the smallest target that each source may keep
    first_target_stride: int  # 1, or 0 to broadcast one value to all sources
    exclude_indptr: Int64s  # (sources + 1,): with `exclude_indices`, the CSR pattern of excluded pairs
    exclude_indices: Int32s
    exclude_stride: int  # 1, or 0 to broadcast one empty row to all sources


class Workspace(NamedTuple):
    """One thread's working memory. `capacity` is the largest number of candidates of a row, plus padding."""

    targets: Int32s  # (capacity,): the candidates of the current row
    values: Floats  # (capacity,): their counts before the epilogue, and their scores after it
    buffer_targets: Int32s  # (capacity,): pooled or touched targets, or the output of a sorting pass
    buffer_values: Floats  # (capacity,): the output of a sorting pass
    keys: Floats  # (capacity,): packed sort keys
    indices: Int32s  # (capacity,): indices into the candidates, or counts during a sparse scan
    registers: Floats  # (registers, REGISTER_SIZE): the bytecode interpreter's
    masks: Int64s  # (blocks,): a bit for each target; zero between rows, except in ScanCount
    counts: Int32s  # (targets,): common neighbor counts; zero between rows, except in ScanCount
    accumulators: Floats  # (sum_count, targets): -0.0 between rows in the dense accumulator
    scales: Floats  # (capacity,): the scale factors of the touched targets
    pair_terms: Floats  # (sum_count + target terms, capacity): the epilogue's inputs, by candidate
    capacity: int

    # Only ScanCount uses the remaining fields.
    byte_counts: Bytes  # (targets,): saturating common neighbor counts, by permuted index
    chunk_indices: Int32s  # the chunks that the current source reaches
    hub_offsets: Int64s  # (BYTE_MAX,): the offsets of the current source's hubs in `TargetLayout.masks`
    hub_counts: Bytes  # (GROUP_BLOCKS * 64,): the hubs' contribution to one group of counters
    pruned_counts: Bytes  # (2, MAX_BUCKETS): the largest pruned count; row 1 is for targets that lose ties
    threshold_target: Int64s  # (1,): the target whose score is the threshold
    threshold_estimates: Floats  # (256,): the initial threshold for each source bucket


class Output(NamedTuple):
    """The CSR rows of one kernel call. The buffers hold `capacity` pairs, one more row and padding."""

    lengths: Int64s  # (sources in the call,)
    targets: Int32s
    values: Floats
    capacity: int  # the kernel returns early once it has written more pairs than this
    cancelled: Ints  # (1,): another thread sets it to stop the kernel before its next source


class TargetLayout(NamedTuple):
    """The inverted index for ScanCount, with targets permuted by degree bucket and ascending within one."""

    block_count: int  # a multiple of SEGMENT_BLOCKS
    bucket_count: int
    target_indices: Int32s  # (padded targets,): the target at each permuted index
    permuted_indices: Int32s  # (targets,): the inverse permutation
    segment_buckets: Bytes  # (segments,): the bucket of each segment
    segment_first_targets: Int32s  # (segments,): the smallest target of each segment
    bucket_starts: Int64s  # (bucket_count + 1,), in blocks
    list_headers: Int32s  # (neighbors + 1, 2): the first chunk, and the row of `masks` (0 unless a hub)
    chunks: Int32s  # (chunks, CHUNK_SIZE): permuted indices, padded with indices of unused counters
    max_chunk_count: int  # of one posting list
    masks: Bytes  # (1 + hubs, mask_stride): the posting list of each hub as a bit mask; row 0 is empty
    mask_stride: int


class UpperBounds(NamedTuple):
    """The largest possible score for each source bucket, level (range of counts) and target bucket."""

    source_buckets: Bytes  # (sources,)
    values: Floats  # (source buckets, level_count, MAX_BUCKETS), nondecreasing along the levels
    level_max_counts: Bytes  # (level_count,): the largest count of each level, at most BYTE_MAX
    level_count: int  # 0 disables pruning


class ScaleFactors(NamedTuple):
    """The positive factors of a scaled sum: `score(u, v) = sources[u] * sum * targets[v]`."""

    sources: Floats  # (sources,)
    targets: Floats  # (targets + PADDING,)
