"""Preconditions on a graph's edge weights."""

from typing import Protocol

import numpy as np

from twomode.errors import InputError
from twomode.graph.build import format_edge_weight
from twomode.graph.nodes import Nodes
from twomode.runtime import choose_wording, format_option
from twomode.sparse import Csr


class WeightedGraph(Protocol):
    """The fields of `Bipartite` that the checks read. `Bipartite` itself imports this module."""

    @property
    def left(self) -> Nodes: ...
    @property
    def right(self) -> Nodes: ...
    @property
    def biadjacency(self) -> Csr: ...
    @property
    def unused_numeric_columns(self) -> tuple[str, ...]: ...


def check_weights_read(g: WeightedGraph, step: str) -> None:
    """Raise InputError if every weight is 1 and the input had a numeric column that was not read.

    `step` is the subject of the message, such as "The measure 'weighted_cosine'".
    """
    if (columns := g.unused_numeric_columns) and g.biadjacency.weights is None:
        names = ", ".join(map(repr, columns))
        unused = f"columns {names} were" if len(columns) > 1 else f"column {names} was"
        raise InputError(
            f"{step} reads edge weights, but every weight is 1 and the numeric {unused} not used. "
            f"Read the input with {format_option('weight', columns[0])}, "
            f"or with {format_option('weight', False)} to keep weights of 1."
        )


def check_positive_weights(g: WeightedGraph, step: str, allow_zero: bool = False) -> None:
    """Raise InputError for the first weight that is negative, or 0 unless `allow_zero` is set."""
    weights = g.biadjacency.weights
    if weights is None:
        return
    is_valid = weights >= 0 if allow_zero else weights > 0
    if not is_valid.all():
        threshold = f"{weights[weights > 0].min(initial=1.0):.15g}"
        remedy = choose_wording(f"g.filter(min_weight={threshold})", f"--min-edge-weight {threshold}")
        raise InputError(
            f"{format_edge_weight(g.biadjacency, g.left, g.right, int(np.argmin(is_valid)))}, "
            f"but {step} needs {'weights of 0 or more' if allow_zero else 'positive weights'}. "
            f"Drop such edges with {remedy}."
        )
