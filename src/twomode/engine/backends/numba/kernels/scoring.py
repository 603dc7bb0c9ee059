"""Accumulate a formula's sums and evaluate its epilogue, with a vectorized bytecode interpreter.

One compiled interpreter serves every formula. Each instruction processes a register of up to `REGISTER_SIZE`
values, which amortizes its dispatch. `bytecode.py` describes the programs.
"""

import math

import numpy as np

from twomode.engine.backends.numba import bytecode
from twomode.engine.backends.numba.bytecode import (
    FORM,
    INSTRUCTION_COUNT,
    REGISTER_SIZE,
    RESULT_REGISTER,
    SOURCE_TERM_COUNT,
    TARGET_TERM_COUNT,
    USES_SHARED,
)
from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.simd import BLOCK_SIZE, LANES, offset_pointer
from twomode.engine.backends.numba.jit import helper, inlined
from twomode.engine.backends.numba.structures import (
    Int32s,
    Int64s,
    KernelJob,
    KernelMatrix,
    Numbers,
    Workspace,
)
from twomode.runtime import Floats


@helper
def _apply_scalar_operation(opcode: int, a: float, b: float) -> float:
    """Apply an operation that has no SIMD version. A unary operation ignores `b`."""
    if opcode == bytecode.POWER:
        return math.pow(a, b)
    if opcode == bytecode.NEGATE:
        return -a
    if opcode == bytecode.ABSOLUTE:
        return abs(a)
    if opcode == bytecode.LOG:
        return math.log(a)
    return math.log1p(a) if opcode == bytecode.LOG1P else math.exp(a)


@helper
def interpret_program(program: Int64s, registers: Floats, size: int) -> Floats:
    """Run a program on the first `size` values of each register, and return the result register."""
    for instruction in range(program[INSTRUCTION_COUNT]):
        code = offset_pointer(program, bytecode.FIRST_INSTRUCTION + 4 * instruction)
        opcode, out = code[0], offset_pointer(registers, code[1] * REGISTER_SIZE)
        a, b = (
            offset_pointer(registers, code[2] * REGISTER_SIZE),
            offset_pointer(registers, code[3] * REGISTER_SIZE),
        )
        i = 0
        while i < size:
            result, x, y = offset_pointer(out, i), offset_pointer(a, i), offset_pointer(b, i)
            if opcode == bytecode.MULTIPLY:
                simd.multiply(result, x, y)
            elif opcode == bytecode.DIVIDE:
                simd.divide(result, x, y)
            elif opcode == bytecode.ADD:
                simd.add(result, x, y)
            elif opcode == bytecode.SUBTRACT:
                simd.subtract(result, x, y)
            elif opcode == bytecode.SQRT:
                simd.sqrt(result, x, y)
            elif opcode == bytecode.MINIMUM:
                simd.minimum(result, x, y)
            elif opcode == bytecode.MAXIMUM:
                simd.maximum(result, x, y)
            else:
                result[0] = _apply_scalar_operation(opcode, x[0], y[0])
                i -= LANES - 1
            i = simd.advance_index(i, LANES)
    return offset_pointer(registers, program[RESULT_REGISTER] * REGISTER_SIZE)  # type: ignore[no-any-return]


@helper
def _broadcast_terms(registers: Floats, terms: Floats, stride: int, term_count: int, size: int) -> None:
    """Fill each source register with one scalar. The scalars are `stride` elements apart in `terms`."""
    for term in range(term_count):
        i = 0
        while i < size:
            simd.fill(offset_pointer(registers, (1 + term) * REGISTER_SIZE + i), terms[term * stride])
            i = simd.advance_index(i, LANES)


@helper
def gather_rows(
    registers: Floats, table: Numbers, stride: int, row_count: int, targets: Int32s, size: int
) -> None:
    """Set `registers[row, i] = table[row, targets[i]]`, where rows of `table` are `stride` elements apart."""
    for row in range(row_count):
        i = 0
        while i < size:
            simd.gather(
                offset_pointer(registers, row * REGISTER_SIZE + i),
                offset_pointer(table, row * stride),
                offset_pointer(targets, i),
            )
            i = simd.advance_index(i, LANES)


@helper
def copy_rows(registers: Floats, table: Floats, stride: int, row_count: int, size: int) -> None:
    """Set `registers[row, i] = table[row, i]`, where rows of `table` are `stride` elements apart."""
    for row in range(row_count):
        out, values, i = (
            offset_pointer(registers, row * REGISTER_SIZE),
            offset_pointer(table, row * stride),
            0,
        )
        while i < size:
            simd.copy(offset_pointer(out, i), offset_pointer(values, i))
            i = simd.advance_index(i, LANES)


