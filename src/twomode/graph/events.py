"""The timestamped rows of a graph, before repeated pairs are merged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twomode.graph.build import build_biadjacency
from twomode.graph.nodes import Nodes
from twomode.graph.time_axis import TimeAxis
from twomode.runtime import Bools, Floats, Ints
from twomode.sparse import Csr, get_values, remap_codes

LATEST = "latest"  # the merge rule of rows that each carry their pair's whole weight
_MAX_HALF_LIVES = 200  # bounds the decay, so that no weight or product of weights underflows to 0


@dataclass(frozen=True, eq=False)
class Events:
    """Rows with times, in input order. Merging them by the rule `duplicates` gives `matrix`."""

    left: Nodes
    right: Nodes
    left_indices: Ints
    right_indices: Ints
    weights: Floats | None  # None: every weight is 1
    times: Floats  # see `TimeAxis`
    axis: TimeAxis
    duplicates: str  # one of `DUPLICATES`, or `LATEST`
    matrix: Csr

    def __len__(self) -> int:
        return len(self.times)

    @property
    def values(self) -> Floats:
        """The weights as an array, even if they are all 1."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def entries(self) -> Ints:
        """The index of each row's pair among the entries of `matrix`."""
        return _find_entries(self.matrix, self.left_indices, self.right_indices)

    def format_period(self) -> str:
        """Return the first and last times as text. There must be at least one row."""
        bounds, axis = np.array([self.times.min(), self.times.max()]), self.axis
        period = " to ".join(map(axis.format_time, bounds))
        if axis.is_datetime or not axis.units_per_second:
            return period
        dates = map(replace(axis, is_datetime=True).format_time, bounds // axis.units_per_second)
        return f"{period} (as Unix times, {' to '.join(dates)} UTC)"

    def select(self, keep_mask: Bools) -> Events:
        """Keep the rows of `keep_mask`, and merge them again. The nodes do not change."""
        return self._filter_rows(keep_mask).merge_rows()

    def merge_rows(self) -> Events:
        """Return these rows with `matrix` computed from them."""
        rows = self._filter_rows(self._mask_latest_rows()) if self.duplicates == LATEST else self
        rule = "max" if self.duplicates == LATEST else self.duplicates
        indices = rows.left_indices, rows.right_indices
        return replace(self, matrix=build_biadjacency(self.left, self.right, *indices, rows.weights, rule))

    def decay(self, half_life: float, now: float) -> Events:
        """Halve each row's weight for every `half_life` of its age at `now`. `matrix` keeps its entries."""
        factors = np.exp2(-np.clip((now - self.times) / half_life, 0, _MAX_HALF_LIVES))
        rows = replace(self, weights=self.offset_returns() * factors)
        if self.duplicates != "sum":
            return rows.merge_rows()
        totals = np.bincount(self.entries, rows.weights, self.matrix.nnz).astype(np.float64, copy=False)
        return replace(rows, matrix=self.matrix.with_weights(totals))

    def offset_returns(self) -> Floats:
        """Return row weights with the same sum for each pair, but none of the opposite sign to that sum.

        A return is newer than its purchase, so decaying the two separately would turn the pair negative.
        """
        weights = self.values
        if self.duplicates not in ("sum", "mean") or weights.min(initial=0) >= 0:
            return weights
        totals = self.matrix.values * (1 if self.duplicates == "sum" else np.bincount(self.entries))
        weights = np.where(weights * np.sign(totals)[self.entries] > 0, weights, 0)
        gross_totals = np.bincount(self.entries, weights)
        ratios = np.divide(totals, gross_totals, out=np.zeros(len(totals)), where=gross_totals != 0)
        return weights * ratios[self.entries]

    def compute_shares(self) -> Floats:
        """Return row weights whose sum for each pair is its weight in `matrix`, whatever `duplicates` is."""
        if self.duplicates == "sum":
            return self.values
        shares: Floats = self.matrix.values[self.entries] / np.bincount(self.entries)[self.entries]
        return shares

    def align_to(self, left: Nodes, right: Nodes, matrix: Csr) -> Events:
        """Return the rows of a graph that was derived by removing nodes or pairs, or by changing weights."""
        if left.ids is self.left.ids and right.ids is self.right.ids and matrix is self.matrix:
            return (
                self if left is self.left and right is self.right else replace(self, left=left, right=right)
            )
        left_indices = _translate_indices(self.left_indices, self.left, left)
        right_indices = _translate_indices(self.right_indices, self.right, right)
        entries = np.full(len(self), -1)
        has_nodes = (left_indices >= 0) & (right_indices >= 0)
        entries[has_nodes] = _find_entries(matrix, left_indices[has_nodes], right_indices[has_nodes])
        keep_mask = entries >= 0
        rows = replace(
            self,
            left=left,
            right=right,
            left_indices=left_indices,
            right_indices=right_indices,
            matrix=matrix,
        )
        old_weights = self.matrix.values[self.entries]
        if np.array_equal(matrix.values[entries[keep_mask]], old_weights[keep_mask]):
            return rows._filter_rows(keep_mask)
        return rows._filter_rows(keep_mask & (self.values * np.sign(old_weights) >= 0)).assign_pair_weights()

    def swap_sides(self, transpose: Csr) -> Events:
        swapped = replace(self, left_indices=self.right_indices, right_indices=self.left_indices)
        return replace(swapped, left=self.right, right=self.left, matrix=transpose)

    def assign_pair_weights(self) -> Events:
        """Give each row its pair's weight in `matrix`, for weights that the rows do not determine."""
        weights = None if self.matrix.weights is None else self.matrix.weights[self.entries]
        return replace(self, weights=weights, duplicates=LATEST)

    def _filter_rows(self, keep_mask: Bools) -> Events:
        return replace(
            self,
            left_indices=self.left_indices[keep_mask],
            right_indices=self.right_indices[keep_mask],
            weights=None if self.weights is None else self.weights[keep_mask],
            times=self.times[keep_mask],
        )

    def _mask_latest_rows(self) -> Bools:
        keys = self.left_indices.astype(np.int64) * len(self.right) + self.right_indices
        pairs, pair_indices = np.unique(keys, return_inverse=True)
        latest_times = np.full(len(pairs), -np.inf)
        np.maximum.at(latest_times, pair_indices, self.times)
        mask: Bools = self.times == latest_times[pair_indices]
        return mask


def _find_entries(matrix: Csr, rows: Ints, columns: Ints) -> Ints:
    """Return the index of each pair among the entries of `matrix`, or -1 if it is not stored."""
    return get_values(matrix.with_weights(np.arange(1.0, matrix.nnz + 1)), rows, columns).astype(np.int64) - 1


def _translate_indices(indices: Ints, old: Nodes, new: Nodes) -> Ints:
    """Convert indices of `old` to those of the same ids in `new`, or to -1."""
    return (
        indices if new.ids is old.ids else remap_codes(indices, new.ids.get_indexer(old.ids).astype(np.int32))
    )
