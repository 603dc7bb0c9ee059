"""Choose the SpGEMM strategy for a job. All strategies give identical bits, so it affects only time."""

import logging

from twomode.engine.backends.scipy_product import is_scipy_applicable
from twomode.engine.dispatch import require_kernel
from twomode.engine.fallback import FALLBACK_STRATEGIES, choose_fallback
from twomode.engine.job import Job
from twomode.engine.sum_costs import estimate_sum_costs
from twomode.runtime import get_config
from twomode.sparse import MAX_INDEX

STRATEGIES = (
    "reference",  # expand, sort and reduce in NumPy; any job
    "scipy_product",  # SciPy adds the paths; no `shared` inside a sum
    "sparse_accumulator",  # any formula
    "dense_accumulator",  # one sum, and no counts
    "hash_accumulator",  # one candidate for each path; `top_k`, and no `shared` inside a sum
    "hub_search",  # branch and bound through the largest hubs; the top k of a formula with sums
    "quantized_filter",  # 16-bit upper bounds, then exact rescoring; the top k of a formula with sums
    "scan_count",  # no sums
    "block_max_pruning",  # ScanCount with upper bounds; no sums, and `top_k` or `min_weight`
)

_MAX_PADDING = 1_024  # that a kernel adds to an index of 32 bits
_MAX_FILTERED_TARGETS = 2**23  # a posting of the quantized filter has 24 bits for its target
_BOUNDS_COST_IN_PATHS = 1.2e6  # the time to compute the upper bounds

_logger = logging.getLogger(__name__)


class InapplicableStrategyError(RuntimeError):
    """The strategy that the configuration forces cannot run this job."""


def choose_strategy(job: Job) -> str:
    """Return the forced strategy, or the fastest one on the dispatcher's backend, and load its kernel."""
    if strategy := get_config().strategy:
        if strategy not in STRATEGIES or not _is_applicable(strategy, job):
            raise InapplicableStrategyError(f"strategy={strategy!r} cannot run this job.")
        if strategy not in FALLBACK_STRATEGIES:
            require_kernel(_get_kernel_name(strategy, job))
    else:
        path_count = int(job.cost.path_counts.sum())
        strategy = _find_fastest_strategy(job, path_count)
        if strategy != "reference":
            strategy = choose_fallback(job, _get_kernel_name(strategy, job)) or strategy
    _logger.debug("Running strategy %s on %d source rows.", strategy, job.sources.n_rows)
    return strategy


def _is_applicable(strategy: str, job: Job) -> bool:
    plan, pair_filter = job.targets.plan, job.pair_filter
    if strategy == "reference" or not (job.sources.nnz and job.targets.inverted_index.nnz):
        return strategy == "reference"
    has_all_targets = pair_filter.first_target is None
    match strategy:
        case "scipy_product":
            return is_scipy_applicable(job)
        case "dense_accumulator":
            return job.is_single_sum
        case "hash_accumulator":
            has_path_summands = not any(summand.uses_shared for summand in plan.summands)
            is_indexable = max(job.sources.nnz, job.targets.inverted_index.nnz) <= MAX_INDEX - _MAX_PADDING
            return bool(pair_filter.top_k) and has_all_targets and has_path_summands and is_indexable
        case "hub_search":
            return bool(plan.summands) and _is_applicable("hash_accumulator", job)
        case "quantized_filter":
            is_packable = job.accumulator_count <= 2 and job.target_count < _MAX_FILTERED_TARGETS
            return is_packable and _is_applicable("hub_search", job)
        case "scan_count":
            return not plan.summands
        case "block_max_pruning":
            has_threshold = has_all_targets if pair_filter.top_k else pair_filter.min_weight is not None
            return not plan.summands and has_threshold
    return True


def _get_kernel_name(strategy: str, job: Job) -> str:
    if strategy == "sparse_accumulator":
        return "sparse_accumulator_sums" if job.targets.plan.summands else "sparse_accumulator"
    return "scan_count" if strategy == "block_max_pruning" else strategy


def _find_fastest_strategy(job: Job, path_count: int) -> str:
    paths_per_source = path_count / max(job.sources.n_rows, 1)
    if path_count > _BOUNDS_COST_IN_PATHS and _is_applicable("hub_search", job):
        costs = estimate_sum_costs(job)
        return min((name for name in costs if _is_applicable(name, job)), key=costs.__getitem__)
    density = paths_per_source / max(job.target_count, 1)
    amortizes_layout = path_count > 8 * job.targets.inverted_index.nnz
    amortizes_hashing = path_count > max(3 * job.targets.inverted_index.nnz, _BOUNDS_COST_IN_PATHS)
    top_k = job.pair_filter.top_k or 0
    amortizes_bounds = path_count - job.sources.n_rows * (4 * top_k + 50) > _BOUNDS_COST_IN_PATHS
    # In order of preference. ScanCount visits every target, so it wins only above a measured density.
    is_profitable = {
        "block_max_pruning": amortizes_layout and (density > 0.02 or top_k) and amortizes_bounds,
        "scan_count": amortizes_layout and density > (0.1 if top_k else 0.005) and paths_per_source > 500,
        "hash_accumulator": amortizes_hashing and density < 0.01,
        "dense_accumulator": True,
        "sparse_accumulator": True,
        "reference": True,
    }
    return next(name for name in is_profitable if is_profitable[name] and _is_applicable(name, job))
