"""The blocked and reordered steps of the network layout agree with their definitions."""

import numpy as np
import pytest
from scipy.sparse import csgraph

from twomode.plot.scene import layout


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_path_lengths_match_scipy(density):
    random = np.random.default_rng(0)
    affinity = np.triu(random.random((50, 50)) * (random.random((50, 50)) < density), 1)
    affinity += affinity.T
    expected = csgraph.shortest_path(np.where(affinity > 0, 1.4 - 0.6 * affinity, 0))
    np.testing.assert_allclose(layout._compute_path_lengths(affinity, np.zeros(50, int)), expected, rtol=1e-5)


@pytest.mark.parametrize("node_count", [1, 7, 400])
def test_repulsion_matches_the_pairwise_sum(node_count):
    random = np.random.default_rng(0)
    xy, magnitudes = random.random((node_count, 2)), random.random((node_count, node_count))
    magnitudes = magnitudes + magnitudes.T
    offsets = xy[:, None] - xy
    distances = np.linalg.norm(offsets, axis=2) + np.eye(node_count)
    expected = (offsets * (magnitudes / distances)[..., None]).sum(1)
    actual = layout._compute_repulsion(xy, lambda block, _: magnitudes[block])
    np.testing.assert_allclose(actual, expected, atol=1e-6)
