"""Business rules, unknown users and plain lists, checked for every method against a naive filter."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm
from twomode.recommender import DEFAULTS

ITEMS = pd.DataFrame(
    {
        "aisle": np.arange(60) % 7,
        "brand": [None if item % 10 == 0 else f"b{item // 12}" for item in range(60)],
        "price": np.arange(60) / 2,
        "in_stock": np.arange(60) % 4 > 0,
        "released": [f"2024-{item % 12 + 1:02}-01" for item in range(60)],
    }
).rename_axis("right")
GRAPH = tm.datasets.random(30, 60, 150, weighted=True, seed=3).with_attributes("right", ITEMS)
BLOCKED = {user: list(range(user, 60, 2)) for user in range(0, 30, 3)} | {99: list(range(30))}


@pytest.fixture(params=list(DEFAULTS), scope="module")
def r(request):
    return tm.Recommender(GRAPH, request.param)


def filter_ranking(items, is_allowed, max_per, n):
    kept, counts = [], Counter()
    for item in filter(is_allowed, items):
        groups = [(name, ITEMS[name][item]) for name in max_per if pd.notna(ITEMS[name][item])]
        if all(counts[group] < max_per[group[0]] for group in groups):
            kept.append(item)
            counts.update(groups)
    return kept[:n]


@pytest.mark.parametrize("fallback", [False, True])
@pytest.mark.parametrize("max_per", [{}, {"aisle": 1}, {"aisle": 2, "brand": 1}])
def test_rules_apply_before_the_cut(r, fallback, max_per, monkeypatch):
    monkeypatch.setattr("twomode.recommender.ranking._BATCH_ENTRY_COUNT", 300)
    users, where = [99] * fallback + list(range(12)), {"price": {">": 2}, "in_stock": True}
    complete = r.recommend(users, None, fallback=fallback)
    table = r.recommend(users, 3, exclude=BLOCKED, where=where, max_per=max_per, fallback=fallback)
    assert len(table) == 39 if fallback else len(table) > 15
    for user in users:
        allowed = set(ITEMS.query("price > 2 and in_stock").index) - set(BLOCKED.get(user, ()))
        expected = filter_ranking(
            complete["item"][complete["user"] == user], allowed.__contains__, max_per, 3
        )
        assert list(table["item"][table["user"] == user]) == expected


def test_rules_apply_to_baskets(r):
    complete = r.recommend_for([1, 2, 3], None, fallback=True)["item"]
    table = r.recommend_for([1, 2, 3], 5, exclude=complete[:3], max_per={"aisle": 1}, fallback=True)
    assert list(table["item"]) == filter_ranking(complete[3:], lambda _: True, {"aisle": 1}, 5)


@pytest.mark.parametrize(
    ("where", "expression"),
    [
        ({"aisle": [4, "6"]}, "aisle in [4, 6]"),
        ({"brand": {"!=": "b1"}, "in_stock": "false"}, "brand != 'b1' and not in_stock"),
        ({"price": {">=": "3", "<": 10}}, "3 <= price < 10"),
        ({"released": {">": "2024-10-15"}}, "released > '2024-10-15'"),
        ({"aisle": []}, "aisle < 0"),
    ],
)
def test_where_selects_the_same_items_as_pandas(where, expression):
    r = tm.Recommender(GRAPH, "popular")
    assert_frame_equal(r.recommend(where=where), r.recommend(candidates=ITEMS.query(expression).index))


def test_exclude_accepts_earlier_lists_and_ids_as_text():
    r = tm.Recommender(GRAPH)
    first_page = r.recommend(n=2)
    expected = r.recommend(n=4).query("rank > 2")["item"].tolist()
    assert r.recommend(n=2, exclude=first_page)["item"].tolist() == expected
    assert r.recommend(n=2, exclude=first_page.astype(str))["item"].tolist() == expected
    assert_frame_equal(r.recommend(exclude=["5", "7"]), r.recommend(exclude=[5, 7]))


def test_unknown_user_gets_the_fallback(r):
    table = r.recommend([4, 99, 2, 99], n=3, fallback=True, reasons=True)
    assert table["user"].tolist() == [4] * 3 + [99] * 3 + [2] * 3
    unknown = table[table["user"] == 99]
    assert unknown["fallback"].all() and unknown["because"].isna().all()
    assert list(unknown["item"]) == list(r.recommend_for([], n=3, fallback=True)["item"])
    assert (
        table[table["user"] != 99]["item"].tolist() == r.recommend([4, 2], 3, fallback=True)["item"].tolist()
    )
    with pytest.raises(tm.UnknownIdError, match="Did you mean 4"):
        r.recommend(["4"], fallback=True)


@pytest.mark.parametrize("request_ids", [{"user": 3}, {"user": 99}, {"items": [4, 9]}, {"similar_to": 4}])
def test_plain_list_equals_the_table(r, request_ids):
    rules = {"n": 8, "exclude": [1], "max_per": {"aisle": 2}, "fallback": True, "reasons": True}
    ((name, ids),) = request_ids.items()
    table = {"user": r.recommend, "items": r.recommend_for, "similar_to": r.find_similar_items}[name](
        ids, **rules
    )
    table = table[["item", "score", "fallback", "because", "reason"]]
    assert len(table) == 8 and table["reason"].str.len().min() > 5
    assert r.recommend_list(**request_ids, **rules) == table.to_dict("records")


def test_similar_items_are_the_item_neighbors(r):
    assert_frame_equal(r.find_similar_items(4), tm.Recommender(GRAPH).recommend_for([4]))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"where": {"asile": 1}}, "Did you mean 'aisle'"),
        ({"where": "aisle=1"}, "must map attributes"),
        ({"where": {"aisle": {"~": 1}}}, "operator"),
        ({"where": {"aisle": [[1]]}}, "plain values"),
        ({"where": {"brand": {"<": 1}}}, "numbers or ISO 8601 dates"),
        ({"where": {"price": {"<": "cheap"}}}, "numbers or ISO 8601 dates"),
        ({"max_per": {"aisle": 0}}, "max_per of 'aisle'"),
        ({"max_per": "aisle"}, "must map attributes"),
        ({"exclude": pd.DataFrame({"a": [1]})}, "columns user and item"),
    ],
)
def test_invalid_rules_raise(keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Recommender(GRAPH, "popular").recommend(**keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"where": {"brand": "b11"}}, "No item has"),
        ({"exclude": [600]}, "600"),
        ({"exclude": {600: [1]}}, "600"),
    ],
)
def test_rules_that_match_nothing_warn(keywords, message):
    with pytest.warns(tm.TwomodeWarning, match=message):
        tm.Recommender(GRAPH, "popular").recommend(**keywords)


def test_default_method_depends_on_times_and_settings():
    rows = GRAPH.to_pandas().assign(day=np.arange(150) % 30)
    g = tm.read(rows, left="left", right="right", time="day")
    assert tm.Recommender(g).settings["method"] == "hybrid"
    assert tm.Recommender(GRAPH).settings["method"] == "item"
    for keywords in ({"top_k": None}, {"measure": "cosine"}, {"normalize": False}, {"params": {"beta": 1}}):
        assert tm.Recommender(g, **keywords).settings["method"] == "item"


def test_unknown_user_gets_recently_popular_items():
    rows = [
        (f"u{day}-{user}", f"hit {day // 10}", day) for day in range(100) for user in range(12 - day // 10)
    ]
    rows += [(user, "staple", day - 30) for user, _, day in rows[::3]]
    rows += [(user, f"hit {min(day + 3, 99) // 10}", min(day + 3, 99)) for user, _, day in rows if day > 70]
    r = tm.Recommender(tm.read(pd.DataFrame(rows, columns=["user", "item", "day"]), time="day"))
    assert r.recommend_list("Zoe", n=1, fallback=True) == [{"item": "hit 9", "score": 0, "fallback": True}]


def test_ids_saved_as_floats_match_integers():
    r = tm.Recommender(tm.Bipartite.from_edges([("1.0", "7.0"), ("2.0", "7.0"), ("2.0", "8.0")]))
    assert len(r.recommend("1.0")) == 1 and r.recommend("1.0", exclude={1: [8]}).empty
    with pytest.raises(tm.UnknownIdError, match=r"Did you mean '1\.0'"):
        r.recommend("1", fallback=True)
