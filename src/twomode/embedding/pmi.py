"""The default embedding: factorize the pointwise mutual information (PMI) of pairs of nodes."""

import numpy as np

from twomode.embedding.fold_in import SideVectors, average_neighbors, build_fold_in, raise_weights
from twomode.embedding.network import Network
from twomode.embedding.tfidf_blend import WEIGHT_EXPONENT, blend_with_tfidf
from twomode.engine import Engine, PairFilter
from twomode.formula import parse_formula
from twomode.linalg import (
    Operator,
    SparseMatrix,
    SubspaceSolver,
    Vectors,
    center_vectors,
    invert_nonzero,
    normalize_vectors,
)
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr, select_top_k

DEFAULT_TOP_K = 100

# Newman's weights, with each edge counted by its weight relative to the others of the same neighbor.
_AFFINITY = "sum(w_u * w_v * deg_z / strength_z / (deg_z - 1))"
_UNWEIGHTED_AFFINITY = "sum(1 / (deg_z - 1))"
_HUB_DEGREE_FACTOR = 5  # a hub keeps this many times `top_k` neighbors

# More iterations approach the exact factors but predict no better: the residual of the random initial
# basis preserves information that truncation would lose.
_ITERATION_COUNT = 3
_SHIFT = 0.5
_DEGREE_WEIGHT_EXPONENT = 0.75
_SMOOTHING_WEIGHT = 2.0


def embed_graph_pmi(
    network: Network, dim: int, top_k: int, solver: SubspaceSolver, progress: bool | None
) -> list[SideVectors]:
    """Return the vectors of both sides, from left to right. The side `network.onto` defines the space."""
    sides = network.onto, 1 - network.onto
    biadjacency, transpose = (raise_weights(network.matrices[side], WEIGHT_EXPONENT) for side in sides)
    degrees = network.degrees[network.get_node_slice(network.onto)]
    pairs = _compute_top_affinities(biadjacency, transpose, top_k, solver.threads, progress)
    matrix = _compute_pmi(pairs, _sum_affinities(biadjacency, transpose), degrees, solver)
    matrix = matrix + matrix.T
    del pairs
    pmi_vectors = _factorize_pmi(matrix, solver.make_operator(matrix), network, dim, solver)
    del matrix
    vectors, fold_in = blend_with_tfidf(network, biadjacency, transpose, pmi_vectors, solver)
    other_fold_in = build_fold_in(network.sides[sides[0]], vectors, WEIGHT_EXPONENT)
    results: list[SideVectors] = [(average_neighbors(transpose, vectors, solver), other_fold_in)]
    results.insert(network.onto, (vectors, fold_in))
    return results


def embed_projection_pmi(network: Network, dim: int, solver: SubspaceSolver) -> Vectors:
    """Return a vector for each node of a projection."""
    pairs = network.to_undirected_matrix()
    matrix = _compute_pmi(pairs, pairs.sum(axis=1), network.degrees, solver)
    multiply = solver.make_operator(matrix)
    vectors = _factorize_pmi(matrix, multiply, network, dim, solver)
    # A node with few edges has a noisy row, so each vector is smoothed with its neighbors' mean.
    vectors += np.float32(_SMOOTHING_WEIGHT) * normalize_vectors(multiply(vectors))
    return center_vectors(normalize_vectors(vectors))


def _factorize_pmi(
    matrix: SparseMatrix, multiply: Operator, network: Network, dim: int, solver: SubspaceSolver
) -> Vectors:
    is_connected = np.diff(matrix.indptr) > 0
    # The diagonal is each row's maximum. With a zero diagonal, a small network has few positive eigenvalues.
    diagonal = np.zeros((len(is_connected), 1), np.float32)
    diagonal[is_connected, 0] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][is_connected])
    values, eigenvectors = solver.compute_eigenpairs(
        lambda x: solver.add_scaled(multiply(x), diagonal, x),
        len(is_connected),
        dim,
        _ITERATION_COUNT,
        _SHIFT,
        network.hash_ids(network.onto),
    )
    components = network.components[network.get_node_slice(network.onto)]
    vectors = solver.scale_eigenvectors(eigenvectors, np.sqrt(values), components, is_connected)
    vectors[~is_connected] = 0
    return center_vectors(vectors)


def _compute_top_affinities(
    biadjacency: Csr, transpose: Csr, top_k: int, threads: int, progress: bool | None
) -> SparseMatrix:
    node_count = biadjacency.n_rows
    formula = parse_formula(_UNWEIGHTED_AFFINITY if biadjacency.weights is None else _AFFINITY, None)
    truncated = _truncate_hubs(transpose, biadjacency.lengths, _HUB_DEGREE_FACTOR * min(top_k, node_count))
    engine = Engine(
        formula,
        truncated,
        target_stats=biadjacency,
        neighbor_stats=transpose,
        n_nodes=node_count,
        n_other=transpose.n_rows,
    )
    identity = Csr(np.arange(node_count + 1), np.arange(node_count, dtype=np.int32), None, node_count)
    pairs = engine.multiply(
        biadjacency, PairFilter(top_k, exclude=identity), threads=threads, progress=progress
    )
    return pairs.to_scipy(copy=False)


def _truncate_hubs(transpose: Csr, degrees: Ints, max_degree: int) -> Csr:
    """Keep each hub's `max_degree` neighbors of highest degree, so that the work is linear in the edges.

    A hub adds little to any pair, and nodes of high degree are the most likely to be in a top-k list.
    """
    keep_mask = np.ones(transpose.nnz, np.bool_)
    for hub in np.flatnonzero(transpose.lengths > max_degree).tolist():
        entries = transpose.get_row_slice(hub)
        keep_mask[entries] = False
        keep_mask[entries][select_top_k(degrees[transpose.indices[entries]], max_degree)] = True
    return transpose if keep_mask.all() else transpose.filter_entries(keep_mask)


def _sum_affinities(biadjacency: Csr, transpose: Csr) -> Floats:
    """Return each node's total affinity to all others, pruned pairs included."""
    factors = transpose.deg * invert_nonzero(transpose.strength * (transpose.deg - 1))
    other_weights = transpose.strength[biadjacency.indices] - biadjacency.values
    return biadjacency.sum_rows(biadjacency.values * other_weights * factors[biadjacency.indices])


def _compute_pmi(pairs: SparseMatrix, totals: Floats, degrees: Ints, solver: SubspaceSolver) -> SparseMatrix:
    """Return log(1 + observed / expected), weighted so that the factorization favors nodes of high degree."""
    node_scales = invert_nonzero(totals / np.sqrt(totals.sum() or 1))
    degree_weights = np.log1p(degrees) ** _DEGREE_WEIGHT_EXPONENT
    return solver.map_entries(
        pairs,
        lambda weights, u, v: (
            degree_weights[u] * np.log1p(node_scales[u] * weights * node_scales[v]) * degree_weights[v]
        ),
    )
