"""The backend's metrics. Their signatures, results and errors are those of `networkx.bipartite`."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import networkx as nx

# NetworkX loads this package for any function that a priority setting covers, so NumPy must load lazily.
lazy import numpy as np

from twomode.nx_backend.dispatch import clear_conversion_cache
lazy from twomode.engine import count_butterflies
lazy from twomode.metrics import compute_robins_alexander
lazy from twomode.nx_backend.edges import NxGraph
lazy from twomode.nx_backend.matrices import build_biadjacency, split_sides
lazy from twomode.ranking import (
    LATAPY_MEASURES,
    ConvergenceError,
    compute_latapy_clustering,
    compute_leading_vectors,
    solve_propagation,
)
lazy from twomode.runtime import Floats

type _Personalization = Mapping[Hashable, float] | None

_PERSONALIZED_DAMPING = 0.8


def latapy_clustering(
    G: NxGraph, nodes: Iterable[Hashable] | None = None, mode: str = "dot"
) -> dict[Hashable, float]:
    clear_conversion_cache(G)
    if (sides := split_sides(G)) is None:
        raise nx.NetworkXError("Graph is not bipartite")
    if mode not in LATAPY_MEASURES:
        raise nx.NetworkXError(f"mode must be 'dot', 'min' or 'max', got {mode!r}.")
    rows, columns, matrix, transpose = sides
    selected = dict.fromkeys(G if nodes is None else nodes)
    scores: dict[Hashable, float] = {}
    for side_nodes, matrices in ((rows, (matrix, transpose)), (columns, (transpose, matrix))):
        indices = [index for index, node in enumerate(side_nodes) if node in selected]
        if indices:
            sources = None if len(indices) == len(side_nodes) else np.array(indices)
            values = compute_latapy_clustering(*matrices, mode, sources).tolist()
            scores.update(zip(map(side_nodes.__getitem__, indices), values, strict=True))
    return {node: scores[node] for node in selected}


def bipartite_average_clustering(
    G: NxGraph, nodes: Collection[Hashable] | None = None, mode: str = "dot"
) -> float:
    scores, selected = latapy_clustering(G, nodes, mode), G if nodes is None else nodes
    return sum(scores[node] for node in selected) / len(selected)


def butterflies(G: NxGraph, nodes: Any = None) -> dict[Hashable, int]:
    clear_conversion_cache(G)
    if (sides := split_sides(G)) is None:
        return _call_networkx("butterflies", G, nodes)  # type: ignore[no-any-return]
    rows, columns, matrix, transpose = sides
    counts = dict(zip(rows + columns, count_butterflies(matrix, transpose).tolist(), strict=True))
    return {node: counts[node] for node in G.nbunch_iter(nodes)}


def robins_alexander_clustering(G: NxGraph) -> float:
    clear_conversion_cache(G)
    if (sides := split_sides(G)) is None:
        return float(_call_networkx("robins_alexander_clustering", G))
    _, _, matrix, transpose = sides
    return compute_robins_alexander(matrix, transpose, int(count_butterflies(matrix, transpose).sum()) // 4)


def birank(
    G: NxGraph,
    nodes: Iterable[Hashable],
    *,
    alpha: float | None = None,
    beta: float | None = None,
    top_personalization: _Personalization = None,
    bottom_personalization: _Personalization = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    weight: str | None = "weight",
) -> dict[Hashable, float]:
    clear_conversion_cache(G)
    top = dict.fromkeys(nodes)
    bottom = [node for node in G if node not in top]
    if not top or not bottom:
        raise nx.NetworkXAlgorithmError("BiRank requires at least one node in nodes, and one that is not.")
    top_prior, alpha = _build_prior(top, top_personalization, alpha, "alpha")
    bottom_prior, beta = _build_prior(bottom, bottom_personalization, beta, "beta")
    matrix = build_biadjacency(G, list(top), bottom, weight)
    try:
        if alpha == beta == 1:
            scores = compute_leading_vectors(matrix, 0.5, np.ones(len(top)), tol, max_iter)
        else:
            scores = solve_propagation(matrix, (top_prior, bottom_prior), (alpha, beta), 0.5, tol, max_iter)
    except ConvergenceError:
        raise nx.PowerIterationFailedConvergence(max_iter) from None
    return dict(zip([*top, *bottom], np.concatenate(scores).tolist(), strict=True))


def _build_prior(
    nodes: Collection[Hashable], personalization: _Personalization, damping: float | None, damping_name: str
) -> tuple[Floats, float]:
    """Return one side's prior scores, and its damping or the default."""
    personalization = personalization or {}
    if any(value < 0 for value in personalization.values()):
        raise nx.NetworkXAlgorithmError("Personalization values must be non-negative.")
    if damping is None:
        damping = _PERSONALIZED_DAMPING if any(personalization.values()) else 1
    if not 0 <= damping <= 1:
        raise nx.NetworkXAlgorithmError(f"{damping_name} must be in the interval [0, 1], got {damping!r}.")
    return np.array([personalization.get(node, 0) for node in nodes], np.float64), damping


def _call_networkx(name: str, *args: object) -> Any:
    """Run NetworkX's own function, for a graph that is not bipartite but that NetworkX accepts."""
    return getattr(nx.bipartite, name)(*args, backend="networkx")
