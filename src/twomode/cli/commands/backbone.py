"""`twomode backbone`."""

import warnings
from pathlib import Path
from typing import Any

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_network, print_message
from twomode.cli.source import Source


@click.command(cls=Command)
@options.add_onto()
@click.option(
    "--model",
    metavar="NAME",
    default="sdsm",
    show_default=True,
    help="The null model: sdsm, fdsm, hypergeometric or disparity.",
)
@options.add_significance_options()
@options.add_measure(default="count", help="For disparity: a measure's name, or a formula.")
@options.add_params()
@options.add_n()
@options.add_seed()
@options.add_threads()
@options.add_network_output()
@add_input_options()
def backbone(source: Source, n: int | None, output: Path | None, **backbone_options: Any) -> None:
    """Keep only the edges of a projection that chance cannot explain.

    Lists them with their p-values and q-values. A paragraph for a methods section goes to standard error.
    """
    source.check_network_output(output, n)
    warnings.filterwarnings("ignore", "The backbone is empty")  # `describe` gives the reason
    network = tm.backbone(source.load_graph(), **options.drop_unset(**backbone_options))
    emit_network(network, output, n)
    print_message(network.describe())
