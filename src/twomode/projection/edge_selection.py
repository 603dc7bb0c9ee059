"""Which of a graph's stored pairs are edges for a measure."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from twomode.formula import Formula
from twomode.graph import Bipartite, Side
from twomode.projection.function_measure import FunctionMeasure
from twomode.sparse import count_column_entries, select_columns


class WeightSource(Protocol):
    """A graph, or a Spark table of edges."""

    def _require_weights(self, step: str) -> None: ...


def check_measure_weights(source: WeightSource, measure: Formula | FunctionMeasure) -> None:
    """Raise InputError if a formula reads weights and the input's numeric column was not read."""
    if isinstance(measure, Formula) and measure.reads_weights:
        source._require_weights(f"The measure {measure.label!r}")


def select_edges(side: Side, measure: Formula | FunctionMeasure) -> Side:
    """Return `side` with only the edges that `measure` uses, after `check_measure_weights`.

    A weight of 0 is never an edge, and a negative weight is one only for a measure that `is_signed`.
    """
    check_measure_weights(side.graph, measure)
    return side.nonzero if measure.is_signed else side.positive


def drop_isolated_nodes(g: Bipartite) -> Bipartite:
    """Return `g` without the nodes that have no stored pair."""
    left_indices, right_mask = np.flatnonzero(g.biadjacency.lengths), count_column_entries(g.biadjacency) > 0
    if len(left_indices) < len(g.left):
        g = replace(g, left=g.left.take(left_indices), biadjacency=g.biadjacency.take(left_indices))
    if not right_mask.all():
        g = replace(
            g,
            right=g.right.take(np.flatnonzero(right_mask)),
            biadjacency=select_columns(g.biadjacency, right_mask),
        )
    return g
