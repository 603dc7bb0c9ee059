"""`twomode serve`."""

from pathlib import Path
lazy import logging

import click

from twomode.cli import options
from twomode.cli.click_classes import Command
lazy from twomode.serving import serve_model


@click.command(cls=Command)
@click.argument("model", type=options.PATH, help="A model file from `twomode recommend --save`.")
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="Any but loopback needs a token.",
)
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 selects a free one.",
)
@click.option(
    "--token-file",
    metavar="FILE",
    type=options.PATH,
    help="Require this bearer token. Default: $TWOMODE_TOKEN.",
)
@options.add_threads(help="Score this many requests at once. Default: the CPUs available.")
def serve(model: Path, host: str, port: int, token_file: Path | None, threads: int | None) -> None:
    """Serve a saved recommender over HTTP, and reload it when the file is replaced."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("twomode.serving").setLevel(logging.INFO)
    serve_model(model, host, port, token_file=token_file, threads=threads)
