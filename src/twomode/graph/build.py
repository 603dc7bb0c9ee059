"""Build and validate a biadjacency matrix in canonical form."""

import numpy as np

from twomode.errors import InputError
from twomode.graph.coordinates import compress_coordinates
from twomode.graph.nodes import Nodes
from twomode.runtime import Floats, Ints, check_choice, format_option
from twomode.sparse import Csr

DUPLICATES = ("sum", "max", "mean", "error")


def build_biadjacency(
    left: Nodes, right: Nodes, rows: Ints, cols: Ints, weights: Floats | None, duplicates: str
) -> Csr:
    """Return a matrix with one entry for each distinct pair. It does not depend on the order of the edges."""
    check_choice("duplicates", duplicates, DUPLICATES)
    weights = None if weights is None else np.ascontiguousarray(weights, np.float64)
    shape = len(left), len(right)
    merged = compress_coordinates(rows, cols, weights, shape, duplicates)
    if duplicates == "error" and merged.nnz < len(rows):
        entry = int(np.argmax(compress_coordinates(rows, cols, None, shape, "sum").values > 1))
        raise InputError(
            f"The pair {_format_entry(merged, left, right, entry)} is listed more than once. "
            f"Set {format_option('duplicates')} to sum, max or mean to merge duplicates."
        )
    return normalize_weights(merged, left, right)


def format_pair(left: Nodes, right: Nodes, row: int, col: int) -> str:
    return f"({left.ids[[row]].tolist()[0]!r}, {right.ids[[col]].tolist()[0]!r})"


def format_edge_weight(matrix: Csr, left: Nodes, right: Nodes, entry: int) -> str:
    return f"The edge {_format_entry(matrix, left, right, entry)} weighs {matrix.values[entry]:g}"


def _format_entry(matrix: Csr, left: Nodes, right: Nodes, entry: int) -> str:
    return format_pair(
        left, right, int(np.searchsorted(matrix.indptr, entry, "right")) - 1, matrix.indices[entry]
    )


def is_all_ones(weights: Floats | Ints) -> bool:
    return not len(weights) or bool(weights[0] == 1 and (weights == 1).all())


def drop_unit_weights(matrix: Csr) -> Csr:
    """Set `weights` to None if every weight is 1, which selects the unweighted kernels."""
    return matrix.with_weights(None) if matrix.weights is not None and is_all_ones(matrix.weights) else matrix


def normalize_weights(matrix: Csr, left: Nodes, right: Nodes) -> Csr:
    """Apply `drop_unit_weights`, and raise InputError for a weight that is not finite."""
    matrix = drop_unit_weights(matrix)
    if matrix.weights is None:
        return matrix
    finite = np.isfinite(matrix.weights)
    if not finite.all():
        raise InputError(
            f"{format_edge_weight(matrix, left, right, int(np.argmin(finite)))}. Weights must be finite."
        )
    return matrix
