"""The global clustering coefficients of Robins and Alexander (2004) and of Opsahl (2013)."""

from collections.abc import Iterator

import numpy as np
lazy from scipy import sparse

from twomode.runtime import Ints, get_thread_count, map_ordered, partition_by_cost, progress_bar
from twomode.sparse import Csr

_BLOCK_CELL_COUNT = 1 << 20
_BATCH_ENTRY_COUNT = 1 << 21

type _Matrix = sparse.csr_array[np.float64]


def compute_robins_alexander(matrix: Csr, transpose: Csr, butterfly_count: int) -> float:
    """Return the share of the paths of three edges that a fourth edge closes, or 0 if there are none."""
    path_count = float(((matrix.deg - 1) * (matrix.count_paths(transpose) - matrix.deg)).sum())
    return 4 * butterfly_count / path_count if path_count else 0.0


def compute_opsahl(matrix: Csr, transpose: Csr) -> float:
    """Return the share of the paths `u - a - v - b - w` between rows that are part of a 6-cycle, or NaN.

    A path is closed if `u` and `w` have a common neighbor other than `a` and `b`. No path is listed: matrix
    products count those between each pair, and then only pairs with one or two common neighbors need a
    correction. The time is proportional to rows times edges.
    """
    edges, reverse_edges = (side.with_weights(None).to_scipy(copy=False) for side in (matrix, transpose))
    block_size = max(_BLOCK_CELL_COUNT // max(matrix.n_rows, matrix.n_cols, 1), 1)

    def count_paths(start: int) -> tuple[float, float]:
        """Count all paths and the closed paths whose `w` is in a block. Arrays have a column for each `w`."""
        neighbors = np.ascontiguousarray(edges[start : start + block_size].toarray().T)
        diagonal = np.arange(neighbors.shape[1]) + start, np.arange(neighbors.shape[1])
        shared = edges @ neighbors
        shared[diagonal] = 0
        walks = reverse_edges @ shared  # from `a`, through any `v` other than `w`
        paths = edges @ (walks - neighbors * (transpose.deg[:, None] - 2)) - matrix.deg[:, None] * shared
        paths[diagonal] = 0
        # With one common neighbor, a path through it is open. Those with it as `a` match the butterflies
        # on its edge to `w`, and over all pairs as many have it as `b`.
        edge_butterflies = neighbors * (walks - (transpose.deg[:, None] - 1))
        open_count = 2 * (edge_butterflies * (reverse_edges @ (shared == 1).astype(np.float64))).sum()
        # With two, a path through both is open. The loop visits each unordered pair once.
        sources, targets = np.nonzero(np.tril(shared == 2, -start))
        for common in _intersect_pairs(edges, sources, targets + start):
            first, second = common.indices.astype(np.int64).reshape(-1, 2).T
            keys, multiplicities = np.unique(first * matrix.n_cols + second, return_counts=True)
            batches = _intersect_pairs(reverse_edges, *np.divmod(keys, matrix.n_cols))
            center_counts = np.concatenate([np.diff(batch.indptr) for batch in batches]) - 2
            open_count += 4 * (multiplicities * center_counts).sum()
        return paths.sum(), (paths * (shared > 0)).sum() - open_count

    starts, totals = range(0, matrix.n_rows, block_size), np.zeros(2)
    with progress_bar("Counting paths", len(starts)) as advance:
        for counts in map_ordered(count_paths, starts, get_thread_count()):
            totals += counts
            advance(1)
    return float(totals[1] / totals[0]) if totals[0] else np.nan


def _intersect_pairs(matrix: _Matrix, first: Ints, second: Ints) -> Iterator[_Matrix]:
    """Yield the common entries of the rows `first[i]` and `second[i]`, in batches of bounded size."""
    lengths = np.diff(matrix.indptr)
    for start, stop in partition_by_cost((lengths[first] + lengths[second]) / _BATCH_ENTRY_COUNT):
        yield matrix[first[start:stop]] * matrix[second[start:stop]]
