"""The top k of a source whose two-step paths mostly end at different targets.

Each path starts as a candidate of its own, so its terms are copied in vectors from the posting lists, with no
lookup by target. A small hash table finds the few paths that repeat a target, and those are merged in order.

Reference: Nagasaka et al. (2019), "Performance optimization, modeling and analysis of sparse matrix-matrix
products on multi-core and many-core processors".
"""

from typing import NamedTuple

from twomode.engine.backends.numba.bytecode import (
    FORM,
    PRODUCT,
    REGISTER_SIZE,
    SOURCE_TERM_COUNT,
    TARGET_TERM_COUNT,
)
from twomode.engine.backends.numba.intrinsics import simd
from twomode.engine.backends.numba.intrinsics.simd import (
    LANES,
    offset_pointer,
    to_pointers,
)
from twomode.engine.backends.numba.jit import helper, inlined, kernel
from twomode.engine.backends.numba.kernels.scoring import (
    interpret_program,
    remove_below_min_shared,
    run_epilogue,
)
from twomode.engine.backends.numba.kernels.thresholds import list_at_least
from twomode.engine.backends.numba.kernels.top_k import append_row
from twomode.engine.backends.numba.structures import Int32s, KernelJob, Output, Workspace
from twomode.runtime import Floats

# The fields of a chunk, which is up to `LANES` consecutive postings of one list.
POSTING, PATH, EDGE, CHUNK_FIELDS = range(4)

_MAX_PATH_NUMBER = 2**31 - 1
_MIN_SLOT_BITS, _SLOT_BITS_PER_PATH = 11, 4  # 16 to 32 slots for each path make false collisions rare


class Postings(NamedTuple):
    """The inverted index, padded, with every term stored beside its posting."""

    targets: Int32s  # (stride,)
    terms: Floats  # (target terms of all summands and then of the epilogue, stride)
    term_count: int
    stride: int


class HashTable(NamedTuple):
    """One thread's table. Paths are numbered across rows, so that it needs no clearing between them."""

    slots: Int32s  # (a power of two,): the number of the last path in each slot
    slot_count: int
    first_number: Int32s  # (1,): that of the current row's first path; at least 1
    previous: Int32s  # (paths,): the number of the path that was in the slot before each path
    chunks: Int32s  # (chunks, CHUNK_FIELDS)


@inlined
def _list_paths(
    job: KernelJob, workspace: Workspace, postings: Postings, chunks: Int32s, source: int
) -> tuple[int, int]:
    """Make each path a candidate with a count of 1. Return the numbers of paths and of chunks."""
    sources, indptr, size, chunk_count = job.sources, job.inverted_index.indptr, 0, 0
    for edge in range(sources.indptr[source], sources.indptr[source + 1]):
        if edge + 16 < sources.nnz:
            simd.prefetch(offset_pointer(indptr, sources.indices[edge + 16]))
            upcoming, term = indptr[sources.indices[edge + 6]], 0
            simd.prefetch(offset_pointer(postings.targets, upcoming))
            simd.prefetch(offset_pointer(postings.targets, upcoming + LANES))
            while term < postings.term_count:
                simd.prefetch(offset_pointer(postings.terms, term * postings.stride + upcoming))
                simd.prefetch(offset_pointer(postings.terms, term * postings.stride + upcoming + LANES))
                term = simd.advance_index(term, 1)
        start, stop = indptr[sources.indices[edge]], indptr[sources.indices[edge] + 1]
        while start < stop:
            chunk = offset_pointer(chunks, chunk_count * CHUNK_FIELDS)
            chunk[POSTING], chunk[PATH], chunk[EDGE] = start, size, edge
            simd.copy(offset_pointer(workspace.targets, size), offset_pointer(postings.targets, start))
            simd.fill(offset_pointer(workspace.values, size), 1.0)
            size, chunk_count = size + min(stop - start, LANES), chunk_count + 1
            start = simd.advance_index(start, LANES)
    return size, chunk_count


@inlined
def _insert_paths(targets: Int32s, postings: Postings, table: HashTable, size: int, mask: int) -> None:
    """Link each path to the previous one in its slot. Meanwhile, prefetch the terms."""
    simd.fill(offset_pointer(targets, size), -1)
    last_terms = offset_pointer(postings.terms, max(postings.term_count - 1, 0) * postings.stride)
    chunk, first_number, path = table.chunks, table.first_number[0], 0
    while path < size:
        simd.prefetch(offset_pointer(postings.terms, chunk[POSTING]))
        simd.prefetch(offset_pointer(last_terms, chunk[POSTING]))
        for lane in range(LANES):
            slot = targets[path + lane] & mask
            table.previous[path + lane], table.slots[slot] = table.slots[slot], first_number + path + lane
        chunk, path = offset_pointer(chunk, CHUNK_FIELDS), simd.advance_index(path, LANES)


@helper
def _find_path(targets: Int32s, previous: Int32s, first_number: int, number: int, target: int) -> int:
    """Follow a slot's chain from the path `number`. Return the last path to `target`, negative if none."""
    path = number - first_number
    while path >= 0 and targets[path] != target:
        path = previous[path] - first_number
    return path


