"""What NetworkX is told about the backend. This runs at every `import networkx`, so it imports nothing."""

PROJECTIONS = (
    "projected_graph",
    "weighted_projected_graph",
    "collaboration_weighted_projected_graph",
    "overlap_weighted_projected_graph",
    "generic_weighted_projected_graph",
)
METRICS = (
    "birank",
    "bipartite_average_clustering",
    "butterflies",
    "latapy_clustering",
    "robins_alexander_clustering",
)
FUNCTIONS = PROJECTIONS + METRICS


def backend_info() -> dict[str, object]:
    return {
        "backend_name": "twomode",
        "project": "twomode",
        "package": "twomode",
        "short_summary": "Fast bipartite projections, clustering coefficients, butterfly counts and BiRank.",
        "functions": {name: {} for name in FUNCTIONS},
    }
