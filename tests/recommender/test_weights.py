"""How repeat purchases, decayed weights and centered ratings affect each method."""

import pandas as pd
import pytest

import twomode as tm

PERSONALIZED_METHODS = ["item", "user", "multihop", "hybrid"]


@pytest.mark.parametrize("method", PERSONALIZED_METHODS)
@pytest.mark.parametrize("has_times", [False, True])
def test_staple_ranks_first(method, has_times):
    pairs = [("Ava", "milk")] * 50 + [
        ("Ava", "jam"),
        ("Bo", "milk"),
        ("Bo", "jam"),
        ("Bo", "tea"),
        ("Cy", "jam"),
    ]
    rows = pd.DataFrame(pairs, columns=["user", "item"]).assign(time=range(len(pairs)))
    r = tm.Recommender(tm.read(rows, left="user", right="item", time="time" if has_times else None), method)
    top = r.recommend("Ava", exclude_seen=False, reasons=True).iloc[0]
    assert (top["item"], top["reason"]) == ("milk", "bought 50 times")
    terms = r.explain("Ava", "milk")
    assert terms["reason"][0] == "bought 50 times" and terms["contribution"].sum() == pytest.approx(
        top["score"]
    )
    assert r.recommend_for({"milk": 0.9, "jam": 0.1}, exclude_seen=False)["item"][0] == "milk"


@pytest.mark.parametrize("method", PERSONALIZED_METHODS)
def test_staple_without_neighbors_ranks_first(method):
    g = tm.Bipartite.from_edges([("Ava", "milk", 50), ("Bo", "tea", 1)])
    assert list(tm.Recommender(g, method).recommend("Ava", exclude_seen=False)["item"]) == ["milk"]


@pytest.mark.parametrize("method", ["popular", "user"])
def test_decayed_weights_change_the_ranking(method):
    rows = [(user, "tea", 100) for user in "abcd"] + [("b", "old", 1), ("c", "old", 1), ("d", "new", 100)]
    g = tm.read(pd.DataFrame(rows, columns=["user", "item", "time"]), time="time")
    assert tm.Recommender(g, method).recommend("a")["item"][0] == "old"
    assert tm.Recommender(g.decay_weights(10), method).recommend("a")["item"][0] == "new"


@pytest.mark.parametrize("method", PERSONALIZED_METHODS)
def test_low_centered_rating_does_not_vote_for_similar_films(method):
    ratings = [("Ava", "horror", 1), ("Ava", "comedy", 9), ("Bo", "horror", 9), ("Bo", "horror 2", 9)]
    ratings += [("Bo", "dull", 2), ("Cy", "comedy", 9), ("Cy", "comedy 2", 9), ("Cy", "dull", 2)]
    g = tm.Bipartite.from_edges(ratings).reweight("center")
    assert list(tm.Recommender(g, method).recommend("Ava")["item"]) == ["comedy 2"]


def test_multihop_reason_is_the_largest_contribution():
    r = tm.Recommender(tm.datasets.random(25, 90, 300, weighted=True), "multihop")
    for row in r.recommend(n=6, reasons=True)[::7].itertuples():
        assert row.because == r.explain(row.user, row.item)["item"][0]
