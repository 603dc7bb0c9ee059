"""`twomode compile`."""

import click

from twomode.cli.click_classes import Command
from twomode.cli.output import print_message
lazy from twomode.engine import compile_kernels


@click.command(cls=Command)
def compile() -> None:
    """Compile every kernel now, so that later runs do not pause to compile.

    The kernels are cached under ~/.cache/twomode, or under NUMBA_CACHE_DIR or XDG_CACHE_HOME if one is set.
    """
    compile_kernels()
    print_message("Every kernel is compiled.")
