"""The table of statistics: how to compute each, what it requires, and about how long it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twomode.graph import Bipartite
from twomode.metrics.clustering import compute_opsahl, compute_robins_alexander
from twomode.metrics.nestedness import compute_nodf
from twomode.metrics.specialization import compute_h2_prime
from twomode.sparse import Csr
lazy from twomode.community import detect_communities
lazy from twomode.engine import count_butterflies, label_components


@dataclass(frozen=True, eq=False)
class Sample:
    """An observed or null graph with positive weights and no isolated node, and its shared results."""

    graph: Bipartite
    isolate_count: int  # the nodes that were removed
    seed: int
    restarts: int | None  # of the search for modularity

    @property
    def matrices(self) -> tuple[Csr, Csr]:
        return self.graph.biadjacency, self.graph.transpose

    @property
    def edge_count(self) -> int:
        return self.graph.biadjacency.nnz

    @property
    def cell_count(self) -> int:
        return self.graph.shape[0] * self.graph.shape[1]

    @cached_property
    def butterfly_count(self) -> int:
        return int(count_butterflies(*self.matrices)[: self.graph.shape[0]].sum()) // 2


class Statistic(NamedTuple):
    """One statistic. `estimate_seconds` depends only on the graph, so no default depends on the machine."""

    compute: Callable[[Sample], float]
    estimate_seconds: Callable[[Sample], float]
    uses_weights: bool = False


def _compute_modularity(sample: Sample, *, weighted: bool) -> float:
    graph = sample.graph if weighted else sample.graph.reweight("binary")
    return float(
        detect_communities(graph, seed=sample.seed, restarts=sample.restarts, progress=False).modularity
    )


def _estimate_linear_seconds(sample: Sample) -> float:
    return 1e-4 + 5e-8 * sample.edge_count


def _estimate_butterfly_seconds(sample: Sample) -> float:
    matrix, transpose = sample.matrices
    wedge_count = np.minimum(np.repeat(matrix.deg, matrix.lengths), transpose.deg[matrix.indices]).sum()
    return 3 * _estimate_linear_seconds(sample) + 2e-9 * float(wedge_count)


def _estimate_opsahl_seconds(sample: Sample, row_count: int) -> float:
    return 2e-3 + row_count * (5e-9 * sample.edge_count + 5e-8 * sum(sample.graph.shape))


def _estimate_h2_prime_seconds(sample: Sample) -> float:
    """The bounds fill at most one cell for each count. A null model's samples share them."""
    filled_count = min(float(sample.graph.biadjacency.strength.sum()), sample.cell_count)
    return _estimate_linear_seconds(sample) + 3e-7 * filled_count * (filled_count > 1e6)


def _estimate_modularity_seconds(sample: Sample) -> float:
    return 5e-3 + 1e-6 * sample.edge_count * (sample.restarts or 1)


STATISTICS = {
    "connectance": Statistic(lambda sample: sample.edge_count / sample.cell_count, lambda _: 0),
    "isolates": Statistic(lambda sample: sample.isolate_count, lambda _: 0),
    "components": Statistic(
        lambda sample: int(label_components(sample.graph.biadjacency).max()) + 1, _estimate_linear_seconds
    ),
    "butterflies": Statistic(lambda sample: sample.butterfly_count, _estimate_butterfly_seconds),
    "robins_alexander": Statistic(
        lambda sample: compute_robins_alexander(*sample.matrices, sample.butterfly_count),
        _estimate_butterfly_seconds,
    ),
    "opsahl_left": Statistic(
        lambda sample: compute_opsahl(*sample.matrices),
        lambda sample: _estimate_opsahl_seconds(sample, sample.graph.shape[0]),
    ),
    "opsahl_right": Statistic(
        lambda sample: compute_opsahl(*sample.matrices[::-1]),
        lambda sample: _estimate_opsahl_seconds(sample, sample.graph.shape[1]),
    ),
    "nodf": Statistic(lambda sample: compute_nodf(*sample.matrices), _estimate_linear_seconds),
    "weighted_nodf": Statistic(
        lambda sample: compute_nodf(*sample.matrices, weighted=True),
        lambda sample: 15 * _estimate_linear_seconds(sample),
        uses_weights=True,
    ),
    "h2_prime": Statistic(
        lambda sample: compute_h2_prime(*sample.matrices, integer_bounds=True),
        _estimate_h2_prime_seconds,
        uses_weights=True,
    ),
    "h2_prime_continuous": Statistic(
        lambda sample: compute_h2_prime(*sample.matrices, integer_bounds=False),
        _estimate_linear_seconds,
        uses_weights=True,
    ),
    "modularity": Statistic(
        lambda sample: _compute_modularity(sample, weighted=True),
        _estimate_modularity_seconds,
        uses_weights=True,
    ),
    "binary_modularity": Statistic(
        lambda sample: _compute_modularity(sample, weighted=False), _estimate_modularity_seconds
    ),
}
