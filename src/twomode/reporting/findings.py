"""What the overview shows: the totals, the groups, the association rules and the recommender's evaluation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from twomode.community import detect_communities, has_readable_names
from twomode.display import escape_control_characters
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, Side
from twomode.model_selection import compare_recommenders, split
from twomode.recommender import Recommender
from twomode.rules import mine_rules
from twomode.runtime import Ints
from twomode.sparse import select_columns, select_top_k

_SOURCE_NAME_COUNT = 3
_PROFILE_LENGTH, _NAME_NODE_COUNT = 10, 3
_RULE_COUNT, _RULE_ITEM_COUNT = 100, 1_000
_MIN_RULE_SUPPORT, _MIN_RULE_COUNT, _MIN_RULE_LIFT = 0.01, 3, 1.1
_MAX_MEDIAN_BASKET_SIZE = 100  # in larger baskets, nearly all pairs occur together


@dataclass(frozen=True)
class Groups:
    """The communities of a graph. Nodes are indices in the graph."""

    labels: list[Ints]  # for each side; -1 is no group
    shares: list[float]
    modularity: float
    profile_side: int  # 0 for left, and 1 for right
    profiles: pd.DataFrame  # group, node, reach and lift, the most distinctive first

    def get_naming_nodes(self) -> pd.DataFrame:
        """Return the rows of `profiles` whose nodes name their group."""
        return self.profiles.groupby("group").head(_NAME_NODE_COUNT)


def summarize_graph(g: Bipartite) -> dict[str, object]:
    """Return the totals. Files appear by name alone, because a directory can identify its author."""
    names = [path.name for path in g.sources[:_SOURCE_NAME_COUNT]]
    names += ["more"] * (len(g.sources) > _SOURCE_NAME_COUNT)
    account = f"From {', '.join(names)}. " * bool(names) + g.account
    is_weighted = g.weight_name is not None or not np.isin(g.biadjacency.values, (0, 1)).all()
    return {
        "account": escape_control_characters(account),
        "edgeCount": g.n_edges,
        "weightName": (g.weight_name or "weight") if is_weighted else None,
        "totalWeight": float(g.biadjacency.values.sum()),
        "period": g.period and [str(t.date() if isinstance(t, pd.Timestamp) else t) for t in g.period],
    }


def find_groups(g: Bipartite, items_only: bool, seed: int, threads: int | None) -> Groups:
    """Return the communities of `g`. With `items_only`, only right nodes describe them."""
    if not g.positive.n_edges:
        profiles = pd.DataFrame({name: np.empty(0, np.int64) for name in ("group", "node", "reach", "lift")})
        return Groups([np.full(count, -1) for count in g.shape], [], 0.0, 1, profiles)
    communities = detect_communities(g, seed=seed, threads=threads)
    side = int(items_only or has_readable_names(g.right) or not has_readable_names(g.left))
    table = communities.get_profiles(_PROFILE_LENGTH, g.sides[side])
    nodes = (g.left, g.right)[side].find_indices(pd.Index(table.iloc[:, 1]))
    return Groups(
        [communities.get_labels(name).to_numpy() for name in g.sides],
        communities.get_summary()["share"].tolist(),
        communities.modularity,
        side,
        pd.DataFrame(
            {"group": table["community"], "node": nodes, "reach": table["reach"], "lift": table["lift"]}
        ),
    )


def find_rules(g: Bipartite, items: Ints, threads: int | None) -> tuple[pd.DataFrame, int] | None:
    """Return the strongest rules among `items` and their minimum count, or None where rules do not apply."""
    side = Side(g.positive, False)
    basket_sizes = side.other.matrix.lengths[side.other.matrix.lengths > 0]
    if not len(basket_sizes) or not len(items) or np.median(basket_sizes) > _MAX_MEDIAN_BASKET_SIZE:
        return None
    min_count = max(_MIN_RULE_COUNT, math.ceil(_MIN_RULE_SUPPORT * len(basket_sizes)))
    frequent = np.sort(items[select_top_k(side.matrix.deg[items], _RULE_ITEM_COUNT)])
    matrix = select_columns(side.other.matrix, np.isin(np.arange(len(g.right)), frequent))
    baskets = Bipartite(Nodes("left", g.left.ids), Nodes("right", pd.Index(frequent)), matrix)
    table = mine_rules(baskets, "right", min_count=min_count, threads=threads)
    # Baskets without any of these items still count toward the lift.
    table["lift"] *= len(basket_sizes) / max(int(np.count_nonzero(matrix.lengths)), 1)
    # Both directions of a pair have the same lift, so the strongest pairs are in twice as many rows.
    table = table[table["lift"] >= _MIN_RULE_LIFT].head(2 * _RULE_COUNT)
    table = table.sort_values(["lift", "count", "confidence"], ascending=False, kind="stable")
    pairs = pd.DataFrame(np.sort(table[["antecedent", "consequent"]].to_numpy(), axis=1))
    table = table[~pairs.duplicated().to_numpy()].head(_RULE_COUNT)
    return (
        (table[["antecedent", "consequent", "count", "confidence", "lift"]], min_count)
        if len(table)
        else None
    )


def evaluate_model(g: Bipartite, model: Recommender, n: int, threads: int | None) -> dict[str, Any] | None:
    """Refit the settings of `model` on the earlier rows, and score it and its baselines on the later ones."""
    if g.events is None:
        return None
    try:
        train, test = split(g)
        others = {"model": Recommender(train, **model.settings, threads=threads)}
        table = compare_recommenders(train, test, n, methods=[], others=others, threads=threads)
    except InputError as error:  # such as when all rows have the same time
        return {"rows": [], "summary": str(error)}
    columns = ["method", "user_count", "precision", "recall", "recall_low", "recall_high"]
    return {
        "rows": table.loc[table["users"] == "known", columns].to_dict("records"),
        "summary": f"{train.account.removeprefix(g.account)} {table.attrs['summary']}".strip(),
    }
