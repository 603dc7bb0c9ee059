"""Conversion of each input type of `heatmap` to an ordered dense matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy import sparse

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes
from twomode.plot.scene import (
    NodeLimit,
    extract_dense_block,
    order_biadjacency,
    order_by_nestedness,
    order_square_matrix,
    select_bipartite_subgraph,
    select_subgraph,
)
from twomode.projection import Projection
from twomode.recommender import Recommender
from twomode.runtime import Bools, Floats, Ints
from twomode.sparse import Csr, select_top_k

type _Matrix = NDArray[np.generic] | pd.DataFrame | sparse.csr_array
type HeatmapSource = Projection | Bipartite | Recommender | _Matrix


@dataclass(frozen=True)
class HeatmapData:
    row_nodes: Nodes
    col_nodes: Nodes
    rows: Ints  # node indices, from top to bottom
    cols: Ints
    values: Floats  # NaN for a missing entry
    value_name: str
    title: str
    note: str
    seen: Bools | None = None  # for scores: the cells that are edges of the graph


def build_heatmap_data(
    source: HeatmapSource,
    node_limit: NodeLimit,
    onto: str | None,
    measure: str | None,
    params: Mapping[str, float] | None,
) -> HeatmapData:
    should_project = not (onto is None and measure is None and params is None)
    if isinstance(source, Projection) or should_project:
        if not isinstance(source, Projection | Bipartite):
            raise InputError(
                f"onto, measure and params require source to be a graph, got {type(source).__name__}."
            )
        subgraph = select_subgraph(source, node_limit, onto, measure, params)
        order = order_square_matrix(subgraph.weights)
        nodes, node_indices, values = (
            subgraph.nodes,
            subgraph.node_indices[order],
            subgraph.weights[np.ix_(order, order)],
        )
        note = f"{subgraph.note} {'Links run from row to column.' * subgraph.directed}".strip()
        return HeatmapData(
            nodes, nodes, node_indices, node_indices, values, subgraph.measure, subgraph.title, note
        )
    if isinstance(source, Recommender):
        return _select_scores(source, node_limit)
    if isinstance(source, Bipartite):
        return _select_weights(source, node_limit, "weight")
    if isinstance(source, pd.DataFrame) and {"user", "item", "score"} <= set(source.columns):
        # These ids come from a graph, so they must bypass the normalization of `tm.read`.
        edges = zip(*(source[name].tolist() for name in ("user", "item", "score")), strict=True)
        data = _select_weights(Bipartite.from_edges(edges, left="user", right="item"), node_limit, "score")
        return replace(data, title="Recommendation scores")
    if hasattr(source, "tocsr") or isinstance(source, np.ndarray | pd.DataFrame):
        g = Bipartite.from_matrix(_fill_missing(source), left="row", right="column")
        return replace(_select_weights(g, node_limit, "value"), title="")
    raise InputError(
        "source must be a Projection, a Bipartite graph, a Recommender, a table of recommendations "
        f"or a matrix, got {type(source).__name__}."
    )


def sort_by_nestedness(data: HeatmapData) -> HeatmapData:
    """Sort the rows and columns by descending degree."""
    rows, cols = order_by_nestedness(data.values)
    cells = np.ix_(rows, rows if data.row_nodes is data.col_nodes else cols)
    return replace(
        data,
        rows=data.rows[rows],
        cols=data.cols[cells[1].ravel()],
        values=data.values[cells],
        note=f"{data.note} Rows and columns are sorted by their number of links.".strip(),
        seen=None if data.seen is None else data.seen[cells],
    )


def _fill_missing(matrix: _Matrix) -> _Matrix:
    """Replace NaN, which marks a missing edge in a pivot table, with 0."""
    if isinstance(matrix, np.ndarray) and matrix.dtype.kind == "f":
        return np.where(np.isnan(matrix), 0, matrix)
    if isinstance(matrix, pd.DataFrame) and all(dtype.kind in "fiu" for dtype in matrix.dtypes):
        return matrix.fillna(0)
    return matrix


def _select_weights(g: Bipartite, node_limit: NodeLimit, value_name: str) -> HeatmapData:
    rows, cols, note = select_bipartite_subgraph(g, node_limit)
    return _reorder_cells(
        g, rows, cols, extract_dense_block(g.biadjacency, rows, cols), value_name, " by ".join(g.sides), note
    )


def _select_scores(model: Recommender, node_limit: NodeLimit) -> HeatmapData:
    g = model.graph
    users = np.sort(select_top_k(g.biadjacency.deg, node_limit.get_drawn_count(len(g.left))))
    scores = model.scores(g.left.ids.take(users))
    items = np.sort(select_top_k(scores.sum(0), node_limit.get_drawn_count(len(g.right))))
    descriptions = [
        f"the {len(selected):,} {kind} of {len(nodes):,} {nodes.name} nodes"
        for selected, kind, nodes in ((users, "most active", g.left), (items, "highest-scored", g.right))
        if len(selected) < len(nodes)
    ]
    note = (
        f"Showing {' and '.join(descriptions)}. " * bool(descriptions)
        + "A dot marks an edge that is already there."
    )
    values = extract_dense_block(Csr.from_scipy(scores), np.arange(len(users)), items)
    data = _reorder_cells(g, users, items, values, "score", "Recommendation scores", note)
    return replace(data, seen=~np.isnan(extract_dense_block(g.biadjacency, data.rows, data.cols)))


def _reorder_cells(
    g: Bipartite, rows: Ints, cols: Ints, values: Floats, value_name: str, title: str, note: str
) -> HeatmapData:
    row_order, column_order = order_biadjacency(values)
    return HeatmapData(
        g.left,
        g.right,
        rows[row_order],
        cols[column_order],
        values[np.ix_(row_order, column_order)],
        value_name,
        title,
        note,
    )