@helper
def gather_counts(workspace: Workspace, counts: Numbers, start: int, stop: int) -> None:
    """Set the values of the candidates in `[start, stop)` to their entries of `counts`."""
    simd.fill(offset_pointer(workspace.targets, stop), 0)
    gather_rows(
        offset_pointer(workspace.values, start),
        counts,
        0,
        1,
        offset_pointer(workspace.targets, start),
        stop - start,
    )


@inlined
def remove_below_min_shared(job: KernelJob, workspace: Workspace, start: int, size: int) -> int:
    """Overwrite each candidate from `start` whose count is too low with the last. Return the new size."""
    removed, removed_count = workspace.indices, 0
    while start < size:
        mask = ~simd.mask_values_at_least(offset_pointer(workspace.values, start), float(job.min_shared))
        mask &= simd.mask_low_bits(size - start)
        removed_count += simd.extract_set_bits(offset_pointer(removed, removed_count), mask, start)
        start = simd.advance_index(start, BLOCK_SIZE)
    end = (job.sum_count + job.programs[TARGET_TERM_COUNT]) * workspace.capacity
    while removed_count:
        removed_count, size, row = simd.advance_index(removed_count, -1), size - 1, 0
        index = removed[removed_count]
        workspace.targets[index], workspace.values[index] = workspace.targets[size], workspace.values[size]
        while row < end:
            workspace.pair_terms[row + index] = workspace.pair_terms[row + size]
            row = simd.advance_index(row, workspace.capacity)
    return size


@inlined
def run_epilogue(
    job: KernelJob,
    workspace: Workspace,
    source: int,
    start: int,
    stop: int,
    sums: Floats | None,
    terms: Floats | None,
) -> bool:
    """Replace the counts of the candidates in `[start, stop)` with scores. Return whether all are finite.

    `sums` and `terms` are rows of `workspace.pair_terms`, or None to look the values up by target.
    """
    program, registers, target_count = job.programs, workspace.registers, job.inverted_index.node_count
    target_registers = offset_pointer(registers, (1 + program[SOURCE_TERM_COUNT]) * REGISTER_SIZE)
    sum_registers = offset_pointer(target_registers, program[TARGET_TERM_COUNT] * REGISTER_SIZE)
    source_terms = offset_pointer(job.sources.node_terms, source)
    _broadcast_terms(
        registers,
        source_terms,
        job.sources.node_count,
        program[SOURCE_TERM_COUNT],
        min(stop - start, REGISTER_SIZE),
    )
    simd.fill(offset_pointer(workspace.targets, stop), 0)
    nonfinite_mask, stride = 0, workspace.capacity
    while start < stop:
        size, targets, values = (
            min(stop - start, REGISTER_SIZE),
            offset_pointer(workspace.targets, start),
            offset_pointer(workspace.values, start),
        )
        copy_rows(registers, values, stride, program[USES_SHARED], size)
        if terms is None:
            node_terms = job.inverted_index.node_terms
            gather_rows(target_registers, node_terms, target_count, program[TARGET_TERM_COUNT], targets, size)
        else:
            copy_rows(
                target_registers, offset_pointer(terms, start), stride, program[TARGET_TERM_COUNT], size
            )
        if sums is None:
            gather_rows(sum_registers, workspace.accumulators, target_count, job.sum_count, targets, size)
        else:
            copy_rows(sum_registers, offset_pointer(sums, start), stride, job.sum_count, size)
        result = interpret_program(program, registers, size)
        i = 0
        while i < size:
            simd.copy(offset_pointer(values, i), offset_pointer(result, i))
            nonfinite_mask |= simd.mask_nonfinite(offset_pointer(result, i)) & (
                (1 << min(size - i, LANES)) - 1
            )
            i = simd.advance_index(i, LANES)
        start += REGISTER_SIZE
    return nonfinite_mask == 0


@helper
def find_posting_range(inverted_index: KernelMatrix, neighbor: int, first_target: int) -> tuple[int, int]:
    """Binary search for the range of a neighbor's postings whose target is at least `first_target`."""
    start, stop = inverted_index.indptr[neighbor], inverted_index.indptr[neighbor + 1]
    size = stop - start if first_target > 0 else 0
    while size > 0:
        half = size >> 1
        start += (size - half) * (inverted_index.indices[start + half] < first_target)
        size = half
    return start, stop


