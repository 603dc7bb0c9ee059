"""Compile a formula into a plan: the summands, the epilogue, and their loop-invariant terms.

A term is a subexpression that depends on only one operand. NumPy evaluates it once for each node or edge, so
that only the remaining operations run for each path or pair.
"""

from dataclasses import dataclass
from functools import lru_cache, reduce

from twomode.formula import (
    NEIGHBOR_NAMES,
    SIZE_NAMES,
    SOURCE_NAMES,
    TARGET_NAMES,
    Expr,
    Formula,
    flatten_operands,
)

_SOURCE_TERM_NAMES = SIZE_NAMES | SOURCE_NAMES | NEIGHBOR_NAMES | {"w_u"}
_TARGET_TERM_NAMES = SIZE_NAMES | TARGET_NAMES | NEIGHBOR_NAMES | {"w_v"}
_MAX_SCALE_FACTORS = 6  # with the bound on each factor's magnitude, their product cannot overflow


@dataclass(frozen=True)
class Program:
    """An expression whose leaves index a "source" or "target" term, an "accumulator", or "shared"."""

    tree: Expr
    source_terms: tuple[Expr, ...]
    target_terms: tuple[Expr, ...]

    @property
    def is_product(self) -> bool:
        """Whether the expression is one source term, alone or multiplied by one target term."""
        return [node.op for node in self.tree.walk()] in (["source"], ["*", "source", "target"])

    @property
    def uses_shared(self) -> bool:
        return any(node.op == "shared" for node in self.tree.walk())


@dataclass(frozen=True)
class Plan:
    """The programs of a formula."""

    formula: Formula
    summands: tuple[Program, ...]  # evaluated for each path; their terms have a value for each edge
    epilogue: Program  # evaluated for each pair; its terms have a value for each node

    @property
    def is_scaled_sum(self) -> bool:
        """Whether the formula is one sum of products, multiplied or divided by source and target terms."""
        factors = flatten_operands(self.epilogue.tree, "*", "/")
        non_terms = [
            (is_divisor, node.op) for is_divisor, node in factors if node.op not in ("source", "target")
        ]
        return (
            non_terms == [(False, "accumulator")]
            and len(factors) <= _MAX_SCALE_FACTORS
            and self.summands[0].is_product
        )


@lru_cache(maxsize=256)
def make_plan(formula: Formula) -> Plan:
    """Return one summand for each distinct sum of the formula, and the epilogue that combines the sums."""
    summands = (_compile_program(_factor_summand(node.args[0]), ()) for node in formula.sums)
    return Plan(formula, tuple(summands), _compile_program(formula.tree, formula.sums))


def _compile_program(tree: Expr, sums: tuple[Expr, ...]) -> Program:
    term_indices: dict[str, dict[Expr, int]] = {"source": {}, "target": {}}

    def lower_node(node: Expr) -> Expr | None:
        for operand, names in (("source", _SOURCE_TERM_NAMES), ("target", _TARGET_TERM_NAMES)):
            if node.names <= names:
                return Expr(operand, value=term_indices[operand].setdefault(node, len(term_indices[operand])))
        if node.op == "sum":
            return Expr("accumulator", value=sums.index(node))
        if node.op == "name":
            return Expr("shared", value=0)
        if node.op == "**" and node.args[1].op == "number" and node.args[1].value in (0.5, 2):
            base = node.args[0].rewrite(lower_node)  # strength reduction: `pow` costs twenty times as much
            return Expr("sqrt", (base,)) if node.args[1].value == 0.5 else Expr("*", (base, base))
        return None

    return Program(tree.rewrite(lower_node), tuple(term_indices["source"]), tuple(term_indices["target"]))


def _factor_summand(summand: Expr) -> Expr:
    """Reassociate a product as one source term times one target term, where that is possible."""
    factors = flatten_operands(summand, "*", "/")
    source_factors = [factor for factor in factors if factor[1].names <= _SOURCE_TERM_NAMES]
    target_factors = [factor for factor in factors if factor not in source_factors]
    if not all(node.names <= _TARGET_TERM_NAMES for _, node in target_factors):
        return summand
    # A group with only divisors would need a reciprocal, which makes exact quotients inexact.
    if any(all(is_divisor for is_divisor, _ in group) for group in (source_factors, target_factors)):
        return summand
    return Expr("*", (_build_product(source_factors), _build_product(target_factors)))


def _build_product(factors: list[tuple[bool, Expr]]) -> Expr:
    """Combine `(is_divisor, factor)` pairs, multiplications first."""
    (_, first), *rest = sorted(factors, key=lambda factor: factor[0])
    return reduce(lambda product, factor: Expr("/" if factor[0] else "*", (product, factor[1])), rest, first)
