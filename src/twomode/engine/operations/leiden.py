"""Maximize modularity with the Leiden algorithm (Traag, Waltman and van Eck, 2019)."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from twomode.engine.backends.numba.arrays import CsrArrays, to_kernel_array, to_kernel_csr
from twomode.engine.backends.numba.kernels.leiden import aggregate_nodes, move_nodes, refine_communities
from twomode.engine.dispatch import get_compiled, register_warm_up, should_use_jit
from twomode.runtime import (
    Floats,
    Ints,
    get_cancellation_flag,
    get_thread_count,
    map_ordered,
    raise_if_cancelled,
)
from twomode.sparse import Csr

_SINGLETON_START_PERIOD = 8
_RANDOM_GROUP_COUNT_RANGE = (3, 16)
_MAX_BLOCK_COUNT = 1_024
_MERGE_BIAS = 1 - 1e-9  # scales the expected weights, so that a tie goes to the larger community
_PYTHON_SECONDS_PER_ENTRY = 3e-5  # for one restart
_LARGE_ENTRY_COUNT = 10_000  # below this, a restart mostly holds the GIL


class _Partition(NamedTuple):
    labels: Ints
    quality: float  # modularity, up to a positive factor and a constant


class _Optimizer:
    """Leiden iterations on one graph. The results do not depend on `uses_jit`."""

    def __init__(self, adjacency: Csr, masses: Floats, interactions: Floats, uses_jit: bool) -> None:
        self._graph = to_kernel_csr(adjacency, adjacency.values)
        self._masses = to_kernel_array(masses, np.float64)
        # A small graph gains more from another restart than from a third iteration.
        self._iteration_count = 3 if adjacency.nnz >= _LARGE_ENTRY_COUNT else 2
        self._interactions = interactions * _MERGE_BIAS
        self._move_nodes = get_compiled(move_nodes) if uses_jit else move_nodes
        self._refine_communities = get_compiled(refine_communities) if uses_jit else refine_communities
        self._aggregate_nodes = get_compiled(aggregate_nodes) if uses_jit else aggregate_nodes

    def run_restart(self, seed: int, restart_index: int) -> _Partition:
        """Optimize from singletons or from a few random groups, which lead to other local optima."""
        rng, labels = (
            np.random.default_rng([seed, restart_index]),
            np.arange(len(self._masses), dtype=np.int32),
        )
        if restart_index % _SINGLETON_START_PERIOD:
            labels = rng.permutation(labels) % int(rng.integers(*_RANDOM_GROUP_COUNT_RANGE))
        partition = _Partition(labels, -math.inf)
        for _ in range(self._iteration_count):
            partition = max(partition, self.run_iteration(partition.labels, rng), key=lambda p: p.quality)
        return partition

    def run_iteration(self, initial_labels: Ints, rng: np.random.Generator) -> _Partition:
        """Move, refine and aggregate until no nodes merge. Each remaining node is a connected community."""
        graph, masses, cancelled = self._graph, self._masses, get_cancellation_flag()
        labels, membership = initial_labels.copy(), np.arange(len(masses), dtype=np.int32)
        while True:
            coefficients = masses[:, :1] * self._interactions[0] + masses[:, 1:] * self._interactions[1]
            order, parts = _shuffle_nodes(len(masses), rng), np.empty(len(masses), np.int32)
            self._move_nodes(*graph, masses, coefficients, order, labels, cancelled)
            self._refine_communities(*graph, masses, coefficients, order, labels, cancelled, parts)
            raise_if_cancelled()
            part_count = int(parts.max(initial=-1)) + 1
            if part_count == len(masses):
                return _Partition(membership, -float(graph[2].sum() + (masses * coefficients).sum()))
            graph, masses = self._aggregate(graph, masses, parts, part_count)
            representatives = np.empty(len(parts), np.int32)
            representatives[labels] = parts  # any one part of each community, whose index is in range
            part_labels = np.empty(part_count, np.int32)
            part_labels[parts] = representatives[labels]
            labels, membership = part_labels, parts[membership]

    def _aggregate(
        self, graph: CsrArrays, masses: Floats, parts: Ints, part_count: int
    ) -> tuple[CsrArrays, Floats]:
        capacity = min(len(graph[1]), part_count**2)
        indptr, new_masses = np.zeros(part_count + 1, np.int64), np.zeros((part_count, 2))
        indices, weights = np.empty(capacity, np.int32), np.empty(capacity)
        cancelled = get_cancellation_flag()
        self._aggregate_nodes(*graph, masses, parts, cancelled, indptr, indices, weights, new_masses)
        raise_if_cancelled()
        return (indptr, indices[: indptr[-1]], weights[: indptr[-1]]), new_masses


def _shuffle_nodes(node_count: int, rng: np.random.Generator) -> Ints:
    """Shuffle blocks of consecutive nodes, so that a large graph is read mostly sequentially."""
    block_size = 1 + node_count // _MAX_BLOCK_COUNT
    if block_size == 1:
        return rng.permutation(node_count).astype(np.int32)
    starts = rng.permutation(math.ceil(node_count / block_size)) * block_size
    order = (starts[:, None] + np.arange(block_size)).ravel()
    return order[order < node_count].astype(np.int32)


def maximize_modularity(
    adjacency: Csr,
    masses: Floats,
    interactions: Floats,
    *,
    restart_count: int,
    seed: int,
    threads: int | None,
    advance: Callable[[float], None],
) -> Ints:
    """Return the community of each node in the best of `restart_count` runs.

    `adjacency` is symmetric, with an empty diagonal and no stored zero. The expected weight between nodes `u`
    and `v` is `masses[u] @ interactions @ masses[v]`, where `masses` has the shape (nodes, 2) and
    `interactions` is symmetric. Each community is connected by positive edges. `advance` receives finished
    restarts. The result does not depend on `threads`.
    """
    uses_jit = should_use_jit("leiden", restart_count * adjacency.nnz * _PYTHON_SECONDS_PER_ENTRY)
    optimizer = _Optimizer(adjacency, masses, interactions, uses_jit)
    is_large = uses_jit and adjacency.nnz >= _LARGE_ENTRY_COUNT
    run_restart = partial(optimizer.run_restart, seed)
    best = _Partition(np.empty(0, np.int32), -math.inf)
    thread_count = get_thread_count(threads) if is_large else 1
    for partition in map_ordered(run_restart, range(restart_count), thread_count, blocking=is_large):
        best = max(best, partition, key=lambda p: p.quality)
        advance(1)
    return best.labels


@register_warm_up("leiden")
def _warm_up() -> None:
    adjacency = Csr(np.arange(3), np.array([1, 0], np.int32), None, 2)
    _Optimizer(adjacency, np.eye(2), np.zeros((2, 2)), uses_jit=True).run_restart(0, 0)
