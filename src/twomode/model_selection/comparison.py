"""`tm.compare_recommenders`: several models beside their baselines, on one split."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, get_side, to_id_index, to_id_list
from twomode.model_selection import tuning
from twomode.model_selection.evaluator import Evaluator
from twomode.model_selection.ground_truth import build_ground_truth
from twomode.model_selection.metrics import summarize_groups
from twomode.model_selection.model_grid import build_model_grid
from twomode.model_selection.splitting import VALIDATION_FRACTION, SplitResult, split
from twomode.recommender import Recommender, choose_method, get_model_settings
from twomode.runtime import check_count, format_option
from twomode.sparse import Csr

type _Transform = Callable[[Bipartite], Bipartite]


def compare_recommenders(
    g: Bipartite,
    test: float | Bipartite = 0.2,
    n: int = 20,
    *,
    methods: Sequence[str] | None = None,
    measures: Sequence[str] = (),
    others: Mapping[str, Any] | None = None,
    cutoff: object = None,
    shuffle: bool = False,
    seed: int = 0,
    transform: _Transform | None = None,
    transform_test: _Transform | None = None,
    tune: bool | Callable[..., Recommender] = False,
    exclude_seen: bool = True,
    candidates: Iterable[Hashable] | None = None,
    fallback: bool = False,
    threads: int | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Split `g`, fit models on one part, and score them and their baselines on the other.

    The baselines are popularity, recent popularity if there are times, and buy-again if repeats count.

    Parameters
    ----------
    g : Bipartite
        All the edges, or the training edges if `test` is a graph.
    test : float, int or Bipartite
        The size to hold out, as for `tm.split`, or the test edges.
    n : int
        The length of each list.
    methods : sequence of str, optional
        The methods to fit. The default is the item method with three measures, and with times the hybrid.
    measures : sequence of str
        The measures for each method that takes one.
    others : mapping, optional
        More entries to score, by name: a fitted `Recommender`, or a table as for `tm.evaluate`. They must
        not have seen the test edges, so `test` must be a graph, or `cutoff` must be given.
    cutoff, shuffle, seed
        As for `tm.split`.
    transform : callable, optional
        Filters or reweights the training graph after the split, so that no test edge affects it.
    transform_test : callable, optional
        Applied to the test graph. Give it if `transform` changes ids, as merging nodes does.
    tune : bool or callable
        Choose each model's settings on a part of the training edges, with `tm.tune` or a function like it.
    exclude_seen, candidates, fallback
        As for `tm.evaluate`.
    threads : int, optional
        Defaults to the CPUs that the process may use. Results do not depend on it.
    **settings
        Keywords of `Recommender`, such as `params` and `top_k`. Each model gets those that it accepts.

    Returns
    -------
    pandas.DataFrame
        The columns `method`, `measure`, `users` ("known" or "new"), `user_count`, the metrics of
        `tm.evaluate`, the 95% confidence intervals `recall_low`, `recall_high`, `ndcg_low` and `ndcg_high`,
        and `settings`. New users get one list under every model, so they have the one row "cold start", and
        a row for each table of `others`. `attrs["summary"]` describes the split.

    Raises
    ------
    InputError
        If an argument is invalid, or no test edge could be recommended.

    Examples
    --------
    >>> import twomode as tm
    >>> tm.compare_recommenders(tm.datasets.shoppers(), n=3, methods=["user"])["method"].tolist()
    ['user', 'popular']
    """
    get_side(g, "left")
    check_count("n", n, required=True)
    grid = _build_grid(g, methods, measures, settings)

    def transform_split(train: Bipartite, held_out: Bipartite) -> SplitResult:
        return transform(train) if transform else train, transform_test(
            held_out
        ) if transform_test else held_out

    parts = _split_edges(g, test, seed, cutoff, shuffle, bool(others))
    train, test_graph = transform_split(*parts)
    # `test` may come from a file, where the id 7 has become the text "7".
    ground_truth = build_ground_truth(train, test_graph, exclude_seen, find_indices=Nodes.match_indices)
    candidates = None if candidates is None else _match_candidates(train.right, candidates)
    evaluator = Evaluator(train, ground_truth, n, exclude_seen, candidates, fallback)
    validation: float | SplitResult = VALIDATION_FRACTION
    if tune and train.events is not None:
        validation = transform_split(*split(parts[0], VALIDATION_FRACTION, seed, shuffle=shuffle))

    def fit_model(keywords: Mapping[str, Any]) -> Recommender:
        if keywords["method"] == "popular" or not tune:
            return Recommender(train, **keywords, threads=threads)
        tune_model = tune if callable(tune) else tuning.tune
        return tune_model(
            train,
            **keywords,
            n=n,
            validation=validation,
            exclude_seen=exclude_seen,
            seed=seed,
            threads=threads,
        )

    rows = list(_score_entries(evaluator, others or {}, map(fit_model, grid)))
    table = pd.DataFrame(sorted(rows, key=lambda row: row["users"] == "new"))
    split_text = parts[0].account.removeprefix(g.account).strip()
    if g.events is None and not isinstance(test, Bipartite):
        split_text = f"Split at random; if the rows have dates, {format_option('time')} gives a fairer test."
    size_text = f"Training on {train.n_edges:,} edges, and testing the top {n} on {test_graph.n_edges:,}."
    table.attrs["summary"] = f"{split_text} {size_text}".lstrip()
    return table


