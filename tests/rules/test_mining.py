"""Association rules, against a naive reference."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import twomode as tm
from twomode.cli.commands.rules import rules as rules_command

GRAPH = tm.datasets.random(120, 14, 520, seed=1)


def mine_rules_naively(g, min_count, min_confidence, max_length):
    baskets = [sorted(items) for _, items in g.to_pandas().groupby("left")["right"]]
    counts = Counter(
        itemset
        for basket in baskets
        for length in range(1, max_length + 1)
        for itemset in itertools.combinations(basket, length)
    )
    rules, total = {}, len(baskets)
    for itemset, count in counts.items():
        for consequent in itemset if len(itemset) > 1 and count >= min_count else ():
            antecedent = tuple(item for item in itemset if item != consequent)
            confidence, base_rate = count / counts[antecedent], counts[consequent,] / total
            if confidence >= min_confidence:
                rules[antecedent, consequent] = [
                    count,
                    count / total,
                    confidence,
                    confidence / base_rate,
                    count / total - counts[antecedent] / total * base_rate,
                    (1 - base_rate) / (1 - confidence) if confidence < 1 else math.inf,
                ]
    return rules


@pytest.mark.parametrize("max_length", [2, 3, 20])
@pytest.mark.parametrize(("min_count", "min_confidence"), [(1, 0), (4, 0.5)])
def test_rules_match_a_naive_reference(min_count, min_confidence, max_length):
    table = tm.mine_rules(
        GRAPH, "right", min_count=min_count, min_confidence=min_confidence, max_length=max_length
    )
    antecedents = table["antecedent"] if max_length > 2 else zip(table["antecedent"])
    keys = list(zip(antecedents, table["consequent"], strict=True))
    expected = mine_rules_naively(GRAPH, min_count, min_confidence, max_length)
    assert sorted(keys) == sorted(expected)
    np.testing.assert_allclose(table.iloc[:, 2:], [expected[key] for key in keys], atol=1e-12)
    assert table["lift"].is_monotonic_decreasing


def test_min_support_and_min_lift_are_inclusive():
    edges = [(basket, item) for basket in range(100) for item in ("ab" if basket < 7 else "c")]
    table = tm.mine_rules(tm.Bipartite.from_edges(edges), "right", min_support=0.07, min_lift=100 / 7)
    assert table["count"].tolist() == [7, 7]


def test_returns_are_not_items_of_a_basket():
    g = tm.Bipartite.from_edges([(1, "a", 5), (1, "b", 2), (2, "a", 1), (2, "b", -1), (3, "b", -1)])
    assert tm.mine_rules(g, "right", min_count=1)["support"].tolist() == [0.5, 0.5]


def test_attributes_follow_the_ids():
    names = pd.DataFrame({"name": [f"item {item}" for item in GRAPH.ids("right")]}, GRAPH.ids("right"))
    table = tm.mine_rules(GRAPH.with_attributes("right", names), "right", max_length=3)
    assert table["consequent name"].tolist() == [f"item {item}" for item in table["consequent"]]
    expected = [tuple(f"item {item}" for item in items) for items in table["antecedent"]]
    assert table["antecedent name"].tolist() == expected


@pytest.mark.parametrize("max_length", [2, 3])
@pytest.mark.parametrize("g", [GRAPH, tm.Bipartite.from_edges([])])
def test_an_empty_result_has_all_columns(g, max_length):
    with pytest.warns(tm.TwomodeWarning, match="No rule reaches"):
        assert tm.mine_rules(g, "right", min_count=10**12, max_length=max_length).shape == (0, 8)


def test_a_combinatorial_explosion_is_refused():
    with pytest.raises(tm.TooLargeError, match="Raise min_count above 3"):
        tm.mine_rules(tm.Bipartite.from_matrix(np.ones((4, 45))), "right", max_length=45)


def test_bulk_baskets_are_reported():
    edges = [(basket, item) for basket in range(40) for item in range(60 if basket < 3 else 2)]
    with pytest.warns(tm.TwomodeWarning, match=r"3 of 40 baskets.*max_degree=50"):
        tm.mine_rules(tm.Bipartite.from_edges(edges), "right")


@pytest.mark.parametrize(
    "keywords",
    [{"min_count": 0.5}, {"min_support": 5}, {"min_confidence": 80}, {"min_lift": None}, {"max_length": 1}],
)
def test_invalid_thresholds_are_named(keywords):
    with pytest.raises(tm.InputError, match=next(iter(keywords))):
        tm.mine_rules(GRAPH, "right", **keywords)


@pytest.mark.parametrize("max_length", [2, 3])
def test_the_command_writes_the_first_rules(tmp_path, max_length):
    arguments = ["example:shoppers", "--max-length", max_length, "-n", 5, "-o", tmp_path / "rules.csv"]
    assert CliRunner().invoke(rules_command, list(map(str, arguments))).exit_code == 0
    expected = tm.mine_rules(tm.datasets.shoppers(), "right", max_length=max_length).head(5)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "rules.csv")["lift"], expected["lift"])
