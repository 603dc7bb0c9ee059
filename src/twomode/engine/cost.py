"""Estimate the cost of a sparse matrix product from a sample of its edges, and partition it into chunks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twomode.runtime import Floats, Ints, partition_by_cost
from twomode.sparse import Csr, lengths_to_indptr

_SAMPLE_SIZE, _HUB_SAMPLE_SIZE = 1 << 13, 1 << 16
_MAX_SAMPLE_STRIDE = 256
_BATCH_COUNT = 1 << 10
_INVERSE_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SOURCE_COST_IN_PATHS = 200
_PAIR_COST_IN_PATHS = 10
_MAX_CHUNK_PAIRS = 500_000
_MAX_BATCH_PAIRS = _MAX_CHUNK_PAIRS // 8
_MAX_HUBS = 16
_MIN_HUB_SHARE = 1e-3  # of the paths through the largest hub


@dataclass(frozen=True, eq=False)
class CostEstimate:
    """The estimated work for each batch of consecutive sources. The unit of cost is one two-step path."""

    batch_starts: Ints  # (batches + 1,)
    path_counts: Floats  # (batches,)
    pair_counts: Floats  # (batches,): the most output pairs that those paths can give
    max_row_paths: int  # an upper bound on the paths of one source; unlike the rest, it is guaranteed

    @property
    def batch_costs(self) -> Floats:
        source_counts = self.batch_starts[1:] - self.batch_starts[:-1]
        return (
            self.path_counts + _PAIR_COST_IN_PATHS * self.pair_counts + _SOURCE_COST_IN_PATHS * source_counts
        )

    def estimate_cost(self, start: int, stop: int) -> float:
        """Return the cost of a range of sources, assuming that the sources of one batch cost the same."""
        start_cost, stop_cost = np.interp((start, stop), self.batch_starts, self._cumulative_costs).tolist()
        return float(stop_cost - start_cost)

    def estimate_pair_count(self, start: int, stop: int) -> float:
        """Return the output pairs of all batches that overlap a range of sources."""
        first, last = self.batch_starts.searchsorted((start + 1, stop))
        return float(self.pair_counts[first - 1 : last].sum())

    def partition_sources(self, chunk_cost: float) -> list[tuple[int, int]]:
        """Return ranges of sources that each cost about `chunk_cost` and give a bounded number of pairs."""
        ranges = partition_by_cost(
            np.maximum(self.batch_costs / chunk_cost, self.pair_counts / _MAX_CHUNK_PAIRS)
        )
        return [(int(self.batch_starts[start]), int(self.batch_starts[stop])) for start, stop in ranges]

    @cached_property
    def _cumulative_costs(self) -> Floats:
        return np.concatenate([[0.0], self.batch_costs.cumsum()])


def estimate_cost(sources: Csr, inverted_index: Csr, max_row_length: int) -> CostEstimate:
    """Estimate the work of a product, exactly if it is small. An error affects only time and memory."""
    stride = min(max(sources.nnz // _SAMPLE_SIZE, 1), _MAX_SAMPLE_STRIDE)
    if stride > 1:  # if the sample missed a hub for many rows, the output of a chunk could be huge
        max_pairs_per_edge = max(min(int(inverted_index.lengths.max()), max_row_length), 1)
        stride = max(min(stride, _MAX_BATCH_PAIRS // max_pairs_per_edge), 1)
    neighbors = _sample_neighbors(sources, stride)
    indptr = inverted_index.indptr
    cumulative_paths = lengths_to_indptr(indptr[1:].take(neighbors) - indptr.take(neighbors))
    mean_row_length = min(max_row_length, int(cumulative_paths[-1]) * stride // max(sources.n_rows, 1))
    batch_size = max(min(sources.n_rows // _BATCH_COUNT, _MAX_BATCH_PAIRS // max(mean_row_length, 1)), 1)
    batch_starts = np.minimum(np.arange(0, sources.n_rows + batch_size, batch_size), sources.n_rows)
    sample_offsets = sources.indptr.take(batch_starts) / stride
    path_offsets = np.interp(sample_offsets, np.arange(len(cumulative_paths)), cumulative_paths)
    path_counts = (path_offsets[1:] - path_offsets[:-1]) * stride
    pair_counts = np.minimum(path_counts, batch_size * max_row_length)
    max_row_paths = int(path_counts.max(initial=0)) if stride == 1 else inverted_index.nnz
    return CostEstimate(batch_starts, path_counts, pair_counts, max_row_paths)


def _sample_neighbors(sources: Csr, stride: int) -> Ints:
    """Return the neighbor of one edge in every `stride`."""
    if stride == 1:
        return sources.indices
    # A fixed offset could miss a hub that has the same index in rows of equal length.
    steps = np.arange(sources.nnz // stride)
    jitter = (steps * (_INVERSE_GOLDEN_RATIO * stride)).astype(np.int64) % stride
    return sources.indices.take(steps * stride + jitter)


class Hubs(NamedTuple):
    neighbors: Ints  # the longest rows of the inverted index; at least one
    edge_count: float  # of the sources to them
    other_path_count: float  # the paths that pass none of them


def find_hubs(sources: Csr, inverted_index: Csr) -> Hubs:
    """Return the few neighbors that each have a large share of the two-step paths."""
    stride = max(sources.nnz // _HUB_SAMPLE_SIZE, 1)
    edge_counts = np.bincount(_sample_neighbors(sources, stride), minlength=inverted_index.n_rows)
    path_counts = edge_counts * inverted_index.deg * stride
    neighbors = np.flatnonzero(
        (path_counts >= path_counts.max() * _MIN_HUB_SHARE) & (inverted_index.lengths > 0)
    )
    neighbors = neighbors[np.argsort(path_counts[neighbors], kind="stable")[-_MAX_HUBS:]]
    other_path_count = float(path_counts.sum() - path_counts[neighbors].sum())
    return Hubs(neighbors, float(edge_counts[neighbors].sum() * stride), other_path_count)
