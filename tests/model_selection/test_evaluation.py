"""The metrics, against values worked by hand and a naive reference."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twomode as tm

edges = tm.Bipartite.from_edges
# By popularity: p, q, r, s.
TRAIN = edges(
    [
        ("a", "s"),
        *(
            (user, item)
            for user, items in zip("bcde", ["pqr", "pqr", "pq", "p"], strict=True)
            for item in items
        ),
    ]
)


def test_metrics_match_worked_values():
    test = edges([("a", "p"), ("a", "r"), ("a", "new")])
    assert tm.evaluate(tm.Recommender(TRAIN, "popular"), test, n=4) == pytest.approx(
        {
            "recall": 2 / 3,
            "precision": 2 / 4,
            "ndcg": (1 + 1 / 2) / (1 + 1 / math.log2(3) + 1 / 2),
            "map": (1 + 2 / 3) / 3,
            "hit_rate": 1,
            "coverage": 3 / 4,
        }
    )


@given(st.integers(0, 999), st.integers(1, 8), st.sampled_from(["item", "user", "popular"]))
def test_metrics_match_a_naive_reference(seed, n, method):
    train, test = tm.split(tm.datasets.random(25, 20, 120, seed=seed), test=0.3, seed=seed)
    r = tm.Recommender(train, method)
    metrics, recommended = [], set()
    for user, relevant_items in test.to_pandas().groupby("left")["right"]:
        items = list(r.recommend(user, n)["item"])
        ranks = [rank for rank, item in enumerate(items, 1) if item in set(relevant_items)]
        ideal_dcg = min(n, len(relevant_items))
        ndcg = sum(1 / math.log2(k + 1) for k in ranks) / sum(1 / math.log2(k + 2) for k in range(ideal_dcg))
        average_precision = sum(hit / rank for hit, rank in enumerate(ranks, 1)) / ideal_dcg
        metrics.append(
            [len(ranks) / len(relevant_items), len(ranks) / n, ndcg, average_precision, bool(ranks)]
        )
        recommended |= set(items)
    # Built anew, the test graph has other positions for the same ids.
    rebuilt = edges(test.to_pandas())
    assert list(tm.evaluate(r, rebuilt, n).values()) == pytest.approx(
        [*np.mean(metrics, 0), len(recommended) / 20]
    )


@pytest.mark.parametrize("method", ["item", "user", "multihop", "popular"])
def test_every_method_has_the_same_cold_start(method):
    with pytest.warns(tm.TwomodeWarning, match="1 of 1 test users"):
        metrics = tm.evaluate(tm.Recommender(TRAIN, method), edges([("newcomer", "q")]), n=3)
    assert metrics["ndcg"] == pytest.approx(1 / math.log2(3))


def test_repeats_count_only_when_seen_items_can_be_recommended():
    r, test = tm.Recommender(TRAIN, "popular"), edges([("e", "p"), ("e", "q")])
    with pytest.warns(tm.TwomodeWarning, match="1 of 2 test edges"):
        assert tm.evaluate(r, test, n=1)["recall"] == 1
    assert tm.evaluate(r, test, n=1, exclude_seen=False)["recall"] == 0.5


def test_evaluate_respects_candidates():
    r = tm.Recommender(TRAIN, "popular")
    assert tm.evaluate(r, edges([("a", "r")]), n=1, candidates=iter(["r"]))["recall"] == 1


def test_columns_in_the_other_order_are_matched_by_name():
    test = edges([("p", "a")], left="right", right="left")
    assert tm.evaluate(tm.Recommender(TRAIN, "popular"), test)["recall"] == 1


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (TRAIN, "Every test edge is also a training edge"),
        (edges([(1, "p")]), "No test left is in training"),
        (edges([]), "no edges"),
        ("test.csv", "Expected a Bipartite"),
    ],
)
def test_evaluate_rejects_invalid_test_sets(test, message):
    with pytest.raises(tm.InputError, match=message):
        tm.evaluate(tm.Recommender(TRAIN), test)


def test_evaluate_ignores_nonpositive_test_edges():
    r = tm.Recommender(tm.Bipartite.from_edges([("a", "x"), ("b", "x"), ("b", "y")]))
    with pytest.warns(tm.TwomodeWarning, match="0 or less"):
        assert tm.evaluate(r, tm.Bipartite.from_edges([("a", "y", -1), ("a", "z", 1)]))["recall"] == 0
    with pytest.raises(tm.InputError, match="nothing to find"):
        tm.evaluate(r, tm.Bipartite.from_edges([("a", "y", 0)]))


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@pytest.mark.parametrize("dropped_column", ["rank", "score"])
@pytest.mark.parametrize("options", [{}, {"fallback": True}, {"candidates": range(0, 20, 2)}])
def test_a_table_scores_like_the_model_that_made_it(tmp_path, dropped_column, options):
    train, test = tm.split(tm.datasets.random(25, 20, 120), test=0.3)
    r = tm.Recommender(train, top_k=3)
    table = r.recommend(n=None, exclude_seen=False).drop(columns=dropped_column)
    table = table.sort_values("item")  # equal scores keep this order, as the model's do
    table.to_csv(tmp_path / "lists.csv", index=False)
    expected = pytest.approx(tm.evaluate(r, test, 5, **options))
    for source in (table, tmp_path / "lists.csv"):
        assert tm.evaluate(source, test, 5, train=train, **options) == expected


def test_a_table_may_hold_new_unknown_and_repeated_items():
    table = pd.DataFrame({"Rank": [1, 2, 3, 10], "item": ["typo", "new", "new", "p"], "customer": "a"})
    metrics = tm.evaluate(table, edges([("a", "new"), ("a", "p")]), n=3, train=TRAIN)
    assert (metrics["recall"], metrics["coverage"]) == (1, 1 / 4)
    assert metrics["map"] == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_a_known_user_without_a_list_scores_zero():
    with pytest.warns(tm.TwomodeWarning, match="1 of 2 known test users"):
        metrics = tm.evaluate({"user": ["a"], "item": ["p"]}, edges([("a", "p"), ("e", "q")]), train=TRAIN)
    assert metrics["recall"] == 0.5


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": ["a"], "item": ["p"], "prediction": [1]}, "rank or score"),
        ({"user": ["a"], "rank": [1]}, "needs the columns"),
        ({"user": ["a"], "item": ["p"], "rank": ["first"]}, "'first'"),
        ({"user": ["a", "a"], "item": ["p", None]}, "have no 'item'"),
        ({"user": ["p"], "item": ["a"]}, "is a test user"),
        ({"user": [], "item": []}, "no rows"),
    ],
)
def test_evaluate_rejects_invalid_tables(columns, message):
    with pytest.raises(tm.InputError, match=message):
        tm.evaluate(pd.DataFrame(columns), edges([("a", "p")]), train=TRAIN)
