"""Matrices with difficult shapes and about `n` entries. Their rows are the nodes to compare."""

import numpy as np
from scipy import sparse


def _build_matrix(rows, cols, shape):
    a = sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), cols.astype(np.int32))), shape)
    a.data[:] = 1
    return a


def _sample_skewed(random, size, n):
    return random.permutation(size)[(size * random.random(n) ** 1.6).astype(np.int64)]


def generate_ordinary(n):
    """Ten entries a row and twenty a column, both skewed."""
    random, shape = np.random.default_rng(n), (n // 10, max(n // 20, 50))
    return _build_matrix(_sample_skewed(random, shape[0], n), _sample_skewed(random, shape[1], n), shape)


def generate_real_weights(n):
    a = generate_ordinary(n)
    a.data = np.random.default_rng(1).lognormal(size=a.nnz)
    return a


def generate_identical_rows(n):
    """Return a matrix in which each distinct row has about 200 copies."""
    distinct_rows = generate_ordinary(max(n // 200, 100))
    return distinct_rows[np.random.default_rng(2).integers(distinct_rows.shape[0], size=n // 10)]


def generate_giant_hub(n):
    """Return a weighted matrix with an extra column that is adjacent to half of the rows."""
    a = generate_real_weights(n)
    random = np.random.default_rng(3)
    hub = (random.random((a.shape[0], 1)) < 0.5) * random.lognormal(size=(a.shape[0], 1))
    return sparse.hstack([a, sparse.csr_array(hub)], format="csr")


def generate_basket_matrix(n):
    """About five of 200 items in each row, so that sets of items are frequent at every size."""
    random = np.random.default_rng(5)
    items = (200 * random.random(n) ** 3).astype(np.int64)
    return _build_matrix(np.arange(n) // 5, np.unique(items, return_inverse=True)[1], None)


def generate_five_columns(n):
    random = np.random.default_rng(4)
    return sparse.csr_array((random.random((n // 2, 5)) < 0.4) * random.lognormal(size=(n // 2, 5)))


def generate_five_rows(n):
    return generate_five_columns(n).T.tocsr()
