"""Sort int32 or float64 keys with bitonic sorting networks, which have no branch to mispredict.

A run of 64 keys is sorted in eight vectors. Longer inputs merge such runs, and need padding to a whole run.

Reference: Batcher (1968), "Sorting networks and their applications".
"""

import math

from llvmlite import ir

from twomode.engine.backends.numba.intrinsics.llvm import (
    FLOAT,
    INT,
    Intrinsic,
    define_intrinsic,
    emit_call,
    load,
    make_constant_vector,
    shuffle,
    splat,
    store,
)
from twomode.engine.backends.numba.intrinsics.simd import LANES, offset_pointer
from twomode.engine.backends.numba.jit import helper
from twomode.engine.backends.numba.structures import (
    Numbers,
)

RUN_LENGTH = LANES * LANES


def _emit_min_max(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Emit the elementwise minimum and maximum of two vectors."""
    if a.type.element != FLOAT:
        in_order = builder.icmp_signed("<", a, b)
        return builder.select(in_order, a, b), builder.select(in_order, b, a)
    low, high = (
        emit_call(builder, f"llvm.{end}num.v{a.type.count}f64", a.type, a, b) for end in ("min", "max")
    )
    for value in (low, high):
        value.fastmath.update(("nnan", "nsz"))  # which makes each a single instruction
    return low, high


def _emit_stage(
    builder: ir.IRBuilder, rows: list[ir.Value], row_flips: int, lane_flips: int
) -> list[ir.Value]:
    """Emit a compare-exchange of each key with the one whose row and lane differ in the given bits.

    The lane is the more significant part of a key's index.
    """
    upper = 1 << lane_flips.bit_length() >> 1
    result = []
    for row_index, row in enumerate(rows):
        other = rows[row_index ^ row_flips]
        low, high = _emit_min_max(
            builder, row, shuffle(builder, other, other, (lane ^ lane_flips for lane in range(LANES)))
        )
        takes_max = [
            lane & upper if lane_flips else row_index > row_index ^ row_flips for lane in range(LANES)
        ]
        result.append(
            shuffle(builder, low, high, (lane + LANES * bool(takes_max[lane]) for lane in range(LANES)))
        )
    return result


def _define_sorting_network(row_count: int) -> Intrinsic:
    """Return an intrinsic `(keys, size)` that pads and sorts `row_count` vectors."""

    def emit(builder: ir.IRBuilder, keys: ir.Value, size: ir.Value) -> None:
        rows = []
        for start in range(0, row_count * LANES, LANES):
            row = load(builder, keys, LANES, start)
            indices, key_type = make_constant_vector(INT, range(start, start + LANES)), row.type.element
            padding = splat(builder, math.inf if key_type == FLOAT else 2 ** (key_type.width - 1) - 1, row)
            rows.append(
                builder.select(builder.icmp_signed("<", indices, splat(builder, size, indices)), row, padding)
            )
        # Adjacent keys are in one lane of successive rows, so most stages need no shuffle.
        for level in range(1, (row_count * LANES).bit_length()):
            for flips in (2**level - 1, *(2**bit for bit in reversed(range(level - 1)))):
                rows = _emit_stage(builder, rows, flips % row_count, flips // row_count)
        for _ in range(row_count.bit_length() - 1):
            rows = [
                shuffle(builder, a, b, (first + lane // 2 + lane % 2 * LANES for lane in range(LANES)))
                for a, b in zip(rows, rows[row_count // 2 :], strict=False)
                for first in (0, LANES // 2)
            ]
        for row_index, row in enumerate(rows):
            store(builder, keys, row, row_index * LANES)

    return define_intrinsic()(emit)


_sort_run, _sort_half_run, _sort_quarter_run = (
    _define_sorting_network(LANES),
    _define_sorting_network(LANES // 2),
    _define_sorting_network(LANES // 4),
)


@define_intrinsic()
def _merge_run(builder: ir.IRBuilder, keys: ir.Value) -> None:
    """Sort one bitonic run."""
    rows = [load(builder, keys, LANES, start) for start in range(0, RUN_LENGTH, LANES)]
    for flips in (32, 16, 8, 4, 2, 1):
        rows = _emit_stage(builder, rows, flips // LANES, flips % LANES)
    for row_index, row in enumerate(rows):
        store(builder, keys, row, row_index * LANES)


def _define_compare_exchange(order: range) -> Intrinsic:
    """Return an intrinsic that compares two runs, the second in `order`, with the minima in the first."""

    def emit(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> None:
        other = load(builder, second, RUN_LENGTH)
        low, high = _emit_min_max(
            builder, load(builder, first, RUN_LENGTH), shuffle(builder, other, other, order)
        )
        store(builder, first, low)
        store(builder, second, shuffle(builder, high, high, order))

    return define_intrinsic()(emit)


_exchange_forward, _exchange_reversed = (
    _define_compare_exchange(range(RUN_LENGTH)),
    _define_compare_exchange(range(RUN_LENGTH)[::-1]),
)


@helper
def _merge_bitonic(keys: Numbers, span: int, size: int) -> None:
    """Sort the first `size` keys of a bitonic sequence of length `span`."""
    half = span >> 1
    while half >= RUN_LENGTH:
        for start in range(0, size - half, RUN_LENGTH):
            if not start & half:
                _exchange_forward(offset_pointer(keys, start), offset_pointer(keys, start + half))
        half >>= 1
    for start in range(0, size, RUN_LENGTH):
        _merge_run(offset_pointer(keys, start))


@helper
def sort_lowest(keys: Numbers, size: int, k: int) -> None:
    """Move the lowest `k` of `size` keys to the front, in ascending order. The rest are undefined."""
    if size <= RUN_LENGTH // 4:
        _sort_quarter_run(keys, size)
        return
    if size <= RUN_LENGTH // 2:
        _sort_half_run(keys, size)
        return
    for start in range(0, size, RUN_LENGTH):
        _sort_run(offset_pointer(keys, start), size - start)
    span = distance = RUN_LENGTH  # sorted sequences are `span` long, and start `distance` apart
    while distance < size:
        for start in range(0, size - distance, 2 * distance):
            first, second = offset_pointer(keys, start), offset_pointer(keys, start + distance)
            second_size = min(span, size - start - distance)
            for i in range(0, second_size, RUN_LENGTH):
                _exchange_reversed(offset_pointer(first, span - RUN_LENGTH - i), offset_pointer(second, i))
            _merge_bitonic(first, span, span)
            if span < k:
                _merge_bitonic(second, span, second_size)
        span, distance = span * (1 + (span < k)), 2 * distance
