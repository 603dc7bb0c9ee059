"""Compute the exact scores of a few candidates of one source, for the strategies that prune sums.

A match is a common neighbor of the source and a candidate. The matches are found by intersecting either each
candidate's row with the source's neighbors, or each neighbor's posting list with the candidates, whichever is
less work. Both list a candidate's matches in ascending order of neighbor, as every other strategy does.
"""

from typing import NamedTuple

from twomode.engine.backends.numba.bytecode import (
    REGISTER_SIZE,
    SOURCE_TERM_COUNT,
    TARGET_TERM_COUNT,
    USES_SHARED,
)
from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.simd import LANES, drop_literal, offset_pointer
from twomode.engine.backends.numba.jit import helper, inlined, kernel
from twomode.engine.backends.numba.kernels.scoring import (
    gather_rows,
    interpret_program,
    remove_below_min_shared,
    run_epilogue,
)
from twomode.engine.backends.numba.structures import Bytes, Int32s, Int64s, KernelJob, Workspace
from twomode.runtime import Floats

# Costs are measured in scanned entries. A candidate's row costs cache misses, while the posting lists of a
# source have just been read.
_PROBE_COST, _ROW_COST, _POSTING_LIST_COST = 2, 40, 12


class SearchableMatrix(NamedTuple):
    """A CSR matrix whose long rows also have a bitmap, so that they can be probed instead of scanned."""

    indptr: Int64s
    indices: Int32s  # (nnz + PADDING,)
    edge_terms: Floats  # (target terms of all summands, nnz)
    term_count: int
    min_bitmap_length: int  # of the rows that have a bitmap
    bitmap_indices: Int32s  # (rows,): the row of `bitmaps` of each such row
    bitmaps: (
        Int64s  # (long rows, stride): a word has 32 columns' bits, and above them the earlier bits' count
    )
    stride: int


class TargetMatrices(NamedTuple):
    rows: SearchableMatrix  # targets by neighbors
    postings: SearchableMatrix  # neighbors by targets


class Matches(NamedTuple):
    """One thread's buffers. An intersection looks for the columns called keys in a list of rows."""

    marks: Bytes  # (targets,): for the callers, to list each candidate once; 0 between uses
    key_marks: Bytes  # (columns,): 1 for the keys, during an intersection
    key_positions: Int32s  # (columns,): the index of each marked column in the keys
    row_indices: Int32s  # (matches,): in the list of rows
    key_indices: Int32s  # (matches,): in the keys, or -1 until it is looked up
    entries: Int32s  # (matches,): in the matrix


@kernel
def fill_bitmaps(indptr: Int64s, indices: Int32s, rows: Int64s, words: Int64s, stride: int) -> None:
    """Write the given rows of a CSR pattern to the zeroed rows of `words`."""
    for row in range(len(rows)):
        for entry in range(indptr[rows[row]], indptr[rows[row] + 1]):
            words[row * stride + (indices[entry] >> 5)] |= 1 << (indices[entry] & 31)
        rank = 0
        for i in range(row * stride, (row + 1) * stride):
            bits = words[i]
            words[i] = bits | rank << 32
            rank += simd.count_bits(bits)


@helper
def set_marks(marks: Bytes, indices: Int32s, start: int, stop: int, mark: bool) -> None:
    while start < stop:
        marks[indices[start]] = mark
        start = simd.advance_index(start, 1)


@inlined
def mark_excluded(job: KernelJob, marks: Bytes, source: int, mark: bool) -> None:
    """Set the marks of the source's excluded targets."""
    excluded = offset_pointer(job.exclude_indptr, source * job.exclude_stride)
    set_marks(marks, job.exclude_indices, excluded[0], excluded[1], mark)


@helper
def append_unmarked(
    candidates: Int32s, size: int, marks: Bytes, targets: Int32s, start: int, stop: int
) -> int:
    """Mark `targets[start:stop]`, append those that had no mark to the candidates, and return the size."""
    while start < stop:
        target = targets[start]
        candidates[size] = target
        size += marks[target] == 0
        marks[target] = 1
        start = simd.advance_index(start, 1)
    return size


