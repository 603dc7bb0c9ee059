"""Build the arguments of the kernel in `kernels/quantized_filter.py`, which documents their fields."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twomode.engine.backends.numba.arrays import allocate_aligned, to_kernel_array
from twomode.engine.backends.numba.bound_programs import (
    SOURCE,
    TARGET,
    VARIABLE,
    BoundCompiler,
    BoundProgram,
    Range,
)
from twomode.engine.backends.numba.envelopes import MAX_MAGNITUDE, Envelope, build_envelopes
from twomode.engine.backends.numba.hash_layout import NO_POSTINGS, allocate_hash_table
from twomode.engine.backends.numba.intrinsics.short_sums import EDGE_FIELDS, STRIP_SIZE
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, LANES
from twomode.engine.backends.numba.kernels import quantized_filter
from twomode.engine.backends.numba.kernels.block_bounds import Blocks, FilterWorkspace
from twomode.engine.backends.numba.kernels.quantized_filter import QuantizedJob
from twomode.engine.backends.numba.kernels.quantized_sums import (
    MAX_DEGREE,
    SHORT_MAX,
    Accumulators,
    Lane,
    QuantizedIndex,
    fill_index,
)
from twomode.engine.backends.numba.structures import PADDING, Bytes, Int32s, KernelMatrix, PreparedKernel
from twomode.engine.backends.numba.sum_pruning import (
    SumLayouts,
    allocate_matches,
    allocate_registers,
    build_empty_matrices,
)
from twomode.engine.job import Job
from twomode.engine.sum_costs import LANES_PER_POSTING, find_min_filtered_paths
from twomode.formula import Expr
from twomode.runtime import Floats, Ints, map_ordered
from twomode.sparse import lengths_to_indptr

_MIN_BLOCK_COUNT, _MIN_BLOCKS_PER_RESULT = 192, 4
_POSTINGS_PER_TASK = 300_000
_MAX_SUM = 1e12 * MAX_MAGNITUDE**2  # above any product of an accumulator and its scales


class _TargetOrder(NamedTuple):
    targets: Int32s  # (blocks, block size): the targets that have an edge, with the last repeated as padding
    columns: Int32s  # (targets,): the index of each in `targets`; one past its end for the others


def prepare_quantized_filter(job: Job, matrix: KernelMatrix, layouts: SumLayouts) -> PreparedKernel:
    """Return the kernel for a job whose inverted index is `matrix`."""
    envelopes, min_path_count = build_envelopes(job), find_min_filtered_paths(job)
    is_exact = all(envelope.exact_unit for envelope in envelopes)

    @np.errstate(all="ignore")  # terms that are not finite only disable pruning
    def build_filter() -> tuple[QuantizedIndex, Blocks, QuantizedJob]:
        order, factors = _order_targets(job), _get_factors(envelopes)
        scales = _compute_block_norms(matrix, envelopes, factors, order)
        index, lanes = _build_index(job, matrix, envelopes, factors, order, scales)
        quantized = QuantizedJob(lanes, _mark_unbounded(job, envelopes), is_exact, min_path_count)
        return index, _build_blocks(job, envelopes, order, scales), quantized

    tasks: list[Callable[[], Any]] = [
        build_filter,
        lambda: build_empty_matrices() if is_exact else layouts.matrices,
        lambda: layouts.postings if min_path_count else NO_POSTINGS,
    ]
    threads = None if matrix.nnz > _POSTINGS_PER_TASK else 1
    (index, blocks, quantized), matrices, postings = map_ordered(operator.call, tasks, threads)

    def allocate_arguments() -> tuple[object, ...]:
        buffers = (
            _allocate_accumulators(index),
            _allocate_workspace(index, blocks, job.max_row_length),
            allocate_matches(job),
        )
        return (
            index,
            blocks,
            quantized,
            matrices,
            *buffers,
            postings,
            allocate_hash_table(job.target_count, min_path_count),
        )

    return PreparedKernel(
        quantized_filter.run_quantized_filter, allocate_arguments, max(min_path_count, blocks.block_count)
    )


def _order_targets(job: Job) -> _TargetOrder:
    index, rows = job.targets.inverted_index, job.targets.rows
    degrees = np.bincount(index.indices) if rows is None else rows.lengths
    connected = np.flatnonzero(degrees).astype(np.int32)
    min_block_count = max(_MIN_BLOCK_COUNT, _MIN_BLOCKS_PER_RESULT * job.max_row_length)
    block_size = (
        1 << max(len(connected) // min_block_count, BLOCK_SIZE // job.accumulator_count).bit_length() - 1
    )
    order = connected.take(_order_by_terms(job.targets.node_terms.take(connected, axis=1), block_size))
    targets = np.pad(order, (0, -len(order) % max(block_size, STRIP_SIZE)), "edge")
    columns = np.full(job.target_count, targets.size, np.int32)
    columns[order] = np.arange(len(order))
    return _TargetOrder(targets.reshape(-1, block_size), columns)


def _order_by_terms(terms: Floats, block_size: int) -> Ints:
    """Order the columns of `terms` so that each block has a narrow range of each (sort-tile-recursive)."""
    order = np.arange(terms.shape[1])
    slab_size = block_count = -(-len(order) // block_size)
    for index, values in enumerate(terms):
        by_value = np.argsort(values.take(order))
        if index:
            by_value = by_value.take(np.argsort(by_value // (slab_size * block_size), kind="stable"))
        order = order.take(by_value)
        slab_size = int(np.ceil(block_count ** (1 - (index + 1) / len(terms))))
    return order


def _compute_block_norms(
    matrix: KernelMatrix, envelopes: Sequence[Envelope], factors: Floats, order: _TargetOrder
) -> Floats | None:
    """Return the largest L2 norm of a target's factors in each block, if the factors are divided by it.

    That gives an inexact product the whole range of an accumulator in every block.
    """
    factored = [envelope for envelope in envelopes if envelope.factor is not None]
    if len(factored) != 1 or not factored[0].is_product or factored[0].exact_unit:
        return None
    squares = np.bincount(matrix.indices, np.square(factors), matrix.node_count)
    return np.sqrt(squares.take(order.targets).max(axis=1)).clip(min=1 / MAX_MAGNITUDE)


def _get_factors(envelopes: Sequence[Envelope]) -> Floats:
    """Return the factor of each posting, which the lanes share, or one value if no lane has any."""
    factors = next((envelope.factor for envelope in envelopes if envelope.factor is not None), np.ones(1))
    return to_kernel_array(factors if factors.min() >= 0 else np.nan_to_num(factors), np.float64)


def _build_index(
    job: Job,
    matrix: KernelMatrix,
    envelopes: Sequence[Envelope],
    factors: Floats,
    order: _TargetOrder,
    scales: Floats | None,
) -> tuple[QuantizedIndex, tuple[Lane, Lane]]:
    column_count, lane_shift = order.targets.size, len(envelopes) - 1
    factor_unit = next((envelope.factor_unit for envelope in envelopes if envelope.factor is not None), 1.0)
    max_factor = max(float(factors.max()), 1 / MAX_MAGNITUDE) if scales is None else 1.0
    factor_bits = 8 if factor_unit else min(32 - (column_count + LANES).bit_length(), 16)
    step = factor_unit or max_factor / (2**factor_bits - 1)
    multipliers = (
        np.full(1, 1 / step) if scales is None else (1 / step / scales).repeat(order.targets.shape[1])
    )
    lane_count, lengths = column_count << lane_shift, job.targets.inverted_index.lengths
    lane_bits = 1 if all(envelope.factor is None for envelope in envelopes) else 8 if factor_unit else 16
    min_dense_length = lane_count // LANES_PER_POSTING[lane_bits]
    is_dense = lengths >= min_dense_length
    chunk_starts = lengths_to_indptr(np.where(is_dense, 0, (lengths + LANES - 1) // LANES))
    strip_starts = lengths_to_indptr(is_dense * (lane_count // STRIP_SIZE))
    index = QuantizedIndex(
        lane_shift=lane_shift,
        column_count=column_count,
        columns=order.columns,
        factor_bits=factor_bits,
        min_dense_length=min_dense_length,
        starts=np.where(is_dense, strip_starts[:-1], chunk_starts[:-1]).astype(np.int32),
        postings=allocate_aligned(int(chunk_starts[-1]) * LANES, np.uint32),
        lane_bits=lane_bits,
        dense_factors=allocate_aligned(
            int(strip_starts[-1]) * STRIP_SIZE * lane_bits // 8, np.uint8, np.zeros
        ),
    )
    fill_rows = partial(fill_index, index, matrix, factors, multipliers, 0.0 if factor_unit else 1.0)
    blocks = job.targets.inverted_index.partition_rows(matrix.nnz // _POSTINGS_PER_TASK + 1)
    list(map_ordered(lambda rows: fill_rows(*rows), blocks))

    def build_lane(envelope: Envelope) -> Lane:
        slopes, offsets, caps = (to_kernel_array(values, np.float64) for values in envelope[:3])
        return Lane(
            slopes,
            int(len(slopes) > 1),
            offsets,
            int(len(offsets) > 1),
            caps,
            int(len(caps) > 1),
            max_factor=max_factor,
            factor_scale=step * 2**factor_bits,
            factor_error=step / max_factor,
            is_normalized=scales is not None and envelope.factor is not None,
            exact_unit=envelope.exact_unit,
        )

    return index, (build_lane(envelopes[0]), build_lane(envelopes[-1]))


def _mark_unbounded(job: Job, envelopes: Sequence[Envelope]) -> Bytes:
    """Mark the edges whose envelope is unknown for any path."""
    sources, index = job.sources, job.targets.inverted_index
    is_unbounded = np.zeros(sources.nnz, np.bool_)
    for envelope in envelopes:
        if envelope.exact_unit:
            continue
        for values in envelope[:3]:
            if np.isnan(values.min()):
                is_unbounded |= np.isnan(values)
        if envelope.factor is not None and np.isnan(envelope.factor.min()):
            is_unbounded |= (index.sum_rows(np.isnan(envelope.factor).astype(np.int32)) > 0).take(
                sources.indices
            )
    return is_unbounded.view(np.uint8)


def _build_blocks(
    job: Job, envelopes: Sequence[Envelope], order: _TargetOrder, scales: Floats | None
) -> Blocks:
    block_count, block_size = order.targets.shape
    node_terms = job.targets.node_terms.take(order.targets, axis=1)
    # Each term has a row with its minima in the blocks and one with its maxima. The scales come last.
    rows = [(reduce(terms, axis=1), terms.ravel()) for terms in node_terms for reduce in (np.min, np.max)]
    if scales is not None:
        rows.append((scales, scales.repeat(block_size)))
    terms = np.zeros((len(rows), block_count + order.targets.size + PADDING))
    for padded, row in zip(terms, rows, strict=True):
        np.concatenate(row, out=padded[:-PADDING])
    return Blocks(
        lane_shift=len(envelopes) - 1,
        size_shift=(block_size * len(envelopes)).bit_length() - 1,
        block_count=block_count,
        targets=order.targets.ravel(),
        terms=terms,
        stride=terms.shape[1],
        bound=_compile_bound(job, envelopes, node_terms, scales is not None),
        min_gate=int(min(max(job.pair_filter.min_shared, 1), SHORT_MAX + 1)),
    )


def _compile_bound(
    job: Job, envelopes: Sequence[Envelope], node_terms: Floats, has_scales: bool
) -> BoundProgram:
    """Compile the epilogue's upper bound. The last lane holds the counts, if there are any."""
    compiler = BoundCompiler()

    def get_range(leaf: Expr) -> Range:
        if leaf.op == "source":
            terms = job.node_terms[leaf.value][job.sources.lengths > 0]
            return compiler.add_range(SOURCE, leaf.value, leaf.value, terms)
        if leaf.op == "target":
            return compiler.add_range(TARGET, 2 * leaf.value, 2 * leaf.value + 1, node_terms[leaf.value])
        if leaf.op == "shared":
            low = compiler.add_constant(max(job.pair_filter.min_shared, 1))
            return Range(low, compiler.add_input(VARIABLE, 1, SHORT_MAX))
        high = compiler.add_input(VARIABLE, leaf.value, _MAX_SUM)
        if has_scales and envelopes[leaf.value].factor is not None:
            high = compiler.emit("*", high, compiler.add_input(TARGET, 2 * len(node_terms), 1))
        return Range(compiler.add_constant(envelopes[leaf.value].min_sum), high)

    return compiler.encode([compiler.bound_expression(job.targets.plan.epilogue.tree, get_range).high])