@helper
def prefetch_postings(sources: KernelMatrix, inverted_index: KernelMatrix, edge: int) -> None:
    """Prefetch the row pointers and posting lists of the edges that follow `edge`."""
    if edge + 24 < sources.nnz:
        simd.prefetch(offset_pointer(inverted_index.indptr, sources.indices[edge + 24]))
        upcoming = offset_pointer(inverted_index.indices, inverted_index.indptr[sources.indices[edge + 10]])
        simd.prefetch(upcoming)
        simd.prefetch(offset_pointer(upcoming, 16))


@helper
def _accumulate(
    accumulators: Floats, target: int, amount: float, touched: Int32s | None, touched_count: int
) -> int:
    """Add `amount` to a target's accumulator. Append a new target to `touched`, and return its length.

    An untouched accumulator is -0.0. Adding 0.0 to `amount` ensures that a touched one never is.
    """
    previous = accumulators[target]
    accumulators[target] = previous + (amount + 0.0)
    if touched is None:
        return touched_count
    touched[touched_count] = target
    return int(touched_count + (np.float64(previous).view(np.int64) == -(2**63)))


@helper
def accumulate_sums(
    job: KernelJob,
    workspace: Workspace,
    source: int,
    first_target: int,
    touched: Int32s | None,
) -> int:
    """Add each path's summands to its target's accumulators, in ascending order of common neighbor.

    The fixed order gives every strategy the same rounding. Unless `touched` is None, the newly touched
    targets are written to it, and their number is returned.
    """
    touched_count = 0
    sources, inverted_index, registers = job.sources, job.inverted_index, workspace.registers
    source_terms, posting_terms = sources.edge_terms, inverted_index.edge_terms
    for sum_index in range(job.sum_count):
        program = offset_pointer(job.programs, (1 + sum_index) * job.program_size)
        accumulators = offset_pointer(workspace.accumulators, sum_index * inverted_index.node_count)
        posting_registers = offset_pointer(registers, (1 + program[SOURCE_TERM_COUNT]) * REGISTER_SIZE)
        for edge in range(sources.indptr[source], sources.indptr[source + 1]):
            prefetch_postings(sources, inverted_index, edge)
            if program[TARGET_TERM_COUNT] and edge + 6 < sources.nnz:
                simd.prefetch(offset_pointer(posting_terms, inverted_index.indptr[sources.indices[edge + 6]]))
            start, stop = find_posting_range(inverted_index, sources.indices[edge], first_target)
            if program[FORM] == bytecode.SOURCE_TERM:
                term = source_terms[edge]
                for posting in range(start, stop):
                    touched_count = _accumulate(
                        accumulators, inverted_index.indices[posting], term, touched, touched_count
                    )
            elif program[FORM] == bytecode.PRODUCT:
                factor = source_terms[edge]
                for posting in range(start, stop):
                    touched_count = _accumulate(
                        accumulators,
                        inverted_index.indices[posting],
                        factor * posting_terms[posting],
                        touched,
                        touched_count,
                    )
            else:
                _broadcast_terms(
                    registers,
                    offset_pointer(source_terms, edge),
                    sources.nnz,
                    program[SOURCE_TERM_COUNT],
                    min(stop - start, REGISTER_SIZE),
                )
                while start < stop:
                    batch_size, targets = (
                        min(stop - start, REGISTER_SIZE),
                        offset_pointer(inverted_index.indices, start),
                    )
                    for term_index in range(program[TARGET_TERM_COUNT]):
                        term_values = offset_pointer(posting_terms, term_index * inverted_index.nnz + start)
                        for i in range(batch_size):
                            posting_registers[term_index * REGISTER_SIZE + i] = term_values[i]
                    for i in range(batch_size * program[USES_SHARED]):
                        registers[i] = workspace.counts[targets[i]]
                    result = interpret_program(program, registers, batch_size)
                    for i in range(batch_size):
                        touched_count = _accumulate(
                            accumulators, targets[i], result[i], touched, touched_count
                        )
                    start += REGISTER_SIZE
        source_terms = offset_pointer(source_terms, program[SOURCE_TERM_COUNT] * sources.nnz)
        posting_terms = offset_pointer(posting_terms, program[TARGET_TERM_COUNT] * inverted_index.nnz)
    return touched_count
