"""`twomode similar`."""

from collections.abc import Sequence
from pathlib import Path

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table, print_message
from twomode.cli.source import Source
lazy from twomode.graph import format_node_label, get_side


@click.command(cls=Command)
@options.add_onto()
@click.option("--node", metavar="ID", required=True, help="The id or name of the node to start from.")
@options.add_measures()
@options.add_params()
@options.add_n(default=10, help="List the first N nodes under each measure.")
@options.add_min_shared()
@options.add_output()
@add_input_options()
def similar(
    source: Source,
    onto: str,
    node: str,
    measures: Sequence[str],
    params: dict[str, float] | None,
    n: int,
    min_shared: int,
    output: Path | None,
) -> None:
    """List the nodes most like one node, under several measures side by side.

    The default measures are count, newman and jaccard. Equal values share a rank.
    """
    source.check_output(output)
    graph = source.load_graph()
    nodes = get_side(graph, onto).nodes
    node_id = nodes.resolve_text(node)
    table = tm.compare(
        graph, node_id, onto, list(measures) or None, n=n, params=params, min_shared=min_shared
    )
    emit_table(table, output, nodes={"target": nodes}, title=f"Most like {format_node_label(nodes, node_id)}")
    if table.empty:
        threshold = "a neighbor" if min_shared == 1 else f"{min_shared:,} neighbors"
        print_message(f"No other {nodes.name} shares {threshold} with {node!r}.")
