"""NODF (Almeida-Neto et al., 2008) and weighted NODF (Almeida-Neto and Ulrich, 2011), without listing pairs.

A pair of nodes with different degrees scores its common neighbors over the smaller degree. Regrouped by
neighbor, each edge `(v, z)` scores the number of nodes of `z` with a larger degree than `v`, over the degree
of `v`. Sorting each neighbor's edges gives those numbers.
"""

import numpy as np

from twomode.runtime import Ints
from twomode.sparse import Csr, argsort_stable


def compute_nodf(matrix: Csr, transpose: Csr, *, weighted: bool = False) -> float:
    """Return the mean score, from 0 to 100, over all pairs of rows and all pairs of columns."""
    pair_count = (matrix.n_rows * (matrix.n_rows - 1) + matrix.n_cols * (matrix.n_cols - 1)) // 2
    if not pair_count:
        return np.nan
    sum_scores = _sum_weighted_scores if weighted else _sum_scores
    return 100 * (sum_scores(matrix, transpose) + sum_scores(transpose, matrix)) / pair_count


def _build_sort_keys(matrix: Csr, transpose: Csr) -> Ints:
    """Return a key for each entry of `transpose` that orders it by row, and then by descending degree."""
    return (
        np.repeat((np.arange(transpose.n_rows) + 1) << 32, transpose.lengths)
        - matrix.lengths[transpose.indices]
    )


def _sum_scores(matrix: Csr, transpose: Csr) -> float:
    keys = np.sort(_build_sort_keys(matrix, transpose))
    larger_counts = _find_run_starts(keys) - np.repeat(transpose.indptr[:-1], transpose.lengths)
    return float((larger_counts / (-keys & 0xFFFFFFFF)).sum())


def _sum_weighted_scores(matrix: Csr, transpose: Csr) -> float:
    """As `_sum_scores`, but the node of larger degree must also have the larger weight."""
    ranks = np.unique(transpose.values, return_inverse=True)[1]
    # Weights ascend within equal degrees, so the nodes that count are the earlier ones of larger weight.
    order: Ints = np.lexsort((ranks, _build_sort_keys(matrix, transpose)))
    bit_count = int(ranks.max(initial=0)).bit_length()
    keys = transpose.get_entry_rows().astype(np.int64) << bit_count | ranks[order]
    reciprocal_degrees = 1 / matrix.deg[transpose.indices[order]]
    total = 0.0
    for bit in reversed(range(bit_count)):  # a pair is counted at the highest bit in which its ranks differ
        is_set = keys >> bit & 1
        earlier_counts = np.cumsum(is_set) - is_set
        earlier_counts -= earlier_counts[_find_run_starts(keys >> bit + 1)]
        total += float((earlier_counts * (1 - is_set) * reciprocal_degrees).sum())
        order = argsort_stable(keys >> bit)
        keys, reciprocal_degrees = keys[order], reciprocal_degrees[order]
    return total


def _find_run_starts(keys: Ints) -> Ints:
    """Return, for each element, the index at which its run of equal keys starts."""
    starts = np.arange(len(keys))
    starts[1:] *= keys[1:] != keys[:-1]
    return np.maximum.accumulate(starts)
