"""Find the targets whose upper bound is among the best, for the quantized filter.

The targets are ordered by their terms and split into blocks. The formula is bounded on the maxima of each
block's accumulators, and only the best blocks are searched for candidates.

Reference: Ding and Suel (2011), "Faster top-k document retrieval using block-max indexes".
"""

import math
from typing import NamedTuple

from twomode.engine.backends.numba.bound_programs import SOURCE, TARGET, VARIABLE, BoundProgram
from twomode.engine.backends.numba.bytecode import REGISTER_SIZE
from twomode.engine.backends.numba.intrinsics import short_sums, simd
from twomode.engine.backends.numba.intrinsics.simd import (
    BLOCK_SIZE,
    LANES,
    drop_literal,
    extract_set_bits,
    offset_pointer,
)
from twomode.engine.backends.numba.jit import helper, inlined
from twomode.engine.backends.numba.kernels.quantized_sums import (
    SHORT_MAX,
    Pairs,
    take_sums,
)
from twomode.engine.backends.numba.kernels.scoring import copy_rows, gather_rows, interpret_program
from twomode.engine.backends.numba.kernels.thresholds import count_at_least, list_at_least, raise_threshold
from twomode.engine.backends.numba.structures import (
    Int32s,
    Int64s,
    KernelJob,
    Shorts,
)
from twomode.runtime import Floats

_EVEN_BITS = 0x5555_5555_5555_5555


class Blocks(NamedTuple):
    """The columns in blocks, and the bound on the score of a column or a block."""

    lane_shift: int  # as in `QuantizedIndex`
    size_shift: int  # a block has `1 << size_shift` lanes
    block_count: int
    targets: Int32s  # (columns,): the target in each
    terms: Floats  # (TARGET inputs of the bound, stride): the value of each block, and then of each column
    stride: int
    bound: BoundProgram  # its variables are the lanes
    min_gate: int  # for the last lane: `min_shared` if it holds the counts, or else 1


class FilterWorkspace(NamedTuple):
    registers: Floats
    block_maxima: Pairs  # (blocks,)
    block_bounds: Floats  # (blocks,)
    taken_blocks: Int32s  # those that reach the threshold
    masks: Int64s  # (lanes / BLOCK_SIZE,): the nonzero masks of the candidates in those blocks
    mask_starts: Int32s  # the first lane of each mask
    candidates: Int32s  # the columns that have been taken from their blocks
    candidate_sums: Pairs
    bounds: Floats  # the candidates' upper bounds, or -inf once they are scored
    first_rank: Floats  # (1,): a moving estimate of the number of blocks that hold enough candidates


@helper
def _compute_bounds(
    blocks: Blocks,
    terms: Floats,
    units: Floats,
    registers: Floats,
    indices: Int32s,
    has_indices: int,
    sums: Pairs,
    count: int,
    out: Floats,
) -> None:
    """Bound the scores of blocks or columns: inf if they are unknown, and -inf if none can be kept.

    Their terms are at `indices` in `terms`, or at its start unless `has_indices`.
    """
    bound, start = blocks.bound, 0
    simd.fill(offset_pointer(indices, count), 0)
    while start < count:
        size, pairs = min(count - start, REGISTER_SIZE), offset_pointer(sums, start)
        for register in range(bound.input_count):
            kind, row = bound.inputs[2 * register], bound.inputs[2 * register + 1]
            values, row_terms, i = (
                offset_pointer(registers, register * REGISTER_SIZE),
                offset_pointer(terms, row * blocks.stride),
                0,
            )
            if kind == TARGET and has_indices:
                gather_rows(
                    values, row_terms, drop_literal(0), drop_literal(1), offset_pointer(indices, start), size
                )
            elif kind == TARGET:
                copy_rows(values, offset_pointer(row_terms, start), drop_literal(0), drop_literal(1), size)
            while kind == VARIABLE and i < size:
                short_sums.unpack_sums(offset_pointer(values, i), offset_pointer(pairs, i), row, units[row])
                i = simd.advance_index(i, LANES)
        result, i = interpret_program(bound.code, registers, size), 0
        while i < size:
            short_sums.store_gated_bounds(
                offset_pointer(out, start + i),
                offset_pointer(result, i),
                offset_pointer(pairs, i),
                blocks.min_gate,
            )
            i = simd.advance_index(i, LANES)
        start += REGISTER_SIZE


@inlined
def bound_blocks(
    job: KernelJob, blocks: Blocks, sums: Shorts, units: Floats, state: FilterWorkspace, source: int
) -> None:
    """Load the source's terms into the registers, and bound every block."""
    for register in range(blocks.bound.input_count):
        kind, row, i = blocks.bound.inputs[2 * register], blocks.bound.inputs[2 * register + 1], 0
        while kind == SOURCE and i < REGISTER_SIZE:
            term = job.sources.node_terms[row * job.sources.node_count + source]
            simd.fill(offset_pointer(state.registers, register * REGISTER_SIZE + i), term)
            i = simd.advance_index(i, LANES)
    block = 0
    while block < blocks.block_count:
        lanes = offset_pointer(sums, block << blocks.size_shift)
        state.block_maxima[block] = short_sums.find_maxima(lanes, 1 << blocks.size_shift, blocks.lane_shift)
        block = simd.advance_index(block, 1)
    _compute_bounds(
        blocks,
        blocks.terms,
        units,
        state.registers,
        state.taken_blocks,
        drop_literal(False),
        state.block_maxima,
        block,
        state.block_bounds,
    )


