"""`twomode rules`."""

from pathlib import Path
from typing import Any

import click

from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table
from twomode.cli.source import Source
lazy from twomode.rules import get_rule_id_columns, mine_rules


@click.command(cls=Command)
@options.add_onto(required=False, default="right", help="The side of the items: its name, left or right.")
@click.option(
    "--min-count",
    metavar="N",
    type=int,
    help="Keep rules that hold in at least N baskets. Default: 0.1% of the baskets, and at least 3.",
)
@click.option("--min-support", metavar="X", type=float, help="The same threshold, as a fraction.")
@click.option(
    "--min-confidence",
    metavar="X",
    type=float,
    help="Keep rules that hold in this fraction of the antecedent's baskets. Default: 0.1.",
)
@click.option("--min-lift", metavar="X", type=float, help="Keep rules whose lift is at least X.")
@click.option("--max-length", metavar="N", type=int, help="The most items in a rule. Default: 2.")
@options.add_n(type=click.IntRange(1), help="List only the N rules with the highest lift.")
@options.add_threads()
@options.add_output()
@add_input_options()
def rules(source: Source, onto: str, n: int | None, output: Path | None, **rule_options: Any) -> None:
    """Find association rules: items that predict other items in a basket.

    Lists each rule's count, support, confidence, lift, leverage and conviction, by descending lift.
    """
    source.check_output(output)
    graph = source.load_graph()
    table = mine_rules(graph, onto, **options.drop_unset(**rule_options))
    emit_table(table.iloc[:n], output, nodes=get_rule_id_columns(graph, onto))
