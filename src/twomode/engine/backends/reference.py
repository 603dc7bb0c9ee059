"""The reference SpGEMM backend, in NumPy: expand every two-step path, sort the paths by pair, and reduce.

It needs no compilation, so small jobs use it. Every kernel must reproduce its results bit for bit.
"""

import math
from collections.abc import Callable

import numpy as np

from twomode.engine.job import Job, NonFiniteScoreError
from twomode.formula import OPERATIONS, Expr, evaluate_expression
from twomode.runtime import Floats, Ints
from twomode.sparse import MAX_INDEX, Csr, argsort_stable, concatenate_ranges


def _wrap_libm_function(name: str) -> Callable[[Floats], Floats]:
    """Vectorize the C library's function, which the kernels call. NumPy's can differ in the last bit."""

    def apply_function(x: Floats) -> Floats:
        result: Floats = OPERATIONS[name](x)
        is_finite = np.isfinite(result) & np.isfinite(x)
        unique_values, inverse = np.unique(x[is_finite], return_inverse=True)
        result[is_finite] = np.fromiter(map(getattr(math, name), unique_values.tolist()), np.float64)[inverse]
        return result

    return apply_function


# The operations for each path and pair, rounded as in the kernels.
PAIR_OPERATIONS = {**OPERATIONS, **{name: _wrap_libm_function(name) for name in ("log", "log1p", "exp")}}


def score_rows_reference(job: Job, start: int, stop: int) -> Csr:
    """Return the output rows of the sources in `[start, stop)`."""
    pair_filter, plan = job.pair_filter, job.targets.plan
    shift = job.target_count.bit_length()
    path_keys, path_edges, path_postings = _expand_paths(job, start, stop, shift)
    if plan.summands:
        order = argsort_stable(path_keys)  # stable, so that each sum is in ascending order of neighbor
        path_keys, path_edges, path_postings = (
            path_keys.take(order),
            path_edges.take(order),
            path_postings.take(order),
        )
    else:
        path_keys.sort()
    is_boundary = np.ones(len(path_keys) + 1, np.bool_)
    np.not_equal(path_keys[1:], path_keys[:-1], out=is_boundary[1:-1])
    boundaries = np.flatnonzero(is_boundary)
    pair_keys, shared = path_keys.take(boundaries[:-1]), boundaries[1:] - boundaries[:-1]
    indptr = pair_keys.searchsorted(np.arange(stop - start + 1, dtype=pair_keys.dtype) << shift)
    targets = (pair_keys & (1 << shift) - 1).astype(np.int32, copy=False)
    sums = _accumulate_sums(job, shared, path_edges, path_postings) if plan.summands else []
    counts = shared.astype(np.float64)

    def get_pair_values(leaf: Expr) -> Floats:
        if leaf.op in ("shared", "accumulator"):
            return counts if leaf.op == "shared" else sums[int(leaf.value)]
        if leaf.op == "source":
            return np.repeat(job.node_terms[leaf.value, start:stop], indptr[1:] - indptr[:-1])
        return np.take(job.targets.node_terms[leaf.value], targets)

    values = evaluate_expression(plan.epilogue.tree, get_pair_values, PAIR_OPERATIONS)
    matrix = Csr(indptr, targets, values, job.target_count)

    keep_mask = shared >= pair_filter.min_shared
    if pair_filter.exclude is not None and len(pair_keys):
        excluded = pair_filter.exclude.slice_rows(start, stop)
        excluded_keys = excluded.get_entry_rows().astype(pair_keys.dtype) << shift | excluded.indices
        indices = pair_keys[:-1].searchsorted(excluded_keys)
        keep_mask[indices[pair_keys[indices] == excluded_keys]] = False
    for index in np.flatnonzero(keep_mask & ~np.isfinite(values))[:1]:
        source = start + int(pair_keys[index] >> shift)
        raise NonFiniteScoreError(source, int(targets[index]), float(values[index]))
    if pair_filter.min_weight is not None:
        keep_mask &= values >= pair_filter.min_weight
    matrix = matrix if keep_mask.all() else matrix.filter_entries(keep_mask)
    return matrix if pair_filter.top_k is None else matrix.select_top_k(pair_filter.top_k)


def _expand_paths(job: Job, start: int, stop: int, shift: int) -> tuple[Ints, Ints, Ints]:
    """Return each path's key `source << shift | target`, and its entries in the left and right operands.

    The entries in the left operand are repeated for each path only if the formula has a sum.
    """
    inverted_index, first_target = job.targets.inverted_index, job.pair_filter.first_target
    degrees = job.sources.lengths[start:stop]
    edges = np.arange(job.sources.indptr[start], job.sources.indptr[stop])
    neighbors = job.sources.indices.take(edges)
    if first_target is None:
        first_postings = inverted_index.indptr.take(neighbors)
    else:
        min_targets = np.repeat(first_target[start:stop].clip(max=job.target_count), degrees)
        first_postings = job.targets.entry_keys.searchsorted(
            neighbors * np.int64(job.target_count) + min_targets
        )
    path_counts = inverted_index.indptr[1:].take(neighbors) - first_postings
    postings = concatenate_ranges(first_postings, path_counts)
    key_type = np.int32 if stop - start << shift <= MAX_INDEX else np.int64
    sources: Ints = np.arange(stop - start).astype(key_type)
    keys = np.repeat(np.repeat(sources << shift, degrees), path_counts)
    keys |= inverted_index.indices.take(postings)
    return keys, np.repeat(edges, path_counts) if job.targets.plan.summands else edges, postings


def _accumulate_sums(job: Job, shared: Ints, path_edges: Ints, path_postings: Ints) -> list[Floats]:
    """Return each sum for every pair. The paths are sorted by pair, and pair `i` has `shared[i]` of them."""
    path_pairs = np.repeat(np.arange(len(shared)), shared)
    source_terms, target_terms = job.edge_terms, job.targets.edge_terms

    def get_path_values(leaf: Expr) -> Floats:
        if leaf.op == "shared":
            return shared.astype(np.float64).take(path_pairs)
        if leaf.op == "source":
            return np.take(source_terms[leaf.value], path_edges)
        return np.take(target_terms[leaf.value], path_postings)

    sums = []
    for summand in job.targets.plan.summands:
        values = evaluate_expression(summand.tree, get_path_values, PAIR_OPERATIONS)
        sums.append(np.bincount(path_pairs, values, len(shared)).astype(np.float64, copy=False))
        source_terms = source_terms[len(summand.source_terms) :]
        target_terms = target_terms[len(summand.target_terms) :]
    return sums