def _allocate_accumulators(index: QuantizedIndex) -> Accumulators:
    sums = allocate_aligned((index.column_count << index.lane_shift) + PADDING, np.uint16, np.zeros)
    edges, dense_edges = np.empty((2, MAX_DEGREE * EDGE_FIELDS), np.int32)
    return Accumulators(
        sums, sums.view(np.uint32), np.zeros(2), allocate_aligned(LANES, np.uint32), edges, dense_edges
    )


def _allocate_workspace(index: QuantizedIndex, blocks: Blocks, top_k: int) -> FilterWorkspace:
    block_capacity, mask_capacity = blocks.block_count + PADDING, index.column_count * 2 // BLOCK_SIZE + 1
    capacity = index.column_count + block_capacity
    return FilterWorkspace(
        registers=allocate_registers(blocks.bound),
        block_maxima=np.zeros(block_capacity, np.uint32),
        block_bounds=allocate_aligned(block_capacity, np.float64),
        taken_blocks=np.empty(block_capacity, np.int32),
        masks=np.empty(mask_capacity, np.int64),
        mask_starts=np.empty(mask_capacity, np.int32),
        candidates=np.empty(capacity, np.int32),
        candidate_sums=np.empty(capacity, np.uint32),
        bounds=allocate_aligned(capacity, np.float64),
        first_rank=np.full(1, float(top_k)),
    )
