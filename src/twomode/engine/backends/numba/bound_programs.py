"""Compile interval arithmetic on a formula into bytecode, so that a kernel can bound many pairs at once.

Rounding is monotonic, so the bounds hold for the floating-point values, and equal them on point intervals. A
bound that is not finite means that the value is unknown and may itself not be finite. The range of each
operand over the whole job gives its sign, which leaves most operations with one instruction for each bound.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from twomode.engine.backends.numba import bytecode
from twomode.engine.backends.numba.structures import Int64s
from twomode.formula import OPERATIONS, Expr
from twomode.runtime import Floats

# The kinds of input. The kernel fills their registers, except those of the constants.
CONSTANT, SOURCE, TARGET, VARIABLE = range(4)

_LIBM_ERROR = 1e-15  # C library functions can be non-monotonic by one ULP


class Bound(NamedTuple):
    """One endpoint of an interval: the value that computes it, and its extreme over the whole job."""

    value: int
    extreme: float


class Range(NamedTuple):
    low: Bound
    high: Bound


class BoundProgram(NamedTuple):
    code: Int64s  # in the format of `bytecode.py`
    inputs: (
        Int64s  # (input_count, 2): the kind and the row of the input that each of the first registers holds
    )
    input_count: int
    constants: Floats  # (registers,): the initial value of each register
    outputs: Int64s  # the register of each result


class BoundCompiler:
    """Builds one program in static single assignment form, with common subexpressions merged."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, float, float], int] = {}
        self._guards: list[Bound] = []  # values that must be finite for the bounds to hold

    def add_input(self, kind: int, row: float, extreme: float) -> Bound:
        return Bound(self._values.setdefault(("input", kind, row), len(self._values)), extreme)

    def add_constant(self, value: float) -> Bound:
        return self.add_input(CONSTANT, value, value)

    def add_range(self, kind: int, low_row: int, high_row: int, values: Floats) -> Range:
        """Return an interval of two inputs, both of which lie within the range of `values`."""
        low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
        return Range(self.add_input(kind, low_row, low), self.add_input(kind, high_row, high))

    def emit(self, op: str, *operands: Bound) -> Bound:
        with np.errstate(all="ignore"):
            extreme = float(OPERATIONS[op](*(operand.extreme for operand in operands)))
        key = op, operands[0].value, operands[-1].value
        return Bound(self._values.setdefault(key, len(self._values)), extreme)

    def bound_expression(self, node: Expr, get_leaf: Callable[[Expr], Range]) -> Range:
        """Emit the instructions that bound `node`."""
        if node.args:
            result = self._bound_operation(
                node.op, *(self.bound_expression(arg, get_leaf) for arg in node.args)
            )
        else:
            result = get_leaf(node)
        self._guards += [bound for bound in result if not np.isfinite(bound.extreme)]
        low, high = result
        return Range(
            low if np.isfinite(low.extreme) else low._replace(extreme=-np.inf),
            high if np.isfinite(high.extreme) else high._replace(extreme=np.inf),
        )

    def encode(self, results: Sequence[Bound]) -> BoundProgram:
        """Return the program that computes `results`. The first is not finite unless all guards are."""
        first, *others = results
        for guard in {
            guard.value: guard for guard in self._guards if guard.value != results[0].value
        }.values():
            first = self.emit("+", first, self.emit("-", guard, guard))
        outputs = [bound.value for bound in (first, *others)]
        definitions, live = list(self._values), set(outputs)
        for value, (op, left, right) in reversed(list(enumerate(definitions))):
            if value in live and op != "input":
                live |= {int(left), int(right)}
        order = sorted(live, key=lambda value: (definitions[value][0] != "input", value))
        registers: dict[float, int] = {value: register for register, value in enumerate(order)}
        code, inputs, constants = [0] * bytecode.FIRST_INSTRUCTION, [], np.zeros(len(order))
        for register, (op, left, right) in enumerate(definitions[value] for value in order):
            if op != "input":
                code += [bytecode.OPERATORS.index(op), register, registers[left], registers[right]]
            elif left == CONSTANT:
                inputs.append((left, 0.0))
                constants[register] = right
            else:
                inputs.append((left, right))
        code[bytecode.INSTRUCTION_COUNT] = len(order) - len(inputs)
        code[bytecode.RESULT_REGISTER] = registers[outputs[0]]
        return BoundProgram(
            np.array(code, np.int64),
            np.array(inputs, np.int64),
            len(inputs),
            constants,
            np.array([registers[value] for value in outputs], np.int64),
        )

    def _bound_operation(self, op: str, *operands: Range) -> Range:
        emit, a, b = self.emit, operands[0], operands[-1]
        match op:
            case "-":
                return Range(emit(op, a.low, b.high), emit(op, a.high, b.low))
            case "neg":
                return Range(emit(op, a.high), emit(op, a.low))
            case "abs":
                low = self._clip_negative(emit("max", a.low, emit("neg", a.high)))
                return Range(low, emit("max", a.high, emit("neg", a.low)))
            case "*" if a.low.extreme >= 0 and b.low.extreme >= 0:
                return Range(emit(op, a.low, b.low), emit(op, a.high, b.high))
            case "*":
                return self._compute_hull(op, a, b)
            case "/" if b.high.extreme < 0:
                return self._bound_operation(op, *(self._bound_operation("neg", x) for x in operands))
            case "/":
                b = Range(
                    self._clip_negative(b.low), b.high
                )  # a divisor that may be 0 gives an infinite bound
                if a.low.extreme >= 0:
                    return Range(emit(op, a.low, b.high), emit(op, a.high, b.low))
                return self._compute_hull(op, a, b)
            case "**":
                if a.low.extreme < 0:
                    self._guards.append(emit("sqrt", a.low))
                return self._widen(
                    self._compute_hull(op, Range(self._clip_negative(a.low), a.high), b), operands
                )
        result = Range(*(emit(op, *endpoints) for endpoints in zip(*operands, strict=True)))
        return self._widen(result, operands) if op in ("log", "log1p", "exp") else result

    def _clip_negative(self, bound: Bound) -> Bound:
        return bound if bound.extreme > 0 else self.emit("max", bound, self.add_constant(0.0))

    def _compute_hull(self, op: str, a: Range, b: Range) -> Range:
        corners = [self.emit(op, x, y) for x in a for y in b]
        low = reduce(lambda x, y: self.emit("min", x, y), corners)
        return Range(low, reduce(lambda x, y: self.emit("max", x, y), corners))

    def _widen(self, interval: Range, operands: Sequence[Range]) -> Range:
        """Allow for the rounding error of a C library function, except where its operands are points."""
        emit, huge, error = self.emit, self.add_constant(1e300), self.add_constant(_LIBM_ERROR)
        width = reduce(partial(emit, "+"), (emit("-", high, low) for low, high in operands))
        max_margin = emit("*", emit("*", width, huge), huge)._replace(extreme=np.inf)
        low, high = (
            emit(op, bound, emit("min", emit("*", emit("abs", bound), error), max_margin))
            for op, bound in zip("-+", interval, strict=True)
        )
        return Range(low, high)
