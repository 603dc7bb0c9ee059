"""Exact tail probabilities, tabulated for each pair of degree classes up to its largest observed count."""

import numpy as np

from twomode.backbones.distributions import NullDistribution
from twomode.runtime import Floats, Ints, get_thread_count, map_ordered, partition_by_cost
from twomode.sparse import concatenate_ranges, lengths_to_indptr

_LOG_SMALLEST_FLOAT = -746.0
_LOG_NEGLIGIBLE = -32.0  # a term this far below the first one of a tail does not change it
_WORKING_BATCH_SIZE = 2**16  # a batch's working arrays stay in the CPU's cache
_TABLE_BATCH_SIZE = 2**20
_PARALLEL_THRESHOLD = 2**19


def compute_tails(
    null: NullDistribution, a: Ints, b: Ints, counts: Ints, threads: int | None = 1
) -> tuple[Floats, Floats]:
    """Return P(X >= count) and P(X <= count), for cells that are sorted by class pair and then by count."""
    means = null.compute_mean(a, b)
    upper, lower = (counts <= means).astype(np.float64), (counts >= means).astype(np.float64)
    # By Chernoff's bound, the other cells' tails are 0 and 1 in floating point.
    with np.errstate(divide="ignore", invalid="ignore"):
        log_bound = counts - means + np.where(counts > 0, counts * np.log(means / counts), 0)
    active = np.flatnonzero(log_bound > _LOG_SMALLEST_FLOAT)
    a, b, counts, means = a[active], b[active], counts[active], means[active]

    last_cells = np.flatnonzero(np.diff(a, append=-1) | np.diff(b, append=-1))
    cell_counts = np.diff(last_cells, prepend=-1)
    indptr = lengths_to_indptr(cell_counts)
    a, b, max_counts = (
        a[last_cells],
        b[last_cells],
        np.maximum(counts[last_cells], np.ceil(means[last_cells])),
    )
    lengths = _compute_pmf_lengths(
        max_counts, np.minimum(null.compute_odds_bound(a, b), np.ceil(means[last_cells]) + 1)
    )
    length_order = np.argsort(lengths, kind="stable")

    def tabulate_batch(batch: tuple[int, int]) -> None:
        pairs = length_order[slice(*batch)]
        pmf = null.compute_pmf(a[pairs], b[pairs], max_counts[pairs], int(lengths[pairs[-1]]))
        cdf, survival = np.cumsum(pmf, axis=1), np.cumsum(pmf[:, ::-1], axis=1)[:, ::-1]
        cells, rows = (
            concatenate_ranges(indptr[pairs], cell_counts[pairs]),
            np.repeat(np.arange(len(pairs)), cell_counts[pairs]),
        )
        upper[active[cells]] = survival[rows, counts[cells]] / survival[rows, 0]
        lower[active[cells]] = cdf[rows, counts[cells]] / cdf[rows, -1]

    costs = null.width / _WORKING_BATCH_SIZE + lengths[length_order] / _TABLE_BATCH_SIZE
    # A batch is tabulated to its greatest length, so it also ends where the lengths have grown by a third.
    costs += 3.5 * np.diff(np.log(lengths[length_order] + 20), prepend=np.log(20))
    is_small = null.width * lengths.sum() < _PARALLEL_THRESHOLD
    list(map_ordered(tabulate_batch, partition_by_cost(costs), 1 if is_small else get_thread_count(threads)))
    return upper, lower


def _compute_pmf_lengths(max_counts: Floats, rate: Floats) -> Ints:
    """Return PMF lengths that make the tails at `max_counts` exact, if P(k) / P(k - 1) <= rate / k."""
    poisson_bound = 9 * np.sqrt(rate) + 16
    with np.errstate(divide="ignore"):
        geometric_bound = _LOG_NEGLIGIBLE / np.log(np.minimum(rate / (max_counts + 1), 1 - 1e-9))
    lengths: Ints = (max_counts + 2 + np.minimum(poisson_bound, geometric_bound)).astype(np.int64)
    return lengths
