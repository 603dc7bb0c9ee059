"""Decorators for the options that several commands share. `commands/__init__.py` shows their use."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from twomode.cli.click_classes import Option
from twomode.errors import InputError
lazy from twomode import io

type Callback = Callable[..., None]
type Decorator = Callable[[Callback], Callback]

PATH = click.Path(readable=False, path_type=Path)
_MEASURE_HELP = "A name from `twomode measures`, or a formula."


def define_option(*declarations: str, **attributes: Any) -> Callable[..., Decorator]:
    """Return `click.option` with these arguments preset. A command can override any of the `attributes`."""
    return partial(click.option, *declarations, **{"cls": Option, "show_default": True, **attributes})


def combine_options(*decorators: Decorator) -> Callable[[], Decorator]:
    """Return a decorator factory that adds all the options, in the given order."""

    def add_options(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return lambda: add_options


def drop_unset(**values: object) -> dict[str, Any]:
    """Return the `values` that are not None, so that the others take the library's defaults."""
    return {name: value for name, value in values.items() if value is not None}


def add_output(**attributes: Any) -> Decorator:
    """Add --output. For a database, the callback's `output` is an `io.DatabaseTable` in place of a path."""
    add_option = define_option(
        "--output", "-o", metavar="FILE", type=PATH, help="Write here, in the extension's format."
    )
    if attributes.get("required"):  # a figure or a page
        return add_option(**attributes)

    def decorate(callback: Callback) -> Callback:
        @add_option(**attributes | {"type": str})
        @click.option("--output-table", metavar="NAME", help="The table, if -o is a SQLite file or a URL.")
        @click.option(
            "--if-exists", metavar="ACTION", help="For that table: error (default), replace or append."
        )
        @wraps(callback)
        def call_with_output(
            *args: object,
            output: str | None,
            output_table: str | None,
            if_exists: str | None,
            **values: object,
        ) -> None:
            path = output if output is None or attributes.get("type") is str else Path(output)
            callback(*args, output=_parse_database_table(output, output_table, if_exists) or path, **values)

        return call_with_output

    return decorate


def _parse_database_table(
    output: str | None, table: str | None, if_exists: str | None
) -> io.DatabaseTable | None:
    if output is not None and io.is_database(output):
        if table is None:
            raise InputError("--output is a database, so it requires --output-table NAME.")
        return io.DatabaseTable(output, table, if_exists or "error")
    if table is not None or if_exists is not None:
        raise InputError(
            "--output-table and --if-exists require --output with a .db file or a PostgreSQL URL."
        )
    return None


def _parse_params(ctx: click.Context, option: click.Option, pairs: Sequence[str]) -> dict[str, float] | None:
    params = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        try:
            params[name.strip()] = float(value)
        except ValueError:
            raise InputError(f"--param must be NAME=NUMBER, such as alpha=0.5, got {pair!r}.") from None
    return params or None


add_onto = define_option(
    "--onto", metavar="SIDE", required=True, help="The side to keep: a column's name, left or right."
)
add_measure = define_option("--measure", "-m", metavar="MEASURE", help=_MEASURE_HELP)
add_measures = define_option(
    "--measure",
    "-m",
    "measures",
    metavar="MEASURE",
    multiple=True,
    keywords=["measure"],
    help=f"{_MEASURE_HELP} Repeatable.",
)
add_params = define_option(
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_params,
    help="A number that the formula names. Repeatable.",
)
add_top_k = define_option("--top-k", "-k", metavar="K", type=int, help="Keep each node's K strongest edges.")
add_min_weight = define_option(
    "--min-weight", metavar="X", type=float, help="Keep projected edges that weigh at least X."
)
add_min_shared = define_option(
    "--min-shared", metavar="N", type=int, default=1, help="Keep pairs that share at least N neighbors."
)
add_n = define_option("-n", metavar="N", type=int, help="List only the N strongest edges, strongest first.")
add_seed = define_option("--seed", metavar="N", default=0, help="The same seed gives the same result.")
add_threads = define_option("--threads", metavar="N", type=int, help="Default: the CPUs available.")
add_network_output = partial(add_output, help="Write a table, or a .gexf or .graphml for Gephi.")
add_significance_options = combine_options(
    click.option(
        "--alpha", metavar="X", type=float, help="Keep edges whose q-value is at most X. Default: 0.05."
    ),
    click.option(
        "--correction", metavar="NAME", help="For many tests: fdr (default), holm, bonferroni or none."
    ),
    click.option(
        "--family", metavar="NAME", help="Correct for `all` pairs (default), or those `sharing` a neighbor."
    ),
    click.option(
        "--signed", is_flag=True, default=None, help="Also keep pairs that share significantly few."
    ),
    click.option("--trials", metavar="N", type=int, help="For fdsm: shuffled graphs to draw. Default: 1000."),
)
add_color = define_option(
    "--color", metavar="ATTRIBUTE", help="Color by this node attribute. Default: detected communities."
)
add_label = define_option(
    "--label", metavar="ATTRIBUTE", help="Name nodes by this attribute, or `id`. Default: names, if any."
)
add_title = define_option("--title", metavar="TEXT", help="Replace the title.")
