"""Intrinsics on the 16-bit accumulators of the quantized filter. Callers omit the `builder` argument.

A target has one or two lanes of accumulators, which are interleaved. A "pair" is a 32-bit integer with a
value for each of two adjacent lanes, so its halves are equal if targets have one lane.
"""

import math
from itertools import pairwise

from llvmlite import ir
from numba import types
from numba.core import cgutils

from twomode.engine.backends.numba.arrays import CACHE_LINE_BYTES
from twomode.engine.backends.numba.intrinsics.llvm import (
    FLOAT,
    INT,
    WORD,
    define_intrinsic,
    emit_call,
    emit_loop,
    emit_offset,
    emit_prefetch,
    load,
    pack_mask,
    shuffle,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, LANES

MIN_BOUND = -1e308  # every bound of a pair that can be kept is larger
STRIP_SIZE = 128  # lanes that stay in registers while the dense columns are added
# The fields of an edge: the pairs of its envelope, the start of its postings or column, and its postings.
SLOPE, OFFSET, CAP, START, SIZE, EDGE_FIELDS = range(6)

_SHORT = ir.IntType(16)


def _emit_extremum(builder: ir.IRBuilder, name: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return emit_call(builder, f"llvm.{name}.v{a.type.count}{a.type.element}", a.type, a, b)


def _splat_pair(builder: ir.IRBuilder, pair: ir.Value, template: ir.Value) -> ir.Value:
    """Emit a vector of the type of `template` that repeats the 32 bits of `pair`."""
    pairs = ir.VectorType(INT, template.type.count * template.type.element.width // 32)
    return builder.bitcast(splat(builder, pair, pairs(None)), template.type)


def _load_coefficient(builder: ir.IRBuilder, edge: ir.Value, field: int, template: ir.Value) -> ir.Value:
    return _splat_pair(builder, builder.load(emit_offset(builder, edge, field)), template)


def _emit_envelope(builder: ir.IRBuilder, factors: ir.Value, edge: ir.Value) -> ir.Value:
    """Emit `min((slope * factors >> 16) + offset, cap)`.

    The product is one instruction only if the slope is loaded and widened in the same basic block.
    """
    slope, offset, cap = (_load_coefficient(builder, edge, field, factors) for field in (SLOPE, OFFSET, CAP))
    wide_type = ir.VectorType(INT, factors.type.count)
    products = builder.mul(builder.zext(factors, wide_type), builder.zext(slope, wide_type))
    high_halves = builder.trunc(builder.lshr(products, splat(builder, 16, products)), factors.type)
    return _emit_extremum(builder, "umin", builder.add(high_halves, offset), cap)


@define_intrinsic()
def scatter_postings(
    builder: ir.IRBuilder,
    sums: ir.Value,
    postings: ir.Value,
    edge: ir.Value,
    factor_bits: ir.Value,
    increments: ir.Value,
) -> None:
    """Add an edge's envelope for each posting of its padded list. `sums` has an element for each column.

    `increments` is a buffer of `LANES` pairs, or None if the envelope is constant.
    """
    start, size = (
        builder.zext(builder.load(emit_offset(builder, edge, field)), WORD) for field in (START, SIZE)
    )
    postings, shift = (
        emit_offset(builder, postings, builder.mul(start, WORD(LANES))),
        builder.trunc(factor_bits, INT),
    )
    cap = builder.load(builder.bitcast(emit_offset(builder, edge, CAP), sums.type))
    is_constant = increments.type != postings.type
    with emit_loop(builder, size, LANES) as (first, _):
        chunk = emit_offset(builder, postings, first)
        if not is_constant:
            packed = load(builder, chunk, LANES)
            factors = builder.shl(packed, splat(builder, builder.sub(INT(32), shift), packed))
            factors = builder.bitcast(factors, ir.VectorType(_SHORT, 2 * LANES))
            factors = shuffle(builder, factors, factors, (lane | 1 for lane in range(2 * LANES)))
            store(builder, increments, _emit_envelope(builder, factors, edge))
        # All columns are loaded before the first store, so that no load of a column waits for a store.
        columns = [
            builder.lshr(builder.load(emit_offset(builder, chunk, lane)), shift) for lane in range(LANES)
        ]
        for lane, column in enumerate(columns):
            pointer = emit_offset(builder, sums, builder.zext(column, WORD))
            increment = (
                cap
                if is_constant
                else builder.load(builder.bitcast(emit_offset(builder, increments, lane), sums.type))
            )
            builder.store(builder.add(builder.load(pointer), increment), pointer)


def _emit_column(builder: ir.IRBuilder, strip: ir.Value, edge: ir.Value, lane_bits: int) -> ir.Value:
    """Emit a load of the bytes of an edge's column in one strip, and a prefetch of a later strip."""
    start, strip_bytes = (
        builder.zext(builder.load(emit_offset(builder, edge, START)), WORD),
        STRIP_SIZE * lane_bits // 8,
    )
    column = emit_offset(builder, strip, builder.mul(start, WORD(strip_bytes)))
    for line in range(0, strip_bytes, CACHE_LINE_BYTES):
        emit_prefetch(builder, emit_offset(builder, column, 2 * max(strip_bytes, CACHE_LINE_BYTES) + line))
    return load(builder, column, strip_bytes)


@define_intrinsic()
def sum_bit_columns(
    builder: ir.IRBuilder, sums: ir.Value, strip: ir.Value, edges: ir.Value, field_count: ir.Value
) -> None:
    """Store a strip's sums of the edges' caps. Bit `b` of byte `i` of a column's strip is lane `16 * b + i`.

    Multiplying all bits from `b` up, and then subtracting the higher bits' share, saves a mask for each edge.
    """
    zeros = ir.VectorType(_SHORT, STRIP_SIZE // 8)(None)
    totals = [cgutils.alloca_once_value(builder, zeros) for _ in range(8)]
    with emit_loop(builder, field_count, EDGE_FIELDS) as (first, _):
        edge = emit_offset(builder, edges, first)
        bits, caps = (
            builder.zext(_emit_column(builder, strip, edge, 1), zeros.type),
            _load_coefficient(builder, edge, CAP, zeros),
        )
        for bit, total in enumerate(totals):
            products = builder.mul(builder.lshr(bits, splat(builder, bit, bits)), caps)
            builder.store(builder.add(builder.load(total), products), total)
    for bit, (total, higher) in enumerate(pairwise([*map(builder.load, totals), zeros])):
        store(builder, sums, builder.sub(total, builder.add(higher, higher)), bit * zeros.type.count)


@define_intrinsic()
def sum_byte_columns(
    builder: ir.IRBuilder, sums: ir.Value, strip: ir.Value, edges: ir.Value, field_count: ir.Value
) -> None:
    """Store a strip's sums of `slope * min(factor, cap)` over the edges. Here a cap is one byte.

    Byte `2 * i` of a column's strip belongs to lane `i`, and byte `2 * i + 1` to lane `i + STRIP_SIZE // 2`.
    Whole words are multiplied, as in `sum_bit_columns`.
    """
    zeros = ir.VectorType(_SHORT, STRIP_SIZE // 2)(None)
    totals = [cgutils.alloca_once_value(builder, zeros) for _ in range(2)]
    with emit_loop(builder, field_count, EDGE_FIELDS) as (first, _):
        edge = emit_offset(builder, edges, first)
        factors = _emit_column(builder, strip, edge, 8)
        capped = _emit_extremum(builder, "umin", factors, _load_coefficient(builder, edge, CAP, factors))
        words, slopes = builder.bitcast(capped, zeros.type), _load_coefficient(builder, edge, SLOPE, zeros)
        for total, values in zip(totals, (words, builder.lshr(words, splat(builder, 8, words))), strict=True):
            builder.store(builder.add(builder.load(total), builder.mul(values, slopes)), total)
    words, upper = map(builder.load, totals)
    store(builder, sums, builder.sub(words, builder.shl(upper, splat(builder, 8, upper))))
    store(builder, sums, upper, STRIP_SIZE // 2)


@define_intrinsic()
def sum_short_columns(
    builder: ir.IRBuilder, sums: ir.Value, strip: ir.Value, edges: ir.Value, field_count: ir.Value
) -> None:
    """Store a strip's sums of the edges' envelopes. A column has 16-bit factors, in which 0 means no edge."""
    zeros = ir.VectorType(_SHORT, STRIP_SIZE)(None)
    total = cgutils.alloca_once_value(builder, zeros)
    with emit_loop(builder, field_count, EDGE_FIELDS) as (first, _):
        edge = emit_offset(builder, edges, first)
        factors = builder.bitcast(_emit_column(builder, strip, edge, 16), zeros.type)
        is_absent = builder.icmp_unsigned("==", factors, zeros)
        values = builder.select(is_absent, zeros, _emit_envelope(builder, factors, edge))
        builder.store(builder.add(builder.load(total), values), total)
    store(builder, sums, builder.load(total))


@define_intrinsic(types.int64)
def find_maxima(builder: ir.IRBuilder, sums: ir.Value, size: ir.Value, lane_shift: ir.Value) -> ir.Value:
    """Return the pair of the maxima of `size` lanes, a multiple of `BLOCK_SIZE`."""
    best = cgutils.alloca_once_value(builder, ir.VectorType(_SHORT, BLOCK_SIZE // 2)(None))
    with emit_loop(builder, size, BLOCK_SIZE) as (start, _):
        for half in (0, BLOCK_SIZE // 2):
            lanes = load(builder, emit_offset(builder, sums, start), BLOCK_SIZE // 2, half)
            builder.store(_emit_extremum(builder, "umax", builder.load(best), lanes), best)
    lanes = builder.load(best)
    while (half := lanes.type.count // 2) > 1:
        halves = (shuffle(builder, lanes, lanes, range(first, first + half)) for first in (0, half))
        lanes = _emit_extremum(builder, "umax", *halves)
    merged = _emit_extremum(builder, "umax", lanes, shuffle(builder, lanes, lanes, (1, 0)))
    pairs = (builder.zext(builder.bitcast(pair, INT), WORD) for pair in (lanes, merged))
    return builder.select(builder.icmp_signed("!=", lane_shift, WORD(0)), *pairs)


@define_intrinsic(types.int64)
def mask_sums_at_least(builder: ir.IRBuilder, sums: ir.Value, thresholds: ir.Value) -> ir.Value:
    """Return a mask of the `BLOCK_SIZE` lanes that are at least their value in the pair `thresholds`."""
    lanes = load(builder, sums, BLOCK_SIZE)
    return pack_mask(builder, builder.icmp_unsigned(">=", lanes, _splat_pair(builder, thresholds, lanes)))


@define_intrinsic()
def unpack_sums(
    builder: ir.IRBuilder, out: ir.Value, pairs: ir.Value, lane: ir.Value, unit: ir.Value
) -> None:
    """Store one half of `LANES` pairs, multiplied by `unit`."""
    packed = load(builder, pairs, LANES)
    halves = builder.lshr(packed, splat(builder, builder.mul(lane, WORD(16)), packed))
    values = builder.sitofp(builder.and_(halves, splat(builder, 0xFFFF, packed)), ir.VectorType(FLOAT, LANES))
    store(builder, out, builder.fmul(values, splat(builder, unit, values)))


@define_intrinsic()
def store_gated_bounds(
    builder: ir.IRBuilder, out: ir.Value, bounds: ir.Value, pairs: ir.Value, min_gate: ir.Value
) -> None:
    """Store `LANES` bounds: -inf where a pair's upper half is below `min_gate`, else inf for NaN or -inf."""
    lanes, packed = load(builder, bounds, LANES), load(builder, pairs, LANES)
    is_known = builder.fcmp_ordered(">", lanes, splat(builder, MIN_BOUND, lanes))
    lanes = builder.select(is_known, lanes, splat(builder, math.inf, lanes))
    gates = builder.lshr(packed, splat(builder, 16, packed))
    is_open = builder.icmp_signed(">=", gates, splat(builder, min_gate, gates))
    store(builder, out, builder.select(is_open, lanes, splat(builder, -math.inf, lanes)))
