"""SIMD operations on the ScanCount counters: one byte for each target, in blocks of 64."""

from llvmlite import ir
from numba import types
from numba.core import cgutils

from twomode.engine.backends.numba.intrinsics.llvm import (
    BYTE,
    INT,
    WORD,
    define_intrinsic,
    emit_loop,
    emit_offset,
    load,
    make_constant_vector,
    pack_mask,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE
from twomode.engine.backends.numba.structures import (
    GROUP_BLOCKS,
    MAX_BUCKETS,
)

RANGE_LANES = 32  # values that `store_range` writes


@define_intrinsic()
def store_range(builder: ir.IRBuilder, out: ir.Value, first: ir.Value) -> None:
    """Store `RANGE_LANES` consecutive int32 values, starting at `first`."""
    numbers = make_constant_vector(INT, range(RANGE_LANES))
    store(builder, out, builder.add(numbers, splat(builder, first, numbers)))


@define_intrinsic(types.int64)
def mask_counts_above(builder: ir.IRBuilder, counts: ir.Value, threshold: ir.Value) -> ir.Value:
    """Return a mask of the block's counters that exceed `threshold`."""
    block = load(builder, counts, BLOCK_SIZE)
    return pack_mask(builder, builder.icmp_unsigned(">", block, splat(builder, threshold, block)))


@define_intrinsic(types.int64)
def mask_nonzero_words(builder: ir.IRBuilder, masks: ir.Value) -> ir.Value:
    """Return a mask of the nonzero words among 64."""
    words = load(builder, masks, BLOCK_SIZE)
    return pack_mask(builder, builder.icmp_unsigned("!=", words, words.type(None)))


@define_intrinsic()
def add_group(builder: ir.IRBuilder, counts: ir.Value, increments: ir.Value) -> None:
    """Add `increments` to the counters of one group of blocks."""
    for start in range(0, GROUP_BLOCKS * BLOCK_SIZE, BLOCK_SIZE):
        total = builder.add(
            load(builder, counts, BLOCK_SIZE, start), load(builder, increments, BLOCK_SIZE, start)
        )
        store(builder, counts, total, start)


@define_intrinsic()
def find_pruned_counts(
    builder: ir.IRBuilder,
    out: ir.Value,
    min_count: ir.Value,
    upper_bounds: ir.Value,
    level_max_counts: ir.Value,
    level_count: ir.Value,
    threshold: ir.Value,
) -> None:
    """Store for each bucket the largest count whose upper bound is below `threshold`, or `min_count`.

    `upper_bounds` has the shape (level_count, MAX_BUCKETS), and does not decrease from one level to the next.
    """
    min_count = splat(builder, min_count, ir.VectorType(BYTE, MAX_BUCKETS)(None))
    pruned_counts = cgutils.alloca_once_value(builder, min_count)
    exit_block = builder.append_basic_block()
    with emit_loop(builder, level_count) as (level, _):
        row = load(builder, upper_bounds, MAX_BUCKETS, builder.mul(level, WORD(MAX_BUCKETS)))
        below = builder.fcmp_ordered("<", row, splat(builder, threshold, row))
        with builder.if_then(builder.icmp_unsigned("==", pack_mask(builder, below), WORD(0))):
            builder.branch(exit_block)
        count = splat(builder, builder.load(emit_offset(builder, level_max_counts, level)), min_count)
        builder.store(builder.select(below, count, builder.load(pruned_counts)), pruned_counts)
    builder.branch(exit_block)
    builder.position_at_end(exit_block)
    result = builder.load(pruned_counts)
    store(builder, out, builder.select(builder.icmp_unsigned(">", result, min_count), result, min_count))
