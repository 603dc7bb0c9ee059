"""Scores for the nodes of one side: centrality, cohesion, specialization and economic complexity."""

lazy from twomode.ranking.api import METHODS, rank_nodes
lazy from twomode.ranking.clustering import LATAPY_MEASURES, compute_latapy_clustering
lazy from twomode.ranking.propagation import compute_leading_vectors, solve_propagation
lazy from twomode.ranking.seeds import resolve_seed_texts
lazy from twomode.ranking.solvers import ConvergenceError
lazy from twomode.ranking.specialization import has_integer_weights

__all__ = [
    "LATAPY_MEASURES",
    "METHODS",
    "ConvergenceError",
    "compute_latapy_clustering",
    "compute_leading_vectors",
    "has_integer_weights",
    "rank_nodes",
    "resolve_seed_texts",
    "solve_propagation",
]