@inlined
def _is_probed(matrix: SearchableMatrix, length: int, key_count: int) -> bool:
    return length >= max(matrix.min_bitmap_length, _PROBE_COST * key_count)


@helper
def _estimate_cost(matrix: SearchableMatrix, rows: Int32s, row_count: int, key_count: int) -> int:
    """Return the cost of intersecting the rows, and prefetch their first entries."""
    cost, i = 0, 0
    while i < row_count:
        simd.prefetch(offset_pointer(matrix.indices, matrix.indptr[rows[i]]))
        length = matrix.indptr[rows[i] + 1] - matrix.indptr[rows[i]]
        cost += _PROBE_COST * key_count if _is_probed(matrix, length, key_count) else length
        i = simd.advance_index(i, 1)
    return cost


@inlined
def _probe_row(
    matrix: SearchableMatrix, row: int, keys: Int32s, key_count: int, matches: Matches, count: int
) -> int:
    """Append a row's matches to the `count` earlier ones, by looking up each key. Return the new count."""
    words, first, i = offset_pointer(matrix.bitmaps, matrix.bitmap_indices[row] * matrix.stride), count, 0
    while i < key_count:
        key = keys[i]
        matches.key_indices[count] = i
        count += words[key >> 5] >> (key & 31) & 1
        i = simd.advance_index(i, 1)
    while first < count and matrix.term_count:
        key = keys[matches.key_indices[first]]
        word = words[key >> 5]
        matches.entries[first] = (
            matrix.indptr[row] + (word >> 32) + simd.count_bits(word & (1 << (key & 31)) - 1)
        )
        first = simd.advance_index(first, 1)
    return count


@helper
def _find_matches(
    matrix: SearchableMatrix,
    rows: Int32s,
    i: int,
    row_count: int,
    keys: Int32s,
    key_count: int,
    matches: Matches,
) -> tuple[int, int]:
    """Intersect `rows[i:]` with the keys until a register is full. Return the next `i` and the matches."""
    count, scanned_end = 0, 0
    while i < row_count and count < REGISTER_SIZE:
        upcoming = matrix.indptr[rows[min(i + 8, row_count - 1)]]
        simd.prefetch(offset_pointer(matrix.indices, upcoming + 2 * LANES))
        simd.prefetch(offset_pointer(matrix.edge_terms, upcoming * (matrix.term_count > 0)))
        start, stop = matrix.indptr[rows[i]], matrix.indptr[rows[i] + 1]
        if _is_probed(matrix, stop - start, key_count):
            first, count = count, _probe_row(matrix, rows[i], keys, key_count, matches, count)
            while first < count:
                simd.fill(offset_pointer(matches.row_indices, first), i)
                first = simd.advance_index(first, LANES)
            start = stop
        while start < stop:
            bits = 0
            for lane in range(LANES - 1, -1, -1):
                bits = 2 * bits + drop_literal(matches.key_marks[matrix.indices[start + lane]])
            simd.fill(offset_pointer(matches.row_indices, count), i)
            simd.fill(offset_pointer(matches.key_indices, count), -1)
            bits &= (1 << min(stop - start, LANES)) - 1
            count += simd.extract_set_lanes(offset_pointer(matches.entries, count), bits, start)
            start, scanned_end = simd.advance_index(start, LANES), count
        i += 1
    j = 0
    while j < scanned_end:
        if matches.key_indices[j] < 0:
            matches.key_indices[j] = matches.key_positions[matrix.indices[matches.entries[j]]]
        j = simd.advance_index(j, 1)
    return i, count


