"""Convert a graph's edges to a DataFrame, or to an HTML preview."""

from collections.abc import Callable
from operator import call

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from twomode.graph.ids import to_string_index
from twomode.graph.node_tables import format_node_table_html
from twomode.graph.nodes import Nodes
from twomode.runtime import map_ordered
from twomode.sparse import Csr

_PREVIEW_EDGE_COUNT = 8
_PARALLEL_EDGE_THRESHOLD = 100_000


def build_edge_table(left: Nodes, right: Nodes, matrix: Csr) -> pd.DataFrame:
    """Return one row for each entry of `matrix`. The table shares no memory with it."""
    column_builders: list[Callable[[], object]] = [
        lambda: left.take_ids(matrix.get_entry_rows()),
        lambda: right.take_ids(matrix.indices),
        lambda: matrix.values if matrix.weights is None else matrix.weights.copy(),
    ]
    columns = map_ordered(call, column_builders, None if matrix.nnz > _PARALLEL_EDGE_THRESHOLD else 1)
    table = pd.DataFrame(dict(enumerate(columns)), copy=False)
    table.columns = to_string_index(pa.array([left.name, right.name, "weight"]))
    return table


def format_edge_preview(left: Nodes, right: Nodes, matrix: Csr, title: str) -> str:
    """Return the first edges, with their nodes' attributes, as an HTML table."""
    entries = np.arange(min(matrix.nnz, _PREVIEW_EDGE_COUNT))
    table = pd.DataFrame(
        {
            "_left": left.ids[np.searchsorted(matrix.indptr, entries, side="right") - 1],
            "_right": right.ids[matrix.indices[entries]],
            "weight": 1 if matrix.weights is None else matrix.weights[entries],
        }
    )
    # The sides' names are only headings, because a side may be named "weight".
    headings = {"_left": left.name, "_right": right.name}
    return format_node_table_html(table, {"_left": left, "_right": right}, title, matrix.nnz, headings)
