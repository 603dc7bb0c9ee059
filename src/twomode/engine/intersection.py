"""List the common neighbors of given pairs: the intersections of rows of two sparse matrices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from scipy import sparse

from twomode.runtime import Ints, map_ordered, partition_by_cost
from twomode.sparse import Csr, argsort_stable, lengths_to_indptr

_BLOCK_COST = 1 << 18  # in two-step paths
_MERGE_STEPS_PER_PATH = 8  # expanding one path costs about as much as this many steps of a merge


def intersect_rows(sources: Csr, inverted_index: Csr, targets: Csr, pairs: Csr, threads: int | None) -> Csr:
    """Return one row for each entry of `pairs`, with the pair's common neighbors in ascending order.

    The columns of `sources` and `targets` are the neighbors, `inverted_index` is the transpose of `targets`,
    and `pairs` is sources by targets.
    """
    lengths: list[Ints] = [np.empty(0, np.int64)]
    neighbors: list[Ints] = [np.empty(0, np.int32)]
    for _, _, block in intersect_row_blocks(sources, inverted_index, targets, pairs, threads):
        lengths.append(block.lengths)
        neighbors.append(block.indices)
    indptr = lengths_to_indptr(np.concatenate(lengths))
    return Csr(indptr, np.concatenate(neighbors), None, inverted_index.n_rows)


def intersect_row_blocks(
    sources: Csr, inverted_index: Csr, targets: Csr, pairs: Csr, threads: int | None
) -> Iterator[tuple[int, int, Csr]]:
    """Yield the result of `intersect_rows` as `(start source, stop source, block)`, with bounded size."""
    # Expansion is cheaper for a source that keeps most of its pairs, and merging for one that keeps few.
    expansion_costs = sources.count_paths(inverted_index)
    merge_costs = (pairs.count_paths(targets) + pairs.lengths * sources.lengths) / _MERGE_STEPS_PER_PATH

    def intersect_block(source_range: tuple[int, int]) -> tuple[int, int, Csr]:
        start, stop = source_range
        block_sources, block_pairs = sources.slice_rows(start, stop), pairs.slice_rows(start, stop)
        uses_merge = merge_costs[start:stop] < expansion_costs[start:stop]
        merged_entries = np.flatnonzero(np.repeat(uses_merge, block_pairs.lengths))
        expanded_sources = block_sources.filter_entries(np.repeat(~uses_merge, block_sources.lengths))
        results = [
            _intersect_by_merging(block_sources, targets, block_pairs, merged_entries),
            _intersect_by_expansion(expanded_sources, inverted_index, block_pairs),
        ]
        entries, neighbors = map(np.concatenate, zip(*results, strict=True))
        indptr = lengths_to_indptr(np.bincount(entries, minlength=block_pairs.nnz))
        indices = neighbors.take(argsort_stable(entries)).astype(np.int32)
        return start, stop, Csr(indptr, indices, None, inverted_index.n_rows)

    source_ranges = partition_by_cost(np.minimum(expansion_costs, merge_costs) / _BLOCK_COST)
    return map_ordered(intersect_block, source_ranges, threads)


def _intersect_by_merging(sources: Csr, targets: Csr, pairs: Csr, entries: Ints) -> tuple[Ints, Ints]:
    """Return `(entry of pairs, common neighbor)` arrays for `entries`, by merging each pair's sorted rows."""
    if not len(entries):
        return entries, entries
    unique_targets, inverse = np.unique(pairs.indices[entries], return_inverse=True)
    source_rows = _to_pattern(sources)[pairs.get_entry_rows()[entries]]
    intersections = source_rows.multiply(_to_pattern(targets.take(unique_targets))[inverse])
    return np.repeat(entries, np.diff(intersections.indptr)), intersections.indices


def _intersect_by_expansion(sources: Csr, inverted_index: Csr, pairs: Csr) -> tuple[Ints, Ints]:
    """Return `(entry of pairs, common neighbor)` arrays, by searching `pairs` for every two-step path."""
    postings = inverted_index.with_weights(None).take(sources.indices)
    if not postings.nnz:
        return postings.indices, postings.indices
    target_count = np.int64(pairs.n_cols)
    pair_keys = pairs.get_entry_rows() * target_count + pairs.indices
    order = argsort_stable(pair_keys)
    pair_keys = pair_keys[order]
    path_keys = np.repeat(sources.get_entry_rows() * target_count, postings.lengths) + postings.indices
    indices = np.searchsorted(pair_keys[:-1], path_keys)
    matches = np.flatnonzero(pair_keys[indices] == path_keys)
    return order[indices[matches]], np.repeat(sources.indices, postings.lengths)[matches]


def _to_pattern(matrix: Csr) -> sparse.csr_array:
    """Return the sparsity pattern as a Boolean matrix."""
    ones: Any = np.ones(matrix.nnz, np.bool_)  # `Csr` declares float weights
    pattern: sparse.csr_array = matrix.with_weights(ones).to_scipy(copy=False)
    return pattern
