"""Spectral embedding: the leading singular vectors of the degree-normalized matrix."""

import numpy as np

from twomode.embedding.fold_in import SideVectors, build_fold_in
from twomode.embedding.network import Network
from twomode.linalg import SubspaceSolver, Vectors, invert_nonzero
from twomode.runtime import Floats

# Added to every degree, as a fraction of the mean. Without it, each small component and pendant path
# takes up a dimension (Qin and Rohe, 2013).
_REGULARIZATION = 0.3
_SINGULAR_VALUE_EXPONENT = 3
_ITERATION_COUNT = 6
_GIANT_COMPONENT_THRESHOLD = 0.9  # as a fraction of the edges


def embed_spectral(network: Network, dim: int, solver: SubspaceSolver) -> list[SideVectors]:
    """Return the vectors of every side, from left to right. They do not depend on `network.onto`."""
    # In a connected network the first vector depends only on the degrees. Otherwise it indicates a component.
    sizes = np.bincount(network.components, network.degrees)
    skip_count = int(sizes.max(initial=0) >= _GIANT_COMPONENT_THRESHOLD * sizes.sum())
    values, vectors = (_compute_svd if network.is_bipartite else _compute_eigenpairs)(
        network, dim + skip_count, solver
    )
    values, vectors = values[skip_count:], vectors[:, skip_count:]
    unit_vectors = solver.scale_eigenvectors(
        vectors, values**_SINGULAR_VALUE_EXPONENT, network.components, network.degrees > 0
    )
    if not network.is_bipartite:
        return [(unit_vectors, None)]
    # U = A V / s, so one side's singular vectors are the contexts of the other.
    vectors *= ((values / (values.max(initial=0) or 1)) ** (_SINGULAR_VALUE_EXPONENT - 1)).astype(np.float32)
    sides: list[SideVectors] = []
    for side in (0, 1):
        contexts = vectors[network.get_node_slice(1 - side)]
        contexts *= _compute_degree_scales(network.matrices[1 - side].strength)[:, None].astype(np.float32)
        fold_in = build_fold_in(network.sides[1 - side], contexts, 1.0)
        sides.append((unit_vectors[network.get_node_slice(side)], fold_in))
    return sides


def _compute_svd(network: Network, count: int, solver: SubspaceSolver) -> tuple[Floats, Vectors]:
    scales = [_compute_degree_scales(matrix.strength) for matrix in network.matrices]
    smaller_side = int(len(scales[1]) < len(scales[0]))
    multiply_to_smaller, multiply_to_larger = (
        solver.make_operator(
            solver.scale_matrix(network.matrices[side].to_scipy(copy=False), scales[side], scales[1 - side])
        )
        for side in (smaller_side, 1 - smaller_side)
    )
    eigenvalues, vectors = solver.compute_eigenpairs(
        lambda x: multiply_to_smaller(multiply_to_larger(x)),
        len(scales[smaller_side]),
        count,
        _ITERATION_COUNT,
    )
    values = np.sqrt(eigenvalues)
    stacked = np.empty((len(network), count), np.float32)
    stacked[network.get_node_slice(smaller_side)] = vectors
    stacked[network.get_node_slice(1 - smaller_side)] = multiply_to_larger(
        vectors * invert_nonzero(values).astype(np.float32)
    )
    stacked *= np.float32(np.sqrt(0.5))  # each column has length 1 over the two sides together
    return values, stacked


def _compute_eigenpairs(network: Network, count: int, solver: SubspaceSolver) -> tuple[Floats, Vectors]:
    matrix = network.to_undirected_matrix()
    scales = _compute_degree_scales(matrix.sum(axis=1))
    multiply = solver.make_operator(solver.scale_matrix(matrix, scales, scales))
    return solver.compute_eigenpairs(multiply, len(network), count, 2 * _ITERATION_COUNT, shift=0.5)


def _compute_degree_scales(strengths: Floats) -> Floats:
    mean = strengths.sum() / max(int(np.count_nonzero(strengths)), 1)
    return np.sqrt(invert_nonzero(strengths + _REGULARIZATION * mean))
