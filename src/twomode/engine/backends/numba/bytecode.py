"""Encode a plan's programs as bytecode for the register interpreter in `kernels/scoring.py`.

A program is one int64 row: the header fields below, then `(opcode, output, left, right)` for each
instruction. Operands are register numbers. Register 0 holds `shared`; then come the source terms, the target
terms, the sums, and one register for the output of each instruction.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from twomode.engine.plan import Plan, Program
from twomode.formula import Expr

REGISTER_SIZE = 256  # float64 values in one register; an instruction processes up to this many pairs

OPERATORS = ("+", "-", "*", "/", "sqrt", "min", "max", "**", "neg", "abs", "log", "log1p", "exp")
ADD, SUBTRACT, MULTIPLY, DIVIDE, SQRT, MINIMUM, MAXIMUM, POWER, NEGATE, ABSOLUTE, LOG, LOG1P, EXP = range(13)

# Offsets of the header fields, and of the first instruction.
FORM, USES_SHARED, SOURCE_TERM_COUNT, TARGET_TERM_COUNT, SUM_COUNT = range(5)
INSTRUCTION_COUNT, RESULT_REGISTER, FIRST_INSTRUCTION = range(5, 8)

# Values of FORM. A summand that is one source term, or its product with one target term, has a direct loop.
SOURCE_TERM, PRODUCT, GENERAL = range(3)


@lru_cache(maxsize=256)
def encode_plan(plan: Plan) -> NDArray[np.int64]:
    """Return one zero-padded row for the epilogue, then one for each summand."""
    programs = [_encode_program(plan.epilogue, len(plan.summands))]
    programs += [_encode_program(summand, 0) for summand in plan.summands]
    width = max(map(len, programs))
    return np.array([program + [0] * (width - len(program)) for program in programs], np.int64)


def count_registers(programs: NDArray[np.int64]) -> int:
    """Return the number of registers that the largest of the encoded programs uses."""
    return 1 + int(programs[:, SOURCE_TERM_COUNT : INSTRUCTION_COUNT + 1].sum(axis=1).max())


def _encode_program(program: Program, sum_count: int) -> list[int]:
    source_count, target_count = len(program.source_terms), len(program.target_terms)
    first_sum = 1 + source_count + target_count
    first_register = {"shared": 0, "source": 1, "target": 1 + source_count, "accumulator": first_sum}
    output_registers: dict[tuple[int, int, int], int] = {}  # by instruction, so a repeated one runs once

    def assign_register(node: Expr) -> int:
        if node.op in first_register:
            return int(first_register[node.op] + node.value)
        operands = [assign_register(arg) for arg in node.args]
        instruction = OPERATORS.index(node.op), operands[0], operands[-1]
        return output_registers.setdefault(instruction, first_sum + sum_count + len(output_registers))

    result_register = assign_register(program.tree)
    form = GENERAL if not program.is_product else PRODUCT if target_count else SOURCE_TERM
    header = [form, program.uses_shared, source_count, target_count, sum_count, len(output_registers)]
    code = [
        word for (opcode, *operands), out in output_registers.items() for word in (opcode, out, *operands)
    ]
    return [*header, result_register, *code]
