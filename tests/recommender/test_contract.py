"""The contract of `Model`, checked for every method in the registry."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm
from twomode.recommender import DEFAULTS

GRAPH = tm.datasets.random(60, 45, 330, weighted=True, seed=3)


@pytest.fixture(params=list(DEFAULTS))
def method(request):
    return request.param


@pytest.fixture
def r(method):
    return tm.Recommender(GRAPH, method)


def rank_by_sorting(r, n, exclude_seen=True, candidates=None):
    """The lists that the scores imply, by plain sorting."""
    scores, seen, rows = r.scores().toarray(), r.graph.reweight("binary").to_scipy().toarray(), []
    for user, user_scores in enumerate(scores):
        items = [item for item in candidates or range(len(user_scores)) if user_scores[item] > 0]
        items = [item for item in items if not (exclude_seen and seen[user, item])]
        top_items = sorted(items, key=lambda item: (-user_scores[item], item))[:n]
        rows += [(user, item, user_scores[item], rank) for rank, item in enumerate(top_items, 1)]
    return pd.DataFrame(rows, columns=["user", "item", "score", "rank"])


@pytest.mark.parametrize("n", [1, 5, None, 10**20])
@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize("candidates", [None, [40, 3, 7, 21, 22, 9]])
def test_recommend_returns_the_top_scores(r, n, exclude_seen, candidates):
    rankings = r.recommend(None, n, exclude_seen, candidates)
    assert len(rankings) > 30
    assert_frame_equal(rankings, rank_by_sorting(r, n, exclude_seen, candidates), check_exact=True)


def test_top_3_is_a_prefix_of_top_10(r):
    assert_frame_equal(r.recommend(n=3), r.recommend(n=10).query("rank <= 3").reset_index(drop=True))


def test_ranking_is_independent_of_the_batch(r):
    all_users = r.recommend()
    subset = r.recommend([7, 2, 7])
    assert list(subset["user"].unique()) == [7, 2]
    for user in (7, 2):
        user_items = all_users[all_users["user"] == user].reset_index(drop=True)
        assert_frame_equal(r.recommend(user), user_items, check_exact=True)
    assert (r.scores([7, 2, 7]) != r.scores()[[7, 2, 7]]).nnz == 0


def test_rankings_are_not_padded(method):
    g = tm.Bipartite.from_edges([("a", "x"), ("a", "y"), ("b", "x"), ("b", "y"), ("b", "z")])
    r = tm.Recommender(g, method)
    assert list(r.recommend("a", n=5)["item"]) == ["z"]
    assert list(r.recommend_for(["x", "y"], n=5)["item"]) == ["z"]
    assert list(r.recommend("b").columns) == ["user", "item", "score", "rank"]
    assert r.recommend("b").empty


def test_contributions_sum_to_the_score(r):
    scores = r.scores().toarray()
    for user, item in np.random.default_rng(0).integers(GRAPH.shape, size=(25, 2)).tolist():
        reasons = r.explain(user, item)
        assert reasons["contribution"].sum() == pytest.approx(scores[user, item], abs=1e-12)
        assert reasons["contribution"].is_monotonic_decreasing
        assert np.allclose(reasons["weight"] * reasons["similarity"], reasons["contribution"])


def test_explain_for_sums_to_the_basket_score(r):
    basket = {3: 2.0, 8: 1.0, 30: 5.0}
    rankings = r.recommend_for(basket, n=4, exclude_seen=False)
    assert list(rankings.columns) == ["item", "score", "rank"] and len(rankings) == 4
    for item, score in zip(rankings["item"], rankings["score"], strict=True):
        assert r.explain_for(basket, item)["contribution"].sum() == pytest.approx(score)


def test_basket_ignores_order_and_duplicates(r):
    assert_frame_equal(r.recommend_for([8, 3, 3]), r.recommend_for({3: 1, 8: 1}))
    assert_frame_equal(r.recommend_for(pd.Series([8, 3])), r.recommend_for(iter([3, 8])))
    assert_frame_equal(r.recommend_for(pd.Series([8, 3]).value_counts().to_dict()), r.recommend_for({3, 8}))
    assert not {3, 8} & set(r.recommend_for([8, 3], n=None)["item"])


def test_basket_accepts_weight_series_with_numeric_ids(r):
    assert_frame_equal(r.recommend_for(pd.Series({8: 2.5, 3: 900})), r.recommend_for({8: 2.5, 3: 900}))
    assert_frame_equal(r.recommend_for(pd.Series([8, 3], [5, 9], name="sku")), r.recommend_for([8, 3]))
    with pytest.raises(tm.InputError, match=r"basket\.to_dict"):
        r.recommend_for(pd.Series({8: 2, 3: 1}))


def test_unknown_items_are_reported(method):
    r = tm.Recommender(tm.datasets.shoppers(), method)
    with pytest.warns(tm.TwomodeWarning, match="basket.*'Bokstores'.*Did you mean 'Bookstores'"):
        assert_frame_equal(r.recommend_for(["Coffee Shops", "Bokstores"]), r.recommend_for("Coffee Shops"))
    with pytest.warns(tm.TwomodeWarning, match="candidates.*7.*Check the type"):
        assert r.recommend("Ava", candidates=[7]).empty


def test_unknown_user_raises_with_a_suggestion(method):
    r = tm.Recommender(tm.datasets.shoppers(), method)
    for run_query in (r.recommend, r.scores, lambda user: r.explain(user, "Bookstores")):
        with pytest.raises(tm.UnknownIdError, match="Did you mean 'Sophia'"):
            run_query("Sofia")


def test_fallback_fills_short_lists_and_marks_its_rows(method):
    edges = [("a", "x"), ("b", "x"), ("b", "y"), ("c", "p"), ("d", "p"), ("e", "p"), ("e", "q"), ("f", "r")]
    r = tm.Recommender(tm.Bipartite.from_edges(edges), method)
    rankings = r.recommend("a", n=3, fallback=True)
    expected = (
        [("p", False), ("q", False), ("r", False)]
        if method == "popular"
        else [("y", False), ("p", True), ("q", True)]
    )
    assert list(zip(rankings["item"], rankings["fallback"], strict=True)) == expected
    assert list(rankings["rank"]) == [1, 2, 3] and rankings["score"].is_monotonic_decreasing
    assert list(r.recommend_for([], n=2, fallback=True)["item"]) == ["p", "x"]
    assert list(r.recommend("a", candidates=["r", "x"], fallback=True)["item"]) == ["r"]


@pytest.mark.parametrize(
    "matrix", [np.zeros((0, 0)), np.zeros((2, 0)), np.zeros((2, 3)), np.ones((1, 1)), np.eye(3)]
)
def test_recommend_handles_graphs_without_common_neighbors(method, matrix, tmp_path):
    tm.Recommender(tm.Bipartite.from_matrix(matrix), method).save(tmp_path / "m")
    r = tm.Recommender.load(tmp_path / "m")
    assert r.scores().shape == matrix.shape and np.isfinite(r.scores().data).all()
    assert len(r.recommend()) == (6 if method == "popular" and matrix.sum() == 3 else 0)
    assert r.recommend([]).empty


def test_default_weighting_limits_negative_and_large_weights(method):
    weights = np.random.default_rng(0).choice([-80_000, -1, 1, 2, 1e300], GRAPH.n_edges)
    matrix = GRAPH.to_scipy()
    matrix.data = weights
    rankings = tm.Recommender(tm.Bipartite.from_matrix(matrix), method).recommend()
    assert len(rankings) > 300 and rankings["score"].between(0, 1e4, inclusive="neither").all()
    assert not matrix[rankings["user"].to_numpy(), rankings["item"].to_numpy()].any()


def test_weighting_determines_confidence(method):
    def scores(g, weighting):
        return tm.Recommender(g, method, weighting=weighting).scores().toarray()

    logged = GRAPH.to_scipy()
    logged.data = np.log2(1 + logged.data)
    assert np.allclose(scores(GRAPH, "binary"), scores(GRAPH.reweight("binary"), "raw"))
    assert np.allclose(scores(GRAPH, "log"), scores(tm.Bipartite.from_matrix(logged), "raw"))
    assert not np.allclose(scores(GRAPH, "raw"), scores(GRAPH, "binary"))


def test_loaded_model_gives_equal_results(r, tmp_path):
    r.save(tmp_path / "model.twomode")
    loaded = tm.Recommender.load(tmp_path / "model.twomode")
    assert loaded.settings == r.settings and repr(loaded) == repr(r)
    for run_query in (lambda m: m.recommend(), lambda m: m.recommend_for([1, 5]), lambda m: m.explain(4, 9)):
        assert_frame_equal(run_query(loaded), run_query(r), check_exact=True)


def test_settings_refit_the_same_model_on_any_number_of_threads(r):
    for threads in (1, 3):
        refitted = tm.Recommender(GRAPH, **r.settings, threads=threads)
        assert_frame_equal(refitted.recommend(), r.recommend(), check_exact=True)


def test_model_is_thread_safe(r):
    baskets = [[item, item + 1] for item in range(20)]
    with ThreadPoolExecutor(4) as pool:
        for served, basket in zip(pool.map(r.recommend_for, baskets), baskets, strict=True):
            assert_frame_equal(served, r.recommend_for(basket))


def test_model_is_picklable(r):
    rankings = r.recommend()
    assert_frame_equal(pickle.loads(pickle.dumps(r)).recommend(), rankings)


def test_changing_a_result_does_not_change_the_model(r):
    before = r.recommend()
    r.scores().data[:] = -1
    table = r.recommend()
    table.loc[0, ["user", "item", "score"]] = [5, 5, -1.0]
    assert_frame_equal(r.recommend(), before)


def test_result_over_the_memory_limit_raises(method, monkeypatch):
    monkeypatch.setattr("twomode.runtime.memory.MEMORY_CHECK_THRESHOLD", 0)
    monkeypatch.setattr("twomode.runtime.memory.get_free_memory", lambda: 10_000)
    r = tm.Recommender(tm.datasets.random(1_100, 1_000, 4_000), method)
    with pytest.raises(tm.TooLargeError, match="fewer users"):
        r.scores()


def test_ids_accept_a_column_and_reject_a_dataframe():
    r, basket = tm.Recommender(tm.datasets.toy()), ["y2", "y4"]
    assert list(r.recommend_for(pa.array(basket))["item"]) == ["y1"]
    with pytest.raises(tm.InputError, match="column of ids"):
        r.recommend_for(pd.DataFrame({"item": basket}))
