"""Convert rankings and contributions from node indices to dataframes of ids."""

import numpy as np
import pandas as pd

from twomode.graph import Bipartite, Nodes, join_node_attributes
from twomode.recommender.query import Contributions
from twomode.sparse import Csr, get_entry_ranks


def get_id_columns(g: Bipartite) -> dict[str, Nodes]:
    """Map each id column of a recommender's tables to the nodes that it refers to."""
    return {"user": g.left, "item": g.right, "because": g.right}


def build_ranking_table(
    g: Bipartite,
    rankings: Csr,
    user_ids: pd.Index | None,
    fallback: bool,
    reasons: tuple[list[int], list[str]] | None,
) -> pd.DataFrame:
    """Return item, score and rank; `user_ids` adds `user`, and `reasons` adds `because` and `reason`."""
    columns: dict[str, object] = {}
    if user_ids is not None:
        columns["user"] = Nodes(g.left.name, user_ids).take_ids(rankings.get_entry_rows())
    columns["item"] = g.right.take_ids(rankings.indices)
    columns["score"] = rankings.values
    columns["rank"] = get_entry_ranks(rankings, 1)
    if fallback:
        columns["fallback"] = rankings.values == 0
    if reasons is not None:
        # Some rows have no contributor, and a missing value would convert NumPy integers to floats.
        ids, contributors = g.right.ids, np.array(reasons[0], np.int64)
        is_nullable = ids.dtype.kind in "iu" and (fallback or contributors.min(initial=0) < 0)
        nullable_ids = pd.array(ids.to_numpy()) if is_nullable else ids.array
        columns["because"] = nullable_ids.take(contributors, allow_fill=True)
        columns["reason"] = pd.array(reasons[1], "str")
    return join_node_attributes(pd.DataFrame(columns, copy=False), get_id_columns(g))


def build_contribution_table(g: Bipartite, contributions: Contributions) -> pd.DataFrame:
    """Return the nonzero terms of one score in descending order. Terms without a node add `reason`."""
    is_user_side, node_indices, weights, similarities, signal_terms = contributions
    reasons = [None] * len(node_indices) + [term.reason for term in signal_terms]
    node_indices = np.append(node_indices, np.full(len(signal_terms), -1))
    weights = np.append(weights, [term.weight for term in signal_terms])
    similarities = np.append(similarities, [term.similarity for term in signal_terms])
    terms = weights * similarities
    nonzero = np.flatnonzero(terms)
    order = nonzero[np.argsort(-terms[nonzero], kind="stable")]
    column_name, nodes = ("user", g.left) if is_user_side else ("item", g.right)
    # A missing value would convert NumPy integers to floats.
    ids = pd.array(nodes.ids.to_numpy()) if signal_terms and nodes.ids.dtype.kind in "iu" else nodes.ids.array
    columns = {
        column_name: ids.take(node_indices[order], allow_fill=True),
        "weight": weights[order],
        "similarity": similarities[order],
        "contribution": terms[order],
    }
    if signal_terms:
        columns["reason"] = pd.array(reasons, "str").take(order)
    return join_node_attributes(pd.DataFrame(columns, copy=False), {column_name: nodes})
