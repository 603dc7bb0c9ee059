"""Inclusive thresholds that allow for floating-point rounding."""

lazy from twomode.sparse.csr import Csr

ROUNDING_TOLERANCE = 1e-12  # relative; values this close to a threshold are on it


def relax_threshold(min_weight: float) -> float:
    """Lower an inclusive threshold so that it keeps the values that only rounding put below it.

    >>> 0.9999999999999998 >= relax_threshold(1) > 0.999999999
    True
    """
    return float(min_weight) * (1 - ROUNDING_TOLERANCE if min_weight > 0 else 1 + ROUNDING_TOLERANCE)


def filter_scores(matrix: Csr, min_weight: float | None, top_k: int | None) -> Csr:
    """Keep the entries of at least `min_weight`, and then each row's `top_k`. None disables a limit."""
    if min_weight is not None:
        matrix = matrix.filter_entries(matrix.values >= relax_threshold(min_weight))
    return matrix if top_k is None else matrix.select_top_k(top_k)
