"""SpGEMM on SciPy's compiled routines, for jobs that are too short to amortize loading or compiling a kernel.

NumPy evaluates the summand of each two-step path, and SciPy adds the paths of each pair in ascending order of
neighbor. SciPy multiplies them only by 1, so a fused multiply-add cannot change a bit of the result.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from twomode.engine.backends.reference import PAIR_OPERATIONS, score_rows_reference
from twomode.engine.job import Job
from twomode.formula import Expr, evaluate_expression
from twomode.runtime import Bools, Floats, Ints, partition_by_cost, raise_if_cancelled
from twomode.sparse import Csr, argsort_stable, stack_row_stream

type _Matrix = sparse.csr_array[Any]

_BLOCK_COST = (
    1_200_000  # paths and dense cells; smaller blocks contend for the GIL, larger ones for the cache
)
_MALLOC_THRESHOLD_BYTES = 31 << 20
_DENSE_THRESHOLD = 0.4  # paths for each (source, target) cell, above which dense accumulators are faster
_SEGMENTS_PER_RESULT = 3
_MIN_SEGMENT_LENGTH, _MAX_SAMPLE_STEP = 32, 8


def is_scipy_applicable(job: Job) -> bool:
    """Return whether no summand reads `shared`, which is known only after all paths are added."""
    return not any(summand.uses_shared for summand in job.targets.plan.summands)


class _Accumulators(NamedTuple):
    """The counts and sums of a block: of shape (sources, targets) if dense, or else one for each pair."""

    indptr: Ints
    targets: Ints | None  # None if dense; a sparse row is in arbitrary order
    shared: NDArray[Any]  # only nonzero for each pair, and not its count, if the job needs no counts
    sums: list[Floats]


@dataclass(frozen=True, eq=False)
class ScipyScorer:
    """A thread-safe function from a range of sources, `(start, stop)`, to their output rows."""

    job: Job

    def __post_init__(self) -> None:
        # Freeing one large allocation raises glibc's dynamic mmap threshold. The temporaries of later blocks
        # then reuse their pages; faulting in new ones takes a third of the time.
        np.empty(_MALLOC_THRESHOLD_BYTES, np.uint8)

    def __call__(self, start: int, stop: int) -> Csr:
        job = self.job
        path_counts = job.sources.slice_rows(start, stop).count_paths(job.targets.inverted_index)
        costs = path_counts + np.minimum(path_counts / _DENSE_THRESHOLD, job.target_count) + 1
        blocks = (
            self._score_block(start + first, start + last, int(path_counts[first:last].sum()))
            for first, last in partition_by_cost(costs / max(_BLOCK_COST, 2 * job.target_count))
        )
        return stack_row_stream(blocks, stop - start, job.target_count)

    @cached_property
    def _count_type(self) -> np.dtype[np.unsignedinteger]:
        return np.min_scalar_type(int(self.job.sources.lengths.max(initial=0)))

    @cached_property
    def _index_pattern(self) -> _Matrix:
        index = self.job.targets.inverted_index
        return _wrap_csr(np.ones(index.nnz, self._count_type), index.indices, index.indptr, index.n_cols)

    @cached_property
    def _index_terms(self) -> list[_Matrix]:
        index = self.job.targets.inverted_index
        return [index.with_weights(terms).to_scipy(copy=False) for terms in self.job.targets.edge_terms]

    def _score_block(self, start: int, stop: int, path_count: int) -> Csr:
        raise_if_cancelled()
        job, pair_filter = self.job, self.job.pair_filter
        if not path_count:
            return score_rows_reference(job, start, stop)
        is_dense = path_count > _DENSE_THRESHOLD * (stop - start) * job.target_count
        block = self._accumulate(start, stop, is_dense)
        scores = _evaluate_epilogue(job, block, start, stop)
        keep_mask = _mask_pairs(job, block, start, stop)
        is_finite = np.isfinite(scores)
        if block.sums and not is_dense:  # an infinite summand makes the imaginary count NaN
            is_finite &= ~np.isnan(block.shared)
        if (keep_mask > is_finite).any():
            return score_rows_reference(job, start, stop)  # raises NonFiniteScoreError for the first pair
        if pair_filter.min_weight is not None:
            keep_mask &= scores >= pair_filter.min_weight
        if pair_filter.top_k and _SEGMENTS_PER_RESULT * pair_filter.top_k * (stop - start) < len(scores) // 4:
            keep_mask &= _mask_candidates(scores, keep_mask, block, pair_filter.top_k)
        entries = np.flatnonzero(keep_mask)
        indptr = entries.searchsorted(block.indptr)
        row_offsets = np.repeat(np.arange(stop - start) * job.target_count, np.diff(indptr))
        if block.targets is None:
            targets = (entries - row_offsets).astype(np.int32)
        else:
            entries = entries.take(argsort_stable(row_offsets + block.targets.take(entries)))
            targets = block.targets.take(entries).astype(np.int32, copy=False)
        matrix = Csr(indptr, targets, scores.take(entries), job.target_count)
        return matrix if pair_filter.top_k is None else matrix.select_top_k(pair_filter.top_k)

    def _accumulate(self, start: int, stop: int, is_dense: bool) -> _Accumulators:
        job, sources = self.job, self.job.sources.slice_rows(start, stop)
        if not job.targets.plan.summands and not is_dense:
            ones = np.ones(sources.nnz, self._count_type)
            counts = _wrap_csr(ones, sources.indices, sources.indptr, sources.n_cols) @ self._index_pattern
            return _Accumulators(counts.indptr, counts.indices, counts.data, [])
        # Row i of each of these has the paths that start with the block's edge i.
        term_paths = [matrix[sources.indices] for matrix in self._index_terms]
        paths = term_paths[0] if term_paths else self._index_pattern[sources.indices]
        summands = _evaluate_summands(job, job.sources.indptr[start], paths, term_paths)
        is_sum_nonzero = job.is_single_sum and summands[0].min() > 0
        if is_dense:
            indptr = paths.indptr.take(sources.indptr)
            counted = (
                [] if is_sum_nonzero else [np.ones(paths.nnz, self._count_type) if term_paths else paths.data]
            )
            totals = [
                _wrap_csr(values, paths.indices, indptr, job.target_count).toarray()  # adds duplicates
                for values in (*summands, *counted)
            ]
            row_starts = np.arange(stop - start + 1) * job.target_count
            return _Accumulators(row_starts, None, totals[-1], totals[: len(summands)])
        # SciPy drops a sum of 0. An imaginary part of 1 for each path prevents that, and counts the paths.
        selector = _wrap_csr(np.ones(sources.nnz), np.arange(sources.nnz), sources.indptr, sources.nnz)
        operands = summands if is_sum_nonzero else [values + 1j for values in summands]
        products = [
            selector @ _wrap_csr(values, paths.indices, paths.indptr, job.target_count) for values in operands
        ]
        first = products[0]
        shared = first.data if is_sum_nonzero else first.data.imag
        return _Accumulators(first.indptr, first.indices, shared, [product.data.real for product in products])


def _wrap_csr(data: NDArray[Any], indices: Ints, indptr: Ints, column_count: int) -> _Matrix:
    """Return a SciPy matrix with 32-bit indices where they suffice. Its rows may have duplicate columns."""
    index_type = sparse.get_index_dtype(maxval=max(len(data), column_count))
    arrays = data, indices.astype(index_type, copy=False), indptr.astype(index_type, copy=False)
    return sparse.csr_array(arrays, (len(indptr) - 1, column_count))


def _evaluate_summands(job: Job, first_edge: int, paths: _Matrix, term_paths: list[_Matrix]) -> list[Floats]:
    """Return each summand's value on every path."""
    path_counts = np.diff(paths.indptr)
    source_terms = job.edge_terms[:, first_edge : first_edge + len(path_counts)]

    def get_path_values(leaf: Expr) -> Floats:
        if leaf.op == "source":
            return np.repeat(source_terms[leaf.value], path_counts)
        values: Floats = term_paths[int(leaf.value)].data
        return values

    summands = []
    for summand in job.targets.plan.summands:
        summands.append(evaluate_expression(summand.tree, get_path_values, PAIR_OPERATIONS))
        source_terms = source_terms[len(summand.source_terms) :]
        term_paths = term_paths[len(summand.target_terms) :]
    return summands