@inlined
def _expand_terms(
    job: KernelJob, workspace: Workspace, postings: Postings, chunks: Int32s, chunk_count: int
) -> None:
    """Write each path's summands and target terms to `workspace.pair_terms`."""
    source_terms, terms, out = job.sources.edge_terms, postings.terms, workspace.pair_terms
    registers, end = workspace.registers, chunk_count * CHUNK_FIELDS
    for sum_index in range(job.sum_count):
        program, i = offset_pointer(job.programs, (1 + sum_index) * job.program_size), 0
        source_count, target_count = program[SOURCE_TERM_COUNT], program[TARGET_TERM_COUNT]
        while i < end and program[FORM] == PRODUCT:
            simd.start_product_sum(
                offset_pointer(out, chunks[i + PATH]),
                offset_pointer(terms, chunks[i + POSTING]),
                source_terms[chunks[i + EDGE]],
            )
            i = simd.advance_index(i, CHUNK_FIELDS)
        while i < end:
            batch, size = offset_pointer(chunks, i), min((end - i) // CHUNK_FIELDS * LANES, REGISTER_SIZE)
            for term in range(source_count + target_count):
                register, chunk, j = offset_pointer(registers, (1 + term) * REGISTER_SIZE), batch, 0
                while j < size:
                    if term < source_count:
                        value = source_terms[term * job.sources.nnz + chunk[EDGE]]
                        simd.fill(offset_pointer(register, j), value)
                    else:
                        first = (term - source_count) * postings.stride + chunk[POSTING]
                        simd.copy(offset_pointer(register, j), offset_pointer(terms, first))
                    chunk, j = offset_pointer(chunk, CHUNK_FIELDS), simd.advance_index(j, LANES)
            summands, j = interpret_program(program, registers, size), 0
            while j < size:
                simd.start_sum(offset_pointer(out, chunks[i + PATH]), offset_pointer(summands, j), summands)
                i, j = i + CHUNK_FIELDS, simd.advance_index(j, LANES)
        source_terms = offset_pointer(source_terms, source_count * job.sources.nnz)
        terms, out = (
            offset_pointer(terms, target_count * postings.stride),
            offset_pointer(out, workspace.capacity),
        )
    for _ in range(job.programs[TARGET_TERM_COUNT]):
        i = 0
        while i < end:
            simd.copy(offset_pointer(out, chunks[i + PATH]), offset_pointer(terms, chunks[i + POSTING]))
            i = simd.advance_index(i, CHUNK_FIELDS)
        terms, out = offset_pointer(terms, postings.stride), offset_pointer(out, workspace.capacity)


@inlined
def _merge_paths(
    job: KernelJob, workspace: Workspace, table: HashTable, source: int, size: int, mask: int
) -> None:
    """Add each repeated path to the next one to its target. It gets a count of 0, as excluded targets do."""
    targets, counts, sums = workspace.targets, workspace.values, workspace.pair_terms
    first_number, i = simd.drop_literal(table.first_number[0]), 0
    collision_count = list_at_least(table.previous, size, first_number, workspace.indices)
    while i < collision_count:
        path = workspace.indices[i]
        earlier = _find_path(targets, table.previous, first_number, table.previous[path], targets[path])
        if earlier >= 0:
            counts[path], counts[earlier], row = counts[path] + counts[earlier], 0.0, 0
            while row < job.sum_count * workspace.capacity:
                sums[row + path] += sums[row + earlier]
                row = simd.advance_index(row, workspace.capacity)
        i = simd.advance_index(i, 1)
    excluded = offset_pointer(job.exclude_indptr, source * job.exclude_stride)
    i = excluded[0]
    while i < excluded[1]:
        target = job.exclude_indices[i]
        path = _find_path(targets, table.previous, first_number, table.slots[target & mask], target)
        if path >= 0:
            counts[path] = 0.0
        i = simd.advance_index(i, 1)


@inlined
def score_paths(
    job: KernelJob, workspace: Workspace, postings: Postings, table: HashTable, source: int
) -> int:
    """Score all targets of a source. Return their number, or -1 if a score is not finite."""
    path_count, chunk_count = _list_paths(job, workspace, postings, table.chunks, source)
    if table.first_number[0] + path_count + LANES > _MAX_PATH_NUMBER:
        simd.clear_bytes(table.slots, 4 * table.slot_count)
        table.first_number[0] = 1
    slot_bits = max(simd.get_bit_length(path_count) + _SLOT_BITS_PER_PATH, _MIN_SLOT_BITS)
    mask = min(1 << slot_bits, table.slot_count) - 1
    _insert_paths(workspace.targets, postings, table, path_count, mask)
    _expand_terms(job, workspace, postings, table.chunks, chunk_count)
    _merge_paths(job, workspace, table, source, path_count, mask)
    table.first_number[0] += path_count + LANES
    size = remove_below_min_shared(job, workspace, simd.drop_literal(0), path_count)
    sums = workspace.pair_terms
    terms = offset_pointer(sums, job.sum_count * workspace.capacity)
    return size if run_epilogue(job, workspace, source, simd.drop_literal(0), size, sums, terms) else -1


@kernel
def run_hash_accumulator(
    job_arrays: KernelJob,
    workspace_arrays: Workspace,
    output_arrays: Output,
    start: int,
    stop: int,
    posting_arrays: Postings,
    table_arrays: HashTable,
) -> int:
    """Compute the output rows of the sources in `[start, stop)`. Return as `run_sparse_accumulator`."""
    job, workspace, output = to_pointers((job_arrays, workspace_arrays, output_arrays))
    postings, table, written_count = to_pointers(posting_arrays), to_pointers(table_arrays), 0
    for source in range(start, stop):
        if written_count > output.capacity or output.cancelled[0] != 0:
            return source
        size = score_paths(job, workspace, postings, table, source)
        if size < 0:
            return ~source
        written_count = append_row(job, workspace, size, output, source - start, written_count)
    return stop
