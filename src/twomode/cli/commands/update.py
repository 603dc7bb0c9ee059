"""`twomode update`."""

from collections.abc import Sequence
from pathlib import Path

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import print_message
from twomode.cli.source import Source
from twomode.errors import InputError


@click.command(cls=Command)
@click.argument("model", type=options.PATH, help="The model file, which is replaced atomically.")
@click.option(
    "--remove-user", "users", metavar="ID", multiple=True, help="Erase this user's history. Repeatable."
)
@click.option(
    "--on-repeat",
    metavar="ACTION",
    default="error",
    help="For a file whose rows were already added: error (default), skip or add.",
)
@options.add_threads()
@add_input_options(required=False, has_steps=False)
def update(source: Source, model: Path, users: Sequence[str], on_repeat: str, threads: int | None) -> None:
    """Add new rows to a saved model, or remove users from it.

    The model repeats its own input options and steps. Give input options only where FILE differs.
    """
    if not source.files and (source.read_options or not users):
        raise InputError("Give a FILE of new rows, or only --remove-user ID.")
    graph = tm.update_model(
        model,
        source.files or None,
        remove_users=users,
        on_repeat=on_repeat,
        threads=threads,
        **source.read_options,
    )
    if source.files:
        print_message(graph.account)
    print_message(f"Updated {model}: {graph.summary}.")
