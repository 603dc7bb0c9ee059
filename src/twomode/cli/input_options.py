"""The argument and the options of every command that reads a graph."""

from collections.abc import Sequence
from functools import wraps
from typing import Any

import click

from twomode.cli.click_classes import OPTION_ORDER_KEY, Option
from twomode.cli.options import Callback, Decorator, combine_options, define_option
from twomode.cli.source import Source
from twomode.cli.steps import parse_steps
from twomode.errors import InputError

_INPUT, _ATTRIBUTES, _STEPS = "Input", "Node attributes", "Steps, applied in the order typed (repeatable)"
_FILES_HELP = "Files, globs or URLs to read as one table; - is standard input. Try example:shoppers."
_NEGATABLE_OPTIONS = ("weight", "explode")

_add_input = define_option(section=_INPUT)
_add_flag = define_option(section=_INPUT, is_flag=True, default=None)
_add_table = define_option(section=_ATTRIBUTES, metavar="COLUMN|FILE", multiple=True)
_add_step = define_option(section=_STEPS, multiple=True)

# Each is a keyword of `tm.read`, except that `--no-NAME` is NAME=False.
_add_read_options = combine_options(
    _add_input("--left", metavar="COLUMN", help="Left ids: a name, or a position from 1. Default: 1."),
    _add_input("--right", metavar="COLUMN", help="Right ids. Default: 2."),
    _add_input("--weight", metavar="COLUMN", help="Edge weights. Default: a column named weight, or else 1."),
    _add_flag(
        "--no-weight", keywords=["weight=False"], help="Give each row the weight 1, whatever the file holds."
    ),
    _add_input("--time", metavar="COLUMN", help="Keep each row's time: a date, or a plain number."),
    _add_input("--time-format", metavar="FORMAT", help="Such as %d%m%Y, or unix. Default: inferred."),
    _add_flag("--dayfirst/--monthfirst", help="Whether 01/02/2024 is 1 February or January 2."),
    _add_input("--timezone", metavar="NAME", help="The zone of the dates, such as Europe/Paris."),
    _add_input(
        "--explode",
        metavar="[COLUMN=]TEXT",
        multiple=True,
        help="Split cells that list several ids at TEXT. Repeatable with COLUMN.",
    ),
    _add_flag(
        "--no-explode", keywords=["explode=False"], help="Keep cells whole even if they look like lists."
    ),
    _add_flag("--ignore-case", help="Treat ids that differ only in case as one node."),
    _add_input("--layout", metavar="NAME", help="edges (default), undirected, matrix, baskets or adjacency."),
    _add_input("--sep", metavar="TEXT", help="The separator, such as `;`, tab or space."),
    _add_input("--decimal", metavar="MARK", help="The decimal mark of the weights: `.` or `,`."),
    _add_input("--encoding", metavar="NAME", help="Such as cp1252 or utf-16. Default: utf-8."),
    _add_input("--sheet", metavar="NAME", help="A workbook's sheet: a name, or a position from 1."),
    _add_input("--table", metavar="NAME", help="The table to read from a SQLite file or a PostgreSQL URL."),
    _add_input("--query", metavar="SQL", help="A SELECT statement to read instead of a table."),
    _add_input("--network", metavar="NAME", help="One of a file's networks: a name, or a position from 1."),
    _add_input("--relation", metavar="NAME", help="One of a network's relations: a name, or its number."),
    _add_flag("--header/--no-header", help="Whether the first row names the columns."),
    _add_input("--skip", metavar="N", type=int, help="Lines to skip at the top of each file."),
    _add_input(
        "--missing", metavar="ID", multiple=True, help="Skip rows with this id, such as NA. Repeatable."
    ),
    _add_input("--duplicates", metavar="RULE", help="Repeated pairs: sum (default), max, mean or error."),
    _add_flag("--drop-negative", help="Skip rows that weigh less than 0 before they add up."),
    _add_table(
        "--left-attributes", help="A column, or a table of ids, that describes left nodes. Repeatable."
    ),
    _add_table("--right-attributes", help="The same for right nodes."),
)
_add_step_options = combine_options(
    _add_step("--since", metavar="TIME", help="Keep the rows from this time on."),
    _add_step("--until", metavar="TIME", help="Keep the rows before this time."),
    _add_step(
        "--half-life", metavar="DURATION", help="Halve a row's weight for each DURATION of age, such as 30d."
    ),
    _add_step(
        "--min-edge-weight", metavar="X", type=float, help="Drop the graph's edges that weigh less than X."
    ),
    _add_step("--min-degree", metavar="SIDE=N", help="Drop nodes with fewer than N neighbors."),
    _add_step("--max-degree", metavar="SIDE=N", help="Drop nodes with more than N neighbors (hubs)."),
    _add_step(
        "--reweight",
        metavar="SCHEME",
        keywords=["scheme"],
        help="binary, log, share, tfidf, bm25, rca or center.",
    ),
    _add_step(
        "--select-nodes",
        metavar="SIDE=ID|FILE",
        help="Keep only this node, or those in a file with one id on each line.",
    ),
    _add_step("--drop-nodes", metavar="SIDE=ID|FILE", help="Drop this node, or those in a file."),
    _add_step(
        "--merge-nodes",
        metavar="SIDE=ATTRIBUTE|FILE",
        help="Merge nodes by an attribute, or by a table of old and new ids.",
    ),
    _add_step("--swap-sides", is_flag=True, help="Exchange the left and right sides."),
)


