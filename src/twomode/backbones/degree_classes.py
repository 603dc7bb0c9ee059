"""SDSM and the hypergeometric model, where a p-value depends only on two degrees and a shared count.

Such a triple is a cell. One pass over the pairs counts how many fall in each cell, the cells are tested and
corrected, and a second pass collects the pairs of the significant cells. No pass stores the pairs tested.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from twomode.backbones.bicm import DegreeClasses
from twomode.backbones.criterion import ROUNDING_FACTOR, Criterion
from twomode.backbones.distributions import NullDistribution
from twomode.backbones.significance import PairTable, TestResult, check_backbone_memory, concatenate_columns
from twomode.backbones.tail_probabilities import compute_tails
from twomode.graph import Bipartite, Side
from twomode.projection import Projector
from twomode.runtime import Floats, Ints, progress_bar
from twomode.sparse import Csr, concatenate_ranges, lengths_to_indptr

_CELL_BATCH_SIZE = 2**20


def run_degree_class_test(
    projector: Projector,
    criterion: Criterion,
    null_model: Callable[[DegreeClasses, DegreeClasses], NullDistribution],
) -> TestResult:
    """Test all pairs against the distribution that `null_model` builds from both sides' degree classes."""
    side = projector.side
    classes = DegreeClasses.from_degrees(side.matrix.lengths)
    null = null_model(classes, DegreeClasses.from_degrees(side.other.matrix.lengths))
    sharing_pair_count, min_p_value, candidates = 0, 1.0, []
    with progress_bar("Testing pairs", len(classes.sizes), projector.progress) as advance:
        for class_count, (a, b, counts, pair_counts) in _iter_cell_batches(
            projector, classes, criterion.tests_disjoint_pairs
        ):
            upper, lower = compute_tails(null, a, b, counts, projector.threads)
            p_values, signs = criterion.compute_p_values(upper, lower), criterion.compute_signs(upper, lower)
            sharing_pair_count += int(pair_counts[counts > 0].sum())
            min_p_value = p_values.min(initial=min_p_value)
            candidates.append(
                [
                    column[p_values <= criterion.alpha * ROUNDING_FACTOR]
                    for column in (a, b, counts, pair_counts, p_values, signs)
                ]
            )
            advance(class_count)

    a, b, counts, pair_counts, p_values, signs = concatenate_columns(
        candidates, [np.int64] * 4 + [np.float64, np.int8]
    )
    test_count = criterion.count_tests(len(side.nodes), sharing_pair_count)
    significant, q_values = criterion.adjust_p_values(p_values, test_count, pair_counts)
    check_backbone_memory(int(pair_counts[significant].sum()))
    significant_cells = _SignificantCells(
        classes, a[significant], b[significant], counts[significant], signs[significant]
    )
    sources, targets, cells = concatenate_columns(
        significant_cells.iter_pairs(projector), [np.int32, np.int32, np.int64]
    )
    shared, p_values, signs = (
        counts[significant].astype(np.float64),
        p_values[significant],
        signs[significant],
    )
    edges = PairTable(sources, targets, shared[cells], p_values[cells], signs[cells])
    return TestResult(edges, q_values[cells], sharing_pair_count, test_count, min_p_value)


def _iter_cell_batches(
    projector: Projector, classes: DegreeClasses, include_disjoint: bool
) -> Iterator[tuple[int, list[Ints]]]:
    """Yield batches of sorted cells: the number of classes a, and columns (a, b >= a, count, pairs)."""
    batch: list[list[Ints]] = []
    batch_size = 0
    for a, table in _iter_histograms(projector, classes):
        if include_disjoint:
            table[:, 0] = classes.sizes[a] * classes.sizes[a:]
            table[0, 0] = classes.sizes[a] * (classes.sizes[a] - 1) // 2
            table[:, 0] -= table[:, 1:].sum(axis=1)
        nonempty = np.flatnonzero(table != 0)
        b, counts = np.divmod(nonempty, table.shape[1])
        batch.append([np.full(len(b), a), a + b, counts, table.take(nonempty)])
        batch_size += len(b)
        if batch_size >= _CELL_BATCH_SIZE or a == len(classes.sizes) - 1:
            yield len(batch), concatenate_columns(batch, [np.int64] * 4)
            batch, batch_size = [], 0


