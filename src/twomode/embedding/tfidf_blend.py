"""Blend co-occurrence (PMI) vectors with first-order structure (an SVD of the TF-IDF matrix).

Both become context vectors of the other side, so that a node's vector is a function of its own edges alone.
"""

from dataclasses import replace

import numpy as np

from twomode.embedding.fold_in import (
    FoldIn,
    average_neighbors,
    build_fold_in,
    compute_weighted_means,
)
from twomode.embedding.network import Network
from twomode.linalg import (
    SubspaceSolver,
    Vectors,
    center_vectors,
    compute_offset,
    invert_nonzero,
    normalize_vectors,
)
from twomode.sparse import Csr

WEIGHT_EXPONENT = 0.5  # so that a single large weight cannot dominate

_TFIDF_WEIGHT = 0.35
_ITERATION_COUNT = 2
_SAMPLE_SIZE = 8_192  # rows that estimate the principal components
_WHITENING_EXPONENT = 0.5
_MIN_NODES_PER_DIMENSION = 4  # with fewer, the trailing components are noise, and are not amplified
_MIN_EIGENVALUE_RATIO = 1e-3


def blend_with_tfidf(
    network: Network, edges: Csr, transpose: Csr, pmi_vectors: Vectors, solver: SubspaceSolver
) -> tuple[Vectors, FoldIn]:
    """Return the final vectors and their fold-in. The weights are already raised to `WEIGHT_EXPONENT`."""
    dim, linked_rows = pmi_vectors.shape[1], np.flatnonzero(pmi_vectors.any(axis=1))
    sample = edges.take(linked_rows[:: len(linked_rows) // _SAMPLE_SIZE + 1])
    blocks = [
        (average_neighbors(transpose, pmi_vectors, solver), 1.0),
        (_compute_tfidf_contexts(network, edges, transpose, dim, solver), _TFIDF_WEIGHT),
    ]
    sample_blocks = [compute_weighted_means(sample, contexts, solver) for contexts, _ in blocks]
    scales = np.repeat(
        [weight / _measure_spread(means) for (_, weight), means in zip(blocks, sample_blocks, strict=True)],
        dim,
    )
    combined = normalize_vectors(np.hstack(sample_blocks) * scales.astype(np.float32))
    combined = center_vectors(combined)

    values, components = np.linalg.eigh(solver.compute_inner_products(combined, combined))
    values, components = values[::-1][:dim], components[:, ::-1][:, :dim]
    exponent = _WHITENING_EXPONENT * max(0, 1 - _MIN_NODES_PER_DIMENSION * dim / max(len(linked_rows), 1))
    whitening = np.maximum(values / (values[0] or 1), _MIN_EIGENVALUE_RATIO) ** (-exponent / 2)
    reduction = scales[:, None] * components * whitening
    contexts = solver.multiply_tall(blocks[0][0], reduction[:dim])
    contexts += solver.multiply_tall(blocks[1][0], reduction[dim:])

    vectors = average_neighbors(edges, contexts, solver)
    neighbors = network.sides[1 - network.onto]
    fold_in = replace(build_fold_in(neighbors, contexts, WEIGHT_EXPONENT), offset=compute_offset(vectors))
    return center_vectors(vectors, fold_in.offset), fold_in


def _compute_tfidf_contexts(
    network: Network, edges: Csr, transpose: Csr, dim: int, solver: SubspaceSolver
) -> Vectors:
    """Return the right singular vectors of the row-normalized TF-IDF matrix, times each column's IDF."""
    # A neighbor of one node says nothing about similarity, and must not give an isolate a vector.
    idf = (np.log((1 + np.count_nonzero(edges.lengths)) / (1 + transpose.deg)) + 1) * (transpose.deg > 1)
    row_scales = invert_nonzero(np.sqrt(edges.sum_rows(np.square(edges.values * idf[edges.indices]))))
    to_rows = solver.make_operator(solver.scale_matrix(edges.to_scipy(copy=False), row_scales, idf))
    to_columns = solver.make_operator(solver.scale_matrix(transpose.to_scipy(copy=False), idf, row_scales))
    if edges.n_cols <= edges.n_rows:
        _, vectors = solver.compute_eigenpairs(
            lambda x: to_columns(to_rows(x)),
            edges.n_cols,
            dim,
            _ITERATION_COUNT,
            row_hashes=network.hash_ids(1 - network.onto),
        )
    else:
        values, vectors = solver.compute_eigenpairs(
            lambda x: to_rows(to_columns(x)),
            edges.n_rows,
            dim,
            _ITERATION_COUNT,
            row_hashes=network.hash_ids(network.onto),
        )
        vectors = to_columns(vectors * invert_nonzero(np.sqrt(values)).astype(np.float32))
    vectors *= idf[:, None].astype(np.float32)
    return vectors


def _measure_spread(vectors: Vectors) -> float:
    """Return the median distance of the rows from their common offset, or 1 if there is none."""
    distances = np.linalg.norm(vectors - compute_offset(vectors), axis=1)
    return float(np.median(distances) or 1) if len(distances) else 1.0
