"""Apply a polynomial of the item projection to `LANE_COUNT` signals at a time, by Horner's rule."""

from llvmlite import ir
from numba.core import cgutils

from twomode.engine.backends.numba.arrays import CsrArrays
from twomode.engine.backends.numba.intrinsics.llvm import define_intrinsic, load, splat, store
from twomode.engine.backends.numba.intrinsics.simd import offset_pointer, to_pointers
from twomode.engine.backends.numba.jit import helper, kernel
from twomode.runtime import Floats, Ints

LANE_COUNT = 16
_TRANSPOSE_TILE_SIZE = 64


@define_intrinsic()
def _sum_neighbors(
    builder: ir.IRBuilder,
    out: ir.Value,
    signals: ir.Value,
    indices: ir.Value,
    count: ir.Value,
    scale: ir.Value,
    shift: ir.Value,
) -> None:
    """Set `out = scale * signals[indices[:count]].sum(0) - shift * out`, summing in registers."""
    vector_type = ir.VectorType(ir.DoubleType(), LANE_COUNT)
    rows = builder.bitcast(signals, vector_type.as_pointer())
    accumulator = cgutils.alloca_once_value(builder, vector_type([0.0] * LANE_COUNT))
    with cgutils.for_range(builder, count) as entry:
        row = builder.gep(rows, [builder.load(builder.gep(indices, [entry.index]))])
        builder.store(builder.fadd(builder.load(accumulator), builder.load(row, align=8)), accumulator)
    total = builder.load(accumulator)
    shifted = builder.fmul(splat(builder, shift, total), load(builder, out, LANE_COUNT))
    store(builder, out, builder.fsub(builder.fmul(splat(builder, scale, total), total), shifted))


@helper
def _propagate(matrix: CsrArrays, signals: Floats, shift: float, out: Floats) -> None:
    """Set `out = diag(row_scales) @ matrix @ signals - shift * out`, for a matrix of ones and zeros."""
    indptr, indices, row_scales = matrix
    for row in range(len(row_scales)):
        out_row, neighbors = (
            offset_pointer(to_pointers(out), row * LANE_COUNT),
            offset_pointer(to_pointers(indices), indptr[row]),
        )
        degree = indptr[row + 1] - indptr[row]
        _sum_neighbors(out_row, to_pointers(signals), neighbors, degree, row_scales[row], shift)


@kernel
def filter_signals(
    user_items: CsrArrays,
    item_users: CsrArrays,
    horner_steps: Floats,
    inputs: CsrArrays,
    output_scales: Floats,
    scratch: Floats,
    cancelled: Ints,
    out: Floats,
) -> None:
    """Set each row of `out` to `output_scales` times the polynomial applied to that row of `inputs`.

    `user_items` and `item_users` hold one scale for each row in place of values. `horner_steps` has the
    shape (degree, 2), `scratch` (items + users, LANE_COUNT), and `out` (signals, items). Setting
    `cancelled[0]` stops the kernel before its next step.
    """
    indptr, indices, values = inputs
    item_count = len(output_scales)
    item_signals, user_signals = scratch[:item_count], scratch[item_count:]
    for first_row in range(0, len(out), LANE_COUNT):
        width = min(LANE_COUNT, len(out) - first_row)
        scratch.fill(0.0)
        for shift, coefficient in horner_steps:
            if cancelled[0]:
                return
            for lane in range(width):
                for entry in range(indptr[first_row + lane], indptr[first_row + lane + 1]):
                    item_signals[indices[entry], lane] += coefficient * values[entry]
            _propagate(user_items, item_signals, 0.0, user_signals)
            _propagate(item_users, user_signals, shift, item_signals)
        for start in range(0, item_count, _TRANSPOSE_TILE_SIZE):
            for lane in range(width):
                for item in range(start, min(start + _TRANSPOSE_TILE_SIZE, item_count)):
                    out[first_row + lane, item] = item_signals[item, lane] * output_scales[item]
