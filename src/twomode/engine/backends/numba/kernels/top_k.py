"""Fused top-k: select and order a row's candidates by descending score, then by ascending target.

A 64-bit sort key packs a candidate's truncated score, its target and its index, so one sorting network does
the selection. The result is verified against the exact scores, and the rare row that truncation misordered is
sorted again. Every key is also a normal float64 and is sorted as one, because AVX2 has no 64-bit integer
minimum.
"""

import numpy as np
from llvmlite import ir
from numba import types

from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.llvm import (
    FLOAT,
    INT,
    WORD,
    define_intrinsic,
    load,
    make_constant_vector,
    pack_mask,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import (
    BLOCK_SIZE,
    LANES,
    WIDE_LANES,
    drop_literal,
    extract_set_bits,
    offset_pointer,
)
from twomode.engine.backends.numba.intrinsics.sorting_networks import RUN_LENGTH, sort_lowest
from twomode.engine.backends.numba.jit import helper, inlined
from twomode.engine.backends.numba.kernels.thresholds import list_at_least, raise_threshold
from twomode.engine.backends.numba.structures import Int32s, KernelJob, Output, Workspace
from twomode.runtime import Floats

_WORDS = ir.VectorType(WORD, LANES)
_LOW_BITS = 31  # the bits of a key that hold the tie-breaker and the candidate index
_DIGIT_BITS = 22
_INCREASE_RATE, _DECREASE_RATE = 0.03, 0.9


def _encode_descending(builder: ir.IRBuilder, floats: ir.Value, integer_type: ir.IntType) -> ir.Value:
    """Map floats to unsigned integers in the reverse order."""
    bits = builder.bitcast(
        builder.fsub(floats.type(None), floats), ir.VectorType(integer_type, LANES)
    )  # never -0.0
    sign = builder.ashr(bits, splat(builder, integer_type.width - 1, bits))
    return builder.xor(bits, builder.or_(sign, splat(builder, -(2 ** (integer_type.width - 1)), bits)))


def _store_keys(
    builder: ir.IRBuilder, keys: ir.Value, upper: ir.Value, ties: ir.Value, first: ir.Value
) -> None:
    """Store keys that consist of `upper`, the tie-breaking bits, and indices counted from `first`."""
    lower = builder.or_(
        ties, builder.add(splat(builder, first, ties), make_constant_vector(WORD, range(LANES)))
    )
    lower = builder.and_(lower, splat(builder, 2**_LOW_BITS - 1, lower))
    bits = builder.or_(builder.shl(upper, splat(builder, _LOW_BITS, upper)), lower)
    store(builder, keys, builder.bitcast(bits, ir.VectorType(FLOAT, LANES)))


@define_intrinsic()
def _store_rank_keys(
    builder: ir.IRBuilder,
    keys: ir.Value,
    values: ir.Value,
    targets: ir.Value,
    first: ir.Value,
    target_bits: ir.Value,
    index_bits: ir.Value,
) -> None:
    """Store keys of the score in single precision, then its lowest bits, the target and the index.

    Scores that agree in single precision mostly differ by rounding, which their lowest bits resolve. The bits
    that do not fit are dropped.
    """
    floats = load(builder, values, LANES)
    bits = builder.bitcast(floats, _WORDS)
    truncated = builder.bitcast(builder.and_(bits, splat(builder, -(2**29), bits)), floats.type)
    upper = _encode_descending(builder, builder.fptrunc(truncated, ir.VectorType(ir.FloatType(), LANES)), INT)
    excess = builder.sub(builder.add(target_bits, index_bits), WORD(_LOW_BITS))
    dropped = builder.select(builder.icmp_signed(">", excess, WORD(0)), excess, WORD(0))
    ties = builder.shl(_encode_descending(builder, floats, WORD), splat(builder, target_bits, bits))
    ties = builder.or_(ties, builder.zext(load(builder, targets, LANES), _WORDS))
    ties = builder.shl(builder.lshr(ties, splat(builder, dropped, bits)), splat(builder, index_bits, bits))
    _store_keys(builder, keys, builder.zext(upper, _WORDS), ties, first)


@define_intrinsic()
def _store_digit_keys(
    builder: ir.IRBuilder,
    keys: ir.Value,
    values: ir.Value,
    targets: ir.Value,
    first: ir.Value,
    shift: ir.Value,
) -> None:
    """Store radix sort keys: the score's digit at bit `shift`, or the target if `shift` is negative."""
    bits = _encode_descending(builder, load(builder, values, LANES), WORD)
    digit = builder.lshr(bits, splat(builder, shift, bits))
    digit = builder.and_(digit, splat(builder, 2**_DIGIT_BITS - 1, bits))
    target = builder.zext(load(builder, targets, LANES), _WORDS)
    upper = builder.select(builder.icmp_signed("<", shift, WORD(0)), target, digit)
    min_normal = splat(builder, 2 ** (52 - _LOW_BITS), bits)
    _store_keys(builder, keys, builder.add(upper, min_normal), _WORDS(None), first)


@define_intrinsic()
def _extract_indices(builder: ir.IRBuilder, out: ir.Value, keys: ir.Value, index_bits: ir.Value) -> None:
    """Store the candidate index of each key. A padding key is infinite, and gives index 0."""
    indices = builder.trunc(builder.bitcast(load(builder, keys, LANES), _WORDS), ir.VectorType(INT, LANES))
    mask = splat(builder, builder.not_(builder.shl(WORD(-1), index_bits)), indices)
    store(builder, out, builder.and_(indices, mask))


def _compare_ranks(
    builder: ir.IRBuilder,
    values: ir.Value,
    targets: ir.Value,
    other_values: ir.Value,
    other_targets: ir.Value,
) -> ir.Value:
    """Return a mask of the lanes that rank before the other candidate."""
    values, targets = load(builder, values, LANES), load(builder, targets, LANES)
    wins_tie = builder.and_(
        builder.fcmp_ordered("==", values, other_values), builder.icmp_signed("<", targets, other_targets)
    )
    return pack_mask(builder, builder.or_(builder.fcmp_ordered(">", values, other_values), wins_tie))


@define_intrinsic(types.int64)
def _mask_outranks_next(builder: ir.IRBuilder, values: ir.Value, targets: ir.Value) -> ir.Value:
    """Return a mask of the candidates that rank before their successor."""
    return _compare_ranks(
        builder, values, targets, load(builder, values, LANES, 1), load(builder, targets, LANES, 1)
    )


@define_intrinsic(types.int64)
def _mask_outranks(
    builder: ir.IRBuilder, values: ir.Value, targets: ir.Value, value: ir.Value, target: ir.Value
) -> ir.Value:
    """Return a mask of the candidates that rank before `(value, target)`."""
    value, target = (
        splat(builder, value, load(builder, values, LANES)),
        splat(builder, target, load(builder, targets, LANES)),
    )
    return _compare_ranks(builder, values, targets, value, target)


@helper
def _write_lowest_keys(
    workspace: Workspace, size: int, k: int, index_bits: int, targets: Int32s, values: Floats
) -> None:
    """Sort `workspace.keys`, and write the candidates of the lowest `k` to `targets` and `values`."""
    sort_lowest(workspace.keys, size, k)
    i = 0
    while i < k:
        _extract_indices(offset_pointer(workspace.indices, i), offset_pointer(workspace.keys, i), index_bits)
        simd.gather(offset_pointer(values, i), workspace.values, offset_pointer(workspace.indices, i))
        simd.gather(offset_pointer(targets, i), workspace.targets, offset_pointer(workspace.indices, i))
        i = simd.advance_index(i, LANES)


@helper
def _is_exact_top_k(workspace: Workspace, size: int, k: int, targets: Int32s, values: Floats) -> bool:
    """Return whether `targets` and `values` are the best `k` of the `size` candidates, in order."""
    simd.fill(offset_pointer(workspace.values, size), -np.inf)
    better_count, i = 0, 0
    while i < size and k < size:
        better_count += simd.count_bits(
            _mask_outranks(
                offset_pointer(workspace.values, i),
                offset_pointer(workspace.targets, i),
                values[k - 1],
                targets[k - 1],
            )
        )
        i = simd.advance_index(i, LANES)
    inversion_mask, i = 0, 0
    while i < k - 1:
        inversion_mask |= ~_mask_outranks_next(
            offset_pointer(values, i), offset_pointer(targets, i)
        ) & simd.mask_low_bits(min(k - 1 - i, LANES))
        i = simd.advance_index(i, LANES)
    return better_count < k and inversion_mask == 0


@helper
def _sort_exactly(workspace: Workspace, size: int) -> None:
    """Sort the candidates in place by LSD radix sort: by target, then by three digits of the score."""
    for shift in range(-_DIGIT_BITS, 64, _DIGIT_BITS):
        i = 0
        while i < size:
            _store_digit_keys(
                offset_pointer(workspace.keys, i),
                offset_pointer(workspace.values, i),
                offset_pointer(workspace.targets, i),
                i,
                shift,
            )
            i = simd.advance_index(i, LANES)
        _write_lowest_keys(
            workspace, size, size, _LOW_BITS, workspace.buffer_targets, workspace.buffer_values
        )
        copy_pairs(
            workspace.targets, workspace.values, workspace.buffer_targets, workspace.buffer_values, size
        )


@helper
def copy_pairs(targets: Int32s, values: Floats, from_targets: Int32s, from_values: Floats, size: int) -> None:
    """Copy `size` targets and their values, rounded up to whole vectors."""
    i = 0
    while i < size:
        simd.copy(offset_pointer(targets, i), offset_pointer(from_targets, i))
        simd.copy(offset_pointer(values, i), offset_pointer(from_values, i))
        i = simd.advance_index(i, LANES)


@helper
def estimate_threshold(workspace: Workspace, values: Floats, scales: Floats, size: int, k: int) -> float:
    """Return a lower bound on the k-th largest of `values * scales`, or -inf for a short input.

    The bound is the k-th largest of the maxima of slightly more than `k` interleaved groups.
    """
    group_count = (k + k // 8 + WIDE_LANES) // WIDE_LANES * WIDE_LANES
    if size <= group_count + group_count // 2:
        return -np.inf
    keys = workspace.keys
    for first in range(0, group_count, WIDE_LANES):
        simd.store_negated_maxima(
            offset_pointer(keys, first),
            offset_pointer(values, first),
            offset_pointer(scales, first),
            size - first,
            group_count,
        )
    sort_lowest(keys, group_count, k)
    return float(-keys[k - 1])


@helper
def _filter_by_threshold(workspace: Workspace, size: int, threshold: float) -> int:
    """Keep the candidates whose value is at least `threshold`, in order, and return their number."""
    values, targets, indices = workspace.values, workspace.targets, workspace.indices
    kept_count = list_at_least(values, size, threshold, indices)
    simd.fill(offset_pointer(indices, kept_count), 0)
    i = 0
    while i < kept_count:
        simd.gather(offset_pointer(values, i), values, offset_pointer(indices, i))
        simd.gather(offset_pointer(targets, i), targets, offset_pointer(indices, i))
        i = simd.advance_index(i, LANES)
    return kept_count


@helper
def write_row(job: KernelJob, workspace: Workspace, size: int, targets: Int32s, values: Floats) -> int:
    """Apply `min_weight` and `top_k` to the scored candidates, write them, and return their number."""
    threshold = job.min_weight
    if job.top_k and size > 2 * max(job.top_k, RUN_LENGTH):  # filtering costs a fraction of sorting
        threshold = raise_threshold(
            threshold, workspace.values, size, job.top_k, drop_literal(2), workspace.indices
        )
    if threshold > -np.inf:
        size = _filter_by_threshold(workspace, size, threshold)
    k = min(job.top_k, size)
    if k:
        target_bits, index_bits, i = (
            simd.get_bit_length(job.inverted_index.node_count),
            simd.get_bit_length(size),
            0,
        )
        while i < size:
            _store_rank_keys(
                offset_pointer(workspace.keys, i),
                offset_pointer(workspace.values, i),
                offset_pointer(workspace.targets, i),
                i,
                target_bits,
                index_bits,
            )
            i = simd.advance_index(i, LANES)
        _write_lowest_keys(workspace, size, k, index_bits, targets, values)
        if _is_exact_top_k(workspace, size, k, targets, values):
            return k
        threshold, i = np.inf, 0
        while i < k:
            threshold = min(threshold, values[i])
            i = simd.advance_index(i, 1)
        _sort_exactly(workspace, _filter_by_threshold(workspace, size, threshold))
        size = k
    copy_pairs(targets, values, workspace.targets, workspace.values, size)
    return size


@inlined
def append_row(job: KernelJob, workspace: Workspace, size: int, output: Output, row: int, offset: int) -> int:
    """Apply `write_row` at `offset` in the output, and return the offset of the next row."""
    targets, values = offset_pointer(output.targets, offset), offset_pointer(output.values, offset)
    size = write_row(job, workspace, size, targets, values)
    output.lengths[row] = size
    return offset + size


@helper
def sort_by_target(workspace: Workspace, size: int, target_count: int) -> None:
    """Sort the unscored candidates by target: few with a sorting network, many with a bitmap."""
    targets, masks = workspace.targets, workspace.masks
    if size <= BLOCK_SIZE or size * BLOCK_SIZE < 2 * target_count:
        sort_lowest(targets, size, size)
        return
    for i in range(size):
        masks[targets[i] >> 6] |= 1 << (targets[i] & 63)
    size = 0
    for block in range((target_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
        size += extract_set_bits(offset_pointer(targets, size), masks[block], block * BLOCK_SIZE)
        masks[block] = 0


@helper
def update_threshold_estimate(estimate: float, threshold: float) -> float:
    """Update a source bucket's moving average of final thresholds.

    Sources of similar degree have similar thresholds. An overestimate costs a second scan, so the estimate
    rises slowly and falls quickly.
    """
    return (
        threshold
        if estimate == -np.inf
        else estimate + (threshold - estimate) * (_INCREASE_RATE if threshold > estimate else _DECREASE_RATE)
    )
