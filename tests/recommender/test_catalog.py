"""Items that have attributes but no edges."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm
from twomode.recommender import DEFAULTS

HISTORIES = {
    "Ava": ["green tea", "black tea", "honey"],
    "Bo": ["green tea", "honey"],
    "Cy": ["black tea", "honey", "mug"],
    "Di": ["red wine", "cheese"],
    "Ed": ["red wine", "cheese", "olives"],
}
EDGES = [(user, item) for user, items in HISTORIES.items() for item in items]
NAMES = {"name": {item: item.title() for _, item in EDGES}}
GRAPH = tm.Bipartite.from_edges(EDGES).with_attributes("right", NAMES)
NEW_ITEMS = pd.DataFrame({"sku": ["a1", "z1", "m1"], "name": ["Mint Tea", "White Wine", "Umbrella"]})


@pytest.fixture(params=list(DEFAULTS))
def r(request):
    return tm.Recommender(GRAPH, request.param).add_items(NEW_ITEMS)


def test_known_items_keep_their_scores_and_attributes(r):
    expected = tm.Recommender(GRAPH, **r.settings).recommend()
    assert_frame_equal(r.recommend(where={"from_catalog": False})[list(expected)], expected)


def test_new_item_is_recommended_and_explained(r):
    table = r.recommend("Bo", where={"name": ["Mint Tea", "Umbrella"]}, reasons=True)
    assert list(table["item"]) == ["a1"] and "new" in table["reason"][0]
    terms = r.explain("Bo", "a1")
    assert set(terms["item"]) <= {"green tea", "black tea"}
    assert terms["contribution"].sum() == pytest.approx(table["score"][0])
    complete = r.recommend(n=None)
    assert "m1" not in set(complete["item"])
    assert_frame_equal(r.recommend(n=2), complete.query("rank <= 2").reset_index(drop=True))


def test_new_item_works_in_a_basket_and_has_an_audience(r):
    assert "a1" not in set(r.recommend_for(["a1"], reasons=True)["item"])
    table = r.find_similar_items("a1", reasons=True)
    assert {"honey", "green tea", "black tea"} <= set(table["item"]) and "cheese" not in set(table["item"])
    assert set(table["reason"]) == {"because of Mint Tea"} or set(table["because"]) == {"a1"}
    assert set(r.recommend_users("z1")["user"]) == {"Di", "Ed"}


def test_fallback_ranks_a_new_item_by_the_popularity_of_its_proxies():
    r = tm.Recommender(GRAPH).add_items(NEW_ITEMS)
    popular = tm.Recommender(GRAPH, "popular").add_items(NEW_ITEMS).recommend("Di", n=None)["item"].tolist()
    table = r.recommend("Di", n=None, fallback=True)
    scored = table.query("score > 0")["item"].tolist()
    assert "a1" in popular and "a1" not in scored
    assert table["item"].tolist() == scored + [item for item in popular if item not in scored]


def test_catalog_survives_saving(r, tmp_path):
    r.save(tmp_path / "model")
    assert_frame_equal(tm.Recommender.load(tmp_path / "model").recommend(), r.recommend())


def test_ids_take_the_type_of_the_graph():
    r = tm.Recommender(tm.Bipartite.from_edges([("a", "1"), ("a", "3"), ("b", "1")]))
    r = r.add_items({"id": [2, 3], "aisle": [7, 7]}).add_items({"id": [4], "aisle": [7]})
    assert list(r.recommend("b")["item"]) == ["3", "2", "4"]
    with pytest.raises(tm.InputError, match="at least one attribute"):
        r.add_items({"id": [5]})


def test_isolated_items_outside_the_catalog_are_not_recommended():
    r = tm.Recommender(GRAPH.select_nodes("left", ["Ava", "Bo", "Di"]).with_attributes("right", NAMES))
    assert set(r.recommend(n=None, fallback=True)["item"]).isdisjoint({"mug", "olives"})
