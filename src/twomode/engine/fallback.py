"""Estimate the time of a sparse matrix product without Numba, and ask the dispatcher for the backend."""

import sys

from twomode.engine.backends.scipy_product import is_scipy_applicable
from twomode.engine.dispatch import should_use_jit
from twomode.engine.job import Job
from twomode.runtime import get_thread_count

FALLBACK_STRATEGIES = ("reference", "scipy_product")

# Measured on an AMD EPYC. An error affects only time.
_COMPILE_SECONDS = {"quantized_filter": 13.0, "scan_count": 7.5, "hash_accumulator": 4.5}
_DEFAULT_COMPILE_SECONDS = 6.0
_SAVED_FRACTION = 0.8  # of a job's time, by a kernel
_SCIPY_IMPORT_SECONDS, _SCIPY_SECONDS_PER_CALL = 0.1, 2e-3
_SCIPY_SECONDS_PER_PATH, _SCIPY_SECONDS_PER_SUMMAND, _SCIPY_SECONDS_PER_PAIR = 3e-9, 5e-9, 3e-8
_REFERENCE_SECONDS_PER_CALL, _REFERENCE_SECONDS_PER_PATH = 1e-4, 2e-8
_REFERENCE_CACHED_PATHS = 1e6  # further paths miss the CPU cache, once and again for each sum
_MAX_PAIR_DENSITY = 0.4  # above it, dense accumulators make the time proportional to the cells
_MAX_SPEEDUP = 4  # from threads, which hold the GIL between NumPy calls


def choose_fallback(job: Job, kernel_name: str) -> str | None:
    """Return the fastest strategy without Numba, or None if `job` should use the kernel, now loaded."""
    path_count, summand_count = float(job.cost.path_counts.sum()), len(job.targets.plan.summands)
    strategy = "reference"
    uncached_cost = max(path_count - _REFERENCE_CACHED_PATHS, 0) * (1 + summand_count)
    seconds = _REFERENCE_SECONDS_PER_CALL + (path_count + uncached_cost) * _REFERENCE_SECONDS_PER_PATH
    if seconds > _SCIPY_SECONDS_PER_CALL and is_scipy_applicable(job):
        pair_count = min(path_count, _MAX_PAIR_DENSITY * job.sources.n_rows * job.target_count)
        cpu_seconds = (
            path_count * (_SCIPY_SECONDS_PER_PATH + _SCIPY_SECONDS_PER_SUMMAND * summand_count)
            + pair_count * _SCIPY_SECONDS_PER_PAIR
        )
        scipy_seconds = _SCIPY_SECONDS_PER_CALL + cpu_seconds / min(get_thread_count(), _MAX_SPEEDUP)
        if "scipy.sparse" not in sys.modules:
            scipy_seconds += _SCIPY_IMPORT_SECONDS
        if scipy_seconds < seconds:
            strategy, seconds = "scipy_product", scipy_seconds
    break_even_seconds = _COMPILE_SECONDS.get(kernel_name, _DEFAULT_COMPILE_SECONDS) / _SAVED_FRACTION
    return None if should_use_jit(kernel_name, seconds, break_even_seconds) else strategy
