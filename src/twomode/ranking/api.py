"""`rank_nodes`: validate the options, run a method, and label its scores."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Side, check_positive_weights, check_weights_read, get_side
from twomode.ranking.propagation import NORMALIZATIONS, compute_hits, propagate_scores
from twomode.ranking.seeds import Seeds, build_priors
from twomode.runtime import Floats, Ints, check_choice, check_count, check_number, format_option
lazy from twomode.engine import compute_core_numbers, count_butterflies
lazy from twomode.ranking.clustering import compute_latapy_clustering
lazy from twomode.ranking.complexity import check_specializations, compute_complexity_indices, compute_fitness
lazy from twomode.ranking.specialization import compute_d_prime

_DEFAULT_DAMPING = 0.85
_FITNESS_METHODS = ("fitness", "complexity")
_WEIGHTED_METHODS = (*NORMALIZATIONS, "hits", "d_prime")

# The methods without options. A result may continue with the scores of the other side.
_SCORERS: dict[str, Callable[[Side], Floats | Ints]] = {
    "hits": lambda side: compute_hits(side.graph.biadjacency)[not side.is_left],
    "degree": lambda side: side.matrix.lengths,
    "strength": lambda side: side.matrix.strength,
    "core_number": lambda side: compute_core_numbers(side.matrix, side.other.matrix),
    "butterflies": lambda side: count_butterflies(side.matrix, side.other.matrix),
    "clustering": lambda side: compute_latapy_clustering(side.matrix, side.other.matrix),
    "d_prime": lambda side: compute_d_prime(side.matrix),
    "eci": lambda side: compute_complexity_indices(side)[0],
    "pci": lambda side: compute_complexity_indices(side.other)[1],
}
METHODS = (*NORMALIZATIONS, *_SCORERS, *_FITNESS_METHODS)


def rank_nodes(
    g: Bipartite,
    side: str,
    method: str = "birank",
    seeds: Seeds | None = None,
    *,
    seed_side: str | None = None,
    damping: float | None = None,
    iterations: int | None = None,
) -> pd.Series:
    """Score the nodes of one side, and sort them from the highest score.

    Parameters
    ----------
    g : Bipartite
        The graph.
    side : str
        The side to rank: its name, or "left" or "right".
    method : str, default "birank"
        "birank", "cohits", "pagerank", "hits", "strength" and "d_prime" use the weights. "degree",
        "core_number", "butterflies" and "clustering" (Latapy's) use only the positive edges. So do "eci"
        and "fitness", for which `side` holds the economies, and "pci" and "complexity", for the products.
        These four need an unweighted graph, or the result of `g.reweight("rca").filter(min_weight=1)`.
    seeds : id, list of ids, dict or Series, optional
        The nodes that personalize "birank", "cohits" or "pagerank", or a weight for each. A Series that is
        named after a side lists ids of that side; any other Series maps ids to weights.
    seed_side : str, optional
        The side of `seeds`. By default it is `side`, unless only the other side has any of the ids.
    damping : float, optional
        For those three methods, the share of a score that comes from neighbors. The default is 0.85.
    iterations : int, optional
        For "fitness" and "complexity", a fixed number of updates. By default they run to convergence.

    Returns
    -------
    pandas.Series
        The scores, indexed by id and named after `method`. Ties are in id order. An undefined score, such
        as the d' of an isolated node, is NaN and comes last.

    Raises
    ------
    InputError
        If an option does not apply to `method`, a weighted method meets a negative weight, economic
        complexity meets raw weights or a disconnected graph, or an iteration does not converge.

    References
    ----------
    He, X., Gao, M., Kan, M.-Y. and Wang, D. (2017). BiRank: towards ranking on bipartite graphs. IEEE
    Transactions on Knowledge and Data Engineering, 29(1), 57-71.

    Deng, H., Lyu, M. R. and King, I. (2009). A generalized Co-HITS algorithm and its application to
    bipartite graphs. KDD, 239-248.

    Latapy, M., Magnien, C. and Del Vecchio, N. (2008). Basic notions for the analysis of large two-mode
    networks. Social Networks, 30(1), 31-48.

    Blüthgen, N., Menzel, F. and Blüthgen, N. (2006). Measuring specialization in species interaction
    networks. BMC Ecology, 6, 9.

    Hidalgo, C. A. and Hausmann, R. (2009). The building blocks of economic complexity. PNAS, 106(26),
    10570-10575.

    Tacchella, A., Cristelli, M., Caldarelli, G., Gabrielli, A. and Pietronero, L. (2012). A new metrics for
    countries' fitness and products' complexity. Scientific Reports, 2, 723.

    Examples
    --------
    >>> g = Bipartite.from_edges([("Ava", "jam"), ("Ava", "tea"), ("Bo", "tea")], right="product")
    >>> rank_nodes(g, "product", "pagerank").round(3).to_dict()
    {'tea': 0.325, 'jam': 0.175}
    """
    ranked = get_side(g, side, "side")
    check_choice("method", method, METHODS)
    _check_options(method, seeds, seed_side, damping, iterations)
    if method in ("strength", "d_prime"):
        check_weights_read(g, f"The method {method!r}")
    if method in ("eci", "pci", *_FITNESS_METHODS):
        check_specializations(g, method)
    if method in _WEIGHTED_METHODS:
        check_positive_weights(g, f"the method {method!r}", allow_zero=True)
    ranked = ranked if method == "strength" else ranked.positive

    scores: Floats | Ints
    if method in NORMALIZATIONS:
        priors = None if seeds is None else build_priors(ranked, seeds, seed_side)
        damping = _DEFAULT_DAMPING if damping is None else damping
        scores = propagate_scores(ranked.graph.biadjacency, method, priors, damping)[not ranked.is_left]
    elif method == "fitness":
        scores = compute_fitness(ranked, iterations)[0]
    elif method == "complexity":
        scores = compute_fitness(ranked.other, iterations)[1]
    else:
        scores = _SCORERS[method](ranked)[: len(ranked.nodes)]
    order = np.argsort(-scores, kind="stable")
    return pd.Series(scores[order], ranked.nodes.take_ids(order).rename(ranked.nodes.name), name=method)


def _check_options(
    method: str, seeds: Seeds | None, seed_side: str | None, damping: float | None, iterations: int | None
) -> None:
    for name, value, methods in (
        ("seeds", seeds, NORMALIZATIONS),
        ("damping", damping, NORMALIZATIONS),
        ("iterations", iterations, _FITNESS_METHODS),
    ):
        if value is not None and method not in methods:
            raise InputError(
                f"{format_option(name)} applies to the methods {', '.join(map(repr, methods))}, "
                f"got {format_option('method', method)}."
            )
    if seed_side is not None and seeds is None:
        raise InputError(f"{format_option('seed_side')} requires {format_option('seeds')}.")
    check_count("iterations", iterations)
    check_number("damping", damping)
    if damping is not None and not 0 <= damping < 1:
        raise InputError(f"{format_option('damping')} must be at least 0 and less than 1, got {damping!r}.")
