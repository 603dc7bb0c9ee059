"""The threaded transpose, against SciPy."""

import numpy as np
import pytest
from scipy import sparse

import twomode as tm
from twomode.engine import transpose_matrix
from twomode.engine.operations import transpose
from twomode.sparse import Csr


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shape", [(1, 40), (3, 5), (200, 1), (300, 20), (20, 300)])
def test_kernel_matches_scipy(shape, is_weighted, threads, monkeypatch):
    monkeypatch.setattr(transpose, "_MIN_BLOCK_ENTRY_COUNT", 1)
    monkeypatch.delattr(Csr, "transpose")
    rng = np.random.default_rng(0)
    dense = rng.normal(size=shape) * (rng.random(shape) < rng.choice([0, 0.3, 1], (shape[0], 1)))
    dense = np.pad(dense, 2)  # empty rows and columns at both ends
    matrix, expected = Csr.from_scipy(sparse.csr_array(dense)), sparse.csr_array(dense.T)
    with tm.config_context(backend="numba", threads=threads):
        actual = transpose_matrix(matrix if is_weighted else matrix.with_weights(None))
    assert (actual.n_rows, actual.n_cols) == expected.shape
    assert np.array_equal(actual.indptr, expected.indptr)
    assert np.array_equal(actual.indices, expected.indices)
    assert np.array_equal(actual.weights, expected.data) if is_weighted else actual.weights is None
