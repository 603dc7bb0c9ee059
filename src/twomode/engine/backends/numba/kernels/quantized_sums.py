"""Add a source's paths to 16-bit accumulators, for the quantized filter.

Each sum, and `shared`, has a lane of accumulators, to which every path adds its summand's envelope
(`envelopes.py`), rounded up. Small integers need no rounding, so their sums are exact. Long posting lists are
added as dense columns.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.intrinsics import short_sums, simd
from twomode.engine.backends.numba.intrinsics.short_sums import (
    CAP,
    EDGE_FIELDS,
    OFFSET,
    SIZE,
    SLOPE,
    START,
    STRIP_SIZE,
)
from twomode.engine.backends.numba.intrinsics.simd import LANES, offset_pointer, to_pointers
from twomode.engine.backends.numba.jit import helper, inlined, kernel
from twomode.engine.backends.numba.structures import BYTE_MAX, Bytes, Int32s, KernelJob, KernelMatrix, Shorts
from twomode.runtime import Floats

type Pairs = NDArray[np.uint32]

SHORT_MAX = 65_535
MAX_DEGREE = 12_000  # of a source whose rounding errors fit in an accumulator

_MAX_ROUNDING_ERROR = 5  # of one quantized summand
_POSTINGS_PER_LINE, _PREFETCHED_LINES = 16, 5


class Lane(NamedTuple):
    """The envelope of one summand. A stride is 0 if a coefficient is the same for all edges, or else 1."""

    slopes: Floats
    slope_stride: int
    offsets: Floats
    offset_stride: int
    caps: Floats
    cap_stride: int
    max_factor: float
    factor_scale: float  # the value of a stored factor whose 16 bits would be 65,536
    factor_error: float  # the largest excess of a stored factor, relative to `max_factor`
    is_normalized: bool  # whether the factors of each target have an L2 norm of at most `max_factor`
    exact_unit: float  # the summand is a positive multiple of this and equals its envelope; or else 0


class QuantizedIndex(NamedTuple):
    """The inverted index, with the targets permuted. A column is a permuted target."""

    lane_shift: int  # 0 for one lane, 1 for two
    column_count: int  # a multiple of STRIP_SIZE
    columns: Int32s  # (targets,): the column of each; `column_count` for one without edges
    factor_bits: int
    min_dense_length: int  # of the lists that are stored as dense columns
    starts: Int32s  # (neighbors,): each list's offset, in LANES of `postings` or strips of `dense_factors`
    postings: Pairs  # the column, and below it the factor. A list is padded with columns past `column_count`
    lane_bits: int  # in a dense column: 1 if no lane has factors, 8 if they are exact, or else 16
    dense_factors: Bytes


class Accumulators(NamedTuple):
    """One thread's accumulators."""

    sums: Shorts  # (column_count + LANES, lanes)
    sum_pairs: Pairs  # a view of `sums`
    units: Floats  # (2,): the value of 1 in each lane
    increments: Pairs  # (LANES,)
    edges: Int32s  # (MAX_DEGREE, EDGE_FIELDS): the source's edges whose lists are scattered
    dense_edges: Int32s  # the same shape: those that have a column


