"""Identical rows have the same top-k, so it is computed for one representative of each group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twomode.runtime import Ints, partition_by_cost
from twomode.sparse import Csr, lengths_to_indptr

_EDGE_BATCH_SIZE = 200_000
_MAX_DISTINCT_FRACTION = 0.7


@dataclass(frozen=True)
class DuplicateRows:
    """A partition of a matrix's rows into groups of identical rows."""

    representatives: Ints  # the first row of each group
    group_indices: Ints  # the group of each row

    def build_exclusions(self) -> Csr:
        """Return the self-loop of each singleton group. In a larger group, it is the other members' edge."""
        is_singleton = np.bincount(self.group_indices) == 1
        targets = self.representatives[is_singleton].astype(np.int32)
        return Csr(lengths_to_indptr(is_singleton), targets, None, len(self.group_indices))

    def expand_rows(self, group_rows: Csr, top_k: int, self_loops: bool) -> Iterator[tuple[int, Csr]]:
        """Yield `(start, block)` with every node's row, given the top `top_k + 1` entries of each group."""
        for start, stop in partition_by_cost((group_rows.lengths[self.group_indices] + 1) / _EDGE_BATCH_SIZE):
            block = group_rows.take(self.group_indices[start:stop])
            if not self_loops:
                block = block.filter_entries(block.indices != block.get_entry_rows() + start)
            yield start, block.truncate_rows(top_k)


def find_duplicate_rows(matrix: Csr) -> DuplicateRows | None:
    """Group identical rows by hash. Return None if too few rows repeat, or on a hash collision."""
    max_group_count = _MAX_DISTINCT_FRACTION * matrix.n_rows
    # The length, first column and last column of each row give a cheap lower bound on the group count.
    first, last = (matrix.indices.take(i, mode="clip") for i in (matrix.indptr[:-1], matrix.indptr[1:] - 1))
    signatures = np.sort(((matrix.lengths << 24 ^ first) << 24 ^ last) * (matrix.lengths > 0))
    if np.count_nonzero(signatures[1:] != signatures[:-1]) > max_group_count:
        return None
    hashes = np.random.default_rng(0).integers(2**64, size=matrix.n_cols, dtype=np.uint64)[matrix.indices]
    if matrix.weights is not None:
        bits = matrix.weights.view(np.uint64)
        hashes *= (bits ^ (bits >> np.uint64(32))) * np.uint64(2) + np.uint64(1)
    _, representatives, groups = np.unique(matrix.sum_rows(hashes), return_index=True, return_inverse=True)
    if len(representatives) > max_group_count:
        return None
    expanded = matrix.take(representatives[groups])
    is_exact = all(
        np.array_equal(getattr(matrix, name), getattr(expanded, name))
        for name in ("indptr", "indices", "values")
    )
    return DuplicateRows(representatives, groups) if is_exact else None
