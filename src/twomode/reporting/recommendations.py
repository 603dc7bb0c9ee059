"""The report's recommendations: a model's lists under business rules, in the node indices of the graph."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twomode.engine import intersect_row_blocks
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes
from twomode.recommender import Recommender, build_item_mask, rank_similar_items
from twomode.runtime import Ints, format_option
from twomode.sparse import Csr, lengths_to_indptr


class UserLists(NamedTuple):
    """A row of items and scores for each user. The other fields have a value for each entry."""

    matrix: Csr
    because: Ints  # the item that contributes most, or -1
    reasons: list[str]  # empty where `because` is an item


class ItemLists(NamedTuple):
    """A row of items and scores for each item, and each entry's number of users who have both."""

    matrix: Csr
    shared_counts: Ints


@dataclass(frozen=True, eq=False)
class ListBuilder:
    """Applies `model` to the nodes of `graph`. A saved model may have other nodes, so they match by id."""

    graph: Bipartite
    model: Recommender
    n: int
    candidates: Iterable[Hashable] | None
    rules: Mapping[str, Any]  # `exclude`, `where` and `max_per`

    def __post_init__(self) -> None:
        if (self._item_indices < 0).all():
            items = self.model.graph.right
            raise InputError(
                f"{format_option('model')} recommends {items.name}, such as {items.ids[:1].tolist()}, "
                f"but none of them is a {self.graph.right.name} of the graph."
            )

    @cached_property
    def allowed_items(self) -> Ints:
        """The graph's items that the rules allow for at least some users."""
        return self._item_indices[self.model.graph.right.find_indices(self._allowed_ids)]

    def recommend_to_users(self, users: Ints) -> UserLists:
        """Return the lists of `users`. One that the model does not know gets an empty list."""
        fitted = self.model.graph
        model_users = _match_nodes(self.graph.left, fitted.left)[users]
        is_known = model_users >= 0
        table = self.model.recommend(
            fitted.left.ids.take(model_users[is_known]),
            self.n,
            candidates=self._allowed_ids,
            exclude=self.rules["exclude"] if self._excludes_pairs else None,
            max_per=self.rules["max_per"],
            reasons=True,
        )
        counts = np.bincount(fitted.left.find_indices(pd.Index(table["user"])), minlength=len(fitted.left))
        items = self._item_indices[fitted.right.find_indices(pd.Index(table["item"]))]
        because, has_item = np.full(len(table), -1), table["because"].notna().to_numpy()
        because[has_item] = self._item_indices[
            fitted.right.find_indices(pd.Index(table["because"][has_item]))
        ]
        indptr = lengths_to_indptr(counts[model_users] * is_known)
        matrix = Csr(indptr, items.astype(np.int32), table["score"].to_numpy(), len(self.graph.right))
        return UserLists(matrix, because, table["reason"].where(because < 0, "").tolist())

    def recommend_for_items(self, items: Ints) -> ItemLists:
        """Return the lists that `find_similar_items` gives for `items`."""
        model_items = _match_nodes(self.graph.right, self.model.graph.right)[items]
        lists = rank_similar_items(self.model, model_items, self.n, self._allowed_ids, self.rules["max_per"])
        indices = self._item_indices[lists.indices].astype(np.int32)
        matrix, edges = Csr(lists.indptr, indices, lists.weights, len(self.graph.right)), self.graph.positive
        order = np.lexsort((indices, matrix.get_entry_rows()))
        pairs = Csr(matrix.indptr, indices[order], None, matrix.n_cols)
        blocks = intersect_row_blocks(
            edges.transpose.take(items), edges.biadjacency, edges.transpose, pairs, self.model.threads
        )
        counts = np.concatenate([np.empty(0, np.int64), *(block.lengths for _, _, block in blocks)])
        return ItemLists(matrix, counts[np.argsort(order)])

    @property
    def _excludes_pairs(self) -> bool:
        return isinstance(self.rules["exclude"], Mapping | pd.DataFrame)

    @cached_property
    def _item_indices(self) -> Ints:
        """The index in the graph of each of the model's items, or -1."""
        return _match_nodes(self.model.graph.right, self.graph.right)

    @cached_property
    def _allowed_ids(self) -> pd.Index:
        exclude = None if self._excludes_pairs else self.rules["exclude"]
        mask = build_item_mask(self.model, self.candidates, exclude, self.rules["where"])
        return self.model.graph.right.ids[mask & (self._item_indices >= 0)]


def _match_nodes(source: Nodes, target: Nodes) -> Ints:
    return np.arange(len(source)) if source.ids is target.ids else target.match_indices(source.ids)
