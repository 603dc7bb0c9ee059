"""`tm.evaluate`: ranking metrics of a recommender, or of a table of recommendations, on held-out edges."""

from collections.abc import Hashable, Iterable
from typing import Any

from twomode.errors import InputError
from twomode.graph import Bipartite, get_side
from twomode.model_selection.evaluator import Evaluator
from twomode.model_selection.ground_truth import GroundTruth, build_ground_truth
from twomode.model_selection.metrics import average_metrics, score_rankings
from twomode.recommender import Recommender
from twomode.runtime import Floats, emit_warning


def evaluate(
    r: Any,
    test: Bipartite,
    n: int = 20,
    *,
    train: Bipartite | None = None,
    exclude_seen: bool = True,
    candidates: Iterable[Hashable] | None = None,
    fallback: bool = False,
) -> dict[str, float]:
    """Compute ranking metrics of each user's top `n` items, out of all items, against `test`.

    Train and test are matched by id. Test edges that weigh 0 or less, such as returns, are ignored. A user
    without a history gets the same list under every method: the popular items, or with times the recently
    popular ones. `tm.compare_recommenders` reports those users apart, and adds confidence intervals.

    Parameters
    ----------
    r : Recommender, dataframe or path
        A recommender fitted on the training graph, or a table from any other system, with the columns
        `user`, `item`, and `rank` or `score`.
    test : Bipartite
        The held-out edges.
    n : int
        The length of each list.
    train : Bipartite, optional
        The training graph. A table requires it.
    exclude_seen : bool
        Do not recommend a user's training items, and ignore test edges that training also has.
    candidates : iterable of ids, optional
        Choose among these items only.
    fallback : bool
        Fill short lists with popular items.

    Returns
    -------
    dict
        `recall`, `precision`, `ndcg`, `map` and `hit_rate`, as means over the users who have test edges,
        and `coverage`, the fraction of the training items that are in any list.

    Raises
    ------
    InputError
        If `test` has no edge that could be recommended, or its ids have another type than the training ids.

    Examples
    --------
    >>> import twomode as tm
    >>> train = tm.Bipartite.from_edges([("a", "x"), ("b", "x"), ("b", "y")])
    >>> test = tm.Bipartite.from_edges([("a", "y"), ("a", "never seen")])
    >>> tm.evaluate(tm.Recommender(train), test, n=1)["recall"]
    0.5
    >>> tm.evaluate({"user": ["a"], "item": ["never seen"], "rank": [1]}, test, train=train)["recall"]
    0.5
    """
    if isinstance(r, Recommender):
        train = r.graph
    elif train is None or isinstance(r, Bipartite):
        raise InputError(
            f"r must be a Recommender, or a table of recommendations with train=, got {type(r).__name__}. "
            "Make a Recommender with tm.Recommender(train)."
        )
    get_side(train, "left")
    ground_truth = build_ground_truth(train, test, exclude_seen)
    evaluator = Evaluator(train, ground_truth, n, exclude_seen, candidates, fallback)
    rankings = evaluator.rank_with_model(r) if isinstance(r, Recommender) else evaluator.rank_with_table(r)
    if new_user_count := int((ground_truth.user_indices < 0).sum()):
        emit_warning(
            f"{new_user_count:,} of {len(ground_truth.user_indices):,} test users are not in training. Every "
            "model gives them the same popular items, and tm.compare_recommenders reports them apart."
        )
    return average_metrics(score_rankings(rankings, ground_truth.relevant_counts, n))


def compute_metrics(
    recommender: Recommender, ground_truth: GroundTruth, n: int, **ranking_options: Any
) -> dict[str, Floats]:
    """Return each metric for each test user; coverage is for each item."""
    rankings = Evaluator(recommender.graph, ground_truth, n, **ranking_options).rank_with_model(recommender)
    return score_rankings(rankings, ground_truth.relevant_counts, n)
