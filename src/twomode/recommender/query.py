"""The input and output types of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twomode.runtime import Bools, Floats, Ints
from twomode.sparse import Csr

MIN_SCORE = float(np.finfo(np.float64).tiny)  # only positive scores are recommended


@dataclass(frozen=True, eq=False)
class Query:
    """A batch of histories to score, and the filters on the result.

    Attributes
    ----------
    histories : Csr
        One row for each user or basket: ascending item indices, with the raw edge weights.
    user_indices : array or None
        Each row's user in the fitted graph; None for baskets.
    n : int or None
        Return the `n` highest positive scores, descending, with ties in item order. None returns every
        score, in item order.
    exclude_seen : bool
        Omit the items of the row's history.
    candidate_mask : array or None
        The items that may be returned; None allows all.
    """

    histories: Csr
    user_indices: Ints | None = None
    n: int | None = None
    exclude_seen: bool = False
    candidate_mask: Bools | None = None
    threads: int | None = None
    progress: bool | None = None

    def slice_rows(self, start: int, stop: int) -> Query:
        """Return the query for histories `start:stop`, without a progress bar."""
        user_indices = None if self.user_indices is None else self.user_indices[start:stop]
        histories = self.histories.slice_rows(start, stop)
        return replace(self, histories=histories, user_indices=user_indices, progress=False)

    def take_rows(self, rows: Ints) -> Query:
        """Return the query for the histories `rows`, without a progress bar."""
        user_indices = None if self.user_indices is None else self.user_indices[rows]
        return replace(self, histories=self.histories.take(rows), user_indices=user_indices, progress=False)


class SignalTerm(NamedTuple):
    """A term of a score that belongs to no single node, such as the item's popularity."""

    reason: str
    weight: float
    similarity: float


class Contributions(NamedTuple):
    """The terms of one score, which equals `sum(weights * similarities)` plus the `signal_terms`."""

    is_user_side: bool  # whether `node_indices` refers to users or to items
    node_indices: Ints
    weights: Floats
    similarities: Floats
    signal_terms: tuple[SignalTerm, ...] = ()


class Reasons(NamedTuple):
    """The main cause of each entry of a ranking."""

    item_indices: Ints  # the history item that contributes most, or -1
    texts: Sequence[str]  # such as "bought 7 times"; an empty one stands for "because of" and that item
