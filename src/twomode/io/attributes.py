"""Read node attributes from a column of the edge table, or from a separate table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, explain_surrogate_errors, get_side
from twomode.io.arrays import ArrowColumn
from twomode.io.database import Database, DatabaseRows, is_connection_string
from twomode.io.edges.raw_edges import check_scalar_columns
from twomode.io.edges.values import clean_ids
from twomode.io.input_files import InputFile, expand_glob, get_source_paths
from twomode.io.options import Column, ReadOptions, Source, TableLike
from twomode.io.readers.database import TABLE_PREFIX, read_database
from twomode.io.registry import TABLE_SUFFIXES
from twomode.io.sources import expand_sources, is_file, open_table
from twomode.runtime import Ints


@explain_surrogate_errors
def join_attributes(
    graph: Bipartite, side: str, source: Source, key: str | None = None, **options: Any
) -> Bipartite:
    """Add node attributes from a table in a file, as `Bipartite.with_attributes` does from a dataframe.

    Parameters
    ----------
    graph
        The graph.
    side
        The side that the table describes.
    source
        A path, a glob, an open file or a dataframe.
    key
        The column that holds the ids. By default, it is inferred.
    **options
        Keywords of `read`, such as `sep`, `encoding` and `sheet`.

    Returns
    -------
    Bipartite
        A copy of `graph` with the attributes.

    Raises
    ------
    InputError
        If the table cannot be read, or its keys do not match the ids.

    Examples
    --------
    >>> import io
    >>> graph = Bipartite.from_edges([("Ava", "tea"), ("Ava", "jam")])
    >>> table = io.StringIO("item,price\\ntea,3\\njam,4")
    >>> join_attributes(graph, "right", table).attributes("right").columns.tolist()
    ['price']
    """
    nodes, sources = get_side(graph, side, parameter="side").nodes, graph.sources
    frame: TableLike = source
    if is_file(source):
        files, file_options = expand_sources(source, ReadOptions(**options))
        frame, sources = _read_files(nodes, files, file_options), (*sources, *get_source_paths(files))
    if options.get("ignore_case") and isinstance(frame, pd.DataFrame) and nodes.ids.dtype == "str":
        frame = _match_key_case(frame, nodes)
    try:
        return replace(graph.with_attributes(side, frame, key), sources=sources)
    except InputError as error:
        name = Database(str(source)).name if is_connection_string(source) else source
        raise InputError(f"{name}: {error}" if is_file(source) else str(error)) from None


def join_database_attributes(
    graph: Bipartite, side: str, reference: str, sources: Sequence[object], ignore_case: bool
) -> Bipartite:
    """Join the table that `reference`, "table:NAME", names in the first database among `sources`."""
    databases = [source.database for source in sources if isinstance(source, DatabaseRows)]
    if not databases:
        raise InputError(f"The attributes {reference!r} require a SQLite file or a PostgreSQL URL as input.")
    rows = read_database(databases[0], reference.removeprefix(TABLE_PREFIX), None)
    frame = _read_files(get_side(graph, side).nodes, [rows], ReadOptions())
    return join_attributes(graph, side, frame, ignore_case=ignore_case)


@explain_surrogate_errors
def read_node_table(nodes: Nodes, source: Source, **options: Any) -> pd.DataFrame:
    """Read the files that describe `nodes`. A first row that holds one of their ids is not a header."""
    return _read_files(nodes, *expand_sources(source, ReadOptions(**options)))


def _read_files(nodes: Nodes, files: Sequence[InputFile | TableLike], options: ReadOptions) -> pd.DataFrame:
    frames: list[pd.DataFrame] = []
    for file in files:
        table = open_table(file, options)
        if table.is_header_inferred and (nodes.match_indices(pd.Index(table.columns)) >= 0).any():
            table = open_table(file, replace(options, header=False))
        columns, _ = table.load_columns(range(len(table.columns)))
        frames.append(
            pa.table(list(map(clean_ids, columns)), table.columns).to_pandas(integer_object_nulls=True)
        )
    return pd.concat(frames, ignore_index=True)


def _match_key_case(frame: pd.DataFrame, nodes: Nodes) -> pd.DataFrame:
    """Rewrite the key of `frame` in the letter case of the graph's ids.

    The key is the column, or the index, that matches the most ids when case is ignored.
    """
    spellings = {text.casefold(): text for text in nodes.ids.tolist()}
    candidates = [frame.index.to_series(), *(column for _, column in frame.items())]
    matched = [column.map(lambda cell: spellings.get(str(cell).strip().casefold())) for column in candidates]
    key_index = int(np.argmax([column.nunique() for column in matched]))
    if not matched[key_index].nunique():
        return frame
    if key_index == 0:
        return frame.set_axis(pd.Index(matched[0], name=frame.index.name))
    frame = frame.copy()
    frame.isetitem(key_index - 1, matched[key_index].array)
    return frame


def is_column_reference(attribute: object) -> TypeGuard[Column]:
    """Whether an entry of `left_attributes` or `right_attributes` is a column, and not a second table."""
    if is_connection_string(attribute):  # it would be recorded in models
        raise InputError("Node attributes cannot be a URL. Use table:NAME for a table of the input database.")
    if isinstance(attribute, str):
        is_table = attribute.lower().endswith(tuple(TABLE_SUFFIXES))  # even a nonexistent file
        return not (is_table or any(path.is_file() and path.suffix for path in expand_glob(attribute)))
    return isinstance(attribute, int)


def add_modal_attribute(nodes: Nodes, node_indices: Ints, name: str, column: ArrowColumn) -> Nodes:
    """Add the attribute `name`: each node's most frequent value in `column`. Ties go to the smallest."""
    check_scalar_columns([name], [column])
    rows = pa.table({"node": node_indices, "value": clean_ids(column)}).drop_null()
    counts = rows.group_by(["node", "value"]).aggregate([([], "count_all")])
    ranked = counts.sort_by([("count_all", "descending"), ("value", "ascending")])
    values = ranked["value"].to_pandas().set_axis(nodes.ids.take(np.asarray(ranked["node"])))
    return nodes.with_attributes(values.to_frame(name))
