"""Top-k selection in a dense vector. `Csr.select_top_k` does the same for each row of a sparse matrix."""

import numpy as np

from twomode.runtime import Floats, Ints


def select_top_k(scores: Floats | Ints, k: int | None) -> Ints:
    """Return the indices of the `k` highest scores, highest first. Ties go to the smaller index.

    `k=None` ranks every score. `scores` must not contain NaN.
    """
    if k is None or not 0 < k < len(scores):
        return np.argsort(-scores, kind="stable")[:k]
    candidates = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
