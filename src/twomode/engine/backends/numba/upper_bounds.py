"""The upper bounds for block-max pruning, from evaluating a formula on intervals of counts and terms."""

import numpy as np

from twomode.engine.backends.numba.arrays import allocate_aligned
from twomode.engine.backends.numba.degree_buckets import bucket_by_degree
from twomode.engine.backends.numba.intervals import INTERVAL_OPERATIONS, Interval, require_finite
from twomode.engine.backends.numba.structures import BYTE_MAX, MAX_BUCKETS, UpperBounds
from twomode.engine.job import Job
from twomode.formula import Expr, evaluate_expression

NO_BOUNDS = UpperBounds(np.zeros(0, np.uint8), np.zeros(0), np.zeros(0, np.uint8), 0)

_MAX_SOURCE_BUCKETS = 32
# A level is a range of counts: single counts below 40, then geometric steps, then all that saturate a byte.
_LEVEL_MAX_COUNTS = np.r_[1:40, np.geomspace(40, BYTE_MAX - 1, 24).round(), np.inf]
_LEVEL_MIN_COUNTS = np.r_[1, _LEVEL_MAX_COUNTS[:-1] + 1]


def compute_upper_bounds(job: Job, target_ranges: Interval) -> UpperBounds:
    """Bound a formula without sums. `target_ranges` holds the range of each target term in each bucket."""
    source_buckets = bucket_by_degree(job.sources.deg, _MAX_SOURCE_BUCKETS)
    minima, maxima = source_buckets.compute_ranges(np.vstack([job.node_terms, job.sources.deg]))
    max_degrees = maxima[-1]
    # A count cannot exceed the source's degree, so the higher levels need no evaluation.
    buckets, levels = np.nonzero(max_degrees[:, None] >= _LEVEL_MIN_COUNTS)

    def get_interval(leaf: Expr) -> Interval:
        if leaf.op == "shared":
            max_counts = np.minimum(_LEVEL_MAX_COUNTS[levels], max_degrees[buckets])
            return _LEVEL_MIN_COUNTS[levels, None], max_counts[:, None]
        if leaf.op == "source":
            return require_finite(minima[leaf.value][buckets, None], maxima[leaf.value][buckets, None])
        return require_finite(*(endpoints[leaf.value] for endpoints in target_ranges))

    _, high = evaluate_expression(job.targets.plan.epilogue.tree, get_interval, INTERVAL_OPERATIONS)
    shape = len(max_degrees), len(_LEVEL_MAX_COUNTS), MAX_BUCKETS
    bounds = allocate_aligned(int(np.prod(shape)), np.float64).reshape(shape)
    bounds[:] = np.inf
    # A pair whose score might not be finite is never pruned, so that it raises its error.
    bounds[buckets, levels, : target_ranges[0].shape[1]] = np.where(np.isnan(high), np.inf, high)
    np.maximum.accumulate(bounds, axis=1, out=bounds)
    level_max_counts = _LEVEL_MAX_COUNTS.clip(max=BYTE_MAX).astype(np.uint8)
    return UpperBounds(source_buckets.label_nodes(), bounds.ravel(), level_max_counts, len(level_max_counts))
