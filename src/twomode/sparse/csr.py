"""The compressed sparse row (CSR) matrix, with fixed dtypes, that every layer shares."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from twomode.runtime import Bools, Floats, Ints, map_ordered
from twomode.sparse.indexing import MAX_INDEX, argsort_stable, concatenate_ranges, lengths_to_indptr

_SMALL_SIZE_THRESHOLD = 10_000
_SUM_BLOCK_COST = 1 << 21  # in entries; a smaller block does not amortize the start of a thread
_SUM_ROW_COST = 32
_SCIPY_IMPORT_THRESHOLD = 3_000_000  # entries from which SciPy saves more time than its import takes


@dataclass(frozen=True, eq=False)
class Csr:
    """A CSR matrix whose arrays must not be modified. An explicit zero counts as an entry."""

    indptr: Ints  # int64
    indices: Ints  # int32
    weights: Floats | None  # None: every weight is 1
    n_cols: int

    @classmethod
    def from_scipy(cls, matrix: sparse.csr_array[Any]) -> Csr:
        """Wrap a SciPy CSR array, sharing its memory where the dtypes allow."""
        return cls(
            matrix.indptr.astype(np.int64, copy=False),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.float64, copy=False),
            matrix.shape[1],
        )

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def nnz(self) -> int:
        return len(self.indices)

    @property
    def values(self) -> Floats:
        """The weights as an array, even if they are all 1."""
        return np.ones(self.nnz) if self.weights is None else self.weights

    @cached_property
    def lengths(self) -> Ints:
        """The number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    @cached_property
    def deg(self) -> Floats:
        """`lengths` as floats. `deg`, `strength` and `norm` are named after the variables of formulas."""
        return np.subtract(self.indptr[1:], self.indptr[:-1], dtype=np.float64)

    @cached_property
    def strength(self) -> Floats:
        """The sum of each row."""
        return self.deg if self.weights is None else self.sum_rows(self.weights)

    @cached_property
    def norm(self) -> Floats:
        """The Euclidean norm of each row."""
        return np.sqrt(self.deg if self.weights is None else self.sum_rows(self.weights, np.square))

    def sum_rows(
        self, entry_values: NDArray[Any], transform: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray
    ) -> NDArray[Any]:
        """Sum `transform(entry_values)` by row. `transform` is elementwise, and keeps the dtype."""
        sums = np.zeros(self.n_rows, entry_values.dtype)

        def sum_block(bounds: tuple[int, int]) -> None:
            start, stop = bounds
            indptr = self.indptr[start : stop + 1]
            values, nonempty = transform(entry_values[indptr[0] : indptr[-1]]), indptr[1:] > indptr[:-1]
            sums[start:stop][nonempty] = np.add.reduceat(values, indptr[:-1][nonempty] - indptr[0])

        if (block_count := (self.nnz + _SUM_ROW_COST * self.n_rows) // _SUM_BLOCK_COST) > 1:
            list(map_ordered(sum_block, self.partition_rows(block_count)))
        else:
            sum_block((0, self.n_rows))
        return sums

    def partition_rows(self, block_count: int) -> list[tuple[int, int]]:
        """Return `block_count` ranges of rows, `(start, stop)`, with about equal numbers of entries."""
        starts = self.indptr.searchsorted(np.arange(block_count) * self.nnz // block_count)
        return list(pairwise([*starts.tolist(), self.n_rows]))

    def count_paths(self, other: Csr) -> Ints:
        """Return each row's number of two-step paths, which is its multiplication count in `self @ other`."""
        return self.sum_rows(other.lengths[self.indices])

    def get_entry_rows(self) -> Ints:
        """Return the row index of each entry."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.lengths)

    def get_row_slice(self, row: int) -> slice:
        """Return the slice of `indices` and `weights` that holds one row."""
        return slice(self.indptr[row], self.indptr[row + 1])

    def with_weights(self, weights: Floats | None) -> Csr:
        return Csr(self.indptr, self.indices, weights, self.n_cols)

    def take(self, rows: Ints) -> Csr:
        """Return `self[rows]`."""
        if len(rows) > max(
            _SMALL_SIZE_THRESHOLD, self.n_rows // 8
        ):  # SciPy is faster, after a pass over all rows
            return self._from_scipy_like(self._build_scipy(self._scipy_data)[rows])
        lengths = self.indptr[1:][rows] - self.indptr[rows]
        return self._take_entries(lengths_to_indptr(lengths), concatenate_ranges(self.indptr[rows], lengths))

    def slice_rows(self, start: int, stop: int) -> Csr:
        """Return `self[start:stop]` without copying the entries."""
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        weights = None if self.weights is None else self.weights[entries]
        return Csr(indptr - indptr[0], self.indices[entries], weights, self.n_cols)

    def filter_entries(self, keep_mask: Bools) -> Csr:
        """Keep the entries where `keep_mask` is True. The shape does not change."""
        kept_counts = np.zeros(self.nnz + 1, np.int32 if self.nnz <= MAX_INDEX else np.int64)
        np.cumsum(keep_mask, out=kept_counts[1:])
        return self._take_entries(kept_counts.take(self.indptr).astype(np.int64), np.flatnonzero(keep_mask))

    def truncate_rows(self, k: int) -> Csr:
        """Keep the first `k` entries of each row."""
        lengths = np.minimum(self.lengths, min(k, self.n_cols))
        return self._take_entries(lengths_to_indptr(lengths), concatenate_ranges(self.indptr[:-1], lengths))

    def select_top_k(self, k: int) -> Csr:
        """Keep the `k` largest entries of each row, in descending order. Ties keep their order."""
        if self.nnz > 2 * min(k, self.n_cols) * self.n_rows + _SMALL_SIZE_THRESHOLD // 10:
            candidates = self.filter_entries(self._mask_top_k_candidates(k))
            if candidates.nnz < self.nnz // 2:
                return candidates.select_top_k(k)
        order = np.argsort(-self.values)
        descending = self.values.take(order)
        ranks = np.zeros(self.nnz, np.int64)
        ranks[order[1:]] = np.cumsum(descending[1:] != descending[:-1])
        ranks += np.repeat(np.arange(self.n_rows) * (int(ranks.max(initial=0)) + 1), self.lengths)
        return self._take_entries(self.indptr, argsort_stable(ranks)).truncate_rows(k)

    def _mask_top_k_candidates(self, k: int) -> Bools:
        """Return the mask of each row's `k` largest entries, and of those that tie with them in float32."""
        # One sort of packed keys: the row, then the bits of the negated value, mapped to sort as integers.
        with np.errstate(over="ignore"):
            bits = (0 - self.values.astype(np.float32)).view(np.int32)
        keys = np.repeat(np.arange(self.n_rows) << 32, self.lengths) + (bits ^ (bits >> 31 & MAX_INDEX))
        thresholds = np.sort(keys).take(self.indptr[:-1] + np.minimum(self.lengths, k) - 1, mode="clip")
        mask: Bools = keys <= np.repeat(thresholds, self.lengths)
        return mask

    def transpose(self) -> Csr:
        """Return the transpose, with sorted column indices."""
        if self.nnz < (_SMALL_SIZE_THRESHOLD if "scipy.sparse" in sys.modules else _SCIPY_IMPORT_THRESHOLD):
            order = argsort_stable(self.indices)
            indptr = lengths_to_indptr(np.bincount(self.indices, minlength=self.n_cols))
            weights = None if self.weights is None else self.weights.take(order)
            return Csr(indptr, self.get_entry_rows().take(order), weights, self.n_rows)
        return self._from_scipy_like(self._build_scipy(self._scipy_data).tocsc().T)

    def to_scipy(self, copy: bool = True) -> sparse.csr_array[np.float64]:
        """Convert to SciPy. With `copy=False`, the result shares memory and must not be modified."""
        return self._build_scipy(self.values, copy)

    def _take_entries(self, indptr: Ints, entries: Ints) -> Csr:
        weights = None if self.weights is None else self.weights.take(entries)
        return Csr(indptr, self.indices.take(entries), weights, self.n_cols)

    @property
    def _scipy_data(self) -> NDArray[Any]:
        """The weights, or the smallest placeholder that SciPy accepts if there are none."""
        return np.ones(self.nnz, np.bool_) if self.weights is None else self.weights

    def _from_scipy_like(self, matrix: sparse.csr_array[Any]) -> Csr:
        indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
        return Csr(indptr, indices, None if self.weights is None else matrix.data, matrix.shape[1])

    def _build_scipy(self, data: NDArray[Any], copy: bool = False) -> sparse.csr_array[Any]:
        # SciPy would widen the indices to match a 64-bit indptr.
        indptr = self.indptr.astype(np.int32) if self.nnz <= MAX_INDEX else self.indptr
        return sparse.csr_array((data, self.indices, indptr), (self.n_rows, self.n_cols), copy=copy)
