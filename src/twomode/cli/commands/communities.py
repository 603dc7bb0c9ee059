"""`twomode communities`."""

from pathlib import Path
from typing import Any

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command, override_flags
from twomode.cli.input_options import add_input_options
from twomode.cli.networks import add_network_options, build_network, check_network_options
from twomode.cli.output import emit_table, is_network_file, print_message
from twomode.cli.source import Source
from twomode.errors import InputError
from twomode.runtime import check_choice, check_count

_TABLES = ("summary", "nodes", "profiles")


@click.command(cls=Command)
@click.option("--n-communities", metavar="N", type=int, help="Make exactly N groups of comparable size.")
@click.option("--resolution", metavar="X", default=1.0, show_default=True, help="Higher gives more groups.")
@click.option("--restarts", metavar="N", type=int, help="Keep the best of N runs. Default: by the size.")
@click.option(
    "--show",
    metavar="NAME",
    help=f"{', '.join(_TABLES)}. Default: nodes with --output or --side, else summary.",
)
@click.option("--side", metavar="SIDE", help="List only this side's nodes, with their attributes.")
@click.option("--name-side", metavar="SIDE", help="The side whose nodes name and profile the groups.")
@options.add_n(help="For profiles: list N nodes of each group. Default: 10.")
@options.add_onto(required=False, help="Group only this side, by its projection.")
@add_network_options()
@options.add_seed()
@options.add_threads()
@options.add_network_output()
@add_input_options()
def communities(
    source: Source,
    *,
    n_communities: int | None,
    resolution: float,
    restarts: int | None,
    show: str | None,
    side: str | None,
    name_side: str | None,
    n: int | None,
    seed: int,
    threads: int | None,
    output: Path | None,
    **network_options: Any,
) -> None:
    """Find groups, such as customer segments with their products.

    Both sides are grouped together, unless --onto asks for a projection (by jaccard unless you give
    --measure). A .gexf or .graphml output has the groups as node attributes.
    """
    table = show or ("nodes" if output or side else "summary")
    check_choice("show", table, _TABLES)
    check_count("n", n)
    if n is not None and table != "profiles":
        raise InputError("-n requires --show profiles.")
    if table != "nodes" and (side or is_network_file(output)):
        raise InputError(f"--show {table} cannot be combined with --side or with a .gexf or .graphml output.")
    network_options = options.drop_unset(**network_options)
    check_network_options(network_options.keys())
    source.check_network_output(output, None)
    graph = source.load_graph()
    network = build_network(graph, network_options, seed, threads) if network_options else graph
    result = tm.detect_communities(
        network, resolution, n_communities, seed, restarts=restarts, threads=threads
    )

    if output is not None and is_network_file(output):
        result.write(output, side, name_side=name_side)
        print_message(f"Wrote {output}.")
    elif table == "nodes":
        emit_table(result.to_pandas(side, name_side=name_side), output)
    elif table == "profiles":
        with override_flags(side="--name-side"):
            profiles = result.get_profiles(n or 10, name_side)
        emit_table(profiles, output)
    else:
        emit_table(result.get_summary(name_side), output)
    print_message(f"{result.summary}.")
