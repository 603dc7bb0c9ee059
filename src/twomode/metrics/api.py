"""`compute_statistics`: choose the statistics, compute them, and compare them with a null model."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, check_weights_read, get_side
from twomode.metrics.null_models import check_null_model, sample_null_graphs
from twomode.metrics.statistics import STATISTICS, Sample
from twomode.ranking import has_integer_weights
from twomode.runtime import (
    Floats,
    check_choice,
    check_count,
    config_context,
    emit_warning,
    format_option,
    get_config,
    progress_bar,
)
from twomode.sparse import ROUNDING_TOLERANCE

_DEFAULT_BUDGET_SECONDS = 5.0  # for each statistic, over all samples
_KERNEL_EDGE_THRESHOLD = 5_000  # over all samples
_NULL_RESTART_COUNT = 10
_NULL_BASELINE = ("connectance", "nodf")  # a null model's default has these at any size


def compute_statistics(
    g: Bipartite,
    names: str | Iterable[str] | None = None,
    null_model: str | None = None,
    n_samples: int = 1000,
    seed: int = 0,
) -> pd.Series | pd.DataFrame:
    """Describe the structure of a graph, and optionally test it against a null model.

    Only positive edges count, and isolated nodes count only in "isolates", as in R's bipartite package.

    Parameters
    ----------
    g : Bipartite
        The graph.
    names : str or list of str, optional
        Any of "connectance", "isolates", "components", "butterflies", "robins_alexander", "opsahl_left",
        "opsahl_right", "nodf", "weighted_nodf", "h2_prime" (with integer bounds), "h2_prime_continuous",
        "modularity" and "binary_modularity". The default is all that apply and take a few seconds at most.
        A warning then lists the others, and `attrs["omitted"]` of the result maps each to its reason.
    null_model : {"curveball", "patefield"}, optional
        The model of `sample_null_graphs` to compare with. Weighted statistics require "patefield".
    n_samples : int, default 1000
        The number of null graphs.
    seed : int, default 0
        The random seed of the null model and of the search for modularity.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        The values, indexed by name. With `null_model`, a table with the columns `observed`, `null_mean`,
        `null_std`, `z` and `p`, which is two-sided. An undefined value is NaN.

    Raises
    ------
    InputError
        If the graph has no positive edge, or one of `names` does not apply to its weights or to `null_model`.

    References
    ----------
    Robins, G. and Alexander, M. (2004). Small worlds among interlocking directors. Computational and
    Mathematical Organization Theory, 10, 69-94.

    Opsahl, T. (2013). Triadic closure in two-mode networks. Social Networks, 35(2), 159-167.

    Almeida-Neto, M., Guimarães, P., Guimarães, P. R., Loyola, R. D. and Ulrich, W. (2008). A consistent
    metric for nestedness analysis in ecological systems. Oikos, 117(8), 1227-1239.

    Almeida-Neto, M. and Ulrich, W. (2011). A straightforward computational approach for measuring
    nestedness using quantitative matrices. Environmental Modelling and Software, 26(2), 173-178.

    Blüthgen, N., Menzel, F. and Blüthgen, N. (2006). Measuring specialization in species interaction
    networks. BMC Ecology, 6, 9.

    Barber, M. J. (2007). Modularity and community detection in bipartite networks. Physical Review E, 76,
    066102.

    Examples
    --------
    >>> g = Bipartite.from_matrix([[1, 1, 1], [1, 1, 0], [1, 0, 0]])
    >>> compute_statistics(g, ["nodf", "butterflies"]).to_dict()
    {'nodf': 100.0, 'butterflies': 1.0}
    """
    get_side(g, "left")
    check_count("seed", seed, 0, required=True)
    if null_model is not None:
        check_null_model(g, null_model, n_samples, seed)
    graph = g.positive
    if not graph.n_edges:
        raise InputError("The graph has no edge of positive weight, so it has no statistics.")
    for side in ("left", "right"):
        if not get_side(graph, side).matrix.lengths.all():
            graph = graph.filter(side, min_degree=1)
    # The observed and null graphs get the same search for modularity, or the z-score would be biased.
    restarts = None if null_model is None else _NULL_RESTART_COUNT
    observed = Sample(graph, sum(g.shape) - sum(graph.shape), seed, restarts)

    omitted: dict[str, str] = {}
    if names is None:
        selected, omitted = _select_defaults(g, observed, null_model, n_samples)
    else:
        selected = _check_names(g, names, null_model)
    values = pd.Series(_evaluate(observed, selected), pd.Index(selected, name="statistic"), name="value")
    result: pd.Series | pd.DataFrame = values
    if null_model is not None:
        null_values = []
        with _choose_backend(graph, n_samples), progress_bar("Sampling the null model", n_samples) as advance:
            for null_graph in sample_null_graphs(graph, null_model, n_samples, seed):
                null_values.append(_evaluate(replace(observed, graph=null_graph), selected))
                advance(1)
        result = _compare_with_null(values, pd.DataFrame(null_values, columns=values.index))
    result.attrs["omitted"] = omitted
    return result


def _choose_backend(g: Bipartite, n_samples: int) -> AbstractContextManager[object]:
    """Use the kernels if the samples together are a large job. "auto" would judge each sample alone."""
    is_large = g.n_edges * n_samples > _KERNEL_EDGE_THRESHOLD
    return config_context(backend="numba") if is_large and get_config().backend == "auto" else nullcontext()


def _evaluate(sample: Sample, names: list[str]) -> Floats:
    return np.array([STATISTICS[name].compute(sample) for name in names], np.float64)


def _find_conflict(g: Bipartite, name: str, null_model: str | None) -> str | None:
    """Return the reason that a statistic does not apply to the weights of `g`, if there is one."""
    weights = g.biadjacency.weights
    if not STATISTICS[name].uses_weights or weights is None:
        return None
    if (weights < 0).any():
        return "some weights are negative"
    if null_model == "curveball" and _is_weighted(g):
        return (
            f"{format_option('null_model', 'curveball')} discards the weights, "
            f"whereas {format_option('null_model', 'patefield')} keeps their totals"
        )
    if name == "h2_prime" and not has_integer_weights(g.biadjacency):
        return "the weights are not all integers, which 'h2_prime_continuous' allows"
    return None


def _is_weighted(g: Bipartite) -> bool:
    weights = g.positive.biadjacency.weights
    return weights is not None and bool((weights != 1).any())


def _check_names(g: Bipartite, names: str | Iterable[str], null_model: str | None) -> list[str]:
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not names:
        raise InputError(f"{format_option('names')} must list at least one statistic, got none.")
    for name in names:
        check_choice("names", name, STATISTICS)
        if STATISTICS[name].uses_weights and name != "modularity":
            check_weights_read(g, f"The statistic {name!r}")
        if conflict := _find_conflict(g, name, null_model):
            raise InputError(f"The statistic {name!r} does not apply: {conflict}.")
    return list(dict.fromkeys(names))


def _select_defaults(
    g: Bipartite, observed: Sample, null_model: str | None, n_samples: int
) -> tuple[list[str], dict[str, str]]:
    """Return the statistics that apply and are affordable, and the reason for omitting each other one."""
    # Without weights, the two modularities are equal and the other weighted statistics say nothing.
    candidates = [
        name
        for name, statistic in STATISTICS.items()
        if _is_weighted(g) or name == "modularity" or not (statistic.uses_weights or "modularity" in name)
    ]
    graph_count = 1 if null_model is None else n_samples + 1
    omitted, names_by_reason = {}, defaultdict(list)
    for name in candidates:
        reason = _find_conflict(g, name, null_model)
        seconds = graph_count * STATISTICS[name].estimate_seconds(observed)
        if reason is None and seconds > _DEFAULT_BUDGET_SECONDS and name not in _NULL_BASELINE:
            reason = f"slow at this size unless requested with {format_option('names')}"
        if reason is not None:
            omitted[name] = reason
            names_by_reason[reason].append(name)
    if (unread_columns := g.unused_numeric_columns) and g.biadjacency.weights is None:
        reason = f"the graph has no weights, unless read with {format_option('weight', unread_columns[0])}"
        names_by_reason[reason] = [n for n, s in STATISTICS.items() if s.uses_weights and n not in candidates]
        omitted |= dict.fromkeys(names_by_reason[reason], reason)
    if omitted:
        emit_warning(
            " ".join(f"Omitted {', '.join(names)}: {why}." for why, names in names_by_reason.items())
        )
    return [name for name in candidates if name not in omitted], omitted


def _compare_with_null(observed: pd.Series, samples: pd.DataFrame) -> pd.DataFrame:
    """Summarize the samples in which each statistic is defined. The p-value counts the observed graph too."""
    differences = samples - observed
    differences = differences.mask(differences.abs() <= ROUNDING_TOLERANCE * observed.abs(), 0)
    tail_counts = np.minimum((differences >= 0).sum(), (differences <= 0).sum())
    sample_counts, deviations = differences.count(), samples.std()
    deviations = deviations.mask(deviations <= ROUNDING_TOLERANCE * samples.mean().abs(), 0)
    return pd.DataFrame(
        {
            "observed": observed,
            "null_mean": samples.mean(),
            "null_std": deviations,
            "z": -differences.mean() / deviations.where(deviations > 0),
            "p": (2 * (tail_counts + 1) / (sample_counts + 1).where(sample_counts > 0)).clip(upper=1),
        }
    )
