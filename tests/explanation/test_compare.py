"""One node's neighbors under several measures."""

import numpy as np
import pytest

import twomode as tm
from twomode.formula import MEASURES


@pytest.fixture
def shoppers():
    return tm.datasets.shoppers()


def test_shoppers_reference_values(shoppers, expected):
    values = expected["shoppers"]["from_Ava"]
    table = tm.compare(shoppers, "Ava", onto="customer", measures=list(values)).set_index("target")
    for measure, reference in values.items():
        assert table[measure].to_dict() == pytest.approx(reference, abs=1e-6)
    assert table.loc[["Alex", "Sophia", "Emma"], "newman rank"].tolist() == [1, 1, 3]


@pytest.mark.parametrize("min_shared", [1, 2])
@pytest.mark.parametrize("node", [0, 17, 39])
def test_compare_equals_projection_rows(node, min_shared):
    rng = np.random.default_rng(4)
    g = tm.Bipartite.from_matrix((rng.random((40, 20)) < 0.3) * rng.integers(1, 6, (40, 20)))
    measures = {name: name for name in MEASURES} | {"own": lambda pair: pair.w_v.max() - pair.z[0]}
    table = tm.compare(g, node, "left", measures, n=3, min_shared=min_shared).set_index("target")
    top_targets = set()
    for label, measure in measures.items():
        p = tm.project(g, "left", measure, nodes=[node], min_shared=min_shared)
        row = p.neighbors(node).set_index("target")["weight"]
        top_targets |= set(row.index[:3])
        assert table[label].tolist() == row[table.index].tolist()
        assert (
            table[f"{label} rank"].tolist() == row.rank(method="min", ascending=False)[table.index].tolist()
        )
    assert set(table.index) == top_targets


def test_later_measures_break_ties(shoppers):
    table = tm.compare(shoppers, "Ava", onto="customer", n=None)
    assert list(table.columns[1::2]) == ["count", "newman", "jaccard"]
    assert table["target"].tolist()[:4] == ["Sophia", "Alex", "Emma", "Noah"]


def test_a_node_with_no_neighbors_has_an_empty_table():
    g = tm.Bipartite.from_matrix(np.array([[1, 0], [0, 1], [0, 0]]))
    assert tm.compare(g, 0, "left").shape == tm.compare(g, 2, "left").shape == (0, 7)


def test_compare_gives_each_measure_a_unique_column(shoppers):
    measures = ["count", "Count", lambda pair: 1, lambda pair: 2]
    table = tm.compare(shoppers, "Ava", "customer", measures, n=1)
    assert table.iloc[0, 1::2].to_dict() == {"count": 3, "<lambda>": 1, "<lambda> 3": 2}
    assert tm.compare(shoppers, "Ava", "customer", {"target": "count"})["target"][0] == "Alex"


def test_params_apply_only_to_measures_that_use_them(shoppers):
    table = tm.compare(shoppers, "Ava", "customer", ["count", "k * shared"], params={"k": 2})
    assert (table["k * shared"] == 2 * table["count"]).all()
    with pytest.raises(tm.FormulaError, match="Did you mean 'alpha'"):
        tm.compare(shoppers, "Ava", "customer", "rp3beta", params={"alfa": 2})


def test_invalid_arguments_raise(shoppers):
    with pytest.raises(tm.UnknownIdError, match="Did you mean 'Ava'"):
        tm.compare(shoppers, "ava", "customer")
    with pytest.raises(tm.InputError, match="at least one measure"):
        tm.compare(shoppers, "Ava", "customer", [])
    with pytest.raises(tm.FormulaError, match=r"\('Ava', 'Isabella'\)"):
        tm.compare(shoppers, "Ava", "customer", "1 / (shared - 2)")
