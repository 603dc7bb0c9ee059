"""Butterflies, cores and connected components. Each result lists a matrix's rows, and then its columns."""

import numpy as np

from twomode.engine.backends.numba.arrays import to_kernel_array
from twomode.engine.backends.numba.kernels.cohesion import (
    accumulate_butterflies,
    merge_components,
    peel_cores,
)
from twomode.engine.dispatch import get_compiled, register_warm_up, should_use_jit
from twomode.runtime import Ints, get_thread_count, map_ordered, partition_by_cost, progress_bar
from twomode.sparse import Csr, argsort_stable

_PYTHON_WEDGES_PER_SECOND = 1e6
_PYTHON_EDGES_PER_SECOND = 5e5
_MIN_CHUNK_WEDGES = 2e6
_CHUNK_WEDGES_PER_NODE = 16  # amortizes a chunk's arrays, which have one element for each node


def count_butterflies(matrix: Csr, transpose: Csr) -> Ints:
    """Count the 4-cycles through each node, by vertex priority (Wang et al., 2019).

    An edge costs the smaller of its two degrees, so a hub does not make the time quadratic.
    """
    adjacency = _build_adjacency(matrix, transpose)
    node_count = adjacency.n_rows
    order = argsort_stable(adjacency.lengths)
    ranks = np.empty(node_count, np.int32)
    ranks[order] = np.arange(node_count)
    adjacency = adjacency.take(order)
    adjacency = Csr(adjacency.indptr, ranks.take(adjacency.indices), None, node_count).transpose()
    wedge_bounds = np.minimum(adjacency.count_paths(adjacency), adjacency.deg**2)
    uses_jit = should_use_jit("butterflies", wedge_bounds.sum() / _PYTHON_WEDGES_PER_SECOND)
    accumulate = get_compiled(accumulate_butterflies) if uses_jit else accumulate_butterflies

    def count_chunk(chunk: tuple[int, int]) -> Ints:
        counts = np.zeros(node_count, np.int64)
        accumulate(adjacency.indptr, adjacency.indices, *chunk, counts)
        return counts

    chunks = partition_by_cost(wedge_bounds / max(_MIN_CHUNK_WEDGES, _CHUNK_WEDGES_PER_NODE * node_count))
    totals = np.zeros(node_count, np.int64)
    with progress_bar("Counting butterflies", len(chunks)) as advance:
        for counts in map_ordered(count_chunk, chunks, get_thread_count() if uses_jit else 1):
            totals += counts
            advance(1)
    return totals[ranks]


def compute_core_numbers(matrix: Csr, transpose: Csr) -> Ints:
    """Return, for each node, the largest k such that it is in a subgraph of minimum degree k."""
    adjacency = _build_adjacency(matrix, transpose)
    uses_jit = should_use_jit("cores", matrix.nnz / _PYTHON_EDGES_PER_SECOND)
    degrees = adjacency.lengths.copy()
    (get_compiled(peel_cores) if uses_jit else peel_cores)(adjacency.indptr, adjacency.indices, degrees)
    return degrees


def label_components(matrix: Csr) -> Ints:
    """Return the index of each node's connected component. The indices are consecutive from 0."""
    uses_jit = should_use_jit("components", matrix.nnz / _PYTHON_EDGES_PER_SECOND)
    labels = np.arange(matrix.n_rows + matrix.n_cols)
    indptr, indices = to_kernel_array(matrix.indptr, np.int64), to_kernel_array(matrix.indices, np.int32)
    (get_compiled(merge_components) if uses_jit else merge_components)(indptr, indices, labels)
    return labels


def _build_adjacency(matrix: Csr, transpose: Csr) -> Csr:
    """Return the symmetric, unweighted matrix over the nodes of both sides."""
    indptr = np.concatenate([matrix.indptr, transpose.indptr[1:] + matrix.nnz])
    indices = np.concatenate([matrix.indices + np.int32(matrix.n_rows), transpose.indices])
    return Csr(indptr, indices, None, len(indptr) - 1)


@register_warm_up("butterflies")
def _warm_up_butterflies() -> None:
    empty_indptr, counts = np.zeros(2, np.int64), np.zeros(1, np.int64)
    get_compiled(accumulate_butterflies)(empty_indptr, np.zeros(0, np.int32), 0, 1, counts)


@register_warm_up("cores")
def _warm_up_cores() -> None:
    get_compiled(peel_cores)(np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(1, np.int64))


@register_warm_up("components")
def _warm_up_components() -> None:
    get_compiled(merge_components)(np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(1, np.int64))
