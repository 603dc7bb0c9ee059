"""`twomode rank`."""

from pathlib import Path
from typing import Any

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command, Option
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table
from twomode.cli.source import Source
lazy from twomode.graph import get_side
lazy from twomode.ranking import resolve_seed_texts
lazy from twomode.runtime import check_count


@click.command(cls=Command)
@click.option(
    "--side", "--onto", metavar="SIDE", required=True, help="The side to rank: its name, left or right."
)
@click.option(
    "--method",
    metavar="NAME",
    default="birank",
    show_default=True,
    help="birank, cohits, pagerank, hits, degree, strength, core_number, butterflies, clustering, d_prime, "
    "eci, pci, fitness or complexity.",
)
@click.option(
    "--seeds",
    cls=Option,
    metavar="ID",
    multiple=True,
    help="A node that personalizes birank, cohits or pagerank. Repeat it for several.",
)
@click.option("--seed-side", metavar="SIDE", help="The side of --seeds, if both sides have those ids.")
@click.option(
    "--damping", type=float, help="The share of a score that comes from neighbors.  [default: 0.85]"
)
@click.option("--iterations", type=int, help="For fitness and complexity: a fixed number of updates.")
@options.add_n(help="List only this many of the highest scores.")
@options.add_output()
@add_input_options()
def rank(
    source: Source, side: str, seeds: tuple[str, ...], n: int | None, output: Path | None, **rank_options: Any
) -> None:
    """Rank the nodes of one side by centrality, cohesion, specialization or economic complexity."""
    check_count("n", n)
    source.check_output(output)
    graph = source.load_graph()
    ranked = get_side(graph, side, "side")
    seed_ids = resolve_seed_texts(ranked, seeds, rank_options["seed_side"]) if seeds else None
    scores = tm.rank_nodes(graph, side, seeds=seed_ids, **rank_options).iloc[:n]
    table = (scores.rename("score") if scores.name == ranked.nodes.name else scores).reset_index()
    emit_table(table, output, nodes={ranked.nodes.name: ranked.nodes})
