"""Convert sparse matrices to the Arrow members of a model file, and back with validation."""

import zipfile

import numpy as np
import pyarrow as pa

from twomode.io import check_invariant, write_member
from twomode.sparse import Csr


def write_matrix(archive: zipfile.ZipFile, member_name: str, matrix: Csr) -> None:
    columns = {"items": matrix.indices} | ({} if matrix.weights is None else {"weights": matrix.weights})
    list_arrays = {
        name: pa.LargeListArray.from_arrays(matrix.indptr, values) for name, values in columns.items()
    }
    write_member(archive, f"{member_name}.arrow", list_arrays)


def read_matrix(tables: dict[str, pa.Table], member_name: str, n_rows: int, n_cols: int) -> Csr:
    """Read a matrix and validate all of it, because compiled kernels do not check bounds."""
    table = tables[f"{member_name}.arrow"]
    list_arrays = {name: _combine_chunks(table[name]) for name in table.column_names}
    weights = (
        list_arrays["weights"].values.to_numpy().astype(np.float64, copy=False)
        if "weights" in list_arrays
        else None
    )
    indptr, indices = list_arrays["items"].offsets.to_numpy(), list_arrays["items"].values.to_numpy()
    matrix = Csr(indptr.astype(np.int64), indices.astype(np.int32, copy=False), weights, n_cols)
    check_invariant(
        matrix.n_rows == n_rows and indptr[0] == 0 and indptr[-1] == matrix.nnz,
        f"the {member_name} are truncated",
    )
    check_invariant(
        not matrix.nnz or 0 <= indices.min() <= indices.max() < n_cols,
        f"the {member_name} name unknown items",
    )
    check_invariant(matrix.to_scipy(copy=False).has_canonical_format, f"the {member_name} are out of order")
    check_invariant(np.isfinite(matrix.values).all(), f"the {member_name} have weights that are not finite")
    return matrix


def _combine_chunks(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which always copies