def _evaluate_epilogue(job: Job, block: _Accumulators, start: int, stop: int) -> Floats:
    """Return the score of each pair or cell of `block`, as a vector."""

    def get_pair_values(leaf: Expr) -> Floats:
        if leaf.op in ("shared", "accumulator"):
            return block.shared.astype(np.float64) if leaf.op == "shared" else block.sums[int(leaf.value)]
        if leaf.op == "source":
            terms: Floats = job.node_terms[leaf.value, start:stop]
            return terms[:, None] if block.targets is None else np.repeat(terms, np.diff(block.indptr))
        target_terms: Floats = job.targets.node_terms[leaf.value]
        return target_terms if block.targets is None else target_terms.take(block.targets)

    scores = evaluate_expression(job.targets.plan.epilogue.tree, get_pair_values, PAIR_OPERATIONS)
    return np.broadcast_to(scores, block.shared.shape).ravel()


def _mask_pairs(job: Job, block: _Accumulators, start: int, stop: int) -> Bools:
    """Return the mask of the pairs that pass the filters that do not depend on the score."""
    pair_filter, lengths = job.pair_filter, np.diff(block.indptr)
    min_shared = min(pair_filter.min_shared, job.sources.n_cols + 1)
    mask: Bools = ~(block.shared < min_shared) if min_shared > 1 else block.shared != 0
    if pair_filter.first_target is not None:
        first_targets = pair_filter.first_target[start:stop]
        if block.targets is None:
            mask &= np.arange(job.target_count) >= first_targets[:, None]
        else:
            mask &= block.targets >= np.repeat(first_targets, lengths)
    if pair_filter.exclude is not None:
        excluded = pair_filter.exclude.slice_rows(start, stop)
        if block.targets is None:
            mask[excluded.get_entry_rows(), excluded.indices] = False
        elif (excluded.lengths == 1).all():  # the self-loops of a projection
            mask &= block.targets != np.repeat(excluded.indices, lengths)
        else:
            is_excluded = np.zeros(job.target_count, np.bool_)
            is_excluded[excluded.indices] = True
            entries = np.flatnonzero(is_excluded.take(block.targets))
            rows = block.indptr.searchsorted(entries, "right") - 1
            excluded_keys = excluded.get_entry_rows() * np.int64(job.target_count) + excluded.indices
            keys = rows * job.target_count + block.targets.take(entries)
            mask[entries[np.isin(keys, excluded_keys, kind="sort")]] = False
    return mask.ravel()


