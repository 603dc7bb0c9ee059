"""Estimate the time of each strategy for the top k of a formula with sums, from a sample of the sources.

Costs are in CPU cycles, fitted to the graphs of `benchmarks/weighted.py`. An error affects only time.
"""

import numpy as np

from twomode.engine.job import Job
from twomode.runtime import Floats

# A dense column with these bits for each lane is faster than a list with fewer lanes for each posting.
LANES_PER_POSTING = {1: 30, 8: 26, 16: 14}

_SAMPLE_SIZE = 1_024
_HASH_ROW_COST, _HASH_PATH_COST, _HASH_LAYOUT_COST = 1_500, 11, 30
_FILTER_LAYOUT_COST, _TREE_COST = 50, 200  # for each posting
_SEARCH_ROW_COST, _RESCORED_PATH_COST = 4_000, 60
# The more values a target's terms can have, the more nodes of the hub tree a search visits.
_TREE_NODE_COSTS = {1: 0.2, 8: 1.0, 16: 20.0}


def estimate_sum_costs(job: Job) -> dict[str, float]:
    """Return the cost of each strategy, whether or not it applies."""
    degrees, paths, filtered_paths = _sample_sources(job)
    plan, target_count, posting_count = job.targets.plan, job.target_count, job.targets.inverted_index.nnz
    reached = np.minimum(paths, target_count)
    path_cost = (1.3 + 1.6 * min(target_count / 35_000, 2)) * sum(
        1 if not summand.target_terms else 1.5 if summand.is_product else 2.5 for summand in plan.summands
    )
    accumulating = 2_000 + 100 * (1 + len(job.targets.edge_terms)) * degrees + path_cost * paths
    selecting = np.minimum(10 * paths, target_count / 2) if plan.is_scaled_sum else 12 * reached
    hashing = _HASH_ROW_COST + paths * (_HASH_PATH_COST + 40 * reached / target_count)
    filtering = _estimate_filter_row_cost(job) + 3 * filtered_paths + 30 * degrees
    if not all(job.exact_units):  # the best targets of a scaled sum tend to have many neighbors
        filtering += np.minimum(job.max_row_length * degrees * (12 if plan.is_scaled_sum else 2), 2.5 * paths)
    row_costs = {
        "quantized_filter": np.minimum(filtering, hashing),
        "hash_accumulator": hashing,
        "dense_accumulator": accumulating + selecting,
        "sparse_accumulator": accumulating + 4 * paths + 14 * reached,
    }
    costs = {name: float(values.mean()) * job.sources.n_rows for name, values in row_costs.items()}
    costs["hash_accumulator"] += _HASH_LAYOUT_COST * posting_count
    costs["quantized_filter"] += (_HASH_LAYOUT_COST + _FILTER_LAYOUT_COST) * posting_count
    # Finding the hubs takes time, so that is skipped if no search could be faster.
    if min(costs.values()) > _SEARCH_ROW_COST * job.sources.n_rows:
        costs["hub_search"] = _estimate_search_row_cost(job) * job.sources.n_rows + _TREE_COST * posting_count
    return costs


def find_min_filtered_paths(job: Job) -> int:
    """Return the number of paths below which the filter leaves a source to the hash accumulator."""
    row_cost, paths = _estimate_filter_row_cost(job) - _HASH_ROW_COST, _sample_sources(job)[1]
    savings = np.maximum(row_cost - (_HASH_PATH_COST - 3) * paths, 0).mean() * job.sources.n_rows
    is_profitable = savings > _HASH_LAYOUT_COST * job.targets.inverted_index.nnz
    return int(row_cost / (_HASH_PATH_COST - 3)) if is_profitable else 0


def _estimate_filter_row_cost(job: Job) -> float:
    """Return the filter's fixed cost for a source: a sweep of the lanes, and scoring the candidates."""
    candidate_cost = 140 if all(job.exact_units) else 280
    return 3_000 + 0.13 * job.target_count * job.accumulator_count + candidate_cost * job.max_row_length


def _estimate_search_row_cost(job: Job) -> float:
    """Return the cost of searching the hub tree for a source, and of scoring its other paths."""
    hubs, plan, source_count = job.hubs, job.targets.plan, job.sources.n_rows
    # A norm grows with the weights in every hub, so the ranges of a tree's nodes bound their ratio poorly.
    # Only in a scaled sum can the norm be moved into the summand.
    has_norm = any("norm_v" in term.names for term in plan.epilogue.target_terms)
    if has_norm and len(hubs.neighbors) > 1 and not plan.is_scaled_sum:
        return np.inf
    hubs_per_source = hubs.edge_count / source_count
    bounding = (_SEARCH_ROW_COST + 300 * job.max_row_length) * (
        1 + len(job.targets.edge_terms) * (1 + has_norm)
    )
    visiting = _TREE_NODE_COSTS[_get_lane_bits(job)] * hubs_per_source**3 * job.target_count**0.7
    return float(bounding + visiting + _RESCORED_PATH_COST * hubs.other_path_count / source_count)


def _get_lane_bits(job: Job) -> int:
    """Return the bits that a dense column needs for the summands' target terms."""
    summands = zip(job.summand_terms, job.exact_units, strict=True)
    return max(1 if not len(terms.target) else 8 if units else 16 for terms, units in summands)


def _sample_sources(job: Job) -> tuple[Floats, Floats, Floats]:
    """Return some sources' degrees, their paths, and their paths with the filter's dense columns."""
    sources = job.sources
    sample = sources.take(np.arange(0, sources.n_rows, sources.n_rows // _SAMPLE_SIZE + 1))
    lengths = job.targets.inverted_index.deg.take(sample.indices)
    column_length = job.target_count * job.accumulator_count / LANES_PER_POSTING[_get_lane_bits(job)]
    return sample.deg, sample.sum_rows(lengths), sample.sum_rows(np.minimum(lengths, column_length))
