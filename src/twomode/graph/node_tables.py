"""Join node attributes to result tables, and format those tables for display."""

import shutil
from collections.abc import Hashable, Mapping

lazy import pandas as pd

from twomode.display import (
    escape_control_characters,
    find_name_column,
    format_cell,
    format_html_table,
    format_text_table,
    measure_table_width,
)
from twomode.graph.nodes import Nodes


def get_attribute_columns(column: str, nodes: Nodes) -> dict[str, pd.Series]:
    """Return each attribute under its name in a table whose `column` holds the ids of `nodes`."""
    attributes = () if nodes.attributes is None else nodes.attributes.items()
    return {f"{column} {name}": values for name, values in attributes}


def join_node_attributes(table: pd.DataFrame, nodes: Mapping[str, Nodes]) -> pd.DataFrame:
    """Append the node attributes of each id column. `nodes` maps those columns to their nodes.

    They come last because R's igraph, `cut` and `tm.read` take a file's first two columns as an edge.
    """
    added: dict[str, pd.api.extensions.ExtensionArray] = {}
    for column, side in nodes.items():
        missing = {
            key: values for key, values in get_attribute_columns(column, side).items() if key not in table
        }
        if missing and column in table:
            indices = side.find_indices(table[column])
            added |= {key: values.array.take(indices, allow_fill=True) for key, values in missing.items()}
    return pd.concat([table, pd.DataFrame(added, table.index)], axis=1) if added else table


def format_node_label(nodes: Nodes, node: Hashable) -> str:
    """Return the node's id, followed by its name if it has one."""
    column = find_name_column(nodes.ids, nodes.attributes)
    if column is None or nodes.attributes is None:
        return str(node)
    name = format_cell(nodes.attributes[column].iloc[nodes.get_index(node)]).strip()
    return f"{node} {name}" if name and name != str(node) else str(node)


def format_node_table(
    table: pd.DataFrame,
    nodes: Mapping[str, Nodes],
    title: str = "",
    total: int | None = None,
    headings: Mapping[str, str] | None = None,
) -> str:
    """Format `table` for a terminal. Attributes other than the name are omitted until the table fits."""
    width = shutil.get_terminal_size().columns
    optional_columns = [
        (name, f"{column} {name}")
        for column, side in nodes.items()
        if side.attributes is not None and column in table
        for name in side.attributes.columns.drop([find_name_column(side.ids, side.attributes)], "ignore")
    ]
    table, names, hidden = join_node_attributes(table, nodes), list(dict(optional_columns)), list[str]()
    while True:
        visible = _move_attributes_after_ids(
            table.drop(columns=[key for name, key in optional_columns if name in hidden]), nodes
        )
        visible = visible.rename(columns=headings or {})
        if not names or measure_table_width(visible) <= width:
            break
        hidden.insert(0, names.pop())
    text = format_text_table(visible, title, total=total, width=width)
    return f"{text}\nNo room for: {escape_control_characters(', '.join(hidden))}." if hidden else text


def format_node_table_html(
    table: pd.DataFrame,
    nodes: Mapping[str, Nodes],
    title: str = "",
    total: int | None = None,
    headings: Mapping[str, str] | None = None,
) -> str:
    """Format `table`, with all node attributes, for a notebook."""
    visible = _move_attributes_after_ids(join_node_attributes(table, nodes), nodes).rename(
        columns=headings or {}
    )
    return format_html_table(visible, title, total=total)


def _move_attributes_after_ids(table: pd.DataFrame, nodes: Mapping[str, Nodes]) -> pd.DataFrame:
    """Move each attribute column after its id column, and remove the prefix from its name."""
    attribute_columns = {
        column: [key for key in get_attribute_columns(column, side) if key in table]
        for column, side in nodes.items()
    }
    short_names = {
        key: key.removeprefix(f"{column} ") for column, keys in attribute_columns.items() for key in keys
    }
    if not short_names:
        return table
    order: list[str] = []
    for column in table.columns.drop(list(short_names)):
        order += [column, *attribute_columns.get(column, ())]
    return table[order].rename(columns=short_names)
