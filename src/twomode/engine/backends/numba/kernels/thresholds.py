"""Find a lower bound on the k-th largest of many values, and list the values that reach it."""

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.llvm import (
    INT,
    WORD,
    define_intrinsic,
    load,
    make_constant_vector,
    shuffle,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, LANES, extract_set_bits, offset_pointer
from twomode.engine.backends.numba.intrinsics.sorting_networks import sort_lowest
from twomode.engine.backends.numba.jit import helper
from twomode.engine.backends.numba.structures import Int32s, Numbers
from twomode.runtime import Floats


@define_intrinsic()
def _store_coarse_keys(
    builder: ir.IRBuilder, keys: ir.Value, values: ir.Value, size: ir.Value, stride: ir.Value
) -> None:
    """Store each lane's maximum over the vectors at `range(0, size, stride)`.

    A key is the upper half of the float, as an integer that sorts in the reverse order.
    """
    best = cgutils.alloca_once_value(builder, make_constant_vector(INT, [-(2**31)] * LANES))
    with cgutils.for_range_slice(builder, WORD(0), size, stride) as (start, _):
        halves = builder.bitcast(load(builder, values, LANES, start), ir.VectorType(INT, 2 * LANES))
        upper = shuffle(builder, halves, halves, range(1, 2 * LANES, 2))
        flips = builder.lshr(builder.ashr(upper, splat(builder, 31, upper)), splat(builder, 1, upper))
        lanes, maxima = builder.xor(upper, flips), builder.load(best)
        builder.store(builder.select(builder.icmp_signed(">", lanes, maxima), lanes, maxima), best)
    store(builder, keys, builder.not_(builder.load(best)))


@helper
def list_at_least(values: Numbers, size: int, threshold: float, out: Int32s) -> int:
    """Write the index of each value that reaches `threshold`, and return their number."""
    count, start = 0, 0
    while start < size:
        mask = simd.mask_values_at_least(offset_pointer(values, start), threshold)
        count += extract_set_bits(offset_pointer(out, count), mask & simd.mask_low_bits(size - start), start)
        start = simd.advance_index(start, BLOCK_SIZE)
    return count


@helper
def count_at_least(values: Floats, size: int, threshold: float) -> int:
    count, start = 0, 0
    while start < size:
        mask = simd.mask_values_at_least(offset_pointer(values, start), threshold)
        count += simd.count_bits(mask & simd.mask_low_bits(size - start))
        start = simd.advance_index(start, BLOCK_SIZE)
    return count


@helper
def raise_threshold(
    threshold: float, values: Floats, size: int, k: int, groups_per_result: int, keys: Int32s
) -> float:
    """Return the larger of `threshold` and a lower bound on the k-th largest value.

    The bound is the k-th largest of the maxima of interleaved groups, rounded down to 20 bits of precision.
    For -inf that gives NaN, which does not raise the threshold.
    """
    if size < k:
        return threshold
    group_count, i = (groups_per_result * k + BLOCK_SIZE - 1) & -BLOCK_SIZE, 0
    simd.fill(offset_pointer(values, size), -np.inf)
    while i < min(size, group_count):
        _store_coarse_keys(offset_pointer(keys, i), offset_pointer(values, i), size - i, group_count)
        i = simd.advance_index(i, LANES)
    sort_lowest(keys, min(size, group_count), k)
    bits = ~np.int64(keys[k - 1]) << 32
    bound = float(np.int64(bits if bits >= 0 else bits ^ (2**63 - 1)).view(np.float64))
    return bound if bound > threshold else threshold