@inlined
def _take_candidates(
    blocks: Blocks,
    sums: Shorts,
    units: Floats,
    state: FilterWorkspace,
    block_count: int,
    threshold: float,
    damping: float,
    size: int,
) -> int:
    """Move the best columns of the taken blocks to the `size` candidates, and bound the blocks again.

    Take the columns that would reach `threshold` if the score were proportional to a lane, times `damping`.
    That guess affects only the number of calls. Return the new number of candidates.
    """
    block_size, mask_count, first = 1 << blocks.size_shift, 0, size
    for i in range(block_count):
        block = state.taken_blocks[i]
        bound, maxima = state.block_bounds[block], state.block_maxima[block]
        ratio = (1 - (bound - threshold) / abs(bound)) * damping
        ratio = ratio if ratio > 1e-9 else 1e-9
        min_sums = math.ceil((maxima & SHORT_MAX) * ratio) | math.ceil((maxima >> 16) * ratio) << 16
        start = block * block_size
        while start < (block + 1) * block_size:
            mask = short_sums.mask_sums_at_least(offset_pointer(sums, start), min_sums)
            state.masks[mask_count], state.mask_starts[mask_count] = mask, start
            mask_count, start = mask_count + (mask != 0), simd.advance_index(start, BLOCK_SIZE)
    for i in range(mask_count):
        mask = (state.masks[i] | state.masks[i] >> 1) & _EVEN_BITS if blocks.lane_shift else state.masks[i]
        size += extract_set_bits(
            offset_pointer(state.candidates, size), mask, drop_literal(state.mask_starts[i])
        )
    i = first
    while i < size:
        state.candidates[i] = column = state.candidates[i] >> blocks.lane_shift
        state.candidate_sums[i] = take_sums(sums, column, blocks.lane_shift)
        i = simd.advance_index(i, 1)
    columns, pairs = offset_pointer(state.candidates, first), offset_pointer(state.candidate_sums, first)
    column_terms = offset_pointer(blocks.terms, blocks.block_count)
    _compute_bounds(
        blocks,
        column_terms,
        units,
        state.registers,
        columns,
        drop_literal(True),
        pairs,
        size - first,
        offset_pointer(state.bounds, first),
    )
    maxima, bounds = offset_pointer(state.candidate_sums, size), offset_pointer(state.bounds, size)
    for i in range(block_count):
        lanes = offset_pointer(sums, state.taken_blocks[i] * block_size)
        maxima[i] = state.block_maxima[state.taken_blocks[i]] = short_sums.find_maxima(
            lanes, block_size, blocks.lane_shift
        )
    _compute_bounds(
        blocks,
        blocks.terms,
        units,
        state.registers,
        state.taken_blocks,
        drop_literal(True),
        maxima,
        block_count,
        bounds,
    )
    i = 0
    while i < block_count:
        state.block_bounds[state.taken_blocks[i]] = bounds[i]
        i = simd.advance_index(i, 1)
    return size


@inlined
def extend_candidates(
    blocks: Blocks,
    sums: Shorts,
    units: Floats,
    state: FilterWorkspace,
    keys: Int32s,
    size: int,
    threshold: float,
    best_count: int,
) -> tuple[int, float]:
    """Add every column whose bound reaches `threshold` to the `size` candidates.

    Unless `best_count` is 0, the threshold rises to about the bound of that rank. Return the new size and
    threshold.
    """
    damping, rank = 1.0, int(state.first_rank[0])
    while True:
        level, block_count = threshold, count_at_least(state.block_bounds, blocks.block_count, threshold)
        if block_count == 0:
            return size, threshold
        if best_count and block_count > rank:
            level = raise_threshold(
                level, state.block_bounds, blocks.block_count, rank, drop_literal(3), keys
            )
        block_count, is_first_round = (
            list_at_least(state.block_bounds, blocks.block_count, level, state.taken_blocks),
            size == 0,
        )
        size = _take_candidates(blocks, sums, units, state, block_count, level, damping, size)
        if best_count:
            threshold = raise_threshold(threshold, state.bounds, size, best_count, drop_literal(6), keys)
        if best_count and is_first_round:  # a second round costs more than a few surplus candidates
            estimate = state.first_rank[0] * (1.2 if threshold < level else 0.98)
            state.first_rank[0] = min(max(estimate, 1.0), best_count * 1.125)
        damping, rank = damping * 0.9 * damping, 2 * rank
