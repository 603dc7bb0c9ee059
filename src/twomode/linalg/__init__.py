"""Eigensolvers, PCA and t-SNE."""

lazy from twomode.linalg.dimension_reduction import compute_pca, compute_tsne
lazy from twomode.linalg.subspace import Operator, SparseMatrix, SubspaceSolver, limit_blas_threads
lazy from twomode.linalg.vectors import (
    Vectors,
    center_vectors,
    compute_offset,
    invert_nonzero,
    normalize_vectors,
)

__all__ = [
    "Operator",
    "SparseMatrix",
    "SubspaceSolver",
    "Vectors",
    "center_vectors",
    "compute_offset",
    "compute_pca",
    "compute_tsne",
    "invert_nonzero",
    "limit_blas_threads",
    "normalize_vectors",
]
