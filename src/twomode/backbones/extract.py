"""Backbone extraction: validate the arguments, run a null model's test, and build the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from twomode.backbones.criterion import Criterion
from twomode.backbones.degree_classes import run_degree_class_test
from twomode.backbones.disparity import run_disparity_test
from twomode.backbones.distributions import Hypergeometric, PoissonBinomial
from twomode.backbones.fdsm import DEFAULT_TRIALS, run_fdsm_test
from twomode.backbones.result import MODELS, Backbone
from twomode.errors import InputError
from twomode.formula import parse_formula
from twomode.graph import Bipartite, Side, get_side
from twomode.projection import ProjectionOptions, Projector, drop_isolated_nodes, select_edges
from twomode.runtime import check_choice, check_count, emit_warning, format_option
from twomode.sparse import Csr


def backbone(
    g: Bipartite,
    onto: str,
    model: str = "sdsm",
    *,
    alpha: float = 0.05,
    correction: str = "fdr",
    family: str = "all",
    signed: bool = False,
    measure: str = "count",
    params: Mapping[str, float] | None = None,
    trials: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Backbone:
    """Project onto side `onto`, and keep the edges that are stronger than a null model expects.

    Parameters
    ----------
    g : Bipartite
        The graph. Only "disparity" can use its weights.
    onto : str
        The side whose nodes are linked.
    model : {"sdsm", "fdsm", "hypergeometric", "disparity"}
        The null model. "sdsm" preserves both sides' degrees on average, "fdsm" preserves them exactly, and
        "hypergeometric" preserves only the pair's degrees. "disparity" splits a node's strength at random.
    alpha : float
        Keep the edges whose q-value is at most this.
    correction : {"fdr", "holm", "bonferroni", "none"}
        The multiple-testing correction. "fdr" is Benjamini-Hochberg.
    family : {"all", "sharing"}
        Correct for all pairs, or only for those with a common neighbor.
    signed : bool
        Test both tails, and also keep pairs with significantly few common neighbors, with `sign` -1.
    measure : str
        For "disparity": the edge weights, as a name or formula that is never negative.
    params : mapping, optional
        Values for the formula's parameters.
    trials : int, optional
        For "fdsm": the number of randomized graphs, 1,000 by default.
    seed : int
        For "fdsm": the random seed.
    threads : int, optional
        Defaults to the CPUs that the process may use. The result does not depend on it.
    progress : bool, optional
        Show a progress bar. By default, long work shows one in a terminal or notebook.

    Returns
    -------
    Backbone
        A projection of the significant edges, with their p-values and q-values.

    Raises
    ------
    InputError
        If an argument is invalid, or does not apply to `model`.
    TooLargeError
        If the backbone would not fit in memory.

    References
    ----------
    Neal, Domagalski and Sagan (2021). Comparing alternatives to the fixed degree sequence model for
    extracting the backbone of bipartite projections. Scientific Reports 11, 23929.

    Serrano, Boguna and Vespignani (2009). Extracting the multiscale backbone of complex weighted networks.
    PNAS 106(16), 6483-6488.

    Examples
    --------
    Two groups of six nodes each have twenty neighbors of their own, and all share one more:

    >>> import twomode as tm
    >>> edges = [(u, z) for u in range(12) for z in range(41) if u // 6 == z // 20 or z == 40]
    >>> b = tm.backbone(tm.Bipartite.from_edges(edges), onto="left")
    >>> b.n_edges_before, b.n_edges, list(b.to_pandas().columns)
    (66, 30, ['source', 'target', 'weight', 'p_value', 'q_value'])
    """
    side = get_side(g, onto)
    check_choice("model", model, MODELS)
    check_count("trials", trials)
    check_count("seed", seed, 0, required=True)
    criterion = Criterion(alpha, correction, family, bool(signed))
    formula = parse_formula(measure, params)
    if model != "disparity" and formula.tree != parse_formula("count").tree:
        raise InputError(
            f"{format_option('model', model)} tests counts of shared neighbors, so it cannot use "
            f"{format_option('measure', measure)}. Omit the measure, "
            f"or use {format_option('model', 'disparity')}."
        )
    if model == "disparity" and signed:
        raise InputError(
            f"{format_option('signed', True)} cannot be combined with {format_option('model', model)}, "
            "which has no signed form. Use 'sdsm', 'fdsm' or 'hypergeometric'."
        )
    if model != "fdsm" and trials is not None:
        raise InputError(
            f"{format_option('model', model)} is exact and runs no trials. "
            f"Omit {format_option('trials')}, or use {format_option('model', 'fdsm')}."
        )

    side = select_edges(side, formula)
    # Isolated nodes belong neither to the population of a null model nor to the family of tests.
    active_side = Side(drop_isolated_nodes(side.graph), side.is_left)
    projector = Projector(active_side, ProjectionOptions(formula), threads=threads, progress=progress)
    if model == "fdsm":
        trials = int(trials or DEFAULT_TRIALS)
        test_result = run_fdsm_test(projector, criterion, trials, seed)
    elif model == "disparity":
        test_result = run_disparity_test(projector, criterion)
    else:
        test_result = run_degree_class_test(
            projector, criterion, PoissonBinomial if model == "sdsm" else Hypergeometric
        )

    edges, node_count = test_result.edges, len(side.nodes)
    if len(active_side.nodes) < node_count:
        node_indices = np.flatnonzero(side.matrix.lengths).astype(np.int32)
        edges = edges._replace(sources=node_indices[edges.sources], targets=node_indices[edges.targets])
    indptr = np.searchsorted(edges.sources, np.arange(node_count + 1, dtype=np.int32))
    columns: dict[str, Any] = {"p_value": edges.p_values, "q_value": test_result.q_values}
    result = Backbone(
        side.nodes,
        Csr(indptr, edges.targets, edges.weights, node_count),
        projector.directed,
        str(formula),
        columns | {"sign": edges.signs} if signed else columns,
        inputs=g.sources,
        other_side=side.other.nodes.name,
        model=model,
        criterion=criterion,
        n_edges_before=test_result.sharing_pair_count,
        n_tests=test_result.test_count,
        smallest_p=float(test_result.min_p_value),
        source=_describe_graph(active_side.graph, weights_ignored=model != "disparity"),
        trials=trials,
        seed=seed if model == "fdsm" else None,
    )
    if not result.n_edges:
        emit_warning(f"The backbone is empty. {result.why_empty()}")
    return result


def _describe_graph(g: Bipartite, weights_ignored: bool) -> str:
    sides = " and ".join(f"{len(nodes):,} {nodes.name}" for nodes in (g.left, g.right))
    note = ", weights ignored" if weights_ignored and g.biadjacency.weights is not None else ""
    return f"a bipartite network of {sides} nodes ({g.n_edges:,} edges{note})"
