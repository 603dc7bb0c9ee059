import pytest
from hypothesis import given

import twomode as tm
from tests.engine.test_strategies import FORMULAS
from twomode.formula import format_expression, parse_formula


@pytest.mark.parametrize(
    ("text", "message", "marked_text"),
    [
        ("shared / w_u", "inside sum", "w_u"),
        ("shared / deg_w", "Did you mean 'deg_", "deg_w"),
        ("sqr(shared)", "Did you mean 'sqrt'", "sqr"),
        ("shared ^ 2", r"as \*\*", "^"),
        ("shared / / 2", "does not parse", "/"),
        ("(shared + 1", "does not parse", "("),
        ("sum(sum(w_u))", "another sum", "sum"),
        ("min(shared)", "two values", "min(shared)"),
        ("log(shared, 2)", "one value", "log(shared, 2)"),
        ("shared // 2", "not allowed", "shared // 2"),
        ("shared * 1e999", "too large", "1e999"),
        ("shared # * 2", "not allowed", "#"),
    ],
)
def test_error_marks_the_invalid_token(text, message, marked_text):
    with pytest.raises(tm.FormulaError, match=message) as caught:
        parse_formula(text)
    *_, line, marks = str(caught.value).splitlines()
    assert line[marks.index("^") : len(marks)] == marked_text


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "shared.real",
        "exit()",
        "(lambda: 1)()",
        "[1][0]",
        "1 if shared else 2",
        "True + 1",
        "1j",
    ],
)
def test_python_syntax_is_rejected(text):
    with pytest.raises(tm.FormulaError):
        parse_formula(text)


@pytest.mark.parametrize(
    "text", ["1+" * 600 + "1", "-" * 900 + "1", "1+" * 100 + "1", "min(" + "1," * 99 + "1)"]
)
def test_limits_are_stated(text):
    with pytest.raises(tm.FormulaError, match="limit"):
        parse_formula(text)


def test_a_huge_power_is_a_float_and_not_a_hang():
    with pytest.raises(tm.FormulaError, match="inf for the pair"):
        tm.project(tm.datasets.toy(), "x", "9 ** 9 ** 9 ** 9")


def test_misspelled_measure_suggests_a_match():
    with pytest.raises(tm.FormulaError, match="Did you mean 'jaccard'"):
        parse_formula("jacard")


@pytest.mark.parametrize(
    ("params", "message"), [({"alfa": 1}, "'alpha'"), ({"shared": 1}, "word of"), ({"beta": "x"}, "number")]
)
def test_invalid_parameters_raise(params, message):
    with pytest.raises(tm.InputError, match=message):
        parse_formula("rp3beta", params)


@pytest.mark.parametrize(
    ("text", "symmetric"),
    [
        ("sum(w_u + w_v)", True),
        ("min(deg_v, deg_u)", True),
        ("shared / deg_u / deg_v", True),
        ("deg_u - shared + deg_v", True),
        ("sum(abs(w_u - w_v))", True),
        ("sum((w_u - w_v) ** 2)", True),
        ("sum(w_u) * sum(w_v)", True),
        ("sum((w_u - w_v) ** 3)", False),
        ("deg_u / deg_v", False),
        ("deg_u ** deg_v", False),
        ("abs(deg_u - deg_v + 1)", False),
        ("min(deg_u, max(deg_v, 2))", False),
        ("affinity", False),
    ],
)
def test_direction_follows_from_the_formula(text, symmetric):
    assert parse_formula(text).symmetric is symmetric


@given(FORMULAS)
def test_a_printed_formula_reads_back_the_same(text):
    tree = parse_formula(text).tree
    assert parse_formula(format_expression(tree)).tree == tree