def add_input_options(required: bool = True, has_steps: bool = True) -> Decorator:
    """Add FILE... and the input options, and pass them to the callback as one `Source`, its first argument.

    Unless FILE is `required`, `source.files` can be empty.
    """
    add_steps: Decorator = _add_step_options() if has_steps else lambda command: command

    def decorate(callback: Callback) -> Callback:
        @click.argument("files", metavar="FILE...", nargs=-1, required=required, help=_FILES_HELP)
        @_add_read_options()
        @add_steps
        @wraps(callback)
        def call_with_source(files: Sequence[str], **values: Any) -> None:
            option_order = click.get_current_context().meta[OPTION_ORDER_KEY]
            steps = parse_steps(option_order, _pop_sections(values, _STEPS))
            read_options = _parse_read_options(_pop_sections(values, _INPUT, _ATTRIBUTES))
            callback(Source(list(files), read_options, steps), **values)

        return call_with_source

    return decorate


def _pop_sections(values: dict[str, Any], *sections: str) -> dict[str, Any]:
    """Remove the options of `sections` from `values`, and return those that the user gave."""
    popped = {
        str(option.name): values.pop(str(option.name))
        for option in click.get_current_context().command.params
        if isinstance(option, Option) and option.section in sections
    }
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in popped.items()
        if value not in (None, ())
    }


def _parse_read_options(values: dict[str, Any]) -> dict[str, Any]:
    """Convert the options' values to keywords of `tm.read`, in place."""
    if "explode" in values:
        values["explode"] = _parse_explode(values["explode"])
    for name in _NEGATABLE_OPTIONS:
        if values.pop(f"no_{name}", False):
            if name in values:
                raise InputError(f"--{name} cannot be combined with --no-{name}.")
            values[name] = False
    return values


def _parse_explode(values: Sequence[str]) -> str | dict[str, str]:
    """Return one delimiter for both sides, or a delimiter for each named column."""
    delimiters = {}
    for text in values:
        column, _, delimiter = text.partition("=")
        if not (column and delimiter):
            if len(values) > 1:
                raise InputError(
                    f"A repeated --explode takes COLUMN=TEXT, such as 'Authors=;', got {text!r}."
                )
            return text
        delimiters[column] = delimiter
    return delimiters
