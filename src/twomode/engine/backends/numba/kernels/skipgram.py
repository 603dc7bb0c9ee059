"""Skip-gram with negative sampling (Mikolov et al., 2013), trained block by block.

The rows of the input and output matrices are split into equal partitions. A block is the set of training
pairs from one input partition to one output partition, and it draws its negatives from that output
partition. Blocks that share no partition share no memory, so their order of execution changes no result.
"""

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from twomode.engine.backends.numba.intrinsics.llvm import (
    INT,
    define_intrinsic,
    emit_call,
    emit_loop,
    emit_offset,
    load,
    shuffle,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import offset_pointer, prefetch, to_pointers
from twomode.engine.backends.numba.jit import inlined, kernel
from twomode.runtime import Ints

LANE_COUNT = 8  # the row length of both matrices must be a multiple of this
NEGATIVE_COUNT = 5
_PAIRS_PER_NEGATIVE_SAMPLE = 8  # consecutive pairs share their negatives, which thus stay in the L1 cache
_PREFETCH_DISTANCE = 4  # in pairs
_CACHE_LINE_FLOATS = 16
_SQUARING_COUNT = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)


@inlined
def _draw_integer(seed: int, counter: int, limit: int) -> np.int64:
    """Return output number `counter` of SplitMix64, scaled to `range(limit)`. `limit` is at most 2**32."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def build_pairs(
    walks: Ints,
    start: int,
    stop: int,
    node_rows: Ints,
    keep_thresholds: Ints,
    window: int,
    partition_size: int,
    partition_count: int,
    seed: int,
    pairs: Ints,
    block_offsets: Ints,
) -> None:
    """Fill `pairs` with (input row, output row), grouped by block, for the tokens `walks.flat[start:stop]`.

    A token is kept with probability `keep_thresholds[node] / 2**32`, and is paired with up to `window` kept
    tokens on each side; as in word2vec, the radius is uniform in 1 to `window`. Random numbers depend on
    `seed` and the token's index alone, so any split of a range gives the same pairs.

    The shapes are (walks, steps) for `walks`, (nodes,) for `node_rows` and `keep_thresholds`, (capacity, 2)
    for `pairs`, and (partition_count**2 + 1,) for `block_offsets`.
    """
    walk_length = walks.shape[1]
    rows, partitions, radii = np.empty((3, walk_length), np.int32)
    unsorted = np.empty((len(pairs), 3), np.int32)
    pair_count = 0
    block_offsets[:] = 0
    for walk in range(start // walk_length, (stop + walk_length - 1) // walk_length):
        kept_count = first_center = last_center = 0
        for step in range(walk_length):
            node, token = walks[walk, step], walk * walk_length + step
            if node >= 0 and _draw_integer(seed, 2 * token, 2**32) < keep_thresholds[node]:
                rows[kept_count] = node_rows[node]
                partitions[kept_count] = np.uint32(node_rows[node]) // np.uint32(partition_size)
                radii[kept_count] = 1 + _draw_integer(seed, 2 * token + 1, window)
                kept_count += 1
                first_center += token < start
                last_center += token < stop
        for center in range(first_center, last_center):
            for context in range(max(center - radii[center], 0), min(center + radii[center] + 1, kept_count)):
                if context != center:
                    block = partitions[context] * partition_count + partitions[center]
                    unsorted[pair_count, 0], unsorted[pair_count, 1] = rows[context], rows[center]
                    unsorted[pair_count, 2] = block
                    block_offsets[block] += 1
                    pair_count += 1
    # Counting sort: each offset starts at its block's end and is decremented to its start.
    for block in range(1, len(block_offsets)):
        block_offsets[block] += block_offsets[block - 1]
    for pair in range(pair_count - 1, -1, -1):
        block = unsorted[pair, 2]
        index = block_offsets[block] - 1
        block_offsets[block] = index
        pairs[index, 0], pairs[index, 1] = unsorted[pair, 0], unsorted[pair, 1]


def _multiply_add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, addend: ir.Value) -> ir.Value:
    return emit_call(builder, f"llvm.fmuladd.v{LANE_COUNT}f32", _VECTOR, a, b, addend)


def _sum_lanes(builder: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    """Return a vector whose lane `i` is the sum of the lanes of `vectors[i]`."""
    vectors = vectors + [_VECTOR(None)] * (LANE_COUNT - len(vectors))
    even_lanes, odd_lanes = range(0, 2 * LANE_COUNT, 2), range(1, 2 * LANE_COUNT, 2)
    while len(vectors) > 1:
        vectors = [
            builder.fadd(shuffle(builder, a, b, even_lanes), shuffle(builder, a, b, odd_lanes))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def _compute_sigmoid(builder: ir.IRBuilder, scores: ir.Value) -> ir.Value:
    """Approximate `exp(-x)` by `(1 - x / 256) ** 256`. The sigmoid's absolute error is below 0.001."""
    ones = splat(builder, 1.0, scores)
    power = _multiply_add(builder, scores, splat(builder, -(0.5**_SQUARING_COUNT), scores), ones)
    for _ in range(_SQUARING_COUNT):
        power = builder.fmul(power, power)
    return builder.fdiv(ones, builder.fadd(ones, power))


