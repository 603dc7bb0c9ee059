"""`tm.tune`: choose settings on a validation part of the training edges."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, get_side
from twomode.model_selection.coordinate_search import run_coordinate_search
from twomode.model_selection.evaluation import compute_metrics
from twomode.model_selection.ground_truth import build_ground_truth
from twomode.model_selection.metrics import METRICS, average_metrics
from twomode.model_selection.splitting import VALIDATION_FRACTION, SplitResult, split
from twomode.recommender import (
    AUTO,
    WEIGHTINGS,
    Measure,
    Recommender,
    Settings,
    get_model_class,
    make_settings,
    select_params,
)
from twomode.runtime import Floats, check_choice, check_count

_TOP_K_GRID = (10, 20, 50, 100, 200, 500, 1000, 2000)


def tune(
    g: Bipartite,
    method: str = "item",
    measure: Measure | None = None,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    n: int = 20,
    metric: str = "ndcg",
    validation: float | SplitResult = VALIDATION_FRACTION,
    exclude_seen: bool = True,
    sample: int | None = 5_000,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **fixed: Any,
) -> Recommender:
    """Choose settings on a held-out part of `g`, and fit a recommender with them on all of `g`.

    Parameters
    ----------
    g : Bipartite
        The training graph. No other data is used.
    method : str
        As for `Recommender`.
    measure : str or callable, optional
        As for `Recommender`.
    grid : mapping, optional
        The values to try for each setting or parameter, as in `{"top_k": [50, 200], "beta": [0, 0.5]}`. One
        setting is varied at a time. By default, a coordinate search climbs the method's own grid, and
        changes a setting only for a gain of more than two standard errors.
    n : int
        The list length at which `metric` is computed.
    metric : str
        The key of `tm.evaluate` to maximize.
    validation : float or tuple of two Bipartite
        The fraction to hold out (the latest rows if `g` has times, and otherwise random edges of each
        user), or two parts of `g`.
    exclude_seen : bool
        As for `tm.evaluate`. Turn it off to tune for repeat purchases, which needs times.
    sample : int or None
        The maximum number of users to score; None scores all.
    seed : int
        The random seed for the held-out edges and the sample.
    threads : int, optional
        Defaults to the CPUs that the process may use.
    progress : bool, optional
        Show a progress bar. By default, long work shows one in a terminal or notebook.
    **fixed
        Other keywords of `Recommender`, such as `top_k`, which are not tuned.

    Returns
    -------
    Recommender
        Its `settings` are the chosen ones, and its `trials` are a table of all that were tried.

    Raises
    ------
    InputError
        If an argument is invalid, or `g` has too few edges to hold any out.

    Examples
    --------
    >>> import twomode as tm
    >>> r = tm.tune(tm.datasets.random(), grid={"top_k": [1, 50]})
    >>> r.settings["top_k"], len(r.trials)
    (50, 2)
    """
    get_side(g, "left")
    check_choice("metric", metric, METRICS)
    check_count("sample", sample)
    start = make_settings(method, measure=measure, **fixed)
    start = get_model_class(method).get_tuning_start(g, start)
    search_space = _build_default_grid(g, start, fixed) if grid is None else _validate_grid(grid, start)
    is_explicit_split = (
        isinstance(validation, tuple | list) and [type(part) for part in validation] == [Bipartite] * 2
    )
    if not (is_explicit_split or isinstance(validation, numbers.Real)):
        raise InputError(
            "validation must be a share, or two graphs (one to fit on and one to score on), "
            f"got {type(validation).__name__}."
        )
    parts: Any = validation
    train, held_out = parts if is_explicit_split else split(g, parts, seed)
    if not held_out.n_edges:
        raise InputError("There are too few edges to tune on: no validation edge could be held out.")
    # A random part holds no repeats, so counting seen items there would only reward hiding them.
    exclude_seen = exclude_seen or not (is_explicit_split or g.events is not None)
    ground_truth = build_ground_truth(train, held_out, exclude_seen, warn=lambda _: None)
    # New users get the same list in every trial.
    if len(known_rows := np.flatnonzero(ground_truth.user_indices >= 0)):
        ground_truth = ground_truth.take(known_rows)
    ground_truth = ground_truth.take(
        np.sort(np.random.default_rng(seed).permutation(len(ground_truth.user_indices))[:sample])
    )
    results: dict[tuple[Any, ...], dict[str, Floats]] = {}

    def evaluate_choice(choice: dict[str, Any]) -> Floats:
        key = tuple(choice.values())
        if key not in results:
            trial = Recommender(train, **_build_keywords(start, choice), threads=threads, progress=False)
            results[key] = compute_metrics(trial, ground_truth, n, exclude_seen=exclude_seen)
        return results[key][metric]

    initial = {name: _get_initial_value(start, name, values) for name, values in search_space.items()}
    best = run_coordinate_search(evaluate_choice, initial, search_space, grid is not None, progress)
    tuned = Recommender(g, **_build_keywords(start, best), threads=threads, progress=progress)
    trials = pd.DataFrame(
        [
            dict(zip(search_space, key, strict=True)) | average_metrics(metrics)
            for key, metrics in results.items()
        ]
    )
    tuned.trials = trials.sort_values(metric, ascending=False, kind="stable", ignore_index=True)
    return tuned


def _build_default_grid(g: Bipartite, start: Settings, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return sorted values, including the default, for each setting that the caller did not fix."""
    param_grid = dict(get_model_class(start.method).get_param_grid(start))
    if "top_k" in start.setting_names and fixed.get("top_k", AUTO) == AUTO:
        param_grid["top_k"] = _TOP_K_GRID
    search_space = {
        name: sorted({*values, _get_value(start, name)})
        for name, values in param_grid.items()
        if name not in (fixed.get("params") or {})
    }
    if g.biadjacency.weights is not None and fixed.get("weighting") is None:
        search_space["weighting"] = list(WEIGHTINGS)
    return search_space


def _validate_grid(grid: object, start: Settings) -> dict[str, list[Any]]:
    search_space = {}
    if not isinstance(grid, Mapping):
        raise InputError(f"grid must map names to lists, as in {{'top_k': [50, 200]}}, got {grid!r}.")
    for name, values in grid.items():
        check_choice("A key of grid", name, [*(set(start.setting_names) - {"params"}), *start.params])
        search_space[name] = (
            [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        )
        if not search_space[name]:
            raise InputError(f"grid needs a list of values for {name!r}, got {values!r}.")
    return search_space


def _get_value(settings: Settings, name: str) -> Any:
    return settings.params[name] if name in settings.params else getattr(settings, name)


def _get_initial_value(start: Settings, name: str, values: list[Any]) -> Any:
    return _get_value(start, name) if _get_value(start, name) in values else values[0]


def _build_keywords(start: Settings, choice: Mapping[str, Any]) -> dict[str, Any]:
    keywords = start.to_keywords() | {
        name: value for name, value in choice.items() if name not in start.params
    }
    if start.params:
        params = {**start.params, **{name: choice[name] for name in choice if name in start.params}}
        keywords["params"] = select_params(start.method, keywords.get("measure"), params)
    return keywords
