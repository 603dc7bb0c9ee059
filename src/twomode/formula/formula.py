"""A measure, parsed: the one path for built-in names and users' own formulas."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

lazy import pandas as pd

from twomode.errors import FormulaError
from twomode.formula.builtin_measures import CANONICAL_NAMES, MEASURES, Measure
from twomode.formula.expression import (
    FUNCTIONS,
    PAIR_NAMES,
    SUMMAND_NAMES,
    WEIGHT_NAMES,
    Expr,
    evaluate_expression,
    make_name,
)
from twomode.formula.parser import parse_tree
from twomode.formula.symmetry import is_symmetric
from twomode.runtime import check_number, choose_wording, format_option, suggest_matches

_RESERVED = PAIR_NAMES | SUMMAND_NAMES | set(FUNCTIONS)


@dataclass(frozen=True)
class Formula:
    label: str  # the built-in name, or else the text
    text: str
    params: tuple[tuple[str, float], ...]
    tree: Expr

    @cached_property
    def symmetric(self) -> bool:
        return is_symmetric(self.tree)

    @property
    def reads_weights(self) -> bool:
        return not self.tree.names.isdisjoint(WEIGHT_NAMES)

    @cached_property
    def is_signed(self) -> bool:
        """Whether edges of negative weight take part."""
        return self.reads_weights and all(
            self.tree != parse_formula(label).tree
            for label, measure in MEASURES.items()
            if measure.is_positive_only
        )

    @cached_property
    def sums(self) -> tuple[Expr, ...]:
        """The distinct `sum(...)` parts, in order of appearance."""
        return tuple(dict.fromkeys(node for node in self.tree.walk() if node.op == "sum"))

    @cached_property
    def unweighted(self) -> Formula:
        """The same measure where every weight is 1: a sum of ones is `shared`, which is cheaper."""

        def replace_unit_sum(node: Expr) -> Expr | None:
            only_weights = node.op == "sum" and node.args[0].names <= {"w_u", "w_v"}
            return (
                make_name("shared")
                if only_weights and evaluate_expression(node.args[0], lambda _: 1.0) == 1
                else None
            )

        return replace(self, tree=self.tree.rewrite(replace_unit_sum))

    def __str__(self) -> str:
        settings = ", ".join(f"{key}={value:g}" for key, value in self.params)
        return f"{self.label} ({settings})" if settings else self.label


def parse_formula(
    measure: str, params: Mapping[str, float] | None = None, *, spare_params: bool = False
) -> Formula:
    """A built-in measure by name, or a formula. A parameter that it lacks is an error unless `spare_params`.

    >>> parse_formula("jaccard").symmetric, parse_formula("shared / deg_u ** a", {"a": 0.5}).symmetric
    (True, False)
    """
    if not isinstance(measure, str) or not measure.strip():
        raise FormulaError(f"{format_option('measure')} must be a name or a formula, got {measure!r}.")
    if not isinstance(params, Mapping | None):
        raise FormulaError(f"params must map names to numbers, as in {{'alpha': 0.5}}, got {params!r}.")
    given = dict(params or {})
    label = measure.strip()
    if label not in given and label.lower().replace("-", "_") in CANONICAL_NAMES:
        label = CANONICAL_NAMES[label.lower().replace("-", "_")]
    elif label.isidentifier() and len(label) < 100 and label not in _RESERVED | given.keys():
        advice = suggest_matches(label, CANONICAL_NAMES)
        listing = choose_wording("tm.measures()", "`twomode measures`")
        raise FormulaError(f"Unknown measure {label!r}.{advice} {listing} lists them.")
    definition = MEASURES.get(label, Measure(label, ""))
    text, defaults = definition.formula, definition.defaults
    words = set(re.findall(r"[A-Za-z_]\w*", text)) - _RESERVED
    for key, value in given.items():
        check_number(f"The parameter {key!r}", value, required=True)
        if key in _RESERVED:
            raise FormulaError(f"{key!r} is a word of the formula language. Give the parameter another name.")
        if key not in words and not spare_params:
            raise FormulaError(f"{label!r} has no parameter {key!r}.{suggest_matches(key, words)}")
    used = {key: float(value) for key, value in {**defaults, **given}.items() if key in words}
    return _build_formula(label, text, tuple(sorted(used.items())))


@lru_cache(maxsize=256)
def _build_formula(label: str, text: str, params: tuple[tuple[str, float], ...]) -> Formula:
    return Formula(label, text, params, parse_tree(text, dict(params)))


def measures() -> pd.DataFrame:
    """List the built-in measures.

    Returns
    -------
    pandas.DataFrame
        One row for each measure: `make_name`, `formula`, default `params`, `directed` and `meaning`.

    Examples
    --------
    >>> measures().set_index("name").loc["confidence", "formula"]
    'shared / deg_u'
    """
    rows = [
        (
            label,
            measure.formula,
            ", ".join(f"{k}={v:g}" for k, v in measure.defaults.items()),
            not parse_formula(label).symmetric,
            measure.meaning,
        )
        for label, measure in MEASURES.items()
    ]
    return pd.DataFrame(rows, columns=["name", "formula", "params", "directed", "meaning"])
