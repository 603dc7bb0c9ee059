"""Expand the `source` argument of `read`, and dispatch each source to its reader and layout."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeGuard

import pyarrow as pa

from twomode.errors import InputError
from twomode.io.database import SQLITE_MAGIC, Database, DatabaseRows, is_connection_string
from twomode.io.edges.edge_table import convert_edge_table
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile, open_input_files
from twomode.io.options import (
    DATABASE_OPTIONS,
    FILE_OPTIONS,
    LIST_LAYOUTS,
    SIDES,
    Column,
    ReadOptions,
    Source,
    TableLike,
)
from twomode.io.output_files import PathLike
from twomode.io.readers.database import read_database
from twomode.io.registry import (
    FORMAT_OPTIONS,
    FORMATS,
    GraphFormat,
    TableFormat,
    detect_format,
)
from twomode.io.table import NoRowsError, Table, normalize_name
from twomode.runtime import check_choice, format_option
lazy from twomode.io.edges.lists import convert_lists
lazy from twomode.io.edges.matrix import convert_matrix
lazy from twomode.io.readers.dataframes import read_dataframe

_EXAMPLE_WEIGHTS = {"shoppers": "visits", "toy": None}


def is_file(source: object) -> TypeGuard[PathLike | io.IOBase]:
    return isinstance(source, str | os.PathLike | io.IOBase)


def expand_sources(source: Source, options: ReadOptions) -> tuple[list[InputFile | TableLike], ReadOptions]:
    """Convert `source` to a list of input files and dataframes. An example sets the default `weight`."""
    sources: list[InputFile | TableLike] = []
    for item in source if isinstance(source, list | tuple) else [source]:
        if isinstance(item, str) and item.startswith("example:"):
            check_choice("example", name := item.removeprefix("example:"), _EXAMPLE_WEIGHTS)
            sources.append(InputFile(item, (files("twomode") / "datasets" / f"{name}.csv").read_bytes()))
            options = replace(
                options, weight=_EXAMPLE_WEIGHTS[name] if options.weight is None else options.weight
            )
        elif isinstance(item, InputFile):
            sources.append(item)
        elif is_connection_string(item):
            sources.append(read_database(Database(str(item)), options.table, options.query))
        elif is_file(item):
            sources += [_read_if_sqlite(file, options) for file in open_input_files(item, options.encoding)]
        else:
            sources.append(item)
    if not sources:
        raise InputError("source is an empty list, so there is nothing to read.")
    return sources, options


def _read_if_sqlite(file: InputFile, options: ReadOptions) -> InputFile | DatabaseRows:
    if file.magic != SQLITE_MAGIC:
        return file
    if not isinstance(file.content, Path):
        raise InputError(
            f"{file.name} is a SQLite database, which must be an uncompressed file. Give its path."
        )
    return read_database(Database(file.content), options.table, options.query)


def check_database_options(sources: Sequence[object], table: str | None, query: str | None) -> None:
    """Reject `table` and `query` unless one of the `sources` is a database."""
    if (table, query) != (None, None) and not any(isinstance(source, DatabaseRows) for source in sources):
        option = format_option("query" if table is None else "table")
        raise InputError(f"{option} applies only to SQLite files and PostgreSQL URLs.")


def open_table(source: InputFile | TableLike, options: ReadOptions) -> Table:
    """Open an input file or a dataframe as a table."""
    if isinstance(source, DatabaseRows):
        return replace(read_dataframe(source.rows, options), name=source.name)
    if not isinstance(source, InputFile):
        return read_dataframe(source, options)
    if isinstance(file_format := detect_format(source), GraphFormat):
        raise InputError(f"Expected a table, but {source.name} is a {file_format.name} file.")
    return file_format.read(source, options)


def open_edge_table(source: Source, keywords: Mapping[str, Any]) -> Table | None:
    """Open one source as `read(source, **keywords)` would, or return None if it is not a table of edges."""
    if keywords.get("layout") in ("matrix", *LIST_LAYOUTS):
        return None
    options = ReadOptions(
        **{key: keywords[key] for key in keywords.keys() & {*FILE_OPTIONS, *DATABASE_OPTIONS}}
    )
    opened = expand_sources(source, options)[0][0]
    is_graph_file = isinstance(opened, InputFile) and isinstance(detect_format(opened), GraphFormat)
    return None if is_graph_file else open_table(opened, options)


def iterate_raw_edges(
    sources: Sequence[InputFile | TableLike], options: ReadOptions, extra_columns: Sequence[Column]
) -> Iterator[RawEdges]:
    """Yield the edges of each source."""
    basket_count = 0
    first: RawEdges | None = None
    empty_sources: list[NoRowsError] = []
    for source in sources:
        file_format = detect_format(source) if isinstance(source, InputFile) else None
        _check_format_options(file_format, options)
        if options.time is not None and isinstance(file_format, GraphFormat):
            raise InputError(f"{format_option('time')} applies only to tables, not {file_format.name} files.")
        if extra_columns and (options.layout != "edges" or isinstance(file_format, GraphFormat)):
            raise InputError(
                f"There is no file {extra_columns[0]!r}, and only an edge table has columns to select."
            )
        if isinstance(file_format, GraphFormat):
            yield file_format.read(source, options)
        elif options.layout in LIST_LAYOUTS:
            edges = convert_lists(_read_lists(source, file_format, options), options, basket_count)
            basket_count += len(edges.ids[0].dictionary)
            yield edges
        elif options.layout == "matrix":
            yield convert_matrix(open_table(source, options), options)
        else:
            try:
                table, table_options = _open_matching_table(source, options, first)
                edges = convert_edge_table(table, table_options, extra_columns)
            except NoRowsError as error:  # such as the file of a day without sales
                empty_sources.append(error)
                continue
            first = first or edges
            yield edges
    for empty_source in empty_sources:
        if first is None or not empty_source.has_columns(first.names):
            raise empty_source


def _check_format_options(file_format: TableFormat | GraphFormat | None, options: ReadOptions) -> None:
    for name in FORMAT_OPTIONS:
        if getattr(options, name) is not None and not (file_format and name in file_format.options):
            formats = " and ".join(entry.name for entry in FORMATS if name in entry.options)
            raise InputError(f"{format_option(name)} applies only to {formats} files.")


def _open_matching_table(
    source: InputFile | TableLike, options: ReadOptions, first: RawEdges | None
) -> tuple[Table, ReadOptions]:
    """Open a source, with options that select the columns of the `first` source by name."""
    table = open_table(source, options)
    if first is None or first.table is None:
        return table, options
    if not first.table.has_header:
        if table.is_header_inferred:
            table = open_table(source, replace(options, header=False))
        return table, options
    if set(map(normalize_name, first.names)) <= set(map(normalize_name, table.columns)):
        return table, replace(options, left=first.names[0], right=first.names[1])
    if table.has_header and first.names != list(SIDES):
        header_advice = (
            f", or pass {format_option('header', False)}"
            if len(table.columns) == len(first.table.columns)
            else ""
        )
        raise InputError(
            f"{table.name} starts with {', '.join(table.columns)!r}, but {first.table.name} with "
            f"{', '.join(first.table.columns)!r}. Give the files one header{header_advice}. If {table.name} "
            f"describes nodes, pass it as {format_option('left_attributes')} or "
            f"{format_option('right_attributes')}."
        )
    return table, options


def _read_lists(
    source: InputFile | TableLike, file_format: TableFormat | None, options: ReadOptions
) -> pa.ChunkedArray:
    if file_format and file_format.read_lists:
        return file_format.read_lists(source, options)
    raise InputError(
        f"{format_option('layout', options.layout)} applies only to text files and workbooks. Use a table "
        "with one edge in each row."
    )
