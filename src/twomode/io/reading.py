"""Read a graph from files or dataframes, and report how many rows were read and skipped."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
lazy import pandas as pd

from twomode.display import format_count
from twomode.errors import InputError, TooLargeError
from twomode.graph import DUPLICATES, Bipartite, Nodes, build_graph, explain_surrogate_errors
from twomode.io.edges.encoded_edges import EncodedEdges
from twomode.io.edges.explode import check_no_lists, explode_edges
from twomode.io.edges.orientation import orient_edges, warn_if_undirected
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile, get_source_paths
from twomode.io.options import SIDES, Column, ReadOptions, Source
from twomode.io.readers.database import is_table_reference
from twomode.io.sources import check_database_options, expand_sources, iterate_raw_edges
from twomode.runtime import check_choice, choose_wording, format_option
lazy from twomode.io.attributes import (
    add_modal_attribute,
    is_column_reference,
    join_attributes,
    join_database_attributes,
)
lazy from twomode.io.edges.times import parse_times


def read(
    source: Source | Sequence[Source],
    *,
    left: Column | None = None,
    right: Column | None = None,
    weight: Column | Literal[False] | None = None,
    time: Column | None = None,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    layout: str = "edges",
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: Column | None = None,
    table: str | None = None,
    query: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    missing: object = None,
    explode: str | Mapping[str, str] | Literal[False] | None = None,
    ignore_case: bool = False,
    network: str | int | None = None,
    relation: str | int | None = None,
    duplicates: str = "sum",
    drop_negative: bool = False,
    left_attributes: Column | Source | Sequence[Column | Source] | None = None,
    right_attributes: Column | Source | Sequence[Column | Source] | None = None,
) -> Bipartite:
    """Read a graph from a path, a glob, "-" (standard input), a dataframe, or a list of these.

    Parameters
    ----------
    source
        A path, a glob, "-", an open file, a dataframe, a PostgreSQL URL, or a list of these.
    left, right
        The id columns, by name or by position from 1. The default is the first two, after any saved index.
        In the matrix, baskets and adjacency layouts, the names to give the sides.
    weight
        The weight column. The default is a column named "weight" in any case, or the weights that the format
        declares. With False, or without either, each row weighs 1.
    time
        A column of dates, or of plain numbers such as a basket's order. The graph then keeps each row's time.
    time_format
        A `strptime` format such as "%d%m%Y", or "unix". The default is inferred from the whole column.
    dayfirst
        Whether 01/02/2024 is 1 February. It is needed only if no date in the column settles the order.
    timezone
        The zone of dates that state none, such as "Europe/Paris". Other dates are converted to it.
    layout
        "edges", "undirected" (edges whose two ids come in either order), "matrix", "baskets" or "adjacency".
    sep, decimal, encoding
        A text file's separator, decimal mark and encoding.
    sheet
        A workbook's sheet, by name or by position from 1.
    table, query
        The table to read from a SQLite file or a PostgreSQL URL, or a SELECT statement. The default is the
        database's only table.
    header
        Whether the first row names the columns. The default is inferred from the first rows.
    skip
        The number of lines to skip at the top of each file.
    missing
        Ids, such as "NA", whose rows are skipped like those with a blank id.
    explode
        The delimiter between several ids in one cell, or a dict of delimiters by column. False keeps cells
        whole. A column of a list type is split by default.
    ignore_case
        Whether to merge ids that differ only in case, under their most frequent spelling.
    network, relation
        Which network or relation of a graph file to read, by name or by number.
    duplicates
        How repeated pairs merge: "sum", "max", "mean" or "error".
    drop_negative
        Whether to skip rows that weigh less than 0, such as returns, before pairs merge.
    left_attributes, right_attributes
        The side's node attributes: a column, a second table (a path or a dataframe), "table:NAME" for a
        table of the same database, or a list of these.

    Returns
    -------
    Bipartite
        The graph. Its `account` says how many rows were read, and how many were skipped and why.

    Raises
    ------
    InputError
        If a source is malformed or ambiguous. The message names the option that resolves an ambiguity.
    TooLargeError
        If the rows do not fit in memory.

    Examples
    --------
    >>> import pandas as pd
    >>> sales = pd.DataFrame({"who": ["Ava", "Ava", None], "what": ["tea", "jam", "tea"]})
    >>> read(sales).account
    'Read 3 rows: 1 who x 2 what, 2 edges; skipped 1 row with a blank id.'
    >>> read({"paper": ["p1", "p2"], "authors": ["Ames; Bell", "Bell"]}, explode=";")
    <Bipartite: 2 paper x 2 authors, 3 edges>
    """
    options = ReadOptions(
        left,
        right,
        weight,
        layout,
        sep,
        decimal,
        encoding,
        sheet,
        header,
        skip,
        missing,
        explode,
        ignore_case,
        network,
        relation,
        time,
        time_format,
        dayfirst,
        timezone,
        table,
        query,
    )
    with _translate_errors():
        return _read_graph(source, options, duplicates, drop_negative, left_attributes, right_attributes)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise TooLargeError(
            "The input does not fit in memory. Read fewer files or rows, sum repeated pairs beforehand, or "
            f"project it with {choose_wording('twomode.spark', '--spark')}."
        ) from None
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise InputError(
            f"A column has values of an unsupported type ({error}). Cast it to text or to numbers."
        ) from error


@explain_surrogate_errors
def _read_graph(
    source: Source | Sequence[Source],
    options: ReadOptions,
    duplicates: str = "sum",
    drop_negative: bool = False,
    left_attributes: Column | Source | Sequence[Column | Source] | None = None,
    right_attributes: Column | Source | Sequence[Column | Source] | None = None,
) -> Bipartite:
    check_choice("duplicates", duplicates, DUPLICATES)
    attributes = [
        (side, attribute)
        for side, value in enumerate((left_attributes, right_attributes))
        for attribute in (value if isinstance(value, list | tuple) else [value])
        if attribute is not None
    ]
    column_attributes = [
        (side, attribute)
        for side, attribute in attributes
        if is_column_reference(attribute) and not is_table_reference(attribute)
    ]
    is_undirected = options.layout == "undirected"
    sources, options = expand_sources(source, replace(options, layout="edges") if is_undirected else options)
    check_database_options(sources, options.table, options.query)
    columns = [] if options.time is None else [options.time]
    parts = list(
        iterate_raw_edges(sources, options, [*(column for _, column in column_attributes), *columns])
    )
    row_count = sum(len(part.ids[0]) for part in parts)
    parts = _prepare_edges(parts, options, is_undirected, [side for side, _ in column_attributes])
    first, rows = parts[0], EncodedEdges.from_sources(parts)
    rows.drop_invalid_rows(first, options.missing_ids, drop_negative)
    _check_ids(rows, first, options)
    source_name = sources[0].name if isinstance(sources[0], InputFile) else "The table"
    if not len(rows.indices[0]) and not all(map(len, rows.declared_indices)):
        if not row_count:
            raise InputError(f"{source_name} is empty.")
        sides = " and ".join(map(repr, first.names))
        raise InputError(f"{source_name} has no rows with two ids in {sides}: {'; '.join(rows.messages)}.")

    nodes = [Nodes(name, ids) for name, ids in zip(first.names, rows.ids, strict=True)]
    for side in (0, 1):
        frames = [frame for part in parts if (frame := part.attributes[side]) is not None and not frame.empty]
        if frames:
            nodes[side] = nodes[side].with_attributes(pd.concat(frames))
    for (side, _), name, column in zip(
        column_attributes, first.extra_column_names, rows.extra_columns, strict=False
    ):
        nodes[side] = add_modal_attribute(nodes[side], rows.indices[side], name, column)
    left_indices, right_indices = rows.indices
    times = None
    if options.time is not None:
        times = parse_times(rows.extra_columns[-1], first.extra_column_names[-1].strip(), options)
    graph = build_graph(nodes[0], nodes[1], left_indices, right_indices, rows.weights, duplicates, times)
    if zero_count := graph.biadjacency.nnz - graph.n_edges:
        rows.messages.append(f"{format_count(zero_count, 'pair')} of weight 0 not counted as edges")
    size = format_count(row_count, "row" if first.table else "pair")
    size += f" from {len(sources)} sources" if len(sources) > 1 else ""
    graph = replace(
        graph,
        account=f"Read {size}: {'; '.join([graph.summary, *dict.fromkeys(rows.messages)])}.",
        weight_name=None if rows.weights is None else first.weight_name,
        origin=replace(
            graph.origin,
            read_options=_record_options(graph, options, first, attributes, is_undirected, drop_negative),
            suffix=sources[0].suffix if isinstance(sources[0], InputFile) else "",
        ),
        sources=get_source_paths(sources),
        unused_numeric_columns=tuple(
            dict.fromkeys(name for part in parts for name in part.unused_numeric_columns)
        ),
    )
    for side, table in attributes:
        if is_table_reference(table):
            graph = join_database_attributes(graph, graph.sides[side], table, sources, options.ignore_case)
        elif not is_column_reference(table):
            graph = join_attributes(
                graph, graph.sides[side], table, encoding=options.encoding, ignore_case=options.ignore_case
            )
    return graph


def _record_options(
    graph: Bipartite,
    options: ReadOptions,
    first: RawEdges,
    attributes: Sequence[tuple[int, Any]],
    is_undirected: bool,
    drop_negative: bool,
) -> dict[str, Any]:
    """Return the keywords that read later rows in the same way, including what was inferred from these."""
    keywords: dict[str, Any] = vars(options) | {
        "missing": options.missing_ids or None,
        "drop_negative": drop_negative or None,
    }
    keywords["explode"] = dict(options.explode) if isinstance(options.explode, Mapping) else options.explode
    keywords["layout"] = (
        "undirected" if is_undirected else None if options.layout == "edges" else options.layout
    )
    if (table := first.table) and options.layout == "edges":
        if table.has_header and list(first.names) != list(SIDES):
            keywords |= {"left": first.names[0], "right": first.names[1]}
        keywords["weight"] = (
            options.weight if first.weight_name is None or options.weight is False else first.weight_name
        )
        if graph.events is not None and table.has_header:
            keywords["time"] = graph.events.axis.name
    if graph.events is not None and options.dayfirst is None:
        keywords["dayfirst"] = graph.events.axis.dayfirst
    for side, attribute in attributes:
        if isinstance(attribute, str | int | os.PathLike):
            entry = (
                attribute
                if is_column_reference(attribute)
                else str(Path(str(attribute)).expanduser().absolute())
            )
            keywords.setdefault(f"{SIDES[side]}_attributes", []).append(entry)
    recorded = {name: value for name, value in keywords.items() if value is not None}
    return {**recorded, **graph.origin.read_options}


def _prepare_edges(
    parts: list[RawEdges], options: ReadOptions, is_undirected: bool, attribute_sides: Sequence[int]
) -> list[RawEdges]:
    """Apply the options that change the rows of any format: `weight=False`, `explode` and the orientation."""
    if options.weight is False:
        parts = [replace(part, weights=None) for part in parts]
    tables = {part.weights is None: part.table.name for part in parts if part.table and part.table.has_header}
    if len(tables) > 1:
        raise InputError(
            f"{tables[False]} has a weight column, but {tables[True]} has none. Add one, or ignore the "
            f"weights with {format_option('weight', False)}."
        )
    row_count = sum(len(part.ids[0]) for part in parts)
    parts = [explode_edges(part, options, attribute_sides) for part in parts]
    if (pair_count := sum(len(part.ids[0]) for part in parts)) != row_count:
        message = f"split lists into {format_count(pair_count, 'pair')}"
        parts[-1] = replace(parts[-1], messages=[*parts[-1].messages, message])
    if is_undirected:
        return orient_edges(parts)
    warn_if_undirected(parts[0])
    return parts


def _check_ids(rows: EncodedEdges, first: RawEdges, options: ReadOptions) -> None:
    """Reject ids that are lists, and merge or report those that differ only in case."""
    has_one_cell_baskets = options.layout == "baskets" and len(rows.ids[0]) == len(rows.indices[0])
    if (first.table or has_one_cell_baskets) and isinstance(options.explode, str | None):
        for name, ids in zip(first.names, rows.ids, strict=True):
            check_no_lists(name, ids, options.explode)
    if options.ignore_case:
        rows.merge_case()
    elif first.table or options.layout != "edges":
        rows.warn_of_case_variants(first.names)
