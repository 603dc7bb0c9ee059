"""Audiences: rank nodes by how much more they resemble a set of seeds than the population."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Side, get_side, join_node_attributes, to_id_list
from twomode.recommender.baskets import find_excluded_indices, match_ids, warn_unknown_ids
from twomode.recommender.catalog import normalize_tfidf
from twomode.runtime import Floats, Ints, check_count, check_memory, format_option
from twomode.sparse import Csr, get_entry_ranks, lengths_to_indptr, select_top_k

_MIN_SCORE = 1e-12  # a smaller difference of two mean cosines is rounding error
_BYTES_PER_TABLE_ROW = 96


class LookalikeScorer:
    """Rocchio's classifier on the TF-IDF vectors of one side's nodes."""

    def __init__(self, side: Side) -> None:
        self._vectors = normalize_tfidf(side.positive.matrix).to_scipy(copy=False)
        self._centroid = self._vectors.sum(axis=0) / max(side.positive.active_count, 1)

    def compute_scores(self, seeds: Ints, weights: Floats, ignored_column: int | None = None) -> Floats:
        """Return each node's mean cosine with the weighted `seeds`, minus its mean cosine with all nodes."""
        if not len(seeds):
            return np.zeros(self._vectors.shape[0])
        direction = (weights / weights.sum()) @ self._vectors[seeds] - self._centroid
        if ignored_column is not None:
            direction[ignored_column] = 0
        return np.asarray(self._vectors @ direction)


def find_lookalikes(
    g: Bipartite,
    seeds: Hashable | Iterable[Hashable],
    onto: str,
    n: int | None = 100,
    *,
    exclude: Hashable | Iterable[Hashable] = (),
) -> pd.DataFrame:
    """Return the nodes that most resemble a group of seeds, such as the customers who answered a campaign.

    Each node is a unit TF-IDF vector of its neighbors. Its score is its mean cosine with the seeds, minus its
    mean cosine with all nodes. A high degree, or having what everyone has, therefore gives no advantage.

    Parameters
    ----------
    g : Bipartite
        The graph. Each edge of positive weight counts once.
    seeds : id or iterable of ids
        The group. Unknown ids are dropped with a warning.
    onto : str
        The side of the seeds: its name, or "left" or "right".
    n : int or None
        The maximum number of nodes; None is no limit. Only scores above zero are listed, and no seed is.
    exclude : id or iterable of ids
        Other nodes to omit, such as customers who opted out.

    Returns
    -------
    pandas.DataFrame
        The columns `target` and `score`, highest first, and then the nodes' attributes.

    Raises
    ------
    InputError
        If no seed is a node of `onto` with an edge.

    References
    ----------
    Rocchio (1971). Relevance feedback in information retrieval. In Salton (ed.), The SMART Retrieval System,
    313-323.

    Examples
    --------
    >>> import twomode as tm
    >>> edges = [("Ava", "tea"), ("Bo", "tea"), ("Bo", "jam"), ("Cy", "ale"), ("Di", "ale")]
    >>> list(tm.find_lookalikes(tm.Bipartite.from_edges(edges), ["Ava"], "left")["target"])
    ['Bo']
    """
    check_count("n", n)
    side, seed_ids = get_side(g, onto), to_id_list(seeds)
    nodes, indices = side.nodes, match_ids(side.nodes, seed_ids)
    if seed_ids and indices.max() < 0:
        nodes.get_indices(seed_ids[:1])  # raises, with suggestions
    warn_unknown_ids(nodes, seed_ids, indices, "seeds")
    indices = np.unique(indices[indices >= 0])
    active_seeds = indices[side.positive.matrix.lengths[indices] > 0]
    if not len(active_seeds):
        raise InputError(f"seeds must include a {nodes.name} with an edge, got {seed_ids[:5]}.")
    scores = LookalikeScorer(side).compute_scores(active_seeds, np.ones(len(active_seeds)))
    scores[indices] = scores[find_excluded_indices(nodes, exclude)] = 0
    targets = _select_positive(scores, n)
    table = pd.DataFrame({"target": nodes.take_ids(targets), "score": scores[targets]})
    return join_node_attributes(table, {"target": nodes})


def build_audience_table(
    g: Bipartite, proxies: Csr | None, items: object, n: int | None, exclude_seen: bool, exclude: object
) -> pd.DataFrame:
    """Return, for each item, the lookalikes of its users. A cold item has the users of its `proxies`."""
    check_count("n", n)
    item_indices, excluded = pd.unique(g.right.get_indices(items)), find_excluded_indices(g.left, exclude)
    row_count = len(item_indices) * min(n or len(g.left), len(g.left))
    advice = f"Request fewer items, or a smaller {format_option('n')}."
    check_memory(row_count * _BYTES_PER_TABLE_ROW, f"Up to {row_count:,} scores", advice)
    scorer, item_users = LookalikeScorer(get_side(g, "left")), g.positive.transpose
    users: list[Ints] = [np.zeros(0, np.int64)]
    values: list[Floats] = [np.zeros(0)]
    for item in item_indices.tolist():
        sources, source_weights = np.array([item]), np.ones(1)
        if proxies is not None and proxies.lengths[item]:
            entries = proxies.get_row_slice(item)
            sources, source_weights = proxies.indices[entries], proxies.values[entries]
        seeds = item_users.take(sources)
        weights = np.repeat(source_weights / np.maximum(seeds.lengths, 1), seeds.lengths)
        scores = scorer.compute_scores(seeds.indices, weights, item if exclude_seen else None)
        scores[excluded] = 0
        if exclude_seen:
            scores[g.transpose.indices[g.transpose.get_row_slice(item)]] = 0
        users.append(_select_positive(scores, n))
        values.append(scores[users[-1]])
    lengths = np.array([len(row) for row in users[1:]], np.int64)
    rankings = Csr(lengths_to_indptr(lengths), np.concatenate(users), np.concatenate(values), len(g.left))
    columns = {
        "item": g.right.take_ids(np.repeat(item_indices, lengths)),
        "user": g.left.take_ids(rankings.indices),
        "score": rankings.values,
        "rank": get_entry_ranks(rankings, 1),
    }
    return join_node_attributes(pd.DataFrame(columns), {"item": g.right, "user": g.left})


def _select_positive(scores: Floats, n: int | None) -> Ints:
    indices = select_top_k(scores, n and min(n, len(scores)))
    return indices[scores[indices] > _MIN_SCORE]
