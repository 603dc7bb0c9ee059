"""The random graph generator."""

import numpy as np
import pytest

import twomode as tm


@pytest.mark.parametrize("skew", [0, 0.7, 3])
def test_sampling_matches_numpy_choice(skew):
    popularity = np.arange(1.0, 1_001) ** -skew
    expected = np.random.default_rng(0).choice(1_000, 20_000, p=popularity / popularity.sum())
    assert np.array_equal(tm.datasets._sample_indices(np.random.default_rng(0), popularity, 20_000), expected)


@pytest.mark.parametrize(("name", "value"), [("n_edges", 500_001), ("n_left", None), ("skew", None)])
def test_error_names_the_parameter_and_value(name, value):
    with pytest.raises(tm.InputError, match=f"{name} must be .*got {value}"):
        tm.datasets.random(**{name: value})
