"""The top k of a formula with sums, by branch and bound over the targets of the largest hubs.

The targets that a source reaches through any other neighbor are all scored. The score of the rest depends
only on their terms in the hubs and their own terms, so they are points in a k-d tree, whose nodes hold the
range of each term. A best-first search with interval arithmetic finds the best k of them. The bounds add the
hubs in the same order as the scores do, so they are exact for equal points, and ties are pruned by target.

Reference: Hjaltason and Samet (1999), "Distance browsing in spatial databases".
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from twomode.engine.backends.numba.bound_programs import CONSTANT, SOURCE, TARGET, BoundProgram
from twomode.engine.backends.numba.bytecode import REGISTER_SIZE
from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.llvm import FLOAT, define_intrinsic, load, store
from twomode.engine.backends.numba.intrinsics.simd import LANES, drop_literal, offset_pointer, to_pointers
from twomode.engine.backends.numba.jit import helper, kernel
from twomode.engine.backends.numba.kernels.rescoring import (
    Matches,
    TargetMatrices,
    append_unmarked,
    compute_sums,
    mark_excluded,
    score_candidates,
    set_marks,
)
from twomode.engine.backends.numba.kernels.scoring import interpret_program
from twomode.engine.backends.numba.kernels.top_k import append_row
from twomode.engine.backends.numba.structures import Bytes, Int32s, Int64s, KernelJob, Output, Workspace
from twomode.runtime import Floats

FANOUT = 2 * LANES
# The first rows of a group: each node's smallest target, and the group of its children or -1.
MIN_TARGET, CHILD_GROUP, FIRST_TERM = range(3)


class HubTree(NamedTuple):
    """A group is `FANOUT` sibling nodes. After `FIRST_TERM`, its rows are pairs of a minimum and a maximum.

    They describe the epilogue's target terms, and then for each hub its presence (0 or 1) and its edge terms.
    """

    groups: Floats  # (groups, rows, FANOUT); the last group is the root's
    group_size: int
    root: int
    hub_indices: NDArray[np.int8]  # (neighbors,): -1 unless a hub
    hub_offsets: Int64s  # (hubs,): the offset of each hub's presence in a group
    next_targets: Int32s  # (targets,): the next target whose point is equal, or -1; only the first has a leaf
    summands: BoundProgram  # its results are the upper and the lower bound of each summand
    epilogue: BoundProgram  # its variables are the upper and the lower bound of each sum, then of `shared`


class SearchWorkspace(NamedTuple):
    hub_edges: Int64s  # (hubs,): the current source's edges to hubs
    variables: Floats  # (2 * sum_count + 4, FANOUT): the bounds of the sums, the count and the guards
    summand_registers: Floats
    epilogue_registers: Floats
    heap_bounds: Floats  # (nodes + 1,): a binary max-heap whose root is at index 1
    heap_nodes: Int64s  # the smallest target in the upper half, which breaks ties, and `CHILD_GROUP + 1`


@helper
def _run_program(
    program: BoundProgram,
    registers: Floats,
    source_terms: Floats,
    stride: int,
    rows: Floats,
    variables: Floats,
) -> Floats:
    """Load the inputs of a program for one group, run it, and return its first result."""
    for register in range(program.input_count):
        kind, row = program.inputs[2 * register], program.inputs[2 * register + 1]
        values = offset_pointer(registers, register * REGISTER_SIZE)
        if kind == SOURCE:
            simd.fill(values, source_terms[row * stride])
            simd.fill(offset_pointer(values, LANES), source_terms[row * stride])
        elif kind != CONSTANT:
            lanes = offset_pointer(rows if kind == TARGET else variables, row * FANOUT)
            simd.copy(values, lanes)
            simd.copy(offset_pointer(values, LANES), offset_pointer(lanes, LANES))
    return interpret_program(program.code, registers, drop_literal(FANOUT))


@define_intrinsic()
def _add_summand_bounds(
    builder: ir.IRBuilder, variables: ir.Value, highs: ir.Value, lows: ir.Value, presence: ir.Value
) -> None:
    """Add one hub's summand to the two bounds of a sum. A target without the hub adds 0."""
    zeros = ir.VectorType(FLOAT, FANOUT)(None)
    has_all, has_any = (
        builder.fcmp_ordered("!=", load(builder, presence, FANOUT, row), zeros) for row in (0, FANOUT)
    )
    for offset, bounds, comparison in ((0, highs, ">"), (FANOUT, lows, "<")):
        values = load(builder, bounds, FANOUT)
        is_extreme = builder.fcmp_unordered(comparison, values, zeros)  # so NaN is added too
        values = builder.select(builder.or_(has_all, builder.and_(has_any, is_extreme)), values, zeros)
        store(builder, variables, builder.fadd(load(builder, variables, FANOUT, offset), values), offset)


@helper
def _bound_group(
    job: KernelJob, tree: HubTree, state: SearchWorkspace, source: int, hub_count: int, rows: Floats
) -> Floats:
    """Return the upper bounds of a group, and leave those of its counts in `state.variables`."""
    sources, registers = job.sources, state.summand_registers
    counts = offset_pointer(state.variables, 2 * job.sum_count * FANOUT)
    simd.clear_bytes(state.variables, 8 * FANOUT * (2 * job.sum_count + 4))
    for hub in range(hub_count):
        edge = state.hub_edges[hub]
        presence = offset_pointer(rows, tree.hub_offsets[tree.hub_indices[sources.indices[edge]]])
        source_terms = offset_pointer(sources.edge_terms, edge)
        guards = _run_program(tree.summands, registers, source_terms, sources.nnz, presence, rows)
        for output in range(0, 2 * job.sum_count, 2):
            _add_summand_bounds(
                offset_pointer(state.variables, output * FANOUT),
                offset_pointer(registers, tree.summands.outputs[output] * REGISTER_SIZE),
                offset_pointer(registers, tree.summands.outputs[output + 1] * REGISTER_SIZE),
                presence,
            )
        # The count is a sum of ones, and a guard that is not finite makes its sum so.
        _add_summand_bounds(counts, offset_pointer(presence, FANOUT), presence, presence)
        _add_summand_bounds(offset_pointer(counts, 2 * FANOUT), guards, guards, presence)
    for i in range(FANOUT):
        counts[FANOUT + i] = max(counts[FANOUT + i], job.min_shared)
    source_terms = offset_pointer(sources.node_terms, source)
    return _run_program(
        tree.epilogue, state.epilogue_registers, source_terms, sources.node_count, rows, state.variables
    )


