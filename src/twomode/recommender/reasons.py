"""The text of reasons, and the search for the history item that contributes most to a score."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from twomode.graph import Bipartite
from twomode.recommender.query import Query, Reasons, SignalTerm
from twomode.recommender.repeats import compute_repeat_weights
from twomode.recommender.row_operations import reduce_rows
from twomode.runtime import Floats, Ints, map_ordered, partition_by_cost
from twomode.sparse import Csr, argsort_stable, get_values

SIMILAR_USERS, POPULAR = "similar users have it", "popular"

_PAIR_BATCH_SIZE = 2**20
_COLUMN_BATCH_SIZE = 64

# (history items, their entries of the ranking) -> the similarity of each pair
type SimilarityFunction = Callable[[Ints, Ints], Floats]


def make_constant_reasons(rankings: Csr, text: str) -> Reasons:
    return Reasons(np.full(rankings.nnz, -1), [text] * rankings.nnz)


class HistoryReasons:
    """Explains the scores of seen items, with texts such as "bought 7 times"."""

    def __init__(self, g: Bipartite, weighting: str) -> None:
        self._graph, self._weighting = g, weighting

    def describe_pairs(self, query: Query, rows: Ints, items: Ints) -> list[str]:
        """Return a text for each pair of a row of `query` and an item of its history."""
        if query.user_indices is not None and self._event_counts is not None:
            amounts, weight_name = get_values(self._event_counts, query.user_indices[rows], items), None
        else:
            amounts, weight_name = get_values(query.histories, rows, items), self._graph.weight_name
        distinct_amounts, codes = np.unique(amounts, return_inverse=True)
        texts = [_format_amount(amount, weight_name) for amount in distinct_amounts.tolist()]
        return [texts[code] for code in codes.tolist()]

    def make_repeat_terms(
        self, query: Query, item_index: int, compute_bounds: Callable[[], Floats]
    ) -> tuple[SignalTerm, ...]:
        """Return the repeat term of `item_index`, if it has one, for a query with one history."""
        pair = np.zeros(1, np.int64), np.array([item_index])
        weight = float(get_values(compute_repeat_weights(query.histories, self._weighting), *pair)[0])
        if not weight:
            return ()
        return (SignalTerm(self.describe_pairs(query, *pair)[0], weight, float(compute_bounds()[0])),)

    def mark_repeats(self, query: Query, rankings: Csr, reasons: Reasons) -> Reasons:
        """Give the history as the reason for each ranked item that has a repeat term."""
        if query.exclude_seen:
            return reasons
        return self.mark_entries(
            query, rankings, reasons, compute_repeat_weights(query.histories, self._weighting)
        )

    def mark_entries(self, query: Query, rankings: Csr, reasons: Reasons, weights: Csr) -> Reasons:
        """Give the history as the reason for each ranked item whose entry in `weights` is positive."""
        rows = rankings.get_entry_rows()
        entries = np.flatnonzero(get_values(weights, rows, rankings.indices) > 0)
        if not len(entries):
            return reasons
        item_indices, texts = reasons.item_indices.copy(), np.array(reasons.texts, object)
        item_indices[entries] = -1
        texts[entries] = self.describe_pairs(query, rows[entries], rankings.indices[entries])
        return Reasons(item_indices, texts.tolist())

    @cached_property
    def _event_counts(self) -> Csr | None:
        """Each pair's number of rows, if the graph has times. A return is not counted."""
        if (events := self._graph.events) is None:
            return None
        return events.matrix.with_weights(np.bincount(events.entries, events.values > 0, events.matrix.nnz))


def _format_amount(amount: float, weight_name: str | None) -> str:
    if weight_name is not None or amount % 1 or amount < 1:
        return f"in the history with {weight_name or 'weight'} {amount:g}"
    return "bought once" if amount == 1 else f"bought {amount:,.0f} times"


def find_largest_terms(
    inputs: Csr, rankings: Csr, compute_similarities: SimilarityFunction, threads: int | None
) -> tuple[Ints, Floats]:
    """Return, for each entry of `rankings`, the input with the largest positive term (or -1), and their sum.

    Entries are grouped by item, because a graph filter yields the similarities one column at a time.
    """
    order, rows = argsort_stable(rankings.indices), rankings.get_entry_rows()
    contributors, totals = np.full(rankings.nnz, -1), np.zeros(rankings.nnz)

    def search_chunk(bounds: tuple[int, int]) -> None:
        entries = order[slice(*bounds)]
        pairs = inputs.take(rows[entries])
        pair_rows = pairs.get_entry_rows()
        terms = pairs.values * compute_similarities(pairs.indices, entries[pair_rows])
        maxima = reduce_rows(np.maximum, pairs.with_weights(terms), 0.0)
        maximal = np.flatnonzero((terms == maxima[pair_rows]) & (terms > 0))
        found_rows, first_indices = np.unique(pair_rows[maximal], return_index=True)
        contributors[entries[found_rows]] = pairs.indices[maximal[first_indices]]
        totals[entries] = pairs.sum_rows(terms)

    is_new_column = np.diff(rankings.indices[order], prepend=-1) > 0
    costs = is_new_column / _COLUMN_BATCH_SIZE + inputs.lengths[rows[order]] / _PAIR_BATCH_SIZE
    list(map_ordered(search_chunk, partition_by_cost(costs), threads))
    return contributors, totals