@kernel
def fill_index(
    index_arrays: QuantizedIndex,
    matrix_arrays: KernelMatrix,
    factors: Floats,
    multipliers: Floats,
    bias: float,
    first: int,
    last: int,
) -> None:
    """Write the postings and the zeroed columns of the neighbors in `[first, last)`.

    A stored factor is `factor * multiplier + bias`, truncated. `factors` and `multipliers`, which are
    indexed by posting and by column, may have one value for all.
    """
    index, matrix = to_pointers(index_arrays), to_pointers(matrix_arrays)
    factor_stride, multiplier_stride = len(factors) > 1, len(multipliers) > 1
    for neighbor in range(first, last):
        start, stop = matrix.indptr[neighbor], matrix.indptr[neighbor + 1]
        dense = offset_pointer(
            index.dense_factors, index.starts[neighbor] * STRIP_SIZE // 8 * index.lane_bits
        )
        postings = offset_pointer(index.postings, index.starts[neighbor] * LANES)
        if stop - start < index.min_dense_length:
            for i in range(stop - start, stop - start + LANES - 1 & -LANES):
                postings[i] = index.column_count + i % LANES << index.factor_bits
        for entry in range(start, stop):
            column = index.columns[matrix.indices[entry]]
            value = factors[entry * factor_stride] * multipliers[column * multiplier_stride] + bias
            factor = min(int(value), (1 << index.factor_bits) - 1)
            if stop - start < index.min_dense_length:
                postings[entry - start] = column << index.factor_bits | factor
                continue
            for lane in (column << index.lane_shift, (column << index.lane_shift) + index.lane_shift):
                if index.lane_bits == 1:
                    dense[lane // STRIP_SIZE * 16 | lane & 15] |= 1 << (lane >> 4 & 7)
                elif index.lane_bits == 8:
                    dense[lane & -STRIP_SIZE | lane * 2 & STRIP_SIZE - 1 | lane * 2 // STRIP_SIZE & 1] = (
                        factor
                    )
                else:
                    dense[2 * lane] = factor << 16 - index.factor_bits
                    dense[2 * lane + 1] = factor >> index.factor_bits - 8


@helper
def _choose_scale(lane: Lane, is_unbounded: Bytes, edge: int, last_edge: int) -> float:
    """Return the multiplier of a source's summands, or 0 if its accumulators could overflow."""
    total, squares, peak, degree = 0.0, 0.0, 1e-100, last_edge - edge
    while edge < last_edge:
        if not is_unbounded[edge]:
            term = (
                lane.slopes[edge * lane.slope_stride] * lane.max_factor
                + lane.offsets[edge * lane.offset_stride]
            )
            total += min(term, lane.caps[edge * lane.cap_stride])
            squares, peak = squares + term * term, max(peak, term)
        edge = simd.advance_index(edge, 1)
    if lane.exact_unit:
        return 1 / lane.exact_unit if total <= SHORT_MAX * lane.exact_unit else 0.0
    if lane.is_normalized:  # the Cauchy-Schwarz inequality
        total = math.sqrt(squares) + total * lane.factor_error
    return (SHORT_MAX - _MAX_ROUNDING_ERROR * degree) / max(total, peak * (1 + 2 * lane.factor_error))


@inlined
def _quantize_envelope(lane: Lane, edge: int, scale: float) -> tuple[int, int, int]:
    """Return an edge's coefficients in fixed point, rounded up, and positive so that 0 means no path."""
    slope = math.ceil(lane.slopes[edge * lane.slope_stride] * scale * lane.factor_scale)
    offset = math.ceil(lane.offsets[edge * lane.offset_stride] * scale) + (lane.exact_unit == 0)
    return slope, offset, math.ceil(min(max(lane.caps[edge * lane.cap_stride] * scale, 1.0), SHORT_MAX))


@inlined
def _convert_to_bytes(slope: int, cap: int) -> tuple[int, int]:
    """Return the slope and the cap for `sum_byte_columns`. A constant envelope equals its cap."""
    return (slope >> 8, min(cap, BYTE_MAX) * 0x101) if slope else (cap, 0x101)


@helper
def accumulate_paths(
    job: KernelJob,
    index: QuantizedIndex,
    lanes: tuple[Lane, Lane],
    is_unbounded: Bytes,
    state: Accumulators,
    source: int,
) -> bool:
    """Set the accumulators and their units from the source's bounded edges. Return False on overflow."""
    first_edge, last_edge, indptr = (
        job.sources.indptr[source],
        job.sources.indptr[source + 1],
        job.inverted_index.indptr,
    )
    scale = second_scale = _choose_scale(lanes[0], is_unbounded, first_edge, last_edge)
    if index.lane_shift:
        second_scale = _choose_scale(lanes[1], is_unbounded, first_edge, last_edge)
    if last_edge - first_edge > MAX_DEGREE or scale == 0 or second_scale == 0:
        return False
    # The margin covers the rounding of the exact sum.
    state.units[0] = lanes[0].exact_unit if lanes[0].exact_unit else (1 + 1e-9) / scale
    state.units[1] = lanes[1].exact_unit if lanes[1].exact_unit else (1 + 1e-9) / second_scale
    sparse_end, dense_end = 0, 0
    for edge in range(first_edge, last_edge):
        if is_unbounded[edge]:
            continue
        slope, offset, cap = second_slope, second_offset, second_cap = _quantize_envelope(
            lanes[0], edge, scale
        )
        if index.lane_shift:
            second_slope, second_offset, second_cap = _quantize_envelope(lanes[1], edge, second_scale)
        neighbor = job.sources.indices[edge]
        size = indptr[neighbor + 1] - indptr[neighbor]
        if size < index.min_dense_length:
            fields, sparse_end = offset_pointer(state.edges, sparse_end), sparse_end + EDGE_FIELDS
        else:
            fields, dense_end = offset_pointer(state.dense_edges, dense_end), dense_end + EDGE_FIELDS
            if index.lane_bits == 8:
                slope, cap = _convert_to_bytes(slope, cap)
                second_slope, second_cap = _convert_to_bytes(second_slope, second_cap)
        fields[SLOPE], fields[OFFSET] = slope | second_slope << 16, offset | second_offset << 16
        fields[CAP], fields[START], fields[SIZE] = cap | second_cap << 16, index.starts[neighbor], size
    first = 0
    while first < index.column_count << index.lane_shift:
        sums, strip = (
            offset_pointer(state.sums, first),
            offset_pointer(index.dense_factors, first * index.lane_bits >> 3),
        )
        if dense_end == 0:
            simd.clear_bytes(sums, 2 * STRIP_SIZE)
        elif index.lane_bits == 1:
            short_sums.sum_bit_columns(sums, strip, state.dense_edges, dense_end)
        elif index.lane_bits == 8:
            short_sums.sum_byte_columns(sums, strip, state.dense_edges, dense_end)
        else:
            short_sums.sum_short_columns(sums, strip, state.dense_edges, dense_end)
        first = simd.advance_index(first, STRIP_SIZE)
    first = 0
    while first < sparse_end:
        fields = offset_pointer(state.edges, first)
        upcoming = offset_pointer(state.edges, min(first + 2 * EDGE_FIELDS, sparse_end - EDGE_FIELDS))
        for line in range(_PREFETCHED_LINES):
            posting = upcoming[START] * LANES + min(line * _POSTINGS_PER_LINE, upcoming[SIZE])
            simd.prefetch(offset_pointer(index.postings, posting))
        increments = state.increments
        if index.lane_shift and index.lane_bits > 1:
            short_sums.scatter_postings(
                state.sum_pairs, index.postings, fields, index.factor_bits, increments
            )
        elif index.lane_shift:
            short_sums.scatter_postings(state.sum_pairs, index.postings, fields, index.factor_bits, None)
        elif index.lane_bits > 1:
            short_sums.scatter_postings(state.sums, index.postings, fields, index.factor_bits, increments)
        else:
            short_sums.scatter_postings(state.sums, index.postings, fields, index.factor_bits, None)
        first = simd.advance_index(first, EDGE_FIELDS)
    return True


@inlined
def take_sums(sums: Shorts, column: int, lane_shift: int) -> int:
    """Return the pair of a column's accumulators, and set them to 0."""
    first = column << lane_shift
    pair = sums[first] | sums[first + lane_shift] << 16
    sums[first] = sums[first + lane_shift] = 0
    return int(pair)
