"""`twomode convert`."""

from pathlib import Path

import click

from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table, print_message
from twomode.cli.source import Source
lazy from twomode.graph import get_rows
lazy from twomode.io import GRAPH_SUFFIXES, build_edge_batches, write_graph


@click.command(cls=Command)
@options.add_output()
@add_input_options()
def convert(source: Source, output: Path | None) -> None:
    """Write the graph itself, after any filters, as a table of edges or a graph file."""
    source.check_output(output, GRAPH_SUFFIXES)
    graph = source.load_graph()
    # The column keeps its name, so that the same options read the output, unless its values have changed.
    is_renamed = source.has_step("reweight", "half_life") or graph.weight_name in graph.sides
    weight_name = "weight" if is_renamed else graph.weight_name or "weight"
    if output is None or str(output) == "-":
        emit_table(build_edge_batches(graph, weight_name), output, row_count=len(get_rows(graph)))
    else:
        write_graph(graph, output, weight_name)
        print_message(f"Wrote {graph.summary} to {output}.")
