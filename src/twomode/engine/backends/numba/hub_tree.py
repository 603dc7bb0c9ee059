"""Build the k-d tree and the other arguments of the kernel in `kernels/hub_search.py`."""

from dataclasses import replace

import numpy as np

from twomode.engine.backends.numba.bound_programs import (
    SOURCE,
    TARGET,
    VARIABLE,
    BoundCompiler,
    BoundProgram,
    Range,
)
from twomode.engine.backends.numba.kernel_job import build_kernel_index, build_kernel_job
from twomode.engine.backends.numba.kernels.hub_search import (
    CHILD_GROUP,
    FANOUT,
    FIRST_TERM,
    HubTree,
    SearchWorkspace,
    run_hub_search,
)
from twomode.engine.backends.numba.kernels.rescoring import TargetMatrices
from twomode.engine.backends.numba.scale_factors import compute_scale_factors, compute_target_scales
from twomode.engine.backends.numba.structures import RELATIVE_TOLERANCE, Int32s, PreparedKernel
from twomode.engine.backends.numba.sum_pruning import (
    allocate_matches,
    allocate_registers,
)
from twomode.engine.job import Job
from twomode.engine.plan import make_plan
from twomode.formula import Expr
from twomode.runtime import Bools, Floats, Ints

_MAX_KEY = 2**16 - 1
_UNDERFLOW_MARGIN = 1e-100


def prepare_hub_search(job: Job, matrices: TargetMatrices) -> PreparedKernel:
    """Return the kernel for a job."""
    bound_job = _fold_scales(job)
    tree, kernel_job = (
        _build_tree(bound_job, is_folded=bound_job is not job),
        build_kernel_job(bound_job, build_kernel_index(bound_job.targets)),
    )
    heap_capacity = (tree.root + 1) * FANOUT + 2

    def allocate_arguments() -> tuple[object, ...]:
        state = SearchWorkspace(
            hub_edges=np.empty(len(tree.hub_offsets), np.int64),
            variables=np.empty((len(tree.summands.outputs) + 4) * FANOUT),
            summand_registers=allocate_registers(tree.summands),
            epilogue_registers=allocate_registers(tree.epilogue),
            heap_bounds=np.empty(heap_capacity),
            heap_nodes=np.empty(heap_capacity, np.int64),
        )
        return kernel_job, tree, matrices, state, allocate_matches(job)

    return PreparedKernel(run_hub_search, allocate_arguments)


def _fold_scales(job: Job) -> Job:
    """Return a job with the same scores, whose formula has tighter bounds if it is a scaled sum.

    A range of `w_v` divided by a range of `norm_v` is much wider than the range of `w_v / norm_v`. The score
    is therefore also bounded by a sum with the scales inside it, plus a margin for the different rounding.
    """
    targets, formula = job.targets, job.targets.plan.formula
    has_both_terms = targets.plan.epilogue.target_terms and targets.plan.summands[0].target_terms
    if not has_both_terms or compute_scale_factors(job, compute_target_scales(targets)) is None:
        return job
    summand = formula.tree.rewrite(lambda node: node.args[0] if node.op == "sum" else None)
    total = magnitude = Expr("sum", (summand,))
    if min(job.edge_terms.min(), targets.edge_terms.min()) < 0:
        magnitude = Expr("sum", (Expr("abs", (summand,)),))
    margin = Expr("*", (magnitude, Expr("number", value=RELATIVE_TOLERANCE)))
    bound = Expr("+", (Expr("+", (total, margin)), Expr("number", value=_UNDERFLOW_MARGIN)))
    plan = make_plan(replace(formula, tree=Expr("min", (formula.tree, bound))))
    return replace(job, targets=replace(targets, plan=plan))


@np.errstate(all="ignore")  # terms that are not finite only disable pruning
def _build_tree(job: Job, is_folded: bool) -> HubTree:
    index, edge_terms, hubs = job.targets.inverted_index, job.targets.edge_terms, job.hubs.neighbors
    hub_rows = 1 + len(job.targets.node_terms) + (1 + len(edge_terms)) * np.arange(len(hubs))
    # A column of `points` has a target's index and terms, and for each hub its presence and edge terms.
    points = np.zeros((hub_rows[-1] + 1 + len(edge_terms), job.target_count))
    points[0], points[1 : hub_rows[0]] = np.arange(job.target_count), job.targets.node_terms
    is_absent = np.zeros(points.shape, np.bool_)
    for row, postings in zip(hub_rows, map(index.get_row_slice, hubs), strict=True):
        targets, term_rows = index.indices[postings], slice(row + 1, row + 1 + len(edge_terms))
        points[row, targets], points[term_rows, targets] = 1, edge_terms[:, postings]
        is_absent[term_rows] = points[row] == 0
    order, next_targets = _link_equal_points(points[1:], np.flatnonzero(points[hub_rows].any(axis=0)))
    folded_rows = hub_rows + 1 if is_folded else hub_rows[:0]
    order = order.take(_order_points(points[1:].take(order, axis=1), hub_rows - 1, folded_rows))
    points, is_absent = points.take(order, axis=1), is_absent.take(order, axis=1)
    groups = _build_groups(points, is_absent)
    hub_indices = np.full(index.n_rows, -1, np.int8)
    hub_indices[hubs] = np.arange(len(hubs))
    summands, epilogue = _compile_bounds(job, points[1 : hub_rows[0]])
    return HubTree(
        groups,
        groups[0].size,
        len(groups) - 1,
        hub_indices,
        2 * FANOUT * hub_rows,
        next_targets,
        summands,
        epilogue,
    )


