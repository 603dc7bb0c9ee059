"""The skip-gram kernels against naive references, and the guarantees of their schedule."""

from collections import Counter

import numpy as np
import pytest

import twomode as tm
from twomode.engine.backends.numba.kernels.skipgram import NEGATIVE_COUNT, build_pairs, train_blocks
from twomode.engine.operations import skipgram


def list_pairs(walks, start, stop, window, keep_probabilities):
    """Return the pairs of 12 nodes in 3 partitions, and check that each is in its own block."""
    pairs, offsets = np.empty((2 * window * (stop - start), 2), np.int32), np.empty(10, np.int64)
    thresholds = (np.broadcast_to(keep_probabilities, 12) * 2**32).astype(np.int64)
    build_pairs(
        walks, start, stop, np.arange(12, dtype=np.int32), thresholds, window, 4, 3, 7, pairs, offsets
    )
    pairs = pairs[: offsets[-1]]
    assert np.array_equal(pairs // 4 @ [3, 1], np.repeat(np.arange(9), np.diff(offsets)))
    return Counter(map(tuple, pairs.tolist()))


def test_pairs_skip_padding_and_subsampled_nodes():
    walks = np.array([[0, 5, 9, -1], [11, 3, 5, 4]], np.int32)
    expected = [(0, 9), (9, 0), (11, 3), (3, 11), (3, 4), (4, 3)]
    assert list_pairs(walks, 0, 8, 1, np.arange(12) != 5) == Counter(expected)


def test_pair_frequency_falls_linearly_with_distance():
    walks = np.tile(np.arange(12, dtype=np.int32), (4_000, 1))
    counts = list_pairs(walks, 0, walks.size, 4, 1)
    frequencies = [counts[context, 5] / len(walks) for context in range(11)]
    assert frequencies == pytest.approx([0, 0.25, 0.5, 0.75, 1, 0, 1, 0.75, 0.5, 0.25, 0], abs=0.03)


def test_pairs_do_not_depend_on_shard_boundaries():
    walks = np.random.default_rng(0).integers(12, size=(20, 9), dtype=np.int32)
    first, second = list_pairs(walks, 0, 40, 3, 0.7), list_pairs(walks, 40, 180, 3, 0.7)
    assert first + second == list_pairs(walks, 0, 180, 3, 0.7)


@pytest.mark.parametrize("dim", [8, 24, 64])
def test_training_matches_naive_gradient_descent(dim):
    rng = np.random.default_rng(dim)
    inputs, outputs = rng.normal(0, 0.4, (2, 6, dim)).astype(np.float32)
    pairs = rng.integers(6, size=(2, 15, 2), dtype=np.int32)
    expected_inputs, expected_outputs = inputs.astype(float), outputs.astype(float)
    for source, target in pairs.reshape(-1, 2):
        rows = [target] + [5] * NEGATIVE_COUNT
        scores = expected_outputs[rows] @ expected_inputs[source]
        errors = 0.05 * (np.eye(len(rows))[0] - 1 / (1 + np.exp(-scores)))
        gradient = np.zeros(dim)
        for row, error in zip(rows, errors, strict=True):
            gradient += error * expected_outputs[row]
            expected_outputs[row] += error * expected_inputs[source]
        expected_inputs[source] += gradient
    noise = np.array([5], np.int32), np.array([0, 1])
    train_blocks(inputs, outputs, pairs, np.array([[0, 15], [0, 15]]), np.array([0]), *noise, 0.05, 0)
    tolerance = 5e-3  # the error of the approximate sigmoid accumulates over 150 updates of row 5
    np.testing.assert_allclose(inputs, expected_inputs, atol=tolerance)
    np.testing.assert_allclose(outputs, expected_outputs, atol=tolerance)


def test_vectors_depend_on_the_seed_and_not_on_threads(planted, monkeypatch):
    monkeypatch.setattr(skipgram, "_MIN_PAIRS_PER_DIAGONAL", 1)  # gives this small graph 4 partitions

    def train_vectors(**options):
        return tm.embed(
            planted, "user", "node2vec", dim=12, walks_per_node=1, epochs=2, q=2, **options
        ).vectors

    expected = train_vectors(threads=1)
    assert all(np.array_equal(train_vectors(threads=threads), expected) for threads in (2, 3, 9))
    assert not np.allclose(train_vectors(seed=1), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"walk_length": 2},
        {"window": 10**12},
        {"dim": 1},
        {"walks_per_node": 1, "walk_length": 2, "window": 1},
    ],
)
def test_extreme_options_give_unit_vectors(options):
    vectors = tm.embed(tm.datasets.shoppers(), "customer", "node2vec", epochs=1, **options).vectors
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)


def test_warm_up_compiles_the_signatures_of_a_real_call(planted):
    tm.embed(
        planted, "user", "node2vec", dim=np.int32(8), window=np.int32(2), epochs=np.int32(1), walk_length=4
    )
    assert len(build_pairs.signatures) == len(train_blocks.signatures) == 1


def test_numpy_backend_is_refused(configure):
    configure(backend="numpy")
    with pytest.raises(tm.TwomodeError, match="needs Numba"):
        tm.embed(tm.datasets.shoppers(), "customer", "node2vec")
