"""Walks against the exact transition probabilities."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import twomode as tm
from twomode.engine.operations import random_walks
from twomode.runtime.config import config_context

# The last two are so extreme that rejection sampling reaches its limit, and steps are drawn exactly.
BIASES = [(1, 1), (0.25, 4), (4, 0.25), (2, 3), (0.3, 0.5), (1e6, 1e3), (50, 1e-3)]


def make_small_graph(weighted=True):
    return tm.datasets.random(8, 7, 20, skew=0.3, weighted=weighted, seed=2)


def assert_transitions(positions, weights, p, q):
    """Compare how often each step follows each pair of nodes with node2vec's definition."""
    size = len(weights)
    probabilities = weights[None] * np.where(
        np.eye(size, dtype=bool), 1 / p, np.where(weights > 0, 1.0, 1 / q)
    ).reshape(size, 1, size)
    triples = np.stack([positions[:, :-2].ravel(), positions[:, 1:-1].ravel(), positions[:, 2:].ravel()])
    for steps, expected in [(triples, probabilities), (positions[:, :2].T, weights)]:
        counts = np.zeros(expected.shape)
        np.add.at(counts, tuple(steps[:, steps[-1] >= 0]), 1)
        trials = counts.sum(axis=-1, keepdims=True)
        exact = expected / np.maximum(expected.sum(axis=-1, keepdims=True), 1e-300)
        assert trials.max() > 1_000 and not counts[exact == 0].any()
        assert (np.abs(counts - trials * exact) <= 4.5 * np.sqrt(trials * exact * (1 - exact)) + 2).all()


@pytest.mark.parametrize(("p", "q"), BIASES)
@pytest.mark.parametrize(
    ("measure", "top_k"), [("dot", None), ("binary", None), ("affinity", 3), ("binary", 3)]
)
def test_frequencies_on_a_projection(measure, top_k, p, q):
    network = tm.project(make_small_graph(), "left", measure, top_k=top_k)
    walks = tm.walks(network, walks_per_node=3_000, walk_length=20, p=p, q=q)
    assert_transitions(walks.positions, network.to_scipy().toarray(), p, q)


@pytest.mark.parametrize(("p", "q"), BIASES)
@pytest.mark.parametrize("weighted", [True, False])
def test_frequencies_on_a_bipartite_graph(weighted, p, q):
    g = make_small_graph(weighted)
    a = g.to_scipy().toarray()
    walks = tm.walks(g, walks_per_node=2_000, walk_length=20, p=p, q=q)
    assert_transitions(walks.positions, np.block([[np.zeros((8, 8)), a], [a.T, np.zeros((7, 7))]]), p, q)
    assert walks.ids[[0, 8]].tolist() == [("left", 0), ("right", 0)]


def test_walks_on_one_side_take_two_steps_at_a_time():
    g = make_small_graph()
    a = g.to_scipy().toarray()
    two_steps = (a.T / a.sum(axis=0)[:, None]) @ (a / np.maximum(a.sum(axis=1), 1)[:, None])
    walks = tm.walks(g, "right", walks_per_node=3_000, walk_length=10)
    assert walks.ids.equals(g.ids("right"))
    assert_transitions(walks.positions, two_steps, 1, 1)


@given(arrays(float, (6, 9), elements=st.sampled_from([0, 0, 1, 1, 2, 3, 0.1, 1e-30, 1e6])))
def test_an_alias_table_gives_each_edge_its_share(matrix):
    edges = tm.Bipartite.from_matrix(matrix).biadjacency
    _, alias_table = random_walks.build_alias_table(edges.with_weights(edges.values), threads=1)
    probabilities, rows, thresholds = (
        np.zeros(matrix.shape),
        edges.get_entry_rows(),
        alias_table[:, 0] / random_walks.ALIAS_RESOLUTION,
    )
    np.add.at(probabilities, (rows, alias_table[:, 1]), thresholds / edges.lengths[rows])
    np.add.at(probabilities, (rows, alias_table[:, 2]), (1 - thresholds) / edges.lengths[rows])
    assert (
        not probabilities[matrix == 0].any()
        and thresholds.min(initial=0) >= 0
        and thresholds.max(initial=0) <= 1
    )
    assert np.allclose(probabilities, matrix / matrix.sum(1, keepdims=True).clip(1e-300), rtol=0, atol=1e-8)


