"""Business rules: convert `candidates`, `exclude`, `where` and `max_per` from ids and names to arrays."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, to_id_list
from twomode.recommender.baskets import (
    build_candidate_mask,
    find_excluded_indices,
    match_ids,
    warn_unknown_ids,
)
from twomode.recommender.conditions import (
    Condition,
    Where,
    encode_attribute,
    evaluate_condition,
    parse_conditions,
)
from twomode.runtime import Bools, Ints, check_count, format_option
from twomode.sparse import Csr, argsort_stable, lengths_to_indptr

type Exclusions = Hashable | Iterable[Hashable] | Mapping[Hashable, Iterable[Hashable]] | pd.DataFrame

_MASK_CACHE_SIZE = 256


class GroupLimit(NamedTuple):
    """A list holds at most `limit` items of each group."""

    groups: Ints  # each item's group; -1, for a missing value, has no limit
    limit: int
    max_length: int  # the longest list that the limit allows


@dataclass(frozen=True, eq=False)
class Constraints:
    """The rules of one request. `excluded` has a row of item indices for each history."""

    candidate_mask: Bools | None = None
    excluded: Csr | None = None
    group_limits: tuple[GroupLimit, ...] = ()


class ConstraintBuilder:
    """Builds `Constraints` for one graph. It caches the work on attributes, which requests repeat."""

    def __init__(self, g: Bipartite) -> None:
        self._graph = g
        self._encodings: dict[str, tuple[Ints, pd.Index, bool]] = {}
        self._masks: dict[tuple[Condition, ...], Bools] = {}

    def build_constraints(
        self,
        user_ids: list[Hashable] | pd.Index | None,
        candidates: Iterable[Hashable] | None,
        exclude: Exclusions | None,
        where: Where | None,
        max_per: Mapping[str, int] | None,
    ) -> Constraints:
        """Return the constraints for the distinct `user_ids`, or for a basket if that is None."""
        items, excluded = self._graph.right, None
        mask = None if where is None else self._get_condition_mask(parse_conditions(where))
        if candidates is not None:
            candidate_mask = build_candidate_mask(items, candidates)
            mask = candidate_mask if mask is None else candidate_mask & mask
        if isinstance(exclude, Mapping | pd.DataFrame):
            if user_ids is None:
                raise InputError("exclude must list items for a basket, which has no user.")
            excluded = self._build_excluded_rows(user_ids, exclude)
        elif exclude is not None:
            mask = np.ones(len(items), np.bool_) if mask is None else mask.copy()
            mask[find_excluded_indices(items, exclude)] = False
        return Constraints(mask, excluded, () if max_per is None else self._build_group_limits(max_per))

    def _get_encoding(self, attribute: str, parameter: str) -> tuple[Ints, pd.Index, bool]:
        """Return the result of `encode_attribute`, and whether any value is missing."""
        if attribute not in self._encodings:
            codes, values = encode_attribute(self._graph.right, attribute, parameter)
            self._encodings[attribute] = codes, values, bool((codes < 0).any())
        return self._encodings[attribute]

    def _get_condition_mask(self, conditions: tuple[Condition, ...]) -> Bools:
        if (mask := self._masks.get(conditions)) is None:
            mask = np.ones(len(self._graph.right), np.bool_)
            for condition in conditions:
                mask &= evaluate_condition(condition, *self._get_encoding(condition.attribute, "where")[:2])
            if len(self._masks) >= _MASK_CACHE_SIZE:
                self._masks.clear()
            self._masks[conditions] = mask
        return mask

    def _build_group_limits(self, max_per: Mapping[str, int]) -> tuple[GroupLimit, ...]:
        if not isinstance(max_per, Mapping):
            raise InputError(f"max_per must map attributes to counts, as in {{'brand': 2}}, got {max_per!r}.")
        limits = []
        for attribute, limit in max_per.items():
            check_count(f"{format_option('max_per')} of {attribute!r}", limit or 0)
            groups, values, has_missing = self._get_encoding(attribute, "max_per")
            limits.append(GroupLimit(groups, limit, len(groups) if has_missing else len(values) * int(limit)))
        return tuple(limits)

    def _build_excluded_rows(
        self,
        user_ids: list[Hashable] | pd.Index,
        exclude: Mapping[Hashable, Iterable[Hashable]] | pd.DataFrame,
    ) -> Csr:
        users, items = self._graph.left, self._graph.right
        pair_users, pair_items = _list_pairs(self._graph, exclude)
        codes, distinct_items = pd.factorize(pd.Index(pair_items, tupleize_cols=False), use_na_sentinel=False)
        item_indices = match_ids(items, distinct_items.tolist())[codes]
        warn_unknown_ids(items, pair_items, item_indices, "exclusions")
        # Match against the request, so that the exclusions also hold for users that the graph lacks.
        requested = Nodes(users.name, pd.Index(user_ids, tupleize_cols=False))
        codes, distinct_users = pd.factorize(pd.Index(pair_users, tupleize_cols=False), use_na_sentinel=False)
        rows = match_ids(requested, distinct_users.tolist())[codes]
        if len(rows) and rows.max() < 0 and match_ids(users, distinct_users.tolist()).max() < 0:
            warn_unknown_ids(users, pair_users, rows, "exclusions")
        pairs = np.flatnonzero((rows >= 0) & (item_indices >= 0))
        pairs = pairs[np.argsort(rows[pairs], kind="stable")]
        indptr = lengths_to_indptr(np.bincount(rows[pairs], minlength=len(requested)))
        return Csr(indptr, item_indices[pairs].astype(np.int32), None, len(items))


def _list_pairs(
    g: Bipartite, exclude: Mapping[Hashable, Iterable[Hashable]] | pd.DataFrame
) -> tuple[list[Hashable], list[Hashable]]:
    """Return the user and the item of each excluded pair."""
    if isinstance(exclude, Mapping):
        pairs = [(user, item) for user, items in exclude.items() for item in to_id_list(items)]
        return [user for user, _ in pairs], [item for _, item in pairs]
    for user_column, item_column in (("user", "item"), g.sides):
        if user_column in exclude and item_column in exclude:
            return exclude[user_column].tolist(), exclude[item_column].tolist()
    raise InputError(
        f"A table for {format_option('exclude')} needs the columns user and item, or {g.left.name} and "
        f"{g.right.name}, got {', '.join(map(str, exclude.columns))}."
    )


def apply_group_limits(rankings: Csr, group_limits: tuple[GroupLimit, ...], n: int) -> Csr:
    """Go down each ranking, and keep the first `n` items whose groups all have capacity."""
    if len(group_limits) == 1 and rankings.n_rows > 1:  # one limit does not depend on the items it rejects
        return rankings.filter_entries(_mask_within_limit(rankings, *group_limits)).truncate_rows(n)
    columns = [(limit.groups[rankings.indices].tolist(), limit.limit) for limit in group_limits]
    kept_entries: list[int] = []
    bounds, indptr = rankings.indptr.tolist(), [0]
    for row in range(rankings.n_rows):
        counters = [(groups, limit, dict[int, int]()) for groups, limit in columns]
        for entry in range(bounds[row], bounds[row + 1]):
            for groups, limit, counts in counters:
                if groups[entry] >= 0 and counts.get(groups[entry], 0) >= limit:
                    break
            else:
                for groups, _, counts in counters:
                    counts[groups[entry]] = counts.get(groups[entry], 0) + 1
                kept_entries.append(entry)
                if len(kept_entries) - indptr[-1] == n:
                    break
        indptr.append(len(kept_entries))
    entries = np.array(kept_entries, np.int64)
    return Csr(np.array(indptr), rankings.indices[entries], rankings.values[entries], rankings.n_cols)


def _mask_within_limit(rankings: Csr, group_limit: GroupLimit) -> Bools:
    """Return the mask of the entries that follow fewer than `limit` entries of their group in their row."""
    groups = group_limit.groups[rankings.indices]
    keys = (rankings.get_entry_rows().astype(np.int64) * (rankings.n_cols + 1)) + groups + 1
    order, limit = argsort_stable(keys), int(group_limit.limit)
    keys, keep_mask = keys.take(order), np.ones(rankings.nnz, np.bool_)
    keep_mask[order[limit:]] = keys[limit:] != keys[: max(len(keys) - limit, 0)]
    return keep_mask | (groups < 0)