@inlined
def _add_matches(
    job: KernelJob,
    workspace: Workspace,
    terms: Floats,
    first_edge: int,
    start: int,
    count: int,
    edges: Int32s,
    entries: Int32s,
    candidates: Int32s,
) -> None:
    """Add up to a register of matches to the counts and sums of the candidates from `start`."""
    source_terms, registers = offset_pointer(job.sources.edge_terms, first_edge), workspace.registers
    source_registers, i = offset_pointer(registers, REGISTER_SIZE), 0
    while i < count and (job.programs[USES_SHARED] or job.min_shared > 1):
        workspace.values[start + candidates[i]] += 1
        i = simd.advance_index(i, 1)
    for sum_index in range(job.sum_count):
        program = offset_pointer(job.programs, (1 + sum_index) * job.program_size)
        source_count, target_count = program[SOURCE_TERM_COUNT], program[TARGET_TERM_COUNT]
        gather_rows(source_registers, source_terms, job.sources.nnz, source_count, edges, count)
        target_registers = offset_pointer(source_registers, source_count * REGISTER_SIZE)
        gather_rows(target_registers, terms, job.inverted_index.nnz, target_count, entries, count)
        summands, i = interpret_program(program, registers, count), 0
        sums = offset_pointer(workspace.pair_terms, sum_index * workspace.capacity + start)
        while i < count:
            sums[candidates[i]] += summands[i]
            i = simd.advance_index(i, 1)
        source_terms = offset_pointer(source_terms, source_count * job.sources.nnz)
        terms = offset_pointer(terms, target_count * job.inverted_index.nnz)


@helper
def compute_sums(
    job: KernelJob,
    workspace: Workspace,
    matrices: TargetMatrices,
    matches: Matches,
    source: int,
    start: int,
    stop: int,
) -> None:
    """Write the sums of the candidates in `[start, stop)` to `pair_terms`, and any counts to `values`."""
    first_edge, targets, size = (
        job.sources.indptr[source],
        offset_pointer(workspace.targets, start),
        stop - start,
    )
    neighbors, degree = (
        offset_pointer(job.sources.indices, first_edge),
        job.sources.indptr[source + 1] - first_edge,
    )
    budget = (
        _estimate_cost(matrices.postings, neighbors, degree, size)
        + _POSTING_LIST_COST * degree
        - _ROW_COST * size
    )
    if budget > 0 and _estimate_cost(matrices.rows, targets, size, degree) < budget:
        matrix, rows, row_count, keys, key_count = matrices.rows, targets, size, neighbors, degree
        candidates, edges = matches.row_indices, matches.key_indices
    else:
        matrix, rows, row_count, keys, key_count = matrices.postings, neighbors, degree, targets, size
        candidates, edges = matches.key_indices, matches.row_indices
    simd.clear_bytes(offset_pointer(workspace.values, start), 8 * size)
    for sum_index in range(job.sum_count):
        simd.clear_bytes(
            offset_pointer(workspace.pair_terms, sum_index * workspace.capacity + start), 8 * size
        )
    i = 0
    while i < key_count:
        matches.key_marks[keys[i]], matches.key_positions[keys[i]] = 1, i
        i = simd.advance_index(i, 1)
    i = drop_literal(0)
    while i < row_count:
        i, count = _find_matches(matrix, rows, i, row_count, keys, key_count, matches)
        simd.fill(offset_pointer(edges, count), 0)
        simd.fill(offset_pointer(matches.entries, count), 0)
        for first in range(0, count, REGISTER_SIZE):
            _add_matches(
                job,
                workspace,
                matrix.edge_terms,
                first_edge,
                start,
                min(count - first, REGISTER_SIZE),
                offset_pointer(edges, first),
                offset_pointer(matches.entries, first),
                offset_pointer(candidates, first),
            )
    set_marks(matches.key_marks, keys, drop_literal(0), key_count, False)


@inlined
def score_candidates(job: KernelJob, workspace: Workspace, source: int, start: int, stop: int) -> int:
    """Score the candidates in `[start, stop)` from their sums, and drop those below `min_shared`.

    Return the new end of the candidates, or -1 if a score is not finite.
    """
    if job.min_shared > 1:
        stop = remove_below_min_shared(job, workspace, start, stop)
    return stop if run_epilogue(job, workspace, source, start, stop, workspace.pair_terms, None) else -1
