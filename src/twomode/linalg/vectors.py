"""Row-wise operations on float32 vectors."""

import numpy as np
from numpy.typing import NDArray

from twomode.runtime import Floats

type Vectors = NDArray[np.float32]  # one row for each node

_CENTERING_FACTOR = 0.9  # below 1, so that identical vectors do not become zeros


def normalize_vectors(vectors: Vectors) -> Vectors:
    """Scale each row to unit length, in place. A row whose norm underflows float32 becomes zeros."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors *= np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-17)[:, None]
    return vectors


def compute_offset(vectors: Vectors) -> Vectors:
    """Return most of the mean of the nonzero rows, which would otherwise dominate their cosines."""
    total = vectors.sum(axis=0, dtype=np.float64, keepdims=True)
    offset: Vectors = (_CENTERING_FACTOR * total / max(int(vectors.any(axis=1).sum()), 1)).astype(np.float32)
    return offset


def center_vectors(vectors: Vectors, offset: Vectors | None = None) -> Vectors:
    """Subtract `offset`, by default their own, from the nonzero rows and normalize them, in place."""
    is_zero = ~vectors.any(axis=1)
    vectors -= compute_offset(vectors) if offset is None else offset
    vectors[is_zero] = 0
    return normalize_vectors(vectors)


def invert_nonzero(values: Floats) -> Floats:
    """Return the reciprocals of non-negative `values`, with 0 where a value is at or near 0."""
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 1e-150)
