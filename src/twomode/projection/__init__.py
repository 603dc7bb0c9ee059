"""One-mode projection: link the nodes of one side that have common neighbors.

`project` validates its arguments into `ProjectionOptions`, binds them to a graph in a `Projector`, which
calls the engine, and returns the rows as a `Projection`.
"""

from twomode.projection.api import project, project_batches
from twomode.projection.edge_batches import ENDPOINT_COLUMNS
from twomode.projection.edge_selection import (
    WeightSource,
    check_measure_weights,
    drop_isolated_nodes,
    select_edges,
)
from twomode.projection.execution import compute_projection, create_projector, stream_edges
from twomode.projection.function_measure import FunctionMeasure, GlobalStats, Measure, Pair
from twomode.projection.options import ProjectionOptions, parse_options
from twomode.projection.projector import Projector, build_diagonal, make_non_finite_error
from twomode.projection.result import SYMMETRIZE_METHODS, Projection, build_adjacency, to_edge_batches
from twomode.projection.size_checks import check_disk
from twomode.projection.strongest_edges import select_strongest_edges
lazy from twomode.projection.estimation import Estimate, estimate

__all__ = [
    "ENDPOINT_COLUMNS",
    "SYMMETRIZE_METHODS",
    "Estimate",
    "FunctionMeasure",
    "GlobalStats",
    "Measure",
    "Pair",
    "Projection",
    "ProjectionOptions",
    "Projector",
    "WeightSource",
    "build_adjacency",
    "build_diagonal",
    "check_disk",
    "check_measure_weights",
    "compute_projection",
    "create_projector",
    "drop_isolated_nodes",
    "estimate",
    "make_non_finite_error",
    "parse_options",
    "project",
    "project_batches",
    "select_edges",
    "select_strongest_edges",
    "stream_edges",
    "to_edge_batches",
]
