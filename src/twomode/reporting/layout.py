"""Map positions in linear time: t-SNE on a sample of landmarks, and interpolation for the other nodes."""

import numpy as np

from twomode.embedding import embed
from twomode.graph import Bipartite
from twomode.linalg import compute_tsne, limit_blas_threads
from twomode.runtime import Floats, Ints

_DIM = 16
_LANDMARK_COUNT = 500
_ANCHOR_COUNT = 4  # the landmarks that position one node
_BATCH_SIZE = 4_096
_GROUP_WEIGHT = 0.8  # the length of a group's vector, beside a node's own unit vector
_ANCHOR_RADIUS, _JITTER = 0.15, 0.016  # on a map from -1 to 1


def compute_vectors(g: Bipartite, seed: int, threads: int | None) -> list[Floats]:
    """Return the spectral vectors of both sides. Weights are ignored, so that bulk orders do not dominate."""
    unweighted = Bipartite(g.left, g.right, g.positive.biadjacency.with_weights(None))
    if not unweighted.n_edges:
        return [np.zeros((count, 1)) for count in g.shape]
    embedding = embed(unweighted, "left", "spectral", dim=_DIM, seed=seed, threads=threads)
    assert embedding.other is not None
    return [embedding.vectors.astype(np.float64), embedding.other.vectors.astype(np.float64)]


def compute_positions(vectors: Floats, groups: Ints, seed: int) -> Floats:
    """Return positions from -1 to 1, which are close for nodes with the same group and similar vectors."""
    rng = np.random.default_rng(seed)
    group_vectors = rng.normal(size=(groups.max() + 2, _DIM))
    group_vectors *= _GROUP_WEIGHT / np.linalg.norm(group_vectors, axis=1, keepdims=True)
    vectors = np.hstack([vectors, group_vectors[groups]])
    landmarks = rng.permutation(len(vectors))[:_LANDMARK_COUNT]
    with limit_blas_threads():
        landmark_positions = _scale_positions(compute_tsne(vectors[landmarks], seed))
        positions = np.vstack(
            [
                _interpolate_positions(batch, vectors[landmarks], landmark_positions)
                for batch in np.split(vectors, range(_BATCH_SIZE, len(vectors), _BATCH_SIZE))
            ]
        )
    positions[landmarks] = landmark_positions
    # Nodes with equal vectors would hide one another.
    return _scale_positions(positions + rng.normal(scale=_JITTER, size=positions.shape))


def _interpolate_positions(vectors: Floats, landmarks: Floats, positions: Floats) -> Floats:
    """Average the positions of each vector's nearest landmarks, omitting those in a distant cluster."""
    count = min(_ANCHOR_COUNT, len(landmarks))
    distances = (landmarks**2).sum(1) - 2 * vectors @ landmarks.T  # squared, up to a constant in each row
    anchors = positions[np.argpartition(distances, range(count), axis=1)[:, :count]]
    weights = (np.linalg.norm(anchors - anchors[:, :1], axis=2) < _ANCHOR_RADIUS) / np.arange(1, count + 1)
    return np.asarray((anchors * weights[..., None]).sum(1) / weights.sum(1, keepdims=True))


def _scale_positions(positions: Floats) -> Floats:
    low, high = positions.min(0), positions.max(0)
    return np.asarray((2 * positions - low - high) / np.where(high > low, high - low, 1))
