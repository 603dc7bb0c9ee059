"""The significance criterion: alpha, the multiple-testing correction and the family of tests."""

from dataclasses import dataclass

import numpy as np

from twomode.errors import InputError
from twomode.runtime import Floats, Ints, check_choice, check_number, format_option
from twomode.sparse import ROUNDING_TOLERANCE

CORRECTIONS = ("fdr", "holm", "bonferroni", "none")
FAMILIES = ("all", "sharing")

# A p-value such as 1/20 meets alpha=0.05 whichever way its last bits were rounded.
ROUNDING_FACTOR = 1 + ROUNDING_TOLERANCE


@dataclass(frozen=True)
class Criterion:
    alpha: float
    correction: str
    family: str
    signed: bool

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha)
        if self.alpha is None or not 0 < self.alpha <= 1:
            raise InputError(f"{format_option('alpha')} must be above 0 and at most 1, got {self.alpha!r}.")
        check_choice("correction", self.correction, CORRECTIONS)
        check_choice("family", self.family, FAMILIES)

    @property
    def tests_disjoint_pairs(self) -> bool:
        """Whether a pair with no common neighbor can be significant."""
        return self.signed and self.family == "all"

    def count_tests(self, node_count: int, sharing_pair_count: int, directed: bool = False) -> int:
        """Return the size of the family of tests."""
        return (
            sharing_pair_count
            if self.family == "sharing"
            else node_count * (node_count - 1) // (1 if directed else 2)
        )

    def compute_p_values(self, upper: Floats, lower: Floats) -> Floats:
        """Return the upper tail or, if `signed`, twice the smaller tail."""
        return np.minimum(2 * np.minimum(upper, lower) if self.signed else upper, 1)

    def compute_signs(self, upper: Floats, lower: Floats) -> Ints:
        """Return 1 where the upper tail is tested, and -1 where the lower tail is."""
        return np.where((lower < upper) & self.signed, np.int8(-1), np.int8(1))

    def compute_correction_factor(self, rank: int | Ints, test_count: int) -> float | Ints | Floats:
        """Return the multiplier for the p-value of this rank. Rank 1 is the smallest p-value."""
        if self.correction == "fdr":
            return test_count / rank
        if self.correction == "holm":
            return test_count - rank + 1
        return test_count if self.correction == "bonferroni" else 1

    def compute_threshold(self, rank: int, test_count: int) -> float:
        """Return the largest significant p-value at this rank. It is nondecreasing in `rank`."""
        # No q-value is above 1, so at that level every pair passes.
        return (
            self.alpha
            * ROUNDING_FACTOR
            / (1 if self.alpha == 1 else float(self.compute_correction_factor(rank, test_count)))
        )

    def compute_thresholds(self, ranks: Ints, test_count: int) -> Floats:
        """Return `compute_threshold` for each of `ranks`."""
        return np.array([self.compute_threshold(rank, test_count) for rank in ranks.tolist()])

    def adjust_p_values(
        self, p_values: Floats, test_count: int, test_counts: Ints | None = None
    ) -> tuple[Ints, Floats]:
        """Return the ascending indices of the significant p-values, and their q-values.

        `p_values` may omit the family's largest values if they cannot be significant. Each value
        represents `test_counts` tests, or one by default.
        """
        order = np.argsort(p_values)
        multiplicities = np.ones(len(p_values), np.int64) if test_counts is None else test_counts[order]
        last_ranks = np.cumsum(multiplicities)
        if self.correction == "fdr":
            adjusted = np.minimum.accumulate(
                (p_values[order] * self.compute_correction_factor(last_ranks, test_count))[::-1]
            )[::-1]
        else:
            adjusted = np.maximum.accumulate(
                p_values[order] * self.compute_correction_factor(last_ranks - multiplicities + 1, test_count)
            )
        q_values = np.empty(len(p_values))
        q_values[order] = np.minimum(adjusted, 1)
        significant = np.flatnonzero(q_values <= self.alpha * ROUNDING_FACTOR)
        return significant, np.minimum(q_values[significant], self.alpha)
