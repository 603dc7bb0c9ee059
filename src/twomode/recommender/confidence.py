"""Convert edge weights to the confidence with which an item counts in a history."""

import numpy as np

from twomode.sparse import Csr, for_each_chunk

AUTO = "auto"
DEFAULT_WEIGHTING = "log"  # uses the weights, but one bulk order cannot dominate a history
WEIGHTINGS = ("binary", "log", "raw")


def choose_weighting(edges: Csr, weighting: str) -> str:
    """Resolve "auto", the weighting of other users' edges: binary for integer weights, and otherwise log.

    Other users' counts and ratings say little about the user who is scored. Fractional weights are the
    result of a deliberate transformation, such as a decay, which binary would discard.
    """
    if weighting != AUTO:
        return weighting
    return "binary" if edges.weights is None or (edges.weights == np.rint(edges.weights)).all() else "log"


def compute_confidence(edges: Csr, weighting: str, threads: int | None = 1) -> Csr:
    """Return each edge's confidence: binary is 1, log is `log2(1 + w)`, and raw is `w`.

    Except with raw, a weight of 0 or less (a return, a dislike) has confidence 0.

    >>> compute_confidence(Csr(np.array([0, 3]), np.arange(3), np.array([1.0, 7.0, -2.0]), 3), "log").weights
    array([1., 3., 0.])
    """
    if edges.weights is None or weighting == "raw":
        return edges
    if weighting == "log":
        logs = np.empty(edges.nnz)

        def transform_chunk(chunk: Csr, entries: slice) -> None:
            np.divide(np.log1p(np.maximum(chunk.values, 0)), np.log1p(1), out=logs[entries])

        for_each_chunk(edges, transform_chunk, threads)
        return edges.with_weights(logs)
    is_positive = edges.weights > 0
    return edges.with_weights(None if is_positive.all() else is_positive.astype(np.float64))
