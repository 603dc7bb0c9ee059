"""Write results to a file, a terminal or a pipe, and messages to standard error."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

lazy import pandas as pd
lazy import pyarrow as pa

lazy from twomode import io
lazy from twomode.display import escape_control_characters, format_count
lazy from twomode.graph import Nodes, format_node_table, join_node_attributes
lazy from twomode.projection import ENDPOINT_COLUMNS, Projection, select_strongest_edges, to_edge_batches

type Table = pd.DataFrame | pa.Table | pa.RecordBatchReader

MAX_TERMINAL_ROWS = 200

# A URL that was given in the wrong position is quoted by messages about files, ids and options.
_URL_PASSWORD = re.compile(r"(:/+[^\s:/]*:)\S+(?=@)|(password=)[^\s'\"]+")


def redact_passwords(message: str) -> str:
    """Replace the password of each URL or connection string in `message` with asterisks."""
    return _URL_PASSWORD.sub(r"\1\2***", message)


def print_message(message: str) -> None:
    """Print a message on standard error. If that fails, the command continues without messages."""
    if sys.stderr is None:  # print would fall back to standard output
        return
    message = redact_passwords(message)
    try:
        print("\n".join(map(escape_control_characters, message.split("\n"))), file=sys.stderr)
    except OSError:
        discard_stream(sys.stderr)


def discard_stream(stream: TextIO) -> None:
    """Redirect `stream` to the null device, so that later writes and the flush at exit succeed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_network_file(output: Path | None) -> bool:
    """Return whether `output` has the extension of a graph format rather than a table format."""
    return isinstance(output, Path) and output.name.lower().endswith(io.NETWORK_SUFFIXES)


def emit_table(
    table: Table,
    output: Path | None = None,
    *,
    nodes: Mapping[str, Nodes] | None = None,
    title: str = "",
    row_count: int | None = None,
    truncation_hint: str = "",
) -> None:
    """Write `table` to `output`, or else to standard output: aligned on a terminal, and as CSV in a pipe.

    `nodes` maps each column of ids to the nodes whose attributes it gets; a stream must contain them already.
    A terminal shows `title` and the first rows, and `truncation_hint` if there are more. `row_count` is the
    length of a stream, if it is known.
    """
    if output is None and sys.stdout.isatty():
        row_count = row_count if isinstance(table, pa.RecordBatchReader) else len(table)
        head = _read_head(table, MAX_TERMINAL_ROWS + 1)
        print(format_node_table(head.head(MAX_TERMINAL_ROWS), nodes or {}, title, row_count))
        if len(head) > MAX_TERMINAL_ROWS:
            notice = f"These are the first {MAX_TERMINAL_ROWS} rows. For all, add -o FILE or use a pipe."
            print_message(f"{notice} {truncation_hint}".rstrip())
        return
    if nodes and not isinstance(table, pa.Table | pa.RecordBatchReader):
        table = join_node_attributes(table, nodes)
    row_count = io.write_table(table, output or "-")
    if output is not None and str(output) != "-":
        print_message(f"Wrote {format_count(row_count, 'row')} to {output}.")


def emit_network(network: Projection, output: Path | None, n: int | None = None) -> None:
    """Write a projection or a backbone: as a graph file if `output` names one, or else as a table."""
    if output is not None and is_network_file(output):
        network.write(output)
        counts = f"{format_count(len(network.nodes), 'node')} and {format_count(network.n_edges, 'edge')}"
        print_message(f"Wrote {counts} to {output}.")
    else:
        edges = to_edge_batches(network, for_writer=True)
        emit_edges(edges, network.nodes, output, n, network.summary, network.n_edges)


def emit_edges(
    edges: pa.RecordBatchReader,
    nodes: Nodes,
    output: Path | None,
    n: int | None,
    title: str,
    edge_count: int | None = None,
) -> None:
    """Write a stream of edges among `nodes`: all of them in id order, or the `n` strongest."""
    hint = "They are in id order; -n 20 lists the 20 strongest."
    if n is not None:
        edges, edge_count, hint = select_strongest_edges(edges, n), None, ""
    endpoints = dict.fromkeys(ENDPOINT_COLUMNS, nodes)
    emit_table(edges, output, nodes=endpoints, title=title, row_count=edge_count, truncation_hint=hint)


def _read_head(table: Table, row_count: int) -> pd.DataFrame:
    """Return the first `row_count` rows, without consuming the rest of a stream."""
    if isinstance(table, pd.DataFrame):
        return table.head(row_count)
    reader, batches = io.to_batch_reader(table), []
    for batch in reader:
        batches.append(batch[:row_count])
        if sum(map(len, batches)) >= row_count:
            break
    head = pa.Table.from_batches(batches, reader.schema)[:row_count]
    columns = {
        index: pd.Series(column.to_pylist(), dtype=object) for index, column in enumerate(head.columns)
    }
    return pd.DataFrame(columns).set_axis(head.column_names, axis=1)  # names can repeat