def _build_grid(
    g: Bipartite, methods: Sequence[str] | None, measures: Sequence[str], settings: Mapping[str, Any]
) -> list[dict[str, Any]]:
    if methods is not None and not methods:
        return []
    methods, measures = ([names] if isinstance(names, str) else names or () for names in (methods, measures))
    grid = build_model_grid(methods, measures, **settings)
    has_hybrid = choose_method(g, {}) == "hybrid" and not (methods or measures or settings)
    return [{"method": "hybrid"}, *grid] if has_hybrid else grid


def _split_edges(
    g: Bipartite, test: float | Bipartite, seed: int, cutoff: object, shuffle: bool, has_others: bool
) -> SplitResult:
    if isinstance(test, Bipartite):
        if cutoff is not None or shuffle:
            option = format_option("shuffle" if shuffle else "cutoff")
            raise InputError(f"A given test set cannot be combined with {option}.")
        return g, test
    if has_others and cutoff is None:
        raise InputError(
            "Another system may have trained on the edges that a new split holds out. "
            f"Give their test edges as {format_option('test')}, or a {format_option('cutoff')}."
        )
    train, held_out = split(g, test, seed, cutoff=cutoff, shuffle=shuffle)
    return train, held_out


def _match_candidates(items: Nodes, candidates: Iterable[Hashable]) -> list[Hashable]:
    """Return the candidates, with each known id in the type that it has in `items`."""
    ids = to_id_index(to_id_list(candidates))
    indices = items.match_indices(ids)
    return [*items.ids.take(indices[indices >= 0]).tolist(), *ids[indices < 0].tolist()]


def _score_entries(
    evaluator: Evaluator, others: Mapping[str, Any], models: Iterable[Recommender]
) -> Iterator[dict[str, object]]:
    """Yield the rows of the table. Each model is released before the next one is fitted."""

    def summarize(
        rankings: Csr, method: str, measure: str = "", settings: str = "", groups: Sequence[str] = ("known",)
    ) -> list[dict[str, object]]:
        return [
            {"method": method, "measure": measure, **summary, "settings": settings}
            for summary in summarize_groups(rankings, evaluator.ground_truth, evaluator.n)
            if summary["users"] in groups
        ]

    def summarize_model(model: Recommender, name: str = "") -> list[dict[str, object]]:
        settings = get_model_settings(model)
        rankings = evaluator.rank_with_model(model)
        return summarize(rankings, name or settings.method, settings.label, settings.details)

    for name, entry in others.items():
        if not isinstance(entry, Recommender):
            yield from summarize(evaluator.rank_with_table(entry), name, groups=("known", "new"))
        elif entry.graph is evaluator.train:
            yield from summarize_model(entry, name)
        else:
            raise InputError(f"others[{name!r}] was fitted on another graph. Pass its `graph` as g.")
    methods = set()
    for model in models:
        methods.add(model.settings["method"])
        yield from summarize_model(model)
    popular = evaluator.rank_with_model(evaluator.popularity)
    if "popular" not in methods:
        yield from summarize(popular, "popular")
    if recent := evaluator.recent_popularity:
        yield from summarize(evaluator.rank_with_model(recent[0]), "recent popular", settings=recent[1])
    if not evaluator.exclude_seen:
        yield from summarize(evaluator.rank_buy_again(), "buy again")
    cold_start = f"recent popular, {recent[1]}" if recent else "popular"
    yield from summarize(popular, "cold start", settings=cold_start, groups=("new",))
