"""Text to tree. Python's grammar finds the structure; only the language's words pass, and nothing runs."""

import ast
import math
import re
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from twomode.errors import FormulaError
from twomode.formula.expression import FUNCTIONS, PAIR_NAMES, SUMMAND_NAMES, Expr, make_name, make_number
from twomode.runtime import choose_wording, suggest_matches

MAX_LENGTH = 1_000
MAX_DEPTH = 40

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_INVALID_CHARACTER = re.compile(r"[^A-Za-z0-9_ .,+\-*/()]")
_WARNINGS_LOCK = threading.Lock()  # `catch_warnings` replaces the filters of the whole process
_GRAMMAR = f"A formula holds names, numbers, + - * / ** and {', '.join(FUNCTIONS)}."


def parse_tree(text: str, params: Mapping[str, float]) -> Expr:
    """The tree of a formula, with its parameters filled in."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(" ".join(text.split()), params)
    if invalid := _INVALID_CHARACTER.search(parser.text):
        advice = "Write a power as **." if invalid[0] == "^" else _GRAMMAR
        raise parser.make_error(invalid.start(), invalid.end(), f"{invalid[0]!r} is not allowed. {advice}")
    try:
        with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            body = ast.parse(parser.text, mode="eval").body
    except SyntaxError as error:
        offset = (error.offset or len(parser.text) + 1) - 1
        raise parser.make_error(offset, offset + 1, f"The formula does not parse: {error.msg}.") from None
    except RecursionError, MemoryError:
        raise parser.make_depth_error() from None
    return parser.parse_node(body, in_sum=False, depth=1)


@dataclass(frozen=True)
class _Parser:
    text: str
    params: Mapping[str, float]

    def make_error(self, start: int, end: int, problem: str) -> FormulaError:
        return FormulaError(f"{problem}\n    {self.text}\n    {' ' * start}{'^' * max(end - start, 1)}")

    def make_node_error(self, node: ast.expr, problem: str) -> FormulaError:
        return self.make_error(node.col_offset, node.end_col_offset or 0, problem)

    def make_depth_error(self) -> FormulaError:
        return FormulaError(f"The formula nests more than {MAX_DEPTH} operations deep, which is the limit.")

    def parse_node(self, node: ast.expr, in_sum: bool, depth: int) -> Expr:
        if depth > MAX_DEPTH:
            raise self.make_depth_error()
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                if not math.isfinite(float(str(value))):
                    raise self.make_node_error(node, "This number is too large.")
                return make_number(value)
            case ast.Name():
                return self.parse_name(node, in_sum)
            case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
                operand = self.parse_node(node.operand, in_sum, depth + 1)
                return operand if isinstance(node.op, ast.UAdd) else Expr("neg", (operand,))
            case ast.BinOp() if type(node.op) in _OPERATORS:
                sides = (self.parse_node(side, in_sum, depth + 1) for side in (node.left, node.right))
                return Expr(_OPERATORS[type(node.op)], tuple(sides))
            case ast.Call(func=ast.Name(id=function), keywords=[]):
                return self.parse_call(node, function, in_sum, depth)
        raise self.make_node_error(node, f"This is not allowed. {_GRAMMAR}")

    def parse_name(self, node: ast.Name, in_sum: bool) -> Expr:
        if node.id in self.params:
            return make_number(self.params[node.id])
        if node.id in SUMMAND_NAMES and not in_sum:
            raise self.make_node_error(
                node, f"{node.id} belongs to one shared neighbor: use it inside sum(...)."
            )
        if node.id in PAIR_NAMES | SUMMAND_NAMES:
            return make_name(node.id)
        advice = suggest_matches(node.id, [*sorted(PAIR_NAMES | SUMMAND_NAMES), *self.params])
        option = choose_wording(f"params={{'{node.id}': ...}}", f"--param {node.id}=VALUE")
        raise self.make_node_error(
            node, f"Unknown name {node.id!r}.{advice} If it is a parameter, pass {option}."
        )

    def parse_call(self, node: ast.Call, function: str, in_sum: bool, depth: int) -> Expr:
        if function not in FUNCTIONS:
            advice = suggest_matches(function, FUNCTIONS) or " " + _GRAMMAR
            raise self.make_node_error(node.func, f"Unknown function {function!r}.{advice}")
        if function == "sum" and in_sum:
            raise self.make_node_error(node.func, "A sum cannot hold another sum.")
        takes_many = function in ("min", "max")
        if len(node.args) < 2 if takes_many else len(node.args) != 1:
            raise self.make_node_error(
                node, f"{function} takes {'two values or more' if takes_many else 'one value'}."
            )
        depth += max(len(node.args) - 1, 1)
        args = [self.parse_node(arg, in_sum or function == "sum", depth) for arg in node.args]
        return reduce(lambda a, b: Expr(function, (a, b)), args) if takes_many else Expr(function, (args[0],))
