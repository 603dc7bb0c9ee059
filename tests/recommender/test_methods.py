"""Each method against a dense reference, and against the worked example."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import sparse

import twomode as tm

graphs = st.builds(
    lambda edges, seed: tm.datasets.random(14, 11, edges, weighted=True, seed=seed),
    st.integers(5, 70),
    st.integers(0, 999),
)
measures = st.sampled_from([*tm.measures()["name"], "shared / (deg_v + 3)"])
top_ks = st.sampled_from([None, 1, 3])


def compute_neighbor_weights(similarity):
    totals = np.abs(similarity).sum(1, keepdims=True)
    return similarity / np.where(totals == 0, 1, totals)


def test_scores_match_the_worked_example(expected):
    r = tm.Recommender(tm.datasets.toy(), method="user", measure="overlap", top_k=None)
    assert np.allclose(r.scores().toarray(), expected["toy"]["user_scores"], atol=1e-6)
    assert sorted(r.recommend()[["user", "item"]].to_numpy().tolist()) == expected["toy"]["recommended"]


def test_user_without_neighbors_has_no_scores():
    g = tm.Bipartite.from_edges([("a", "x"), ("b", "x"), ("b", "y"), ("alone", "z")])
    assert tm.Recommender(g, "user").scores("alone").nnz == 0


@given(graphs, measures, top_ks, st.booleans())
def test_item_knn_matches_a_dense_reference(g, measure, top_k, normalize):
    r = tm.Recommender(g, "item", measure, top_k=top_k, normalize=normalize, weighting="log")
    similarity = (
        tm.project(g, "right", measure, params=r.settings["params"], top_k=top_k).to_scipy().toarray()
    )
    expected = np.log2(1 + g.to_scipy().toarray()) @ (
        compute_neighbor_weights(similarity) if normalize else similarity
    )
    has_no_repeat_term = g.to_scipy().toarray() == 0
    assert np.allclose(r.scores().toarray()[has_no_repeat_term], expected[has_no_repeat_term])


def test_the_default_is_a_discounted_walk_with_rows_that_sum_to_one():
    g = tm.datasets.random(40, 30, 400)
    r, a = tm.Recommender(g), g.to_scipy().toarray()
    params = r.settings["params"]
    walks = a.T @ (a * a.sum(1, keepdims=True) ** -params["alpha"])
    similarity = walks**2 / (a.sum(0) + 40 * params["shrink"]) ** params["beta"]
    np.fill_diagonal(similarity, 0)
    assert np.allclose(r.scores().toarray(), a @ compute_neighbor_weights(similarity))


@given(graphs, measures, top_ks)
def test_user_knn_matches_a_dense_reference(g, measure, top_k):
    a = g.reweight("binary").to_scipy().toarray()
    expected = compute_neighbor_weights(tm.project(g, "left", measure, top_k=top_k).to_scipy().toarray()) @ a
    scores = tm.Recommender(g, "user", measure, top_k=top_k).scores().toarray()
    assert np.isfinite(scores).all() and np.allclose(scores[a == 0], expected[a == 0])


@pytest.mark.parametrize(
    "measure", ["affinity", "weighted_jaccard", "lift", "binary", "sum(shared / strength_z)"]
)
def test_user_knn_scores_seen_items_with_self_similarity(measure):
    g = tm.datasets.shoppers()
    similarity = tm.project(g, "customer", measure, self_loops=True).to_scipy().toarray()
    others = similarity.sum(1) - similarity.diagonal()
    expected = similarity @ g.reweight("binary").to_scipy().toarray() / others[:, None]
    assert np.allclose(tm.Recommender(g, "user", measure, weighting="binary").scores().toarray(), expected)


@given(graphs, measures)
def test_basket_has_the_neighbors_of_a_new_user(g, measure):
    basket = {1: 2.0, 4: 1.0, 9: 3.0}
    row = sparse.csr_array([[basket.get(item, 0) for item in range(11)]])
    extended_graph = tm.Bipartite.from_matrix(sparse.vstack([g.to_scipy(), row]))
    expected = tm.Recommender(extended_graph, "user", measure).recommend(14, None).set_index("item")["score"]
    served = tm.Recommender(g, "user", measure).recommend_for(basket, None).set_index("item")["score"]
    assert np.allclose(served.sub(expected, fill_value=0), 0)


def test_user_knn_is_independent_of_batch_size(monkeypatch):
    r = tm.Recommender(tm.datasets.random(50, 30, 300), "user")
    unchunked = r.recommend()
    monkeypatch.setattr("twomode.recommender.models.user_knn._NEIGHBOR_BATCH_SIZE", 200)
    assert_frame_equal(r.recommend(), unchunked, check_exact=True)


def test_a_history_as_a_basket_gives_the_users_own_list():
    g = tm.datasets.shoppers()
    history = g.to_pandas().query("customer == 'Ava'").set_index("store")["weight"].to_dict()
    r = tm.Recommender(g, weighting="log")
    assert_frame_equal(r.recommend_for(history), r.recommend("Ava").drop(columns="user"))


def test_popular_counts_users():
    g = tm.datasets.shoppers()
    rankings = tm.Recommender(g, "popular").recommend_for([], n=None)
    assert dict(zip(rankings["item"], rankings["score"], strict=True)) == g.degrees("store").to_dict()


def test_returned_item_has_zero_confidence_and_stays_seen():
    g = tm.Bipartite.from_edges(
        [("a", "x", -1), ("a", "p", 1), ("b", "x"), ("b", "y"), ("c", "p"), ("c", "q")]
    )
    assert list(tm.Recommender(g).recommend("a")["item"]) == ["q"]


def test_a_tuple_can_be_an_id():
    g = tm.Bipartite.from_edges([(("u", 1), ("i", 1)), (("u", 2), ("i", 1)), (("u", 2), ("i", 2))])
    assert list(tm.Recommender(g).recommend(("u", 1))["item"]) == [("i", 2)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "itme"}, "Did you mean 'item'"),
        ({"measure": "jacard"}, "Did you mean 'jaccard'"),
        ({"method": "user", "measure": "shared +"}, "shared"),
        ({"method": "popular", "measure": "cosine"}, "method='popular' has no measure"),
        ({"top_k": 0}, "top_k must be"),
        ({"weighting": "visits"}, "'binary', 'log', 'raw'"),
        ({"params": {"gamma": 1}}, "no parameter 'gamma'"),
        ({"params": 3}, "params must map"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_invalid_settings_raise(keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Recommender(tm.datasets.toy(), **keywords)


def test_invalid_queries_raise():
    r = tm.Recommender(tm.datasets.toy())
    with pytest.raises(tm.InputError, match="n must be"):
        r.recommend(n=0)
    with pytest.raises(tm.InputError, match="weight of 'y1'"):
        r.recommend_for({"y1": float("nan")})
    with pytest.raises(tm.InputError, match="Expected a Bipartite"):
        tm.Recommender("toy.csv")


@pytest.mark.parametrize("method", ["item", "user"])
def test_python_function_matches_its_formula(method, tmp_path):
    g = tm.datasets.random(30, 20, 120, weighted=True)
    by_function, by_formula = (
        tm.Recommender(g, method, measure, top_k=4)
        for measure in (lambda p: sum(p.w_u) / p.deg_v, "sum(w_u) / deg_v")
    )
    assert np.allclose(by_function.scores().toarray(), by_formula.scores().toarray())
    assert_frame_equal(by_function.recommend_for({2: 3, 5: 1}), by_formula.recommend_for({2: 3, 5: 1}))
    if method == "user":
        with pytest.raises(tm.InputError, match="cannot hold a Python function"):
            by_function.save(tmp_path / "m")
    else:
        by_function.save(tmp_path / "m")
        assert_frame_equal(tm.Recommender.load(tmp_path / "m").recommend(), by_formula.recommend())


def test_rows_are_sorted_in_chunks(monkeypatch):
    g = tm.datasets.random(50, 30, 300)
    unchunked = tm.Recommender(g, top_k=9).recommend()
    monkeypatch.setattr("twomode.sparse.chunking.CACHE_BATCH_SIZE", 25)
    assert_frame_equal(tm.Recommender(g, top_k=9, threads=3).recommend(), unchunked, check_exact=True)


@pytest.mark.parametrize("settings", [{}, {"measure": "pmi", "weighting": "raw", "top_k": 3}])
def test_the_reason_is_the_largest_contribution(settings):
    r = tm.Recommender(tm.datasets.random(25, 30, 90, weighted=True), **settings)
    table = r.recommend(n=8, fallback=True, reasons=True)
    assert table["fallback"].any() and table["because"].dtype == "Int64"
    for row in table[~table["fallback"]].itertuples():
        assert row.because == r.explain(row.user, row.item)["item"][0]
    assert table["because"][table["fallback"]].isna().all()
    assert r.recommend_for([], reasons=True).empty


def test_tables_include_item_attributes():
    rows = pd.DataFrame({"user": list("aab"), "item": list("xyx"), "name": ["Tea", "Jam", "Tea"]})
    r = tm.Recommender(tm.read(rows, right_attributes="name"))
    for table in (r.recommend("b", reasons=True), r.recommend_for("x", reasons=True)):
        assert table[["item name", "because name"]].to_numpy().tolist() == [["Jam", "Tea"]]
    assert list(r.explain("b", "y")["item name"]) == ["Tea"]
    assert list(
        r.recommend_for("x", fallback=True, exclude_seen=False, reasons=True)["because name"].isna()
    ) == [False, True]


@pytest.mark.parametrize("kind", [int, str])
def test_a_series_of_weights_is_a_weighted_basket(kind):
    edges = tm.datasets.random(60, 30, 400).to_pandas().iloc[:, :2].set_axis(["user", "item"], axis=1)
    r = tm.Recommender(tm.read(edges.astype(kind)))
    order = pd.DataFrame({"item": [kind(8), kind(3), kind(8)], "n": [1, 1, 1]})
    weighted = r.recommend_for({kind(8): 2, kind(3): 1})
    for basket in (
        order["item"].value_counts(),
        order.groupby("item")["n"].sum(),
        order.set_index("item")["n"],
    ):
        assert r.recommend_for(basket).equals(weighted)
    unmodified = r.recommend_for(order["item"])
    assert unmodified.equals(r.recommend_for([kind(3), kind(8)])) and not unmodified.equals(weighted)


def test_a_similarity_that_is_not_finite_names_the_two_users():
    g = tm.Bipartite.from_edges([("a", "x"), ("b", "y"), ("c", "y")])
    with pytest.raises(tm.FormulaError, match=r"inf for the pair \('c', 'b'\)"):
        tm.Recommender(g, "user", "1 / (shared - 1)").recommend("c")
