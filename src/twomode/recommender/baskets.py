"""Convert the ids of users, baskets and candidates to indices. Unknown items are dropped with a warning."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, to_id_index, to_id_list
from twomode.recommender.query import Query
from twomode.runtime import Bools, Floats, Ints, check_number, emit_warning, suggest_matches
from twomode.sparse import Csr, lengths_to_indptr

type Basket = Hashable | Iterable[Hashable] | Mapping[Hashable, float]

_MAX_REPORTED_IDS = 5
_SUGGESTION_THRESHOLD = 500  # items; a search for similar ids must not delay a served request


def build_basket_row(items: Nodes, basket: Basket) -> Csr:
    """Return a basket as one row of a biadjacency matrix. A repeated item counts once."""
    if isinstance(basket, pd.Series) and _is_weight_series(basket, items):
        basket = basket.groupby(level=0).sum(skipna=False).to_dict()
    item_indices = _find_item_indices(items, to_id_list(basket), "basket")
    # Sorting is several times faster than `np.unique` at the size of a basket.
    order = item_indices.argsort(kind="stable" if isinstance(basket, Mapping) else None)
    item_indices = item_indices[order]
    is_kept = item_indices >= 0
    is_kept[1:] &= item_indices[1:] != item_indices[:-1]
    weights = _get_weights(basket)[order[is_kept]] if isinstance(basket, Mapping) else None
    item_indices = item_indices[is_kept].astype(np.int32)
    return Csr(np.array([0, len(item_indices)], np.int64), item_indices, weights, len(items))


def build_user_query(
    g: Bipartite,
    users: Hashable | Iterable[Hashable] | None,
    unique: bool = False,
    allow_unknown: bool = False,
) -> tuple[Query, pd.Index]:
    """Return the users' histories and ids. An unknown user has the index -1 and an empty history."""
    biadjacency, nodes = g.biadjacency, g.left
    if users is None:
        return Query(biadjacency, np.arange(biadjacency.n_rows, dtype=np.int32)), nodes.ids
    is_tuple_id = isinstance(users, tuple) and nodes.find_indices([users])[0] >= 0
    ids = [users] if is_tuple_id else users if isinstance(users, pd.Index) else to_id_list(users)
    indices = nodes.find_indices(ids)
    if indices.min(initial=0) >= 0:
        indices = pd.unique(indices) if unique else indices
        return Query(biadjacency.take(indices), indices), nodes.take_ids(indices)
    ids = list(dict.fromkeys(to_id_list(ids)))
    indices = np.array([find_user_index(nodes, user, allow_unknown) for user in ids])
    known = biadjacency.take(indices[indices >= 0])
    lengths = np.zeros(len(ids), np.int64)
    lengths[indices >= 0] = known.lengths
    return Query(replace(known, indptr=lengths_to_indptr(lengths)), indices), to_id_index(ids)


def find_user_index(users: Nodes, user: Hashable, allow_unknown: bool) -> int:
    """Return the user's index, or -1. A known id of the wrong type, such as 7 for "7", always raises."""
    index = int(users.find_indices([user])[0])
    if index < 0 and (not allow_unknown or match_ids(users, [user])[0] >= 0):
        return users.get_index(user)
    return index


def match_ids(nodes: Nodes, ids: list[Hashable]) -> Ints:
    """Like `Nodes.find_indices`, but 7, "7" and "7.0" name the same node."""
    indices = nodes.find_indices(ids)
    if indices.min(initial=0) < 0 and len(nodes):
        for index in np.flatnonzero(indices < 0).tolist():
            matches = nodes.find_indices(_list_spellings(ids[index]))
            indices[index] = next((match for match in matches.tolist() if match >= 0), -1)
    return indices


def find_excluded_indices(nodes: Nodes, exclude: object) -> Ints:
    """Return the indices of the ids in `exclude`, and warn about the unknown ones."""
    ids = to_id_list(exclude)
    indices = match_ids(nodes, ids)
    warn_unknown_ids(nodes, ids, indices, "exclusions")
    return indices[indices >= 0]


def _list_spellings(node: Hashable) -> list[Hashable]:
    text = str(node).strip()
    if not re.fullmatch(r"-?(0|[1-9][0-9]{0,30})(\.0)?", text):
        return [text]
    number = int(text.removesuffix(".0"))
    return [str(number), f"{number}.0", number]


def build_candidate_mask(items: Nodes, candidates: Iterable[Hashable]) -> Bools:
    item_indices = _find_item_indices(
        items, candidates if isinstance(candidates, pd.Index) else to_id_list(candidates), "candidates"
    )
    mask = np.zeros(len(items), np.bool_)
    mask[item_indices[item_indices >= 0]] = True
    return mask


def _is_weight_series(series: pd.Series, items: Nodes) -> bool:
    """Return whether `series` maps ids to weights, as `value_counts` gives, rather than listing ids."""
    if series.name == items.name or not pd.api.types.is_numeric_dtype(series):
        return False
    has_string_ids = series.index.inferred_type == items.ids.inferred_type == "string"
    if has_string_ids or series.index.name == items.name or series.name == "count":
        return True
    if series.index.equals(pd.RangeIndex(len(series))):
        return False
    # With numeric ids, weights indexed by id resemble a filtered column of ids.
    in_index, in_values = (
        (items.find_indices(values.tolist()) >= 0).any() for values in (series.index, series)
    )
    if in_index and (not in_values or (series % 1).any()):
        return True
    if in_index and (series.name is None or series.index.name is not None):
        raise InputError(
            "Either the index or the values of this Series could be the basket's items. "
            "Pass basket.to_dict() for ids with weights, or basket.tolist() for ids alone."
        )
    return False


def _get_weights(basket: Mapping[Hashable, float]) -> Floats:
    for item, weight in basket.items():
        check_number(f"The weight of {item!r}", weight, required=True)
    return np.array(list(basket.values()), np.float64)


def _find_item_indices(items: Nodes, ids: pd.Index | list[Hashable], role: str) -> Ints:
    item_indices = items.find_indices(ids)
    warn_unknown_ids(items, ids, item_indices, role)
    return item_indices


def warn_unknown_ids(nodes: Nodes, ids: pd.Index | list[Hashable], indices: Ints, role: str) -> None:
    """Warn about the `ids` whose index is -1. `role` names the argument that they came from."""
    if indices.min(initial=0) >= 0:
        return
    unknown_ids = list(dict.fromkeys(ids[index] for index in np.flatnonzero(indices < 0).tolist()))
    unknown_ids = [node.item() if isinstance(node, np.generic) else node for node in unknown_ids]
    listed_ids = ", ".join(map(repr, unknown_ids[:_MAX_REPORTED_IDS]))
    if len(unknown_ids) > _MAX_REPORTED_IDS:
        listed_ids += f" and {len(unknown_ids) - _MAX_REPORTED_IDS:,} more"
    noun = {"left": "user", "right": "item"}.get(nodes.name, nodes.name)
    action = "Nothing to exclude" if role == "exclusions" else f"Left out of the {role}"
    emit_warning(
        f"{action}, as not a known {noun}: {listed_ids}.{_suggest_correction(nodes, unknown_ids[0])}"
    )


def _suggest_correction(items: Nodes, unknown_id: Hashable) -> str:
    if len(items) and isinstance(unknown_id, str) != isinstance(items.ids[0], str):
        return f" Check the type: the ids look like {items.ids[:1].tolist()[0]!r}."
    return suggest_matches(unknown_id, items.ids.tolist()) if len(items) <= _SUGGESTION_THRESHOLD else ""
