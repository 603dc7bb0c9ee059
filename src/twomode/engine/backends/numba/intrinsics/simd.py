"""Intrinsics for raw pointers, bit masks and float64 vectors.

A raw pointer needs no negative-index check and is passed in one register, which speeds up both the loops and
their compilation. A vector operation reads and writes all of its lanes, so buffers need `PADDING` elements at
the end. Callers omit the `builder` argument.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import intrinsic

from twomode.engine.backends.numba.intrinsics.llvm import (
    BIT,
    BYTE,
    FLOAT,
    HAS_BYTE_COMPRESS,
    INT,
    WORD,
    Intrinsic,
    define_intrinsic,
    emit_call,
    emit_loop,
    emit_offset,
    emit_prefetch,
    hide_from_optimizer,
    load,
    make_constant_vector,
    pack_mask,
    shuffle,
    splat,
    store,
)

LANES = 8  # float64 values in one vector
BLOCK_SIZE = 64  # targets that one mask covers
WIDE_LANES = 16  # elements in one double-width vector

# Numba compiles a helper once more for each integer literal that is passed to it.
drop_literal = cast("Callable[[int], int]", np.int64)


def _get_pointer_type(value_type: types.Type) -> types.Type:
    """Return a Numba type with each array replaced by a pointer, recursively in tuples."""
    if isinstance(value_type, types.BaseTuple):
        fields = [_get_pointer_type(field) for field in value_type]
        return types.BaseTuple.from_types(fields, getattr(value_type, "instance_class", None))
    return types.CPointer(value_type.dtype) if isinstance(value_type, types.Array) else value_type


def _emit_pointer_value(
    context: BaseContext, builder: ir.IRBuilder, value_type: types.Type, value: ir.Value
) -> ir.Value:
    """Emit the conversion of `value` to the type that `_get_pointer_type` returns."""
    if isinstance(value_type, types.BaseTuple):
        fields = zip(value_type, cgutils.unpack_tuple(builder, value), strict=True)
        members = [_emit_pointer_value(context, builder, *field) for field in fields]
        return context.make_tuple(builder, _get_pointer_type(value_type), members)
    return (
        context.make_array(value_type)(context, builder, value).data
        if isinstance(value_type, types.Array)
        else value
    )


def _type_pointers(_: object, structure_type: types.Type) -> tuple[object, Callable[..., ir.Value]]:
    """Return the signature and the code generator of the conversion to pointers."""

    def codegen(
        context: BaseContext, builder: ir.IRBuilder, _: object, values: tuple[ir.Value, ...]
    ) -> ir.Value:
        return _emit_pointer_value(context, builder, structure_type, values[0])

    return _get_pointer_type(structure_type)(structure_type), codegen


# Converts a tuple of arrays to the same tuple of raw pointers.
to_pointers: Intrinsic = intrinsic(_type_pointers)


@define_intrinsic(None)
def offset_pointer(builder: ir.IRBuilder, pointer: ir.Value, offset: ir.Value) -> ir.Value:
    """Return `pointer + offset`, in elements."""
    return emit_offset(builder, pointer, offset)


@define_intrinsic(types.int64)
def advance_index(builder: ir.IRBuilder, index: ir.Value, amount: ir.Value) -> ir.Value:
    """Return `index + amount` behind an optimization barrier, which keeps a short loop from unrolling."""
    return hide_from_optimizer(builder, builder.add(index, amount))


prefetch = define_intrinsic()(emit_prefetch)


@define_intrinsic(types.int64)
def find_lowest_bit(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    """Return the index of the lowest set bit."""
    return builder.cttz(mask, BIT(0))


@define_intrinsic(types.int64)
def get_bit_length(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    """Return the number of bits that represent `number`."""
    return builder.sub(WORD(64), builder.ctlz(number, BIT(0)))


@define_intrinsic(types.int64)
def count_bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    """Return the number of set bits."""
    return builder.ctpop(mask)


@define_intrinsic(types.int64)
def mask_low_bits(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    """Return a mask of the lowest `count` bits, at most 64."""
    is_full = builder.icmp_signed(">=", count, WORD(BLOCK_SIZE))
    return builder.select(is_full, WORD(-1), builder.sub(builder.shl(WORD(1), count), WORD(1)))


@define_intrinsic(types.int64)
def extract_set_bits(builder: ir.IRBuilder, out: ir.Value, mask: ir.Value, base: ir.Value) -> ir.Value:
    """Store `base` plus the index of each set bit, and return their number. It may write into the padding."""
    size = builder.ctpop(mask)
    if HAS_BYTE_COMPRESS:
        indices, flags = (
            make_constant_vector(BYTE, range(BLOCK_SIZE)),
            builder.bitcast(mask, ir.VectorType(BIT, BLOCK_SIZE)),
        )
        indices = emit_call(
            builder, "llvm.experimental.vector.compress.v64i8", indices.type, indices, flags, indices
        )

        def store_chunk(first: int) -> None:
            chunk = builder.zext(
                shuffle(builder, indices, indices, range(first, first + WIDE_LANES)),
                ir.VectorType(INT, WIDE_LANES),
            )
            store(builder, out, builder.add(chunk, splat(builder, base, chunk)), first)

        store_chunk(0)
        with builder.if_then(builder.icmp_signed(">", size, WORD(WIDE_LANES)), likely=False):
            for first in range(WIDE_LANES, BLOCK_SIZE, WIDE_LANES):
                store_chunk(first)
        return size
    remaining = cgutils.alloca_once_value(builder, mask)
    with emit_loop(builder, size, 4) as (first, _):
        for lane in range(4):
            bits = builder.load(remaining)
            index = builder.trunc(builder.add(base, builder.cttz(bits, BIT(0))), INT)
            builder.store(index, emit_offset(builder, emit_offset(builder, out, first), lane))
            builder.store(builder.and_(bits, builder.sub(bits, WORD(1))), remaining)
    return size


@define_intrinsic(types.int64)
def extract_set_lanes(builder: ir.IRBuilder, out: ir.Value, mask: ir.Value, base: ir.Value) -> ir.Value:
    """Like `extract_set_bits` for a mask of `LANES` bits, by a table lookup that has no branch."""
    lanes = [lane for bits in range(2**LANES) for lane in sorted(range(LANES), key=lambda i: ~bits >> i & 1)]
    table = cgutils.global_constant(builder, "set_lanes", cgutils.make_bytearray(bytes(lanes)))
    row = load(builder, builder.bitcast(table, BYTE.as_pointer()), LANES, builder.mul(mask, WORD(LANES)))
    indices = builder.zext(row, ir.VectorType(INT, LANES))
    store(builder, out, builder.add(indices, splat(builder, base, indices)))
    return builder.ctpop(mask)


@define_intrinsic()
def clear_bytes(builder: ir.IRBuilder, pointer: ir.Value, count: ir.Value) -> None:
    """Set `count` bytes to zero."""
    cgutils.memset(builder, pointer, count, 0)


@define_intrinsic(types.int64)
def mask_values_at_least(builder: ir.IRBuilder, values: ir.Value, threshold: ir.Value) -> ir.Value:
    """Return a mask of the block's values that are at least `threshold`."""
    block = load(builder, values, BLOCK_SIZE)
    compare = builder.fcmp_ordered if block.type.element == FLOAT else builder.icmp_signed
    return pack_mask(builder, compare(">=", block, splat(builder, threshold, block)))


