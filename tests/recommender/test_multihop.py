"""The multihop filter, against an eigendecomposition, and its two backends against each other."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Polynomial
from pandas.testing import assert_frame_equal
from scipy import sparse

import twomode as tm


@given(
    st.integers(0, 99), st.sampled_from([1, 3, 8, 16]), st.sampled_from([0.4, 1.0]), st.sampled_from([0.5, 4])
)
def test_scores_match_an_eigendecomposition(seed, hops, alpha, damping):
    g = tm.datasets.random(30, 20, 220, weighted=True, seed=seed)
    params = {"alpha": alpha, "beta": 0.2, "gamma": 0.5, "damping": damping, "hops": hops}
    a = g.reweight("binary").to_scipy().toarray()
    user_degrees, item_degrees = a.sum(1).clip(1), a.sum(0).clip(1)
    scaled = a * np.outer(user_degrees, item_degrees) ** (-alpha / 2)
    projection = scaled.T @ scaled / np.linalg.norm(scaled, 2) ** 2
    cutoff = damping * np.average(projection.diagonal(), weights=a.sum(0))
    points = (1 - np.cos(np.linspace(0, np.pi, hops + 1))) / 2
    h = Polynomial.fit(points, (1 + cutoff**2) * points**2 / (points**2 + cutoff**2), hops)
    eigenvalues, eigenvectors = np.linalg.eigh(projection)
    w = (
        eigenvectors
        * h(eigenvalues)
        @ eigenvectors.T
        * np.outer(item_degrees ** (alpha / 2 - 0.5), item_degrees ** (alpha / 2 - 0.2))
    )
    r = tm.Recommender(g, "multihop", params=params, weighting="raw")
    has_no_repeat_term = g.to_scipy().toarray() == 0
    assert np.allclose(
        r.scores().toarray()[has_no_repeat_term], (g.to_scipy() @ w)[has_no_repeat_term], atol=1e-6
    )


def test_scores_reach_several_hops_but_not_other_components():
    g = tm.Bipartite.from_edges([("a", "x"), ("b", "x"), ("b", "y"), ("c", "y"), ("c", "z"), ("d", "far")])
    assert list(tm.Recommender(g).recommend("a")["item"]) == ["y"]
    assert list(tm.Recommender(g, "multihop").recommend("a")["item"]) == ["y", "z"]


@pytest.mark.parametrize("threads", [1, 3])
def test_backends_agree(configure, threads):
    r = tm.Recommender(
        tm.datasets.random(150, 90, 900, weighted=True), "multihop", weighting="log", threads=threads
    )
    configure(backend="numpy")
    scores, lists = r.scores().toarray(), r.recommend()
    configure(backend="numba")
    assert np.array_equal(r.scores().toarray(), scores)
    assert_frame_equal(r.recommend(), lists, check_exact=True)


def test_oversized_job_raises_before_fitting(monkeypatch):
    r = tm.Recommender(tm.Bipartite.from_matrix(sparse.eye_array(1_000_000)), "multihop")
    monkeypatch.setattr("twomode.recommender.models.multihop.GraphFilter", None)
    with pytest.raises(tm.TooLargeError, match=r"at most 500,000 users of this graph, not 1,000,000"):
        r.recommend()


@pytest.mark.parametrize("n", [1, 3, 40])
def test_top_n_matches_sorted_scores(n):
    g = tm.datasets.random(40, 2_000, 6_000)
    r = tm.Recommender(g, "multihop")
    unseen = r.scores().toarray() * (g.to_scipy().toarray() == 0)
    assert np.array_equal(r.recommend(n=n)["score"], -np.sort(-unseen)[:, :n].ravel())


def test_hub_user_needs_no_dense_projection():
    items = 20_000  # a dense projection would take 3.2 GB
    g = tm.Bipartite.from_edges([*(("hub", item) for item in range(items)), ("a", 0), ("b", 0), ("b", 7)])
    tracemalloc.start()
    best = tm.Recommender(g, "multihop").recommend("a", n=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(best["item"]) == [7] and peak < 30e6


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"params": {"hops": 2.5}}, "from 1 to 16"),
        ({"params": {"damping": 0}}, "damping must be"),
        ({"params": {"dampng": 1}}, "Did you mean 'damping'"),
        ({"top_k": 5}, "has no top_k"),
    ],
)
def test_invalid_settings_raise(keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Recommender(tm.datasets.toy(), "multihop", **keywords)
