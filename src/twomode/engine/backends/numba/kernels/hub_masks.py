"""Count hubs from their bit masks: a positional population count.

A mask has 64 bytes for each group of eight blocks. Bit `b` of byte `j` represents counter `j` of block `b`,
so shifts alone expand a mask to its blocks.
"""

from collections.abc import Callable

from llvmlite import ir
from numba.core import cgutils

from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.llvm import (
    VECTOR_BYTES,
    WORD,
    Intrinsic,
    define_intrinsic,
    emit_loop,
    emit_offset,
    load,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE
from twomode.engine.backends.numba.jit import helper
from twomode.engine.backends.numba.structures import (
    GROUP_BLOCKS,
    Bytes,
    Int64s,
)

_NIBBLE_MAX = 15  # the largest value of a four-bit counter
_WORDS = ir.VectorType(WORD, VECTOR_BYTES // 8)


def _extract_bits(builder: ir.IRBuilder, words: ir.Value, shift: int, byte_mask: int) -> ir.Value:
    """Emit `(words >> shift) & byte_mask`, with the mask repeated in every byte."""
    shifted = builder.lshr(words, splat(builder, shift, words))
    return builder.and_(shifted, splat(builder, byte_mask * 0x0101010101010101, words))


def _emit_nibble_adder(
    builder: ir.IRBuilder, load_mask: Callable[[ir.Value], ir.Value], hub_count: ir.Value
) -> list[ir.Value]:
    """Add at most 15 masks in four-bit counters. Return a vector of byte counts for each block."""
    sums = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in range(4)]
    with emit_loop(builder, hub_count) as (hub, _):
        mask = load_mask(hub)
        for bit, total in enumerate(sums):
            builder.store(builder.add(builder.load(total), _extract_bits(builder, mask, bit, 0x11)), total)
    return [_extract_bits(builder, builder.load(total), shift, 0x0F) for shift in (0, 4) for total in sums]


def _emit_carry_save_adder(
    builder: ir.IRBuilder, load_mask: Callable[[ir.Value], ir.Value], hub_count: ir.Value
) -> list[ir.Value]:
    """Add eight masks at a time into bit planes, then transpose the planes to byte counts."""
    planes = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in range(8)]
    with emit_loop(builder, hub_count, 8) as (first, _):
        terms = [load_mask(builder.add(first, WORD(hub))) for hub in range(8)]
        for plane in planes:
            digit, carries = builder.load(plane), []
            for a, b in zip(terms[::2], terms[1::2] or [_WORDS(None)], strict=True):
                parity = builder.xor(a, b)
                carries.append(builder.or_(builder.and_(a, b), builder.and_(parity, digit)))
                digit = builder.xor(parity, digit)
            builder.store(digit, plane)
            terms = carries
    rows = [builder.load(plane) for plane in planes]
    for shift, low_bits in ((1, 0x55), (2, 0x33), (4, 0x0F)):  # an 8 by 8 bit matrix transpose
        for row in (row for row in range(8) if not row & shift):
            a, b = rows[row], rows[row + shift]
            difference = _extract_bits(
                builder, builder.xor(builder.lshr(a, splat(builder, shift, a)), b), 0, low_bits
            )
            rows[row] = builder.xor(a, builder.shl(difference, splat(builder, shift, a)))
            rows[row + shift] = builder.xor(b, difference)
    return rows


def _define_group_counter(emit_adder: Callable[..., list[ir.Value]]) -> Intrinsic:
    """Return an intrinsic that sets the counters of one group of blocks with `emit_adder`."""

    def emit(
        builder: ir.IRBuilder, out: ir.Value, masks: ir.Value, hub_offsets: ir.Value, hub_count: ir.Value
    ) -> None:
        def load_mask(hub: ir.Value) -> ir.Value:
            start = builder.add(offset, builder.load(emit_offset(builder, hub_offsets, hub)))
            return builder.bitcast(load(builder, masks, VECTOR_BYTES, start), _WORDS)

        with emit_loop(builder, WORD(BLOCK_SIZE), VECTOR_BYTES) as (offset, _):
            for block, counts in enumerate(emit_adder(builder, load_mask, hub_count)):
                store(builder, emit_offset(builder, out, offset), counts, block * BLOCK_SIZE)

    return define_intrinsic()(emit)


_count_few_hubs, _count_many_hubs = (
    _define_group_counter(_emit_nibble_adder),
    _define_group_counter(_emit_carry_save_adder),
)


@helper
def count_hubs(
    byte_counts: Bytes, masks: Bytes, hub_offsets: Int64s, hub_count: int, block_count: int
) -> None:
    """Set each counter to the number of hubs whose mask contains it, for whole groups of blocks.

    `hub_offsets` holds `hub_count` byte offsets into `masks`. It is padded here with the empty mask.
    """
    simd.fill(simd.offset_pointer(hub_offsets, hub_count), 0)
    block = 0
    while block < block_count:
        counts, group = (
            simd.offset_pointer(byte_counts, block * BLOCK_SIZE),
            simd.offset_pointer(masks, block * (BLOCK_SIZE // GROUP_BLOCKS)),
        )
        if hub_count > _NIBBLE_MAX:
            _count_many_hubs(counts, group, hub_offsets, hub_count)
        else:
            _count_few_hubs(counts, group, hub_offsets, hub_count)
        block = simd.advance_index(block, GROUP_BLOCKS)


@helper
def locate_mask_bit(permuted_index: int) -> tuple[int, int]:
    """Return the byte and the bit that represent a permuted index in a mask."""
    return permuted_index >> 9 << 6 | permuted_index & 63, permuted_index >> 6 & 7