def _mask_candidates(scores: Floats, keep_mask: Bools, block: _Accumulators, top_k: int) -> Bools:
    """Return a mask that includes each row's `top_k` highest scores within `keep_mask`, and few others.

    The k-th largest of the maxima of a row's segments is a lower bound on the row's k-th largest score.
    Long rows are sampled for that bound, because masking every score mispredicts many branches.
    """
    segment_count, row_count = _SEGMENTS_PER_RESULT * top_k, len(block.indptr) - 1
    step = min(len(scores) // (row_count * segment_count * _MIN_SEGMENT_LENGTH) + 1, _MAX_SAMPLE_STEP)
    sample, indptr = np.where(keep_mask[::step], scores[::step], -np.inf), -(-block.indptr // step)
    lengths = np.diff(indptr).astype(np.int64)
    rows = np.flatnonzero(lengths >= segment_count)
    # The extra segment of each row extends to the next of `rows`, and is ignored.
    bounds = indptr[rows, None] + lengths[rows, None] * np.arange(segment_count + 1) // segment_count
    maxima = np.maximum.reduceat(sample, bounds.ravel().clip(max=len(sample) - 1)).reshape(bounds.shape)
    thresholds = np.full(len(lengths), -np.inf)
    thresholds[rows] = np.partition(maxima[:, :-1], -top_k)[:, -top_k]
    if block.targets is None:
        return (scores.reshape(len(lengths), -1) >= thresholds[:, None]).ravel()
    mask: Bools = scores >= np.repeat(thresholds, np.diff(block.indptr))
    return mask
