"""Count frequent itemsets level by level, as sparse matrix products.

As in Eclat (Zaki 2000), each antecedent keeps the list of its baskets. The product of those lists with the
basket-item matrix counts every consequent at once, and the frequent pairs are the next level's antecedents.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twomode.engine import Engine, PairFilter, intersect_rows
from twomode.formula import parse_formula
from twomode.runtime import Ints
from twomode.sparse import Csr

_SAMPLE_SIZE = 200  # antecedents of each level, in an estimate


class Level(NamedTuple):
    """The frequent antecedents of one length, and their frequent consequents."""

    antecedents: Ints  # (antecedents, length): ascending item indices
    baskets: Csr  # antecedents by baskets
    counts: Csr  # antecedents by items: the number of baskets that contain both
    scale: float  # the antecedents that each row represents; 1 without sampling


class ItemsetCounter:
    """Counts the itemsets that occur in at least `min_count` rows of a basket-item matrix."""

    def __init__(self, item_baskets: Csr, basket_items: Csr, min_count: int, threads: int | None) -> None:
        is_frequent = item_baskets.lengths >= min_count
        self._frequent_items = np.flatnonzero(is_frequent).astype(np.int32)
        self._item_baskets = item_baskets.with_weights(None)
        self._basket_items = basket_items.with_weights(None).filter_entries(is_frequent[basket_items.indices])
        self._min_count, self._threads = min_count, threads
        self._engine = Engine(
            parse_formula("shared"),
            self._basket_items,
            target_stats=self._item_baskets,
            neighbor_stats=self._basket_items,
            n_nodes=item_baskets.n_rows,
            n_other=basket_items.n_rows,
        )

    def count_levels(
        self, max_length: int, *, is_sampled: bool = False, progress: bool | None = False
    ) -> Iterator[Level]:
        """Yield the levels with antecedents of 1 to `max_length - 1` items.

        With `is_sampled`, each level extends a uniform sample of the previous one. Sums that are multiplied
        by `scale` are then unbiased estimates (Knuth 1975).
        """
        rng, scale = np.random.default_rng(0), 1.0

        def select_rows(row_count: int) -> Ints:
            nonlocal scale
            if not is_sampled or row_count <= _SAMPLE_SIZE:
                return np.arange(row_count)
            scale *= row_count / _SAMPLE_SIZE
            return np.sort(rng.choice(row_count, _SAMPLE_SIZE, replace=False))

        items = self._frequent_items[select_rows(len(self._frequent_items))]
        antecedents, baskets = items[:, None], self._item_baskets.take(items)
        while len(antecedents):
            counts = self._count_consequents(antecedents, baskets, progress)
            yield Level(antecedents, baskets, counts, scale)
            if antecedents.shape[1] + 1 == max_length:
                return
            # Appending only larger items generates each itemset once.
            entries = np.flatnonzero(counts.indices > np.repeat(antecedents[:, -1], counts.lengths))
            is_extension = np.zeros(counts.nnz, np.bool_)
            is_extension[entries[select_rows(len(entries))]] = True
            extensions = counts.filter_entries(is_extension)
            antecedents = np.column_stack([antecedents[extensions.get_entry_rows()], extensions.indices])
            if len(antecedents):
                baskets = intersect_rows(
                    baskets, self._basket_items, self._item_baskets, extensions, self._threads
                )

    def _count_consequents(self, antecedents: Ints, baskets: Csr, progress: bool | None) -> Csr:
        indptr = np.arange(len(antecedents) + 1) * antecedents.shape[1]
        own_items = Csr(indptr, antecedents.ravel(), None, self._basket_items.n_cols)
        pair_filter = PairFilter(min_shared=self._min_count, exclude=own_items)
        return self._engine.multiply(baskets, pair_filter, threads=self._threads, progress=progress)
