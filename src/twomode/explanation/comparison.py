"""`tm.compare`: one node's nearest neighbors under several measures."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from twomode.errors import FormulaError, InputError
from twomode.explanation.projection_row import ProjectionRow, get_node_index, parse_measure
from twomode.formula import Formula
from twomode.graph import Bipartite, Side, get_side, join_node_attributes, to_id_list
from twomode.projection import FunctionMeasure, Measure, select_edges
from twomode.runtime import Floats, Ints, check_count, suggest_matches
from twomode.sparse import select_top_k

DEFAULT_MEASURES = ("count", "newman", "jaccard")


def compare(
    g: Bipartite,
    node: Hashable,
    onto: str,
    measures: Measure | Iterable[Measure] | Mapping[str, Measure] | None = None,
    *,
    n: int | None = 10,
    params: Mapping[str, float] | None = None,
    min_shared: int = 1,
) -> pd.DataFrame:
    """List the nodes most similar to `node`, with the value and rank of each measure side by side.

    A node is listed if it is among the first `n` under any measure. Only this node's row of the projection
    is computed. Where only negative weights link a pair, a measure that ignores them has a missing value.

    Parameters
    ----------
    g : Bipartite
        The graph.
    node : hashable
        The id of the source, which is `u` in a formula.
    onto : str
        The side that `node` is on.
    measures : str, callable, list or dict, optional
        Names, formulas or functions. The keys of a dict name the columns. The default is count, newman
        and jaccard.
    n : int or None
        How many nodes each measure contributes. None lists all that share a neighbor with `node`.
    params : mapping, optional
        Values for the formulas' parameters.
    min_shared : int
        Rank only nodes that share at least this many neighbors with `node`.

    Returns
    -------
    pandas.DataFrame
        `target`, then a value and a rank for each measure. Rows are sorted by the first measure, and ties
        by the next. Equal values have the same rank.

    Raises
    ------
    UnknownIdError
        If `node` is not on the side `onto`.
    FormulaError
        If a measure is invalid, or no measure uses one of `params`.

    Examples
    --------
    >>> import twomode as tm
    >>> tm.compare(tm.datasets.shoppers(), "Ava", onto="customer", measures=["jaccard", "newman"], n=3)
       target  jaccard  jaccard rank    newman  newman rank
    0  Sophia     0.75             1  0.642857            1
    1    Alex     0.60             2  0.642857            1
    2    Emma     0.60             2  0.535714            3
    """
    check_count("n", n)
    check_count("min_shared", min_shared)
    side = get_side(g, onto)
    measure_by_label = _label_measures(DEFAULT_MEASURES if measures is None else measures, params)
    targets, values = _score_targets(
        side, get_node_index(side, node), measure_by_label.values(), min_shared or 1
    )
    sorted_negated = np.sort(-values)  # NaN sorts last
    is_listed = np.zeros(len(targets), np.bool_)
    for scores in values:
        scored = np.flatnonzero(~np.isnan(scores))
        is_listed[scored[select_top_k(scores[scored], n)]] = True
    rows = np.flatnonzero(is_listed)
    rows = rows[np.lexsort(-values[::-1, rows])]
    table: dict[str, object] = {"target": side.nodes.ids.take(targets[rows])}
    for label, scores, negated in zip(measure_by_label, values[:, rows], sorted_negated, strict=True):
        ranks, is_missing = np.searchsorted(negated, -scores) + 1, np.isnan(scores)
        table |= {
            label: scores,
            f"{label} rank": pd.arrays.IntegerArray(ranks, is_missing) if is_missing.any() else ranks,
        }
    return join_node_attributes(pd.DataFrame(table, copy=False), {"target": side.nodes})


def _score_targets(
    side: Side, source: int, measures: Collection[Formula | FunctionMeasure], min_shared: int
) -> tuple[Ints, Floats]:
    """Return the targets of `source` under any measure, and one row of scores per measure (NaN: no edge)."""
    sides = [select_edges(side, measure) for measure in measures]
    side_by_graph = {view.graph: view for view in sides}
    row_by_graph = {
        graph: ProjectionRow.for_all_targets(view, source, min_shared)
        for graph, view in side_by_graph.items()
    }
    targets: Ints = reduce(np.union1d, (row.targets for row in row_by_graph.values()))
    values = np.full((len(measures), len(targets)), np.nan)
    for measure_values, measure, view in zip(values, measures, sides, strict=True):
        row = row_by_graph[view.graph]
        columns = slice(None) if len(row.targets) == len(targets) else targets.searchsorted(row.targets)
        measure_values[columns] = row.compute_scores(measure)
    return targets, values


def _label_measures(
    measures: Measure | Iterable[Measure] | Mapping[str, Measure], params: Mapping[str, float] | None
) -> dict[str, Formula | FunctionMeasure]:
    """Parse the measures, and give each a unique column name."""
    entries: Iterable[tuple[str | None, Any]] = (
        measures.items()
        if isinstance(measures, Mapping)
        else [(None, entry) for entry in to_id_list(measures)]
    )
    measure_by_label: dict[str, Formula | FunctionMeasure] = {}
    used_labels = {"target"}
    for column_name, entry in entries:
        measure = parse_measure(entry, params, allow_unused_params=True)
        if column_name is None and measure in measure_by_label.values():
            continue
        label = base_label = measure.label if column_name is None else str(column_name)
        while not used_labels.isdisjoint([label, f"{label} rank"]):
            label = f"{base_label} {len(measure_by_label) + 1}" if label == base_label else f"{label}'"
        measure_by_label[label] = measure
        used_labels |= {label, f"{label} rank"}
    if not measure_by_label:
        raise InputError("measures must name at least one measure, such as ['count', 'jaccard'].")
    check_params_used(measure_by_label.values(), params)
    return measure_by_label


def check_params_used(
    measures: Iterable[Formula | FunctionMeasure], params: Mapping[str, float] | None
) -> None:
    """Raise FormulaError if `params` has a key that none of the `measures` uses."""
    known_params = {key for entry in measures if isinstance(entry, Formula) for key, _ in entry.params}
    for key in params or ():
        if key not in known_params:
            raise FormulaError(
                f"None of the measures has a parameter {key!r}.{suggest_matches(key, known_params)}"
            )