def _iter_histograms(projector: Projector, classes: DegreeClasses) -> Iterator[tuple[int, Ints]]:
    """For each class a, the number of pairs with each class b >= a (rows) and shared count (columns).

    With the nodes in order of degree, one class is finished before the next begins, and its table is no
    larger than the graph.
    """
    side, order = projector.side, classes.members
    if not len(order):
        return
    # Only the counts are read, so the ids need not be permuted with their rows.
    sorted_graph = Bipartite(side.nodes, side.other.nodes, side.matrix.with_weights(None).take(order))
    node_classes, class_starts = classes.node_classes[order], lengths_to_indptr(classes.sizes)

    def iter_class_blocks() -> Iterator[tuple[int, Csr]]:
        for sources, block in replace(projector, side=Side(sorted_graph, True), progress=False).iter_blocks():
            first, last = node_classes[sources[[0, -1]]]
            boundaries = np.clip(class_starts[first : last + 2] - sources[0], 0, block.n_rows)
            for a, (start, stop) in enumerate(pairwise(boundaries), first):
                yield a, block.slice_rows(start, stop)

    for a, group in groupby(iter_class_blocks(), itemgetter(0)):
        table = np.zeros((len(classes.sizes) - a, classes.degrees[a] + 1), np.int64)
        row_starts = (node_classes - a) * table.shape[1]
        for _, class_block in group:
            np.add.at(
                table.ravel(), row_starts.take(class_block.indices) + class_block.values.astype(np.int64), 1
            )
        yield a, table


class _SignificantCells:
    """The significant cells, sorted, with lookup tables that select their pairs."""

    def __init__(self, classes: DegreeClasses, a: Ints, b: Ints, counts: Ints, signs: Ints) -> None:
        self.classes, self.counts = classes, counts
        class_count = len(classes.sizes)
        self.stride = int(counts.max(initial=0)) + 1
        self.keys = (a * class_count + b) * self.stride + counts
        self.indptr = lengths_to_indptr(np.bincount(a * class_count + b))
        # For each class pair, counts >= the upper threshold or <= the lower one are significant.
        upper_thresholds, lower_thresholds = (
            np.full((class_count, class_count), np.inf),
            np.full((class_count, class_count), -1.0),
        )
        for thresholds, reduce, mask in (
            (upper_thresholds, np.minimum, signs > 0),
            (lower_thresholds, np.maximum, signs < 0),
        ):
            reduce.at(thresholds, (a[mask], b[mask]), counts[mask].astype(np.float64))
            reduce(thresholds, thresholds.T, out=thresholds)
        self.upper_thresholds, self.lower_thresholds = (
            upper_thresholds,
            lower_thresholds if (signs < 0).any() else None,
        )
        self.has_disjoint_pairs = np.zeros((class_count, class_count), np.bool_)
        self.has_disjoint_pairs[a[counts == 0], b[counts == 0]] = True
        self.has_disjoint_pairs |= self.has_disjoint_pairs.T

    def iter_pairs(self, projector: Projector) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yield blocks of significant pairs: sources, targets and cells."""
        if not len(self.counts):
            return
        node_classes, class_count = self.classes.node_classes, len(self.classes.sizes)
        min_count = int(self.counts.min())
        for rows, block in projector.with_thresholds(min_shared=max(min_count, 1)).iter_blocks():
            class_pairs = np.repeat(node_classes[rows] * class_count, block.lengths) + node_classes.take(
                block.indices
            )
            significant = block.values >= self.upper_thresholds.take(class_pairs)
            if self.lower_thresholds is not None:
                significant |= block.values <= self.lower_thresholds.take(class_pairs)
            kept = block.filter_entries(significant)
            sources, targets, shared = np.repeat(rows, kept.lengths), kept.indices, kept.values
            if min_count == 0:
                sources, targets, shared = self._add_disjoint_pairs(rows, block, sources, targets, shared)
            a, b = node_classes[sources], node_classes[targets]
            yield (
                sources,
                targets,
                self._find_cells(np.minimum(a, b) * class_count + np.maximum(a, b), shared.astype(np.int64)),
            )

    def _find_cells(self, class_pairs: Ints, counts: Ints) -> Ints:
        """Return the cell indices. Most class pairs have consecutive counts, which need no search."""
        keys, first_cells = class_pairs * self.stride + counts, self.indptr.take(class_pairs)
        cells: Ints = np.minimum(first_cells + counts - self.counts.take(first_cells), len(self.keys) - 1)
        mismatches = np.flatnonzero(self.keys.take(cells) != keys)
        cells[mismatches] = np.searchsorted(self.keys, keys[mismatches])
        return cells

    def _add_disjoint_pairs(
        self, rows: Ints, block: Csr, sources: Ints, targets: Ints, shared: Floats
    ) -> tuple[Ints, Ints, Floats]:
        """Merge a block's significant pairs with its significant pairs that have no common neighbor."""
        classes, node_count = self.classes, block.n_cols
        row, b = np.nonzero(self.has_disjoint_pairs[classes.node_classes[rows]])
        u = np.repeat(rows[row], classes.sizes[b])
        v = classes.members[concatenate_ranges(lengths_to_indptr(classes.sizes)[b], classes.sizes[b])]
        sharing_pairs = np.repeat(rows, block.lengths) * node_count + block.indices
        disjoint_pairs = np.setdiff1d((u * node_count + v)[u < v], sharing_pairs, assume_unique=True)
        pairs = np.r_[sources * node_count + targets, disjoint_pairs]
        order = np.argsort(pairs)
        return *np.divmod(pairs[order], node_count), np.r_[shared, np.zeros(len(disjoint_pairs))][order]
