"""Read graphs from files and dataframes, and write tables and networks. Only this package knows formats."""

lazy from twomode.io.archive import ArchiveFormat
lazy from twomode.io.archive_members import check_invariant, read_nodes, write_member, write_nodes
lazy from twomode.io.attributes import join_attributes, read_node_table
lazy from twomode.io.database import DatabaseTable, is_connection_string, is_database
lazy from twomode.io.edges.columns import select_columns
lazy from twomode.io.edges.encoded_edges import format_skip_advice
lazy from twomode.io.edges.times import parse_times
lazy from twomode.io.edges.values import clean_ids, parse_weights
lazy from twomode.io.escaping import unescape_formulas
lazy from twomode.io.header import SAMPLE_ROWS
lazy from twomode.io.input_files import InputFile, expand_glob, list_input_files
lazy from twomode.io.missing_values import MISSING_MARKERS
lazy from twomode.io.options import NETWORK_SUFFIXES, Column, ReadOptions
lazy from twomode.io.output_files import (
    PathLike,
    check_output_path,
    is_stream,
    open_atomically,
    replace_atomically,
)
lazy from twomode.io.readers.delimited import read_text_table
lazy from twomode.io.reading import read
lazy from twomode.io.registry import GRAPH_SUFFIXES, TABLE_SUFFIXES
lazy from twomode.io.sources import open_edge_table
lazy from twomode.io.table import Table
lazy from twomode.io.text.detection import find_dialect
lazy from twomode.io.updating import add_edges
lazy from twomode.io.writers.edge_table import build_edge_batches
lazy from twomode.io.writers.network_xml import write_network
lazy from twomode.io.writing import to_batch_reader, write_graph, write_table

__all__ = [
    "GRAPH_SUFFIXES",
    "MISSING_MARKERS",
    "NETWORK_SUFFIXES",
    "SAMPLE_ROWS",
    "TABLE_SUFFIXES",
    "ArchiveFormat",
    "Column",
    "DatabaseTable",
    "InputFile",
    "PathLike",
    "ReadOptions",
    "Table",
    "add_edges",
    "build_edge_batches",
    "check_invariant",
    "check_output_path",
    "clean_ids",
    "expand_glob",
    "find_dialect",
    "format_skip_advice",
    "is_connection_string",
    "is_database",
    "is_stream",
    "join_attributes",
    "list_input_files",
    "open_atomically",
    "open_edge_table",
    "parse_times",
    "parse_weights",
    "read",
    "read_node_table",
    "read_nodes",
    "read_text_table",
    "replace_atomically",
    "select_columns",
    "to_batch_reader",
    "unescape_formulas",
    "write_graph",
    "write_member",
    "write_network",
    "write_nodes",
    "write_table",
]
