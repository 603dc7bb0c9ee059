"""Expression trees: the language's vocabulary, and how a tree is evaluated and printed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

SIZE_NAMES = frozenset({"n_nodes", "n_other"})
SOURCE_NAMES = frozenset({"deg_u", "strength_u", "norm_u"})
TARGET_NAMES = frozenset({"deg_v", "strength_v", "norm_v"})
NEIGHBOR_NAMES = frozenset({"deg_z", "strength_z"})
PAIR_NAMES = SIZE_NAMES | SOURCE_NAMES | TARGET_NAMES | {"shared"}
SUMMAND_NAMES = NEIGHBOR_NAMES | {"w_u", "w_v"}
WEIGHT_NAMES = frozenset({"w_u", "w_v", "strength_u", "strength_v", "strength_z", "norm_u", "norm_v"})

OPERATIONS: Mapping[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.float_power,  # unlike np.power, it rounds alike on every processor
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "log1p": np.log1p,
    "exp": np.exp,
}
FUNCTIONS = ("sum", "min", "max", "abs", "sqrt", "log", "log1p", "exp")
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "**": 4}


@dataclass(frozen=True)
class Expr:
    """An operation or `sum` on `args`; or a leaf, such as a "number" or a "name", that holds `value`."""

    op: str
    args: tuple[Expr, ...] = ()
    value: Any = None

    def walk(self) -> Iterator[Expr]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @cached_property
    def names(self) -> frozenset[str]:
        """The names that the value depends on; "sum" stands for any sum."""
        own = {self.value} if self.op == "name" else {"sum"} if self.op == "sum" else set()
        return frozenset(own).union(*(arg.names for arg in self.args))

    def rewrite(self, replace: Callable[[Expr], Expr | None]) -> Expr:
        """A copy in which each outermost node for which `replace` is not None is replaced."""
        return replace(self) or Expr(self.op, tuple(arg.rewrite(replace) for arg in self.args), self.value)


def make_number(value: float) -> Expr:
    return Expr("number", value=float(value))


def make_name(text: str) -> Expr:
    return Expr("name", value=text)


def flatten_operands(expr: Expr, join: str, inverse: str, inverted: bool = False) -> list[tuple[bool, Expr]]:
    """The operands of a run of `+` and `-`, or of `*` and `/`, each marked if it is inverted."""
    if expr.op not in (join, inverse):
        return [(inverted, expr)]
    left, right = expr.args
    return flatten_operands(left, join, inverse, inverted) + flatten_operands(
        right, join, inverse, inverted ^ (expr.op == inverse)
    )


def evaluate_expression(
    expr: Expr, lookup: Callable[[Expr], Any], operations: Mapping[str, Callable[..., Any]] = OPERATIONS
) -> Any:
    """The value of a tree. `lookup` supplies a number or an array for each name and each `sum`."""
    if expr.op not in operations:
        return expr.value if expr.op == "number" else lookup(expr)
    operands = [evaluate_expression(arg, lookup, operations) for arg in expr.args]
    with np.errstate(all="ignore"):
        return operations[expr.op](*operands)


def format_expression(expr: Expr) -> str:
    """A tree as text, with numbers to six significant digits."""
    if expr.op == "number":
        return (
            f"{expr.value:.0f}" if expr.value.is_integer() and abs(expr.value) < 1e15 else f"{expr.value:.6g}"
        )
    if expr.op == "name":
        return str(expr.value)
    if expr.op in FUNCTIONS:
        return f"{expr.op}({', '.join(map(format_expression, expr.args))})"
    precedence = _PRECEDENCE[expr.op]
    if expr.op == "neg":
        return "-" + _format_operand(expr.args[0], precedence + 1)
    left, right = (precedence + 1, precedence - 1) if expr.op == "**" else (precedence, precedence + 1)
    return f"{_format_operand(expr.args[0], left)} {expr.op} {_format_operand(expr.args[1], right)}"


def _format_operand(expr: Expr, min_precedence: int) -> str:
    op = "neg" if expr.op == "number" and expr.value < 0 else expr.op
    return (
        f"({format_expression(expr)})" if _PRECEDENCE.get(op, 5) < min_precedence else format_expression(expr)
    )
