"""The parts of a job that both strategies that prune sums need: layouts of the operand, and buffers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twomode.engine.backends.numba.arrays import allocate_aligned, pad_indices, to_kernel_array
from twomode.engine.backends.numba.bound_programs import BoundProgram
from twomode.engine.backends.numba.bytecode import REGISTER_SIZE
from twomode.engine.backends.numba.hash_layout import build_postings
from twomode.engine.backends.numba.kernels.hash_accumulator import Postings
from twomode.engine.backends.numba.kernels.rescoring import (
    Matches,
    SearchableMatrix,
    TargetMatrices,
    fill_bitmaps,
)
from twomode.engine.backends.numba.structures import PADDING
from twomode.engine.job import Job, Targets
from twomode.runtime import Floats
from twomode.sparse import Csr

_MIN_BITMAP_LENGTH, _COLUMNS_PER_BITMAP_ENTRY = 32, 64  # so a bitmap has at most 16 bytes for each entry


@dataclass(frozen=True, eq=False)
class SumLayouts:
    """The representations of a right operand that only some jobs need, each built on first use."""

    targets: Targets

    @cached_property
    def postings(self) -> Postings:
        return build_postings(self.targets)

    @cached_property
    def matrices(self) -> TargetMatrices:
        return _build_target_matrices(self.targets)


def _build_target_matrices(targets: Targets) -> TargetMatrices:
    """Return the inverted index and its transpose, in which rescoring finds the common neighbors."""
    rows = targets.inverted_index.transpose() if targets.rows is None else targets.rows
    terms = [term for summand in targets.plan.summands for term in summand.target_terms]
    row_terms = targets.evaluate_edge_terms(terms, rows, targets.stats, rows_are_neighbors=False)
    return TargetMatrices(
        _build_searchable_matrix(rows, row_terms),
        _build_searchable_matrix(targets.inverted_index, targets.edge_terms),
    )


def build_empty_matrices() -> TargetMatrices:
    """Return a placeholder for a job that rescores nothing."""
    matrix = _build_searchable_matrix(
        Csr(np.zeros(1, np.int64), np.zeros(0, np.int32), None, 0), np.zeros((0, 0))
    )
    return TargetMatrices(matrix, matrix)


def _build_searchable_matrix(matrix: Csr, edge_terms: Floats) -> SearchableMatrix:
    indptr, indices = to_kernel_array(matrix.indptr, np.int64), pad_indices(matrix.indices)
    min_length = max(_MIN_BITMAP_LENGTH, matrix.n_cols // _COLUMNS_PER_BITMAP_ENTRY)
    long_rows = np.flatnonzero(matrix.lengths >= min_length).astype(np.int64, copy=False)
    bitmap_indices, stride = np.zeros(matrix.n_rows, np.int32), -(-matrix.n_cols // 32)
    bitmap_indices[long_rows] = np.arange(len(long_rows))
    bitmaps = np.zeros(len(long_rows) * stride, np.int64)
    fill_bitmaps(indptr, indices, long_rows, bitmaps, stride)
    terms = to_kernel_array(edge_terms, np.float64)
    return SearchableMatrix(indptr, indices, terms, len(terms), min_length, bitmap_indices, bitmaps, stride)


def allocate_matches(job: Job) -> Matches:
    column_count = max(job.sources.n_cols, job.target_count)
    capacity = column_count + REGISTER_SIZE + PADDING
    return Matches(
        marks=np.zeros(job.target_count, np.uint8),
        key_marks=np.zeros(column_count, np.uint8),
        key_positions=np.empty(column_count, np.int32),
        row_indices=np.empty(capacity, np.int32),
        key_indices=np.empty(capacity, np.int32),
        entries=np.empty(capacity, np.int32),
    )


def allocate_registers(program: BoundProgram) -> Floats:
    """Return the registers of a program, initialized with its constants."""
    registers = allocate_aligned(len(program.constants) * REGISTER_SIZE, np.float64)
    registers.reshape(-1, REGISTER_SIZE)[:] = program.constants[:, None]
    return registers
