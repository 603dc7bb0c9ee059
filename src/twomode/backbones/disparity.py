"""The disparity filter, which tests each edge's share of a node's strength against a uniform split."""

from collections.abc import Iterator

import numpy as np

from twomode.backbones.criterion import Criterion
from twomode.backbones.significance import PairTable, TestResult, check_backbone_memory
from twomode.errors import InputError
from twomode.graph import format_pair
from twomode.projection import Projector
from twomode.runtime import Floats, Ints

# A positive float's leading bits are monotonic, so they serve as histogram bins: 64 per power of two.
_BIN_SHIFT = 46
_OVERFLOW_SCALE = 2.0**-40  # a power of two, so that shares keep their bits
_MARGIN = 1.001  # covers rounding errors
_BIN_COUNT = int(np.float64(1).view(np.int64) >> _BIN_SHIFT) + 1


def run_disparity_test(projector: Projector, criterion: Criterion) -> TestResult:
    """Test in three passes that store only candidates: node strengths, a p-value histogram, and edges."""
    scale = 1.0
    strengths, degrees = _compute_node_totals(projector, scale)
    if strengths.max(initial=0) > np.finfo(np.float64).max / 2:  # so that the two roles' sum is finite too
        scale = _OVERFLOW_SCALE
        strengths, degrees = _compute_node_totals(projector, scale)
    sharing_pair_count = int(degrees[0].sum())
    if not projector.directed:
        strengths[:], degrees[:] = strengths.sum(axis=0), degrees.sum(axis=0)
    test_count = criterion.count_tests(len(projector.side.nodes), sharing_pair_count, projector.directed)
    # A node whose weights are all 0 has shares of 0, and one with a single edge has nothing to compare.
    strengths[(strengths == 0) | (degrees == 1)] = np.inf
    other_edge_counts = degrees - 1.0

    def iter_candidates(max_p_value: float) -> Iterator[PairTable]:
        """Yield a superset of the pairs up to `max_p_value`. Weight thresholds avoid most logarithms."""
        min_weights = np.zeros_like(strengths)
        if max_p_value * _MARGIN < 1:
            min_weights = (
                strengths
                * -np.expm1(np.log(max_p_value * _MARGIN) / np.maximum(other_edge_counts, 1))
                / _MARGIN
            )
        with np.errstate(over="ignore"):
            min_weights /= scale
        min_weight = min_weights[degrees > 0].min(initial=np.finfo(np.float64).max)
        for rows, block in projector.with_thresholds(min_weight=float(min_weight)).iter_blocks():
            pair_thresholds = np.minimum(
                np.repeat(min_weights[0, rows], block.lengths), min_weights[1].take(block.indices)
            )
            kept = block.filter_entries(block.values >= pair_thresholds)
            endpoints = np.repeat(rows, kept.lengths), kept.indices
            with np.errstate(divide="ignore"):
                log_p_values = [
                    np.log1p(-scale * kept.values / strengths[role].take(nodes))
                    * other_edge_counts[role].take(nodes)
                    for role, nodes in enumerate(endpoints)
                ]
            yield PairTable(
                *endpoints, kept.values, np.exp(np.minimum(*log_p_values)), np.ones(kept.nnz, np.int8)
            )

    histogram, min_p_value = np.zeros(_BIN_COUNT, np.int64), 1.0
    for edges in iter_candidates(criterion.alpha):
        np.add.at(histogram, edges.p_values.view(np.int64) >> _BIN_SHIFT, 1)
        min_p_value = edges.p_values.min(initial=min_p_value)
    if min_p_value > criterion.alpha:  # an empty backbone reports its smallest p-value
        min_p_value = min((edges.p_values.min(initial=1) for edges in iter_candidates(1)), default=1.0)
    bins = np.flatnonzero(histogram)
    ranks = np.cumsum(histogram[bins])
    is_candidate = (bins << _BIN_SHIFT).view(np.float64) <= criterion.compute_thresholds(ranks, test_count)
    candidate_count = int(ranks[is_candidate].max(initial=0))
    check_backbone_memory(candidate_count)

    threshold = criterion.compute_threshold(candidate_count, test_count) if candidate_count else 0
    blocks = (edges.take(np.flatnonzero(edges.p_values <= threshold)) for edges in iter_candidates(threshold))
    return TestResult.from_candidates(
        PairTable.concatenate(blocks if candidate_count else []),
        criterion,
        sharing_pair_count,
        test_count,
        min_p_value,
    )


@np.errstate(over="ignore")
def _compute_node_totals(projector: Projector, scale: float) -> tuple[Floats, Ints]:
    """Return each node's scaled strength and its degree, as a source (row 0) and as a target (row 1)."""
    nodes = projector.side.nodes
    strengths, degrees = np.zeros((2, len(nodes))), np.zeros((2, len(nodes)), np.int64)
    for rows, block in projector.iter_blocks():
        if block.values.min(initial=0) < 0:
            entry_index = int(np.argmax(block.values < 0))
            pair = format_pair(
                nodes, nodes, rows[block.get_entry_rows()[entry_index]], block.indices[entry_index]
            )
            raise InputError(
                f"The disparity filter needs weights of 0 or more, but {projector.options.formula} gives "
                f"{block.values[entry_index]:g} for the pair {pair}. Choose another measure, "
                "or wrap its formula in max(0, ...)."
            )
        values = block.values if scale == 1 else block.values * scale
        strengths[0, rows], degrees[0, rows] = block.sum_rows(values), block.lengths
        # One addition at a time, so that the sums do not depend on where the blocks end.
        np.add.at(strengths[1], block.indices, values)
        np.add.at(degrees[1], block.indices, 1)
    return strengths, degrees
