import numpy as np
import pytest

import twomode as tm


@pytest.fixture(scope="session")
def planted():
    """600 users and 400 items; a node's group is its id modulo 4, and most edges stay within a group."""
    rng = np.random.default_rng(0)
    same = np.arange(600)[:, None] % 4 == np.arange(400) % 4
    edges = rng.random(same.shape) < np.where(same, 0.1, 0.005)
    return tm.Bipartite.from_matrix(edges * rng.integers(1, 4, same.shape), left="user", right="item")


@pytest.fixture(params=["pmi", "spectral", "node2vec"])
def method(request):
    return request.param
