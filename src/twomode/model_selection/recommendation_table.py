"""Convert a table of recommendations from another system to ranked lists of item indices."""

from typing import Any

import numpy as np
import pandas as pd

from twomode import io
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, to_id_index
from twomode.model_selection.ground_truth import GroundTruth
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr, get_values, lengths_to_indptr


def convert_table(source: Any, train: Bipartite, ground_truth: GroundTruth) -> Csr:
    """Return one ranked row for each user of `ground_truth`, whose weights mark the hits.

    Items that `train` lacks have indices from `len(train.right)` on: another system may know newer items.
    """
    table = source if isinstance(source, pd.DataFrame) else io.read_node_table(train.left, source)
    users, items, sort_keys = _select_columns(table, train)
    user_codes, test_users = _match_column(users, ground_truth.test.left)
    item_codes, test_items = _match_column(items, ground_truth.test.right)
    train_items = _match_column(items, train.right)[1]
    for column, indices in ((users, test_users), (items, np.maximum(test_items, train_items))):
        if (indices < 0).all():
            role, nodes = ("user", ground_truth.test.left) if column is users else ("item", train.right)
            raise InputError(
                f"No id in the recommendations' column {column.name!r} is a test {role}: it starts with "
                f"{column[:3].tolist()}, and the graph with {nodes.ids[:3].tolist()}."
            )
    item_indices = np.where(train_items < 0, len(train.right) + np.arange(len(train_items)), train_items)

    rows_by_test_user = np.full(len(ground_truth.test.left) + 1, -1)  # the last element serves index -1
    rows_by_test_user[ground_truth.test_rows] = np.arange(len(ground_truth.test_rows))
    rows = rows_by_test_user[test_users[user_codes]]
    column_count = len(train.right) + len(train_items)
    order = np.lexsort((sort_keys, rows))
    order = order[rows[order] >= 0]
    # A repeated item keeps its best rank, so that it cannot be a hit twice.
    order = order[~pd.Index(rows[order] * column_count + item_indices[item_codes[order]]).duplicated()]
    rows, item_codes = rows[order], item_codes[order]
    hits = get_values(ground_truth.test.biadjacency, ground_truth.test_rows[rows], test_items[item_codes])
    indptr = lengths_to_indptr(np.bincount(rows, minlength=len(ground_truth.test_rows)))
    return Csr(indptr, item_indices[item_codes].astype(np.int32), hits, column_count)


def _select_columns(table: pd.DataFrame, train: Bipartite) -> tuple[pd.Series, pd.Series, Floats]:
    """Return the users, the items, and keys that sort each user's best item first."""
    if table.empty:
        raise InputError("The table of recommendations has no rows.")
    columns = {str(name).strip().casefold(): column for name, column in table.items()}
    order_name = next((name for name in ("rank", "score") if name in columns), None)
    id_names = [name for name in columns if name not in ("rank", "score")]
    if len(id_names) < 2 or (order_name is None and len(id_names) > 2):
        raise InputError(
            "A table of recommendations needs the columns user, item, and rank or score, "
            f"got {table.columns.tolist()}."
        )
    named = [
        next((name for name in (role, side.casefold()) if name in id_names), None)
        for role, side in zip(("user", "item"), train.sides, strict=True)
    ]
    unnamed = (name for name in id_names if name not in named)
    users, items = (columns[name or next(unnamed)] for name in named)
    if order_name is None:
        return users, items, np.zeros(len(table))
    values = pd.to_numeric(columns[order_name], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if np.isnan(values).any():
        example = columns[order_name][np.isnan(values)].tolist()[0]
        raise InputError(f"The recommendations' column {order_name!r} must hold numbers, got {example!r}.")
    return users, items, values if order_name == "rank" else -values


def _match_column(column: pd.Series, nodes: Nodes) -> tuple[Ints, Ints]:
    """Return each row's code, and each code's index among `nodes` or -1."""
    codes, ids = pd.factorize(column)
    if missing_count := int((codes < 0).sum()):
        raise InputError(f"{missing_count:,} rows of the recommendations have no {column.name!r}.")
    return codes, nodes.match_indices(to_id_index(ids))
