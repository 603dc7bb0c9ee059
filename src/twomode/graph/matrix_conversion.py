"""Convert a dense or sparse matrix to a graph's nodes and biadjacency matrix."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy from scipy import sparse

from twomode.errors import InputError
from twomode.graph.build import is_all_ones, normalize_weights
from twomode.graph.coordinates import compress_coordinates
from twomode.graph.encoding import encode, encode_by_sorting
from twomode.graph.ids import to_id_index
from twomode.graph.nodes import Nodes
from twomode.interop import combine_chunks
from twomode.runtime import Ints
from twomode.sparse import Csr, remap_codes


def convert_matrix(
    matrix: Any, names: Sequence[str], ids: Sequence[Iterable[Hashable] | None]
) -> tuple[Nodes, Nodes, Csr]:
    """Return both sides, sorted by id, and a copy of the nonzero cells of `matrix`."""
    matrix = _validate_matrix(matrix)
    (left, row_permutation), (right, column_permutation) = map(
        _build_nodes, names, ids, matrix.shape, strict=False
    )
    if isinstance(matrix, np.ndarray):
        cells = np.flatnonzero(matrix != 0)
        indptr = cells.searchsorted(np.arange(len(left) + 1) * len(right))
        indices, data = cells % max(len(right), 1), matrix.take(cells)
    else:
        if matrix.format not in ("csr", "csc") or not matrix.has_canonical_format:
            # Widen first: repeated cells of a narrow type would wrap when added.
            matrix = sparse.coo_array(matrix, dtype=np.float64)
        matrix = matrix.tocsr()
        indptr, indices, data = matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]
    weights = None if is_all_ones(data) else data.astype(np.float64)
    biadjacency = Csr(indptr.astype(np.int64), indices.astype(np.int32), weights, len(right))
    if weights is not None and (data == 0).any():
        biadjacency = biadjacency.filter_entries(data != 0)
    if column_permutation is not None:
        rows = (
            biadjacency.get_entry_rows()
            if row_permutation is None
            else np.repeat(row_permutation, biadjacency.lengths)
        )
        biadjacency = compress_coordinates(
            rows,
            remap_codes(biadjacency.indices, column_permutation),
            biadjacency.weights,
            matrix.shape,
            "sum",
        )
    elif row_permutation is not None:
        biadjacency = biadjacency.take(np.argsort(row_permutation))
    return left, right, normalize_weights(biadjacency, left, right)


def _validate_matrix(matrix: Any) -> Any:
    """Return `matrix` as a 2-D SciPy matrix or NumPy array of real numbers."""
    if not sparse.issparse(matrix):
        try:
            matrix = np.asarray(matrix.filled(0) if isinstance(matrix, np.ma.MaskedArray) else matrix)
            matrix = matrix if matrix.dtype.kind in "biufc" else matrix.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"a must hold numbers: {error}.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"a must be a 2-D matrix of real numbers, got {matrix.ndim}-D of {matrix.dtype}.")
    return matrix


def _build_nodes(name: str, ids: Iterable[Hashable] | None, size: int) -> tuple[Nodes, Ints | None]:
    """Return the sorted nodes of one axis, and each id's new index, or None if already sorted."""
    if ids is None:
        return Nodes(name, pd.RangeIndex(size)), None
    index = to_id_index(ids)
    if len(index) != size:
        raise InputError(f"The matrix has {size} {name} nodes, but {len(index)} ids were given for them.")
    is_text = isinstance(index.dtype, pd.StringDtype)
    sorted_ids, permutation = (
        encode_by_sorting(combine_chunks(pa.array(index.array))) if is_text else encode(index)
    )
    if len(sorted_ids) < size:
        if index.hasnans:
            raise InputError(f"Id {int(np.argmax(index.isna())) + 1} of {name} is missing.")
        raise InputError(f"The {name} id {index[index.duplicated()].tolist()[0]!r} is given more than once.")
    return Nodes(name, sorted_ids), permutation if (permutation[1:] < permutation[:-1]).any() else None