@define_intrinsic()
def _train_pair(
    builder: ir.IRBuilder,
    source: ir.Value,
    outputs: ir.Value,
    targets: ir.Value,
    dim: ir.Value,
    learning_rate: ir.Value,
) -> None:
    """Update the row `source` and the rows `targets` of `outputs`: the positive, then the negatives."""
    rows = [
        emit_offset(builder, outputs, builder.mul(builder.load(emit_offset(builder, targets, index)), dim))
        for index in range(1 + NEGATIVE_COUNT)
    ]
    totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in rows]
    with emit_loop(builder, dim, LANE_COUNT) as (column, _):
        values = load(builder, source, LANE_COUNT, column)
        for row, total in zip(rows, totals, strict=True):
            target_values = load(builder, row, LANE_COUNT, column)
            builder.store(_multiply_add(builder, values, target_values, builder.load(total)), total)
    scores = _sum_lanes(builder, [builder.load(total) for total in totals])
    errors = builder.fsub(_VECTOR([1.0] + [0.0] * (LANE_COUNT - 1)), _compute_sigmoid(builder, scores))
    errors = builder.fmul(errors, splat(builder, learning_rate, errors))
    factors = [splat(builder, builder.extract_element(errors, INT(i)), errors) for i in range(len(rows))]
    with emit_loop(builder, dim, LANE_COUNT) as (column, _):
        values = updated = load(builder, source, LANE_COUNT, column)
        for row, factor in zip(rows, factors, strict=True):
            target_values = load(builder, row, LANE_COUNT, column)
            updated = _multiply_add(builder, factor, target_values, updated)
            store(builder, row, _multiply_add(builder, factor, values, target_values), column)
        store(builder, source, updated, column)


@kernel
def train_blocks(
    inputs: NDArray[np.float32],
    outputs: NDArray[np.float32],
    pairs: Ints,
    block_offsets: Ints,
    blocks: Ints,
    noise_rows: Ints,
    noise_offsets: Ints,
    learning_rate: float,
    seed: int,
) -> None:
    """Train on `blocks`, in each shard of `pairs` and `block_offsets` that `build_pairs` filled.

    Partition `j` draws its negatives uniformly from `noise_rows[noise_offsets[j]:noise_offsets[j + 1]]`.
    `inputs` and `outputs` have the shape (rows, dim), and `pairs` (shards, capacity, 2).
    """
    dim, partition_count = inputs.shape[1], len(noise_offsets) - 1
    input_data, output_data = to_pointers(inputs), to_pointers(outputs)
    targets = np.empty(1 + NEGATIVE_COUNT, np.int64)
    next_targets = np.empty_like(targets)
    for block in blocks:
        noise_start = noise_offsets[block % partition_count]
        noise_size = noise_offsets[block % partition_count + 1] - noise_start
        counter, pair_count = block << 40, 0
        for index in range(1, len(targets)):
            next_targets[index] = noise_rows[noise_start + _draw_integer(seed, counter + index, noise_size)]
        for shard in range(len(pairs)):
            shard_pairs, stop = to_pointers(pairs[shard]), block_offsets[shard, block + 1]
            for pair in range(block_offsets[shard, block], stop):
                if pair_count % _PAIRS_PER_NEGATIVE_SAMPLE == 0:
                    counter += len(targets)
                    for index in range(1, len(targets)):
                        row = noise_rows[noise_start + _draw_integer(seed, counter + index, noise_size)]
                        targets[index], next_targets[index] = next_targets[index], row
                        _prefetch_row(output_data, row, dim)
                pair_count += 1
                upcoming = min(pair + _PREFETCH_DISTANCE, stop - 1)
                _prefetch_row(input_data, shard_pairs[2 * upcoming], dim)
                _prefetch_row(output_data, shard_pairs[2 * upcoming + 1], dim)
                targets[0] = shard_pairs[2 * pair + 1]
                source = offset_pointer(input_data, shard_pairs[2 * pair] * dim)
                _train_pair(source, output_data, to_pointers(targets), dim, np.float32(learning_rate))


@inlined
def _prefetch_row(matrix: NDArray[np.float32], row: int, dim: int) -> None:
    for column in range(0, dim, _CACHE_LINE_FLOATS):
        prefetch(offset_pointer(matrix, row * dim + column))
