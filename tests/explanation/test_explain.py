"""An explanation agrees with the projection, and with its own derivation."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.formula import MEASURES

FORMULAS = [
    "shared / deg_u / deg_v",
    "sum(w_v / strength_z * deg_u / shared) - sum(2) / n_nodes",
    "-sum(w_u - 3) ** 2 + exp(-norm_v) * max(deg_u, 2, strength_v)",
    "sum(w_u)",
    "sum(deg_z)",
]
FUNCTIONS = {"min": min, "max": max, "abs": abs, **vars(math)}


@pytest.fixture
def shoppers():
    return tm.datasets.shoppers()


@pytest.mark.parametrize("measure", [*MEASURES, *FORMULAS])
@pytest.mark.parametrize("weighted", [True, False])
def test_explain_value_equals_projection_weight(measure, weighted):
    rng = np.random.default_rng(3)
    cells = rng.random((5, 24)) < np.c_[[0.1, 0.3, 0.5, 0.7, 0.9]]
    g = tm.Bipartite.from_matrix(cells * (rng.random(cells.shape) + 0.5 if weighted else 1))
    edges = tm.project(g, "left", measure).to_scipy().tocoo()
    assert edges.nnz > 10
    for u, v, weight in zip(*edges.coords, edges.data, strict=True):
        explanation = tm.explain(g, u, v, "left", measure)
        assert explanation.value == weight
        assert sorted(explanation.table["z"]) == np.flatnonzero(cells[u] & cells[v]).tolist()
        for step in explanation.steps[1:]:
            assert eval(step, FUNCTIONS) == pytest.approx(weight, rel=1e-4, abs=1e-4)


def test_shoppers_reference_values(shoppers, expected):
    explanation = tm.explain(shoppers, "Ava", "Sophia", onto="customer", measure="affinity")
    assert explanation.table.to_dict("list") == {
        "z": ["Bookstores", "Coffee Shops", "Clothing"],
        "w_u": [7, 7, 4],
        "w_v": [4, 7, 4],
        "deg_z": [5, 5, 8],
        "w_u / deg_z": [1.4, 1.4, 0.5],
    }
    assert explanation.terms == pytest.approx({"shared": 3, "deg_u": 4, "deg_v": 3, "sum(w_u / deg_z)": 3.3})
    assert str(explanation).splitlines()[-4:] == [
        "affinity = (shared + 1) * (sum(w_u / deg_z) + 1) / (deg_u * deg_v)",
        "         = (3 + 1) * (1.4 + 1.4 + 0.5 + 1) / (4 * 3)",
        "         = (3 + 1) * (3.3 + 1) / (4 * 3)",
        "         = 1.43333",
    ]
    back = tm.explain(shoppers, "Sophia", "Ava", onto="customer", measure="affinity")
    assert back.value == pytest.approx(expected["shoppers"]["to_Ava"]["affinity"]["Sophia"], abs=1e-6)


def test_each_sum_has_a_column_and_first_sum_orders_rows(shoppers):
    explanation = tm.explain(
        shoppers, "Ava", "Sophia", "customer", "sum(deg_z * a) / sum(1 / w_v)", params={"a": -2}
    )
    assert explanation.table.iloc[0].tolist() == ["Clothing", 4, 4, 8, -16, 0.25]
    assert list(explanation.table.columns[-2:]) == ["deg_z * -2", "1 / w_v"]


def test_explain_reports_no_common_neighbors():
    explanation = tm.explain(tm.datasets.toy(), "x1", "x3", onto="left", measure="newman")
    assert (explanation.value, explanation.shared, len(explanation.to_pandas())) == (None, 0, 0)
    assert "nothing in common" in str(explanation)
    assert "nothing in common" in explanation._repr_html_()


def test_a_node_with_itself_is_its_self_loop(shoppers):
    assert tm.explain(shoppers, "Ava", "Ava", "customer", "dot").value == 7**2 + 7**2 + 4**2 + 3**2


def test_explain_accepts_python_function(shoppers):
    explanation = tm.explain(shoppers, "Ava", "Sophia", "customer", lambda pair: np.median(pair.w_v))
    assert (explanation.value, explanation.shared, str(explanation).splitlines()[-1]) == (
        4,
        3,
        "<lambda> = 4",
    )


def test_invalid_arguments_raise(shoppers):
    with pytest.raises(tm.UnknownIdError, match="The side 'store' has that id"):
        tm.explain(shoppers, "Bookstores", "Clothing", onto="customer")
    with pytest.raises(tm.UnknownIdError, match="Did you mean 'Sophia'"):
        tm.explain(shoppers, "Ava", "sofia", onto="customer")
    with pytest.raises(tm.FormulaError, match=r"gives inf for the pair \('Ava', 'Sophia'\)"):
        tm.explain(shoppers, "Ava", "Sophia", onto="customer", measure="1 / (shared - 3)")


def test_long_tables_are_truncated_and_ids_are_escaped():
    g = tm.Bipartite.from_edges([(u, f"<i>{z}\x1b") for u in ("<b>", "\x1b[2J") for z in range(30)])
    explanation = tm.explain(g, "<b>", "\x1b[2J", "left", "newman")
    assert "10 more rows" in str(explanation)
    assert "more rows" not in explanation.text(None)
    assert "\x1b" not in str(explanation)
    assert "&lt;b&gt; (u)" in explanation._repr_html_()
    assert "<i>" not in explanation._repr_html_()


def test_attributes_of_the_shared_neighbors_are_shown():
    g = tm.Bipartite.from_edges([("a", 7), ("b", 7)])
    g = replace(g, right=g.right.with_attributes(pd.DataFrame({"title": ["Teapot"]}, [7])))
    assert "7  Teapot" in str(tm.explain(g, "a", "b", onto="left"))
