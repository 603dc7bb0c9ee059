"""`twomode explain`."""

import sys
from pathlib import Path

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table, print_message
from twomode.cli.source import Source
from twomode.runtime import check_count
lazy from twomode.graph import get_side


@click.command(cls=Command)
@options.add_onto()
@click.option("--pair", metavar="U V", nargs=2, required=True, help="The two nodes' ids or names.")
@options.add_measure(default="count")
@options.add_params()
@options.add_n(default=20, help="Shared neighbors to show on a terminal.")
@options.add_output()
@add_input_options()
def explain(
    source: Source,
    onto: str,
    pair: tuple[str, str],
    measure: str,
    params: dict[str, float] | None,
    n: int,
    output: Path | None,
) -> None:
    """Show why two nodes are linked: their shared neighbors, and the formula with its numbers.

    A file or a pipe gets every shared neighbor as a table, and the calculation goes to standard error.
    """
    check_count("n", n)
    source.check_output(output)
    graph = source.load_graph()
    u, v = map(get_side(graph, onto).nodes.resolve_text, pair)
    explanation = tm.explain(graph, u, v, onto, measure, params=params)
    if output is None and sys.stdout.isatty():
        print(explanation.text(n))
    else:
        emit_table(explanation.to_pandas(), output)
        print_message(explanation.text(0))