def _link_equal_points(points: Floats, targets: Ints) -> tuple[Ints, Int32s]:
    """Group the `targets` whose columns are equal. Return each group's first, and each target's successor."""
    bits = points.take(targets, axis=1).view(np.uint64)
    hashes = np.random.default_rng(0).integers(2**64, size=len(bits), dtype=np.uint64) @ (bits ^ bits >> 32)
    order = np.argsort(hashes, kind="stable")
    bits, targets = bits.take(order, axis=1), targets.take(order)
    is_repeated = (bits[:, 1:] == bits[:, :-1]).all(axis=0)
    next_targets = np.full(points.shape[1], -1, np.int32)
    next_targets[targets[:-1][is_repeated]] = targets[1:][is_repeated]
    return np.sort(targets[np.r_[True, ~is_repeated]]), next_targets


def _order_points(points: Floats, presence_rows: Ints, folded_rows: Ints) -> Ints:
    """Return the k-d order of the columns: each node is split along the row in which it is widest."""
    keys = np.empty(points.shape, np.uint16)
    for row, values in zip(keys, np.nan_to_num(points), strict=True):
        # Formulas mostly multiply their terms, so widths are compared on a logarithmic scale.
        magnitudes = np.abs(values[values != 0])
        unit = np.median(magnitudes[:: len(magnitudes) // 256 + 1]) / 64 if len(magnitudes) else 1.0
        row[:] = (np.nan_to_num(np.arcsinh(values / unit)).clip(-30, 30) + 30) * (_MAX_KEY / 64)
    if len(folded_rows):  # their sum is the tighter bound, so the other rows only break ties
        folded = points[folded_rows]
        keys >>= 9
        keys[folded_rows] = (folded / max(np.abs(folded).max(), 1e-300) + 1) * (_MAX_KEY / 2.1)
    # Targets with different hubs are separated first, by one row that has a bit for each hub.
    hub_sets = (1 << np.arange(len(presence_rows))) @ points[presence_rows]
    keys = np.vstack([hub_sets.astype(np.uint16), np.delete(keys, presence_rows, axis=0)])
    order = positions = np.arange(points.shape[1])
    for shift in range((len(order) - 1).bit_length(), FANOUT.bit_length() - 1, -1):
        starts, nodes = positions[:: 1 << shift], positions >> shift
        widths = np.maximum.reduceat(keys, starts, axis=1) - np.minimum.reduceat(keys, starts, axis=1)
        widths[0, widths[0] > 0] = _MAX_KEY
        split_keys = keys[widths.argmax(axis=0).take(nodes), positions].astype(np.int64)
        # The position makes the sort stable, which keeps points with equal keys in order of target.
        offsets = (
            np.sort((nodes << 16 | split_keys) << shift | positions & (1 << shift) - 1) & (1 << shift) - 1
        )
        permutation = nodes << shift | offsets
        order, keys = order.take(permutation), keys.take(permutation, axis=1)
    return order


def _build_groups(points: Floats, is_absent: Bools) -> Floats:
    """Return the groups of all levels, from the leaves up."""
    lows, highs = np.where(is_absent, np.inf, points), np.where(is_absent, -np.inf, points)
    children = np.full(points.shape[1], -1)
    levels: list[Floats] = []
    while not levels or len(children) > 1:
        rows = np.zeros((2 * len(points), -(-len(children) // FANOUT) * FANOUT))  # the padding has no hub
        rows[0::2, : len(children)], rows[1::2, : len(children)] = lows, highs
        rows[CHILD_GROUP, : len(children)] = children
        starts = np.arange(0, len(children), FANOUT)
        lows, highs = np.minimum.reduceat(lows, starts, axis=1), np.maximum.reduceat(highs, starts, axis=1)
        children = sum(map(len, levels)) + np.arange(len(starts))
        levels.append(rows.reshape(len(rows), -1, FANOUT).swapaxes(0, 1))
    groups = np.empty((sum(map(len, levels)), *levels[0].shape[1:]))
    return np.concatenate(levels, out=groups)


def _compile_bounds(job: Job, node_terms: Floats) -> tuple[BoundProgram, BoundProgram]:
    """Compile the bounds of all summands for one hub, and the upper bound of the epilogue."""
    plan, hub_count = job.targets.plan, len(job.hubs.neighbors)
    summands, epilogue, first_rows = BoundCompiler(), BoundCompiler(), {"source": 0, "target": 0}

    def get_edge_range(leaf: Expr) -> Range:
        row = first_rows[leaf.op] + leaf.value
        if leaf.op == "source":
            return summands.add_range(SOURCE, row, row, job.edge_terms[row])
        return summands.add_range(TARGET, 2 * row + 2, 2 * row + 3, job.targets.edge_terms[row])

    results, extremes = [], []
    for program in plan.summands:
        low, high = summands.bound_expression(program.tree, get_edge_range)
        results += [high, low]
        extremes.append([2 * hub_count * min(low.extreme, 0), 2 * hub_count * max(high.extreme, 0)])
        first_rows["source"] += len(program.source_terms)
        first_rows["target"] += len(program.target_terms)
    extremes.append([1.0, hub_count])

    def get_node_range(leaf: Expr) -> Range:
        row = len(plan.summands) if leaf.op == "shared" else leaf.value
        if leaf.op == "source":
            return epilogue.add_range(SOURCE, row, row, job.node_terms[row][job.sources.lengths > 0])
        if leaf.op == "target":
            return epilogue.add_range(TARGET, FIRST_TERM + 2 * row, FIRST_TERM + 2 * row + 1, node_terms[row])
        return epilogue.add_range(VARIABLE, 2 * row + 1, 2 * row, np.array(extremes[row]))

    return summands.encode(results), epilogue.encode(
        [epilogue.bound_expression(plan.epilogue.tree, get_node_range).high]
    )
