"""The fixed degree sequence model: a Monte Carlo test against shuffled graphs that have the same degrees."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twomode.backbones.criterion import Criterion
from twomode.backbones.significance import PairTable, TestResult, check_backbone_memory
from twomode.engine import count_null_extremes
from twomode.errors import InputError
from twomode.projection import Projector
from twomode.runtime import (
    Ints,
    emit_warning,
    format_option,
    get_free_memory,
    partition_by_cost,
    progress_bar,
)
from twomode.sparse import Csr, concatenate_ranges, lengths_to_indptr, stack_rows

DEFAULT_TRIALS = 1_000
_MIN_BLOCK_SIZE = 2**22  # pairs
_PAIRS_PER_EDGE, _BYTES_PER_PAIR = 32, 150
_CHUNK_SIZE = 2**16  # pairs whose p-values are computed at once


def run_fdsm_test(projector: Projector, criterion: Criterion, trials: int, seed: int) -> TestResult:
    """Test the pairs block by block. The seed regenerates the same shuffled graphs for every block."""
    side = projector.side
    node_count = len(side.nodes)
    overlap_counts = np.zeros(node_count, np.int64)
    for rows, block in projector.iter_blocks():
        overlap_counts[rows] = block.lengths
    pair_counts = np.arange(node_count)[::-1] if criterion.tests_disjoint_pairs else overlap_counts
    overlap_count, candidate_count = int(overlap_counts.sum()), int(pair_counts.sum())
    test_count = criterion.count_tests(node_count, overlap_count)
    if not candidate_count:
        return TestResult.from_candidates(
            PairTable.concatenate([]), criterion, overlap_count, test_count, 1.0
        )
    _check_trials(criterion, trials, candidate_count, test_count)

    threshold = criterion.compute_threshold(candidate_count, test_count)
    candidates, min_p_value = [], 1.0
    with progress_bar("Shuffling", candidate_count * trials, projector.progress) as advance:
        for start, stop in partition_by_cost(pair_counts / _choose_block_size(side.matrix.nnz)):
            pairs = _count_common_neighbors(projector, start, stop, criterion.tests_disjoint_pairs)
            extreme_counts = count_null_extremes(
                side.matrix,
                side.other.matrix,
                start,
                pairs,
                trials=trials,
                seed=seed,
                threads=projector.threads,
                advance=advance,
            )
            for table in _iter_tested_pairs(start, pairs, extreme_counts, trials, criterion):
                min_p_value = table.p_values.min(initial=min_p_value)
                candidates.append(table.take(np.flatnonzero(table.p_values <= threshold)))
            del pairs, extreme_counts  # before the next block is allocated
            check_backbone_memory(sum(len(block.p_values) for block in candidates))
    table = PairTable.concatenate(candidates)
    return TestResult.from_candidates(table, criterion, overlap_count, test_count, min_p_value)


def _iter_tested_pairs(
    first_row: int, pairs: Csr, extreme_counts: Ints, trials: int, criterion: Criterion
) -> Iterator[PairTable]:
    """Yield the pairs with their p-values in chunks, which bounds the size of the temporary arrays."""
    for start, stop in partition_by_cost(pairs.lengths / _CHUNK_SIZE):
        chunk, entries = pairs.slice_rows(start, stop), slice(pairs.indptr[start], pairs.indptr[stop])
        tails = (1 + extreme_counts[:, entries]) / (1 + trials)
        yield PairTable(
            first_row + start + chunk.get_entry_rows(),
            chunk.indices,
            chunk.values,
            criterion.compute_p_values(*tails),
            criterion.compute_signs(*tails),
        )


def _choose_block_size(edge_count: int) -> int:
    """Return the number of pairs in a block. Each block repeats the shuffles, so it grows with the graph."""
    return max(_MIN_BLOCK_SIZE, min(_PAIRS_PER_EDGE * edge_count, get_free_memory() // (2 * _BYTES_PER_PAIR)))


def _check_trials(criterion: Criterion, trials: int, candidate_count: int, test_count: int) -> None:
    """Raise if `trials` is too small for any pair to pass, and warn if no pair can pass alone."""
    tail_count = 2 if criterion.signed else 1
    min_p_value = min(tail_count / (1 + trials), 1)
    if min_p_value <= criterion.compute_threshold(1, test_count):
        return

    def format_min_trials(rank: int) -> str:
        return f"{math.ceil(tail_count / criterion.compute_threshold(rank, test_count)) - 1:,}"

    limit = f"With {format_option('trials', trials)} no p-value can be below {min_p_value:.3g}"
    level = (
        f"{format_option('alpha', criterion.alpha)} with {format_option('correction', criterion.correction)} "
        f"over {test_count:,} pairs"
    )
    if criterion.correction != "fdr":
        requirement = f"{format_min_trials(1)} trials"
    elif min_p_value > criterion.compute_threshold(candidate_count, test_count):
        minimum, alone = format_min_trials(candidate_count), format_min_trials(1)
        requirement = f"{minimum} trials, and {alone} for a pair to pass alone"
    else:
        min_edge_count = math.ceil(min_p_value / criterion.compute_threshold(1, test_count))
        emit_warning(
            f"{limit}, so at {level}, edges are found only if at least {min_edge_count:,} pass together. "
            f"For a pair to pass alone, raise {format_option('trials')} to {format_min_trials(1)}."
        )
        return
    raise InputError(
        f"{limit}, so no pair can pass {level}. That needs at least {requirement}. Raise "
        f"{format_option('trials')}, or use {format_option('model', 'sdsm')}, whose p-values have no lower "
        f"bound."
    )


def _count_common_neighbors(projector: Projector, start: int, stop: int, with_zeros: bool) -> Csr:
    """Return the upper triangle of the observed counts, for the sources in `range(start, stop)`."""
    sources, node_count = np.arange(start, stop), len(projector.side.nodes)
    blocks = replace(projector, source_indices=sources, progress=False).iter_blocks()
    pairs = stack_rows(
        [block.filter_entries(block.indices > rows.repeat(block.lengths)) for rows, block in blocks],
        node_count,
    )
    if not with_zeros:
        return pairs
    lengths = node_count - 1 - sources
    indptr, counts = lengths_to_indptr(lengths), np.zeros(lengths.sum())
    counts[np.repeat(indptr[:-1] - sources - 1, pairs.lengths) + pairs.indices] = pairs.values
    return Csr(indptr, concatenate_ranges(sources + 1, lengths).astype(np.int32), counts, node_count)
