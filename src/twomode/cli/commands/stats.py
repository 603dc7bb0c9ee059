"""`twomode stats`."""

from pathlib import Path
from typing import Any

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table
from twomode.cli.source import Source


@click.command(cls=Command)
@click.option(
    "--names",
    metavar="NAME,...",
    multiple=True,
    help="Any of connectance, isolates, components, butterflies, robins_alexander, opsahl_left, "
    "opsahl_right, nodf, weighted_nodf, h2_prime, h2_prime_continuous, modularity and binary_modularity. "
    "By default, all that apply and are quick.",
)
@click.option(
    "--null-model",
    metavar="NAME",
    help="Compare with random graphs that keep the degrees (curveball) or the total counts (patefield).",
)
@click.option("--n-samples", type=int, default=1000, show_default=True, help="The number of random graphs.")
@options.add_seed()
@options.add_output()
@add_input_options()
def stats(source: Source, names: tuple[str, ...], output: Path | None, **null_options: Any) -> None:
    """Compute connectance, clustering, nestedness, specialization and modularity.

    With --null-model, each statistic also gets its null mean, z-score and two-sided p-value.
    """
    source.check_output(output)
    graph = source.load_graph()
    selected = [name.strip() for group in names for name in group.split(",")] or None
    emit_table(
        tm.compute_statistics(graph, selected, **null_options).reset_index(), output, title=graph.summary
    )
