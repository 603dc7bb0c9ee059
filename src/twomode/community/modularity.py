"""Barber's, ordinary and signed modularity, as one form: a symmetric matrix and a null model of rank two."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from twomode.backbones import Backbone
from twomode.engine import maximize_modularity
from twomode.graph import Bipartite
from twomode.projection import Projection
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

UNASSIGNED = -1  # the label of a node without edges

_RESTART_ENTRY_BUDGET = 500_000  # restarts times stored entries
_MAX_BIPARTITE_RESTART_COUNT = 2_000
_SQUARED_ENTRIES_PER_RESTART = 70  # a tiny graph has few local optima, and must not need the compiler
_MAX_ONE_MODE_RESTART_COUNT = 5  # ordinary modularity has far fewer local optima than Barber's


@dataclass(frozen=True, eq=False)
class ModularityProblem:
    """A symmetric `adjacency` whose expected weights are `masses @ interactions @ masses.T`.

    The absolute weights sum to 1. In a bipartite graph, the left nodes come first.
    """

    adjacency: Csr
    masses: Floats
    interactions: Floats
    is_bipartite: bool

    @classmethod
    def from_network(cls, network: Bipartite | Projection) -> ModularityProblem:
        """Use a graph's positive edges, a signed backbone's signs, or a projection's weights."""
        if isinstance(network, Bipartite):
            return cls._from_bipartite(network.positive)
        matrix = network.matrix
        if isinstance(network, Backbone) and network.signed:  # a negative edge's measure is small or 0
            matrix = matrix.with_weights(np.asarray(network.columns["sign"], np.float64))
        return cls.from_matrix(matrix.to_scipy())

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array) -> ModularityProblem:
        """Sum the two directions of a square `matrix`, and ignore its diagonal."""
        summed = Csr.from_scipy(sparse.csr_array(matrix + matrix.T))
        summed = summed.filter_entries((summed.get_entry_rows() != summed.indices) & (summed.values != 0))
        adjacency = summed.with_weights(_normalize_weights(summed.values))
        masses = np.column_stack([adjacency.sum_rows(np.maximum(s * adjacency.values, 0)) for s in (1, -1)])
        positive_total, negative_total = masses.sum(0)
        return cls(adjacency, masses, np.diag([1 / (positive_total or 1), -1 / (negative_total or 1)]), False)

    @classmethod
    def _from_bipartite(cls, g: Bipartite) -> ModularityProblem:
        left, right, left_count = g.biadjacency, g.transpose, len(g.left)
        adjacency = Csr(
            np.concatenate([left.indptr[:-1], right.indptr.astype(np.int64) + left.nnz]),
            np.concatenate([left.indices + np.int32(left_count), right.indices]),
            _normalize_weights(np.concatenate([left.values, right.values])),
            sum(g.shape),
        )
        masses, strengths = np.zeros((adjacency.n_rows, 2)), adjacency.strength
        masses[:left_count, 0], masses[left_count:, 1] = strengths[:left_count], strengths[left_count:]
        return cls(adjacency, masses, np.array([[0.0, 2.0], [2.0, 0.0]]), True)

    def choose_restart_count(self) -> int:
        """Return the default number of restarts, which falls to 1 as the graph grows."""
        limit = _MAX_BIPARTITE_RESTART_COUNT if self.is_bipartite else _MAX_ONE_MODE_RESTART_COUNT
        entry_count = max(self.adjacency.nnz, 1)
        return max(
            1,
            min(limit, entry_count**2 // _SQUARED_ENTRIES_PER_RESTART, _RESTART_ENTRY_BUDGET // entry_count),
        )

    def find_labels(
        self,
        resolution: float,
        restart_count: int,
        seed: int,
        threads: int | None = None,
        advance: Callable[[float], None] = lambda _: None,
    ) -> Ints:
        """Return each node's community, numbered as in `renumber_labels`."""
        labels = maximize_modularity(
            self.adjacency,
            self.masses,
            resolution * self.interactions,
            restart_count=restart_count,
            seed=seed,
            threads=threads,
            advance=advance,
        )
        return self.renumber_labels(labels)

    def renumber_labels(self, labels: Ints) -> Ints:
        """Number the communities from 0 by descending size. A node without edges is `UNASSIGNED`."""
        has_edges = self.adjacency.lengths > 0
        _, first_indices, codes, sizes = np.unique(
            labels[has_edges], return_index=True, return_inverse=True, return_counts=True
        )
        renumbered = np.full(len(labels), UNASSIGNED, np.int64)
        renumbered[has_edges] = np.lexsort((first_indices, -sizes)).argsort()[codes]
        return renumbered

    def compute_internal_strengths(self, labels: Ints) -> Floats:
        """Return each node's total weight to its own community."""
        narrow_labels, adjacency = labels.astype(np.int32), self.adjacency
        is_internal = np.repeat(narrow_labels, adjacency.lengths) == narrow_labels[adjacency.indices]
        return adjacency.sum_rows(adjacency.values * is_internal)

    def compute_modularity(self, labels: Ints, resolution: float) -> float:
        """Return the weight inside the communities, less `resolution` times its expected value."""
        totals = np.column_stack([np.bincount(labels - UNASSIGNED, column) for column in self.masses.T])
        expected = (totals @ self.interactions * totals).sum()
        return float(self.compute_internal_strengths(labels).sum() - resolution * expected)


def label_communities(affinity: Floats, seed: int) -> Ints:
    """Return the communities of a dense matrix, for a figure. Each node without edges has its own."""
    problem = ModularityProblem.from_matrix(sparse.csr_array(affinity))
    labels = problem.find_labels(1.0, problem.choose_restart_count(), seed)
    is_unassigned = labels == UNASSIGNED
    labels[is_unassigned] = labels.max(initial=UNASSIGNED) + 1 + np.arange(is_unassigned.sum())
    return labels


def _normalize_weights(weights: Floats) -> Floats:
    """Scale the absolute values to sum to 1. Dividing by the maximum first prevents overflow."""
    if not len(weights):
        return weights
    scaled: Floats = weights / max(weights.max(), -weights.min())
    scaled /= np.abs(scaled).sum()
    return scaled
