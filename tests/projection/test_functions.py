"""Measures written in Python."""

from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.engine import intersection
from twomode.formula.expression import PAIR_NAMES, SUMMAND_NAMES


@pytest.fixture
def g():
    rng = np.random.default_rng(2)
    return tm.Bipartite.from_matrix((rng.random((20, 15)) < 0.25) * rng.integers(1, 9, (20, 15)))


@pytest.mark.parametrize("name", sorted(PAIR_NAMES | SUMMAND_NAMES))
@pytest.mark.parametrize("weighted", [True, False])
def test_pair_exposes_every_formula_variable(g, name, weighted):
    g = g if weighted else g.reweight("binary")
    by_function = tm.project(g, "right", lambda pair: np.sum(getattr(pair, name)))
    by_formula = tm.project(g, "right", f"sum({name})" if name in SUMMAND_NAMES else name)
    assert by_function.directed
    assert (by_function.to_scipy() != by_formula.to_scipy()).nnz == 0


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"top_k": 3},
        {"top_k": 10**30},
        {"min_weight": 0.3},
        {"min_weight": 0.3, "top_k": 2, "self_loops": True},
        {"min_shared": 2},
        {"nodes": [4, 1]},
        {"nodes": []},
    ],
    ids=str,
)
def test_options_work_as_with_a_formula(g, options, monkeypatch):
    monkeypatch.setattr(intersection, "_BLOCK_COST", 40)

    def jaccard(pair):
        return pair.shared / (pair.deg_u + pair.deg_v - pair.shared)

    actual = tm.project(g, "left", jaccard, symmetric=True, **options)
    reference_result = tm.project(g, "left", "jaccard", **options)
    pd.testing.assert_frame_equal(actual.to_pandas(), reference_result.to_pandas())
    assert (actual.directed, actual.measure) == (reference_result.directed, "jaccard")
    streamed = tm.project_batches(g, "left", jaccard, symmetric=True, **options)
    assert streamed.read_all().equals(reference_result.to_arrow())


@pytest.mark.parametrize("symmetric", [True, False])
def test_function_is_called_only_for_pairs_with_common_neighbors(symmetric):
    g = tm.Bipartite.from_edges([("a", "x", 2), ("a", "y", 3), ("b", "x", 5), ("b", "y", 7), ("c", "w", 1)])
    calls = []

    def record(pair):
        calls.append(pair)
        return 1

    tm.project(g, "left", record, symmetric=symmetric)
    seen = [(pair.u, pair.v, list(pair.z), list(pair.w_u)) for pair in calls]
    assert seen == [("a", "b", ["x", "y"], [2, 3]), ("b", "a", ["x", "y"], [5, 7])][: 2 - symmetric]
    assert isinstance(calls[0], tm.Pair)


def test_mutating_pair_arrays_does_not_affect_other_pairs(g):
    def mutate_arrays(pair):
        total = pair.w_u.sum() + pair.deg_z.sum()
        pair.w_u[:] = pair.deg_z[:] = pair.z[:] = 0
        return total

    before = tm.project(g, "left", "sum(w_u + deg_z)").to_pandas()
    pd.testing.assert_frame_equal(tm.project(g, "left", mutate_arrays).to_pandas(), before)
    pd.testing.assert_frame_equal(tm.project(g, "left", "sum(w_u + deg_z)").to_pandas(), before)


@pytest.mark.parametrize("one", [1, True, np.True_, np.float32(1), np.array(1), Fraction(1), Decimal(1)])
def test_function_may_return_any_real_number(g, one):
    assert set(tm.project(g, "left", lambda pair: one).to_pandas()["weight"]) == {1.0}


@pytest.mark.parametrize("value", [None, "1", np.nan, np.inf, 10**400, 1j, np.ones(1), np.float64("nan")])
def test_invalid_return_value_error_names_the_pair(value):
    with pytest.raises(tm.FormulaError, match=r"for the pair \('Alex', 'Ava'\).*finite number"):
        tm.project(tm.datasets.shoppers(), "customer", lambda pair: value)


def test_a_failure_names_the_pair_and_keeps_its_cause():
    def raise_error(pair, name):
        return getattr(pair, name)

    with pytest.raises(tm.FormulaError, match=r"raise_error raises AttributeError.*'Alex', 'Ava'") as caught:
        tm.project(tm.datasets.shoppers(), "customer", partial(raise_error, name="degree"))
    assert isinstance(caught.value.__cause__, AttributeError)


def test_inapplicable_options_raise(g):
    with pytest.raises(tm.FormulaError, match="partial"):
        tm.project(g, "left", lambda pair: 1, params={"alpha": 1})
    with pytest.raises(tm.FormulaError, match="symmetrize"):
        tm.project(g, "left", "confidence", symmetric=True)
