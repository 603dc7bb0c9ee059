"""Lookalikes and item audiences."""

import numpy as np
import pandas as pd
import pytest

import twomode as tm

GRAPH = tm.datasets.random(40, 25, 200, seed=1)


def compute_dense_scores(matrix, seeds, ignored_columns=()):
    vectors = matrix * np.log1p(len(matrix) / np.maximum(matrix.sum(0), 1))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    vectors[:, ignored_columns] = 0
    cosines = vectors @ vectors.T
    scores = cosines[:, seeds].mean(1) - cosines[:, matrix.any(1)].mean(1)
    scores[seeds] = 0
    return pd.Series(scores)[scores > 0].sort_values(ascending=False, kind="stable")


@pytest.mark.parametrize("onto", ["left", "right"])
def test_lookalikes_match_the_dense_formula(onto):
    matrix = GRAPH.to_scipy().toarray()
    expected = compute_dense_scores(matrix if onto == "left" else matrix.T, [1, 5, 8])
    table = tm.find_lookalikes(GRAPH, [1, 5, "8", 5], onto, n=None, exclude=expected.index[0])
    assert list(table["target"]) == list(expected.index[1:]) and np.allclose(table["score"], expected[1:])


def test_item_audience_is_the_lookalikes_of_its_users():
    matrix, table = GRAPH.to_scipy().toarray(), tm.Recommender(GRAPH).recommend_users([7, 2, 7], n=3)
    assert list(table["item"]) == [7] * 3 + [2] * 3 and list(table["rank"]) == [1, 2, 3] * 2
    for item, rows in table.groupby("item"):
        expected = compute_dense_scores(matrix, np.flatnonzero(matrix[:, item]), [item])[:3]
        assert list(rows["user"]) == list(expected.index) and np.allclose(rows["score"], expected)
    assert tm.Recommender(GRAPH).recommend_users([]).empty


def test_unknown_seeds_are_reported():
    with pytest.warns(tm.TwomodeWarning, match="seeds.*400"):
        tm.find_lookalikes(GRAPH, [1, 400], "left")
    for seeds in ([400], []):
        with pytest.raises(tm.TwomodeError):
            tm.find_lookalikes(GRAPH, seeds, "left")


def test_hidden_customers_of_a_country_are_found(data):
    rows = pd.read_csv(data / "online_retail/transactions.csv.gz", usecols=[1, 3, 6, 7])
    rows = rows.dropna().query("Quantity > 0 and StockCode != 'POST'")  # postage marks foreign customers
    g = tm.read(rows, left="CustomerID", right="StockCode")
    customers = g.ids("left")[
        g.left.match_indices(pd.Index(rows.query("Country == 'Germany'")["CustomerID"]))
    ]
    seeds, hidden = customers.unique()[::2], customers.unique()[1::2]
    found = hidden.isin(tm.find_lookalikes(g, seeds, "left")["target"]).mean()
    assert found > 0.3 > 0.05 > hidden.isin(g.degrees("left").drop(seeds).nlargest(100).index).mean()