@helper
def _sift_up(bounds: Floats, nodes: Int64s, index: int, bound: float, node: int) -> None:
    """Insert an entry into the heap, starting from the vacant leaf `index`."""
    while index > 1:
        parent = index >> 1
        if (bounds[parent] > bound) | ((bounds[parent] == bound) & (nodes[parent] < node)):
            break
        bounds[index], nodes[index], index = bounds[parent], nodes[parent], parent
    bounds[index], nodes[index] = bound, node


@helper
def _remove_root(bounds: Floats, nodes: Int64s, size: int) -> None:
    index = 1
    while 2 * index < size:
        left, right = 2 * index, 2 * index + 1
        child = left + (
            (bounds[right] > bounds[left]) | ((bounds[right] == bounds[left]) & (nodes[right] < nodes[left]))
        )
        child = min(child, size - 1)
        bounds[index], nodes[index], index = bounds[child], nodes[child], child
    _sift_up(bounds, nodes, index, bounds[size], nodes[size])


@helper
def _search_tree(
    job: KernelJob,
    tree: HubTree,
    state: SearchWorkspace,
    source: int,
    hub_count: int,
    marks: Bytes,
    candidates: Int32s,
    size: int,
) -> int:
    """Mark and append the best k unmarked targets, and all whose score is unknown. Return the new size."""
    bounds, nodes, group, heap_size, missing_count = (
        state.heap_bounds,
        state.heap_nodes,
        tree.root,
        0,
        job.top_k,
    )
    counts = offset_pointer(state.variables, 2 * job.sum_count * FANOUT)
    while missing_count:
        if group >= 0:
            rows, i = offset_pointer(tree.groups, group * tree.group_size), 0
            group_bounds = _bound_group(job, tree, state, source, hub_count, rows)
            while i < FANOUT:
                bound = group_bounds[i] + (counts[2 * FANOUT + i] + counts[3 * FANOUT + i]) * 0.0
                bound = bound if bound > -np.inf else np.inf
                if (counts[i] >= job.min_shared) & (bound >= job.min_weight):
                    heap_size += 1
                    node = int(rows[MIN_TARGET * FANOUT + i]) << 32 | int(rows[CHILD_GROUP * FANOUT + i]) + 1
                    _sift_up(bounds, nodes, heap_size, bound, node)
                i = simd.advance_index(i, 1)
        if heap_size == 0:
            break
        target, group = nodes[1] >> 32, (nodes[1] & 2**32 - 1) - 1
        bound = bounds[1]
        if group < 0 and not marks[target]:
            candidates[size], marks[target] = target, 1
            size += 1
            missing_count -= bound < np.inf
        _remove_root(bounds, nodes, heap_size)
        if group < 0 and tree.next_targets[target] >= 0:
            _sift_up(bounds, nodes, heap_size, bound, drop_literal(tree.next_targets[target]) << 32)
        else:
            heap_size -= 1
    return size


@kernel
def run_hub_search(
    job_arrays: KernelJob,
    workspace_arrays: Workspace,
    output_arrays: Output,
    start: int,
    stop: int,
    bound_job_arrays: KernelJob,
    tree_arrays: HubTree,
    matrix_arrays: TargetMatrices,
    state_arrays: SearchWorkspace,
    match_arrays: Matches,
) -> int:
    """Compute the output rows of the sources in `[start, stop)`. Return as `run_sparse_accumulator`.

    The tree bounds the formula of `bound_job_arrays`, which has the same values.
    """
    job, workspace, output = to_pointers((job_arrays, workspace_arrays, output_arrays))
    bound_job, tree, state = to_pointers((bound_job_arrays, tree_arrays, state_arrays))
    matrices, matches = to_pointers(matrix_arrays), to_pointers(match_arrays)
    index, marks, written_count = job.inverted_index, matches.marks, 0
    for source in range(start, stop):
        if written_count > output.capacity or output.cancelled[0] != 0:
            return source
        size, hub_count = drop_literal(0), drop_literal(0)
        mark_excluded(job, marks, source, True)
        for edge in range(job.sources.indptr[source], job.sources.indptr[source + 1]):
            neighbor = job.sources.indices[edge]
            if tree.hub_indices[neighbor] >= 0:
                state.hub_edges[hub_count] = edge
                hub_count += 1
            else:
                size = append_unmarked(
                    workspace.targets,
                    size,
                    marks,
                    index.indices,
                    index.indptr[neighbor],
                    index.indptr[neighbor + 1],
                )
        if hub_count >= job.min_shared:
            size = _search_tree(bound_job, tree, state, source, hub_count, marks, workspace.targets, size)
        mark_excluded(job, marks, source, False)
        set_marks(marks, workspace.targets, drop_literal(0), size, False)
        compute_sums(job, workspace, matrices, matches, source, drop_literal(0), size)
        size = score_candidates(job, workspace, source, drop_literal(0), size)
        if size < 0:
            return ~source
        written_count = append_row(job, workspace, size, output, source - start, written_count)
    return stop
