"""The NetworkX backend "twomode": bipartite projections and metrics, with NetworkX's behavior, on the engine.

The backend has no graph type of its own. It reads the NetworkX graph in place, and so sees every attribute,
also those that NetworkX does not ask a converter to keep.
"""

from twomode.nx_backend.dispatch import can_run, should_run
from twomode.nx_backend.metrics import (
    bipartite_average_clustering,
    birank,
    butterflies,
    latapy_clustering,
    robins_alexander_clustering,
)
from twomode.nx_backend.projections import (
    collaboration_weighted_projected_graph,
    generic_weighted_projected_graph,
    overlap_weighted_projected_graph,
    projected_graph,
    weighted_projected_graph,
)

__all__ = [
    "bipartite_average_clustering",
    "birank",
    "butterflies",
    "can_run",
    "collaboration_weighted_projected_graph",
    "convert_from_nx",
    "convert_to_nx",
    "generic_weighted_projected_graph",
    "latapy_clustering",
    "overlap_weighted_projected_graph",
    "projected_graph",
    "robins_alexander_clustering",
    "should_run",
    "weighted_projected_graph",
]


def convert_from_nx[T](graph: T, *_: object, **__: object) -> T:
    return graph


def convert_to_nx[T](result: T, *_: object, **__: object) -> T:
    return result