def test_one_seed_gives_the_same_walks_for_any_threads(planted):
    def sample_indices(threads, seed=1):
        return tm.walks(planted, "user", p=0.5, q=2, seed=seed, threads=threads).positions

    assert np.array_equal(sample_indices(1), sample_indices(2)) and np.array_equal(
        sample_indices(1), sample_indices(7)
    )
    assert not np.array_equal(sample_indices(1), sample_indices(1, seed=2))


@pytest.mark.parametrize(("p", "q"), BIASES)
def test_backends_give_the_same_walks(p, q):
    network = tm.project(make_small_graph(), "left", "dot")
    with config_context(backend="numpy"):
        expected = tm.walks(network, p=p, q=q).positions
    with config_context(backend="numba"):
        assert np.array_equal(tm.walks(network, p=p, q=q).positions, expected)


@given(
    arrays(float, (5, 4), elements=st.sampled_from([0, 0, 1, 1e-200, 1e100])),
    st.sampled_from(BIASES),
    st.integers(1, 6),
)
def test_every_node_starts_its_walks_and_they_follow_edges(matrix, biases, length):
    g = tm.Bipartite.from_matrix(matrix)
    walks = tm.walks(g, "left", walks_per_node=3, walk_length=length, p=biases[0], q=biases[1])
    assert sorted(walk[0] for walk in walks) == sorted([*range(5)] * 3)
    for walk in walks:
        assert len(walk) == (length if matrix[walk[0]].any() else 1)
        assert ((matrix[walk[:-1]] > 0) & (matrix[walk[1:]] > 0)).any(axis=1).all()


def test_a_walk_stops_at_a_dead_end_and_avoids_weightless_edges():
    g = tm.Bipartite.from_edges([("a", "x", 1), ("b", "x", 1), ("c", "x", 0)])
    walks = tm.walks(tm.project(g, "left", "dot", nodes=["a"]), walks_per_node=5)
    assert sorted(walks) == [["a", "b"]] * 5 + [["b"]] * 5 + [["c"]] * 5
    assert walks[-1] == list(walks)[-1] and walks[1:3] == list(walks)[1:3]
    assert walks.to_pandas().groupby("walk")["node"].agg(list).tolist() == list(walks)


@pytest.mark.parametrize(
    "options", [{"p": 0}, {"q": -1}, {"q": float("nan")}, {"walk_length": 0}, {"walks_per_node": 1.5}]
)
def test_invalid_option_raises(options):
    with pytest.raises(tm.InputError, match=f"{next(iter(options))} must be"):
        tm.walks(make_small_graph(), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"walk_length": None}, "walk_length must be an integer of at least 1, got None"),
        ({"seed": None}, "seed must be an integer of at least 0, got None"),
        ({"p": 1e200}, r"p must be between 1e-100 and 1e\+100, got 1e\+200"),
    ],
)
def test_error_reports_the_given_value(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.walks(make_small_graph(), **options)


def test_walks_that_exceed_memory_raise():
    with pytest.raises(tm.TooLargeError, match="Lower walks_per_node"):
        tm.walks(make_small_graph(), walks_per_node=10**12)


def test_walks_on_a_signed_backbone_keep_to_its_positive_edges():
    blocks = np.kron(np.eye(2), np.ones((3, 30)))
    g = tm.Bipartite.from_matrix(np.c_[blocks, np.ones(6)])
    b = tm.backbone(g, "left", model="hypergeometric", signed=True)
    assert set(b.to_pandas()["sign"]) == {-1, 1}
    assert all(len(walk) == 40 and len({node // 3 for node in walk}) == 1 for walk in tm.walks(b))
