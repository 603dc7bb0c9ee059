"""Convert blocks of dense scores to the sparse result of a query."""

from collections.abc import Iterable
from math import isqrt

import numpy as np

from twomode.recommender.query import MIN_SCORE, Query
from twomode.recommender.repeats import compute_dense_bounds, compute_repeat_weights
from twomode.recommender.scorer import make_overflow_error
from twomode.runtime import Floats, Ints, progress_bar
from twomode.sparse import Csr, lengths_to_indptr, select_top_k, stack_rows

_BLOCK_SCORE_COUNT = 2**19
_LANE_COUNT, _MAX_BLOCK_SIZE = 16, 128  # the graph filter's kernel takes 16 histories at a time


def get_block_size(item_count: int) -> int:
    """Return the number of histories whose dense scores are computed together."""
    return min(max(_BLOCK_SCORE_COUNT // (item_count + 1) // _LANE_COUNT, 1) * _LANE_COUNT, _MAX_BLOCK_SIZE)


def add_repeat_terms(scores: Floats, histories: Csr, weighting: str) -> None:
    """Add the repeat term to the seen items of `scores`, in place."""
    weights, rows = compute_repeat_weights(histories, weighting).values, histories.get_entry_rows()
    if weights.any():
        scores[rows, histories.indices] += weights * compute_dense_bounds(scores)[rows]


def stack_blocks(blocks: Iterable[Csr], query: Query) -> Csr:
    """Stack the results for consecutive rows of `query`, with a progress bar."""
    results = []
    with progress_bar("Recommending", query.histories.n_rows, query.progress) as advance:
        for block in blocks:
            results.append(block)
            advance(block.n_rows)
    return stack_rows(results, query.histories.n_cols)


def find_top_candidates(scores: Floats, k: int) -> Ints:
    """Return the ascending indices of the `k` highest positive scores, and of those that tie with them."""
    is_positive = scores >= MIN_SCORE
    if (count := np.count_nonzero(is_positive)) <= k:
        return is_positive.nonzero()[0]
    # A partition is slow on many equal values, such as the zeros of a sparse signal.
    values = scores.copy() if 2 * count > len(scores) else scores[is_positive]
    values.partition(-k)
    indices: Ints = (scores >= values[-k]).nonzero()[0]
    return indices


def select_scores(scores: Floats, query: Query) -> Csr:
    """Return the entries of the dense `scores` that `query` requests. This overwrites `scores`."""
    if not np.isfinite(scores).all():
        raise make_overflow_error()
    if query.exclude_seen:
        scores[query.histories.get_entry_rows(), query.histories.indices] = 0
    if query.candidate_mask is not None:
        scores *= query.candidate_mask
    if query.n is not None and len(scores) == 1:  # a served request
        top_items = find_top_candidates(scores[0], query.n)
        top_items = top_items[select_top_k(scores[0][top_items], None)[: query.n]]
        indptr = np.array([0, len(top_items)])
        return Csr(indptr, top_items.astype(np.int32), scores[0][top_items], scores.shape[1])
    if query.n is None or not scores.size:
        keep_mask = scores != 0
    else:
        # The n-th highest score of a sample is a lower bound for the n-th highest of the row.
        sample = scores[:, :: isqrt(scores.shape[1] // query.n) // 4 + 1]
        keep_mask = scores >= np.partition(sample, -query.n)[:, [-query.n]].clip(MIN_SCORE)
    flat_indices = np.flatnonzero(keep_mask)
    rows, items = np.divmod(flat_indices, max(scores.shape[1], 1))
    indptr = lengths_to_indptr(np.bincount(rows, minlength=len(scores)))
    matrix = Csr(indptr, items.astype(np.int32), scores.ravel()[flat_indices], scores.shape[1])
    return matrix if query.n is None else matrix.select_top_k(query.n)