@define_intrinsic(types.int64)
def mask_products_at_least(
    builder: ir.IRBuilder, values: ir.Value, scales: ir.Value, threshold: ir.Value
) -> ir.Value:
    """Return a mask of the block's `values * scales` that are at least `threshold`."""
    block = builder.fmul(load(builder, values, BLOCK_SIZE), load(builder, scales, BLOCK_SIZE))
    return pack_mask(builder, builder.fcmp_ordered(">=", block, splat(builder, threshold, block)))


@define_intrinsic(types.int64)
def mask_touched(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    """Return a mask of the block's accumulators that are not -0.0, the marker for untouched."""
    block = builder.bitcast(load(builder, values, BLOCK_SIZE), ir.VectorType(WORD, BLOCK_SIZE))
    return pack_mask(builder, builder.icmp_signed("!=", block, splat(builder, -(2**63), block)))


@define_intrinsic(types.int64)
def mask_nonfinite(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    """Return a mask of the lanes that are infinite or NaN."""
    lanes = load(builder, values, LANES)
    difference = builder.fsub(lanes, lanes)
    return pack_mask(builder, builder.fcmp_unordered("uno", difference, difference))


@define_intrinsic()
def fill(builder: ir.IRBuilder, out: ir.Value, value: ir.Value) -> None:
    """Store `value` in `LANES` elements. Filling the end of an index list keeps a last gather in bounds."""
    store(builder, out, splat(builder, value, load(builder, out, LANES)))


@define_intrinsic()
def copy(builder: ir.IRBuilder, out: ir.Value, source: ir.Value) -> None:
    """Copy `LANES` elements."""
    store(builder, out, load(builder, source, LANES))


@define_intrinsic()
def store_negated_maxima(
    builder: ir.IRBuilder, out: ir.Value, values: ir.Value, scales: ir.Value, size: ir.Value, stride: ir.Value
) -> None:
    """Store each lane's negated maximum of `values * scales`, over vectors at `range(0, size, stride)`."""

    def load_products(start: ir.Value | int) -> ir.Value:
        return builder.fmul(
            load(builder, values, WIDE_LANES, start), load(builder, scales, WIDE_LANES, start)
        )

    best = cgutils.alloca_once_value(builder, load_products(0))
    with cgutils.for_range_slice(builder, stride, size, stride) as (start, _):
        lanes, maxima = load_products(start), builder.load(best)
        builder.store(builder.select(builder.fcmp_ordered(">", lanes, maxima), lanes, maxima), best)
    store(builder, out, builder.fneg(builder.load(best)))


@define_intrinsic()
def gather(builder: ir.IRBuilder, out: ir.Value, table: ir.Value, indices: ir.Value) -> None:
    """Set `out[lane] = table[indices[lane]]`. Integers are converted if `out` holds floats."""
    value_type = load(builder, out, LANES).type
    lanes = load(builder, table, LANES).type(ir.Undefined)
    for lane in range(LANES):
        index = builder.zext(builder.load(emit_offset(builder, indices, lane)), WORD)
        lanes = builder.insert_element(lanes, builder.load(emit_offset(builder, table, index)), INT(lane))
    store(builder, out, lanes if lanes.type == value_type else builder.uitofp(lanes, value_type))


@define_intrinsic(types.int64)
def append_targets(
    builder: ir.IRBuilder, out: ir.Value, targets: ir.Value, size: ir.Value, first: ir.Value
) -> ir.Value:
    """Copy those of `size <= WIDE_LANES` sorted targets that are at least `first`; return their number."""
    lanes = load(builder, targets, WIDE_LANES)
    skip_mask = pack_mask(builder, builder.icmp_signed("<", lanes, splat(builder, first, lanes)))
    skipped = builder.ctpop(builder.and_(skip_mask, builder.sub(builder.shl(WORD(1), size), WORD(1))))
    store(builder, out, load(builder, targets, WIDE_LANES, skipped))
    return builder.sub(size, skipped)


@define_intrinsic()
def start_product_sum(builder: ir.IRBuilder, out: ir.Value, values: ir.Value, factor: ir.Value) -> None:
    """Store `0.0 + values * factor` for `LANES` elements."""
    lanes = load(builder, values, LANES)
    store(builder, out, builder.fadd(builder.fmul(lanes, splat(builder, factor, lanes)), lanes.type(None)))


def _define_elementwise(operation: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Intrinsic:
    """Return an intrinsic `(out, a, b)` that applies `operation` to `LANES` elements."""

    def emit(builder: ir.IRBuilder, out: ir.Value, a: ir.Value, b: ir.Value) -> None:
        store(builder, out, operation(builder, load(builder, a, LANES), load(builder, b, LANES)))

    return define_intrinsic()(emit)


def _define_extremum(comparison: str) -> Intrinsic:
    """Return an elementwise minimum or maximum that propagates NaN, as NumPy does."""
    return _define_elementwise(
        lambda builder, a, b: builder.select(
            builder.or_(builder.fcmp_ordered(comparison, a, b), builder.fcmp_unordered("uno", a, a)), a, b
        )
    )


add = _define_elementwise(ir.IRBuilder.fadd)
subtract = _define_elementwise(ir.IRBuilder.fsub)
multiply = _define_elementwise(ir.IRBuilder.fmul)
divide = _define_elementwise(ir.IRBuilder.fdiv)
minimum, maximum = _define_extremum("<"), _define_extremum(">")
sqrt = _define_elementwise(lambda builder, a, _: emit_call(builder, f"llvm.sqrt.v{LANES}f64", a.type, a))
# A sum starts from 0.0, so it is never -0.0. The third argument is unused.
start_sum = _define_elementwise(lambda builder, a, _: builder.fadd(a, a.type(None)))
