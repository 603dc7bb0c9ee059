"""The result that every null model's test returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from twomode.backbones.criterion import Criterion
from twomode.runtime import Floats, Ints, check_memory, format_option

_BYTES_PER_EDGE = 80  # at the peak, while the blocks are joined and ranked


class PairTable(NamedTuple):
    """Columns of tested node pairs, sorted by source and then by target."""

    sources: Ints
    targets: Ints
    weights: Floats
    p_values: Floats
    signs: Ints

    @classmethod
    def concatenate(cls, blocks: Iterable[PairTable]) -> PairTable:
        return cls(*concatenate_columns(blocks, (np.int32, np.int32, np.float64, np.float64, np.int8)))

    def take(self, indices: Ints) -> PairTable:
        return PairTable._make(column[indices] for column in self)


@dataclass(frozen=True)
class TestResult:
    """The outcome of testing all pairs of a projection."""

    edges: PairTable  # the significant pairs
    q_values: Floats
    sharing_pair_count: int  # pairs with a common neighbor
    test_count: int
    min_p_value: float  # of all pairs, significant or not

    @classmethod
    def from_candidates(
        cls,
        candidates: PairTable,
        criterion: Criterion,
        sharing_pair_count: int,
        test_count: int,
        min_p_value: float,
    ) -> TestResult:
        """Apply the correction to `candidates`, which must include every pair that can be significant."""
        significant, q_values = criterion.adjust_p_values(candidates.p_values, test_count)
        return cls(candidates.take(significant), q_values, sharing_pair_count, test_count, min_p_value)


def concatenate_columns(
    blocks: Iterable[Sequence[NDArray[Any]]], dtypes: Sequence[DTypeLike]
) -> list[NDArray[Any]]:
    """Concatenate blocks of columns, column by column. `blocks` may be empty."""
    columns = zip([np.empty(0, dtype) for dtype in dtypes], *blocks, strict=True)
    return [np.concatenate(column, dtype=column[0].dtype) for column in columns]


def check_backbone_memory(edge_count: int) -> None:
    """Raise TooLargeError if a backbone of `edge_count` edges would not fit in memory."""
    check_memory(
        edge_count * _BYTES_PER_EDGE,
        f"A backbone of about {edge_count:,} edges",
        f"Lower {format_option('alpha')}, or choose a stricter {format_option('correction')}.",
    )
