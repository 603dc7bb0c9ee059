"""The formula language in which every measure is written."""

from twomode.formula.builtin_measures import MEASURES
from twomode.formula.expression import Expr, evaluate_expression, format_expression
from twomode.formula.formula import Formula, measures, parse_formula
lazy from twomode.formula.expression import (
    NEIGHBOR_NAMES,
    OPERATIONS,
    PAIR_NAMES,
    SIZE_NAMES,
    SOURCE_NAMES,
    SUMMAND_NAMES,
    TARGET_NAMES,
    WEIGHT_NAMES,
    flatten_operands,
    make_number,
)

__all__ = [
    "MEASURES",
    "NEIGHBOR_NAMES",
    "OPERATIONS",
    "PAIR_NAMES",
    "SIZE_NAMES",
    "SOURCE_NAMES",
    "SUMMAND_NAMES",
    "TARGET_NAMES",
    "WEIGHT_NAMES",
    "Expr",
    "Formula",
    "evaluate_expression",
    "flatten_operands",
    "format_expression",
    "make_number",
    "measures",
    "parse_formula",
]
