"""The `twomode` command group and its entry point."""

import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from twomode.cli import commands
from twomode.cli.output import print_message, redact_passwords
from twomode.cli.process import configure_process, exit_on_termination_signals, report_errors
from twomode.errors import TwomodeWarning
from twomode.runtime import suggest_matches
from twomode.version import __version__

# `--help` lists these first, and the other commands alphabetically.
_INTRODUCTORY_COMMANDS = (
    "demo",
    "info",
    "project",
    "similar",
    "explain",
    "measures",
    "recommend",
    "evaluate",
)


class _LazyGroup(click.Group):
    """Has one command for each module of `commands`, and imports a module only when its command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
        return sorted(names, key=lambda name: ((*_INTRODUCTORY_COMMANDS, name).index(name), name))

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name not in self.commands:
            names = self.list_commands(ctx)
            if name not in names:
                ctx.fail(f"No such command {name!r}.{suggest_matches(name, names)}")
            identifier = name.replace("-", "_")
            self.add_command(getattr(import_module(f"{commands.__name__}.{identifier}"), identifier), name)
        return self.commands[name]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List each command with its whole summary, which Click would truncate."""
        help_texts = {name: str(self.get_command(ctx, name).help) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl([(name, text.split("\n\n")[0]) for name, text in help_texts.items()])

    def invoke(self, ctx: click.Context) -> None:
        with report_errors():  # before Click's own handlers see an interrupt or a broken pipe
            try:
                super().invoke(ctx)
            except click.UsageError as error:  # it may quote an argument
                error.message = redact_passwords(error.message)  # type: ignore[misc]
                raise


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="twomode %(version)s")
def group() -> None:
    """Turn a table of who-did-what into the network of who-is-like-whom."""


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run the command line and exit. Without `args`, read `sys.argv` and configure the whole process."""
    if args is None:
        configure_process()
    with exit_on_termination_signals(), warnings.catch_warnings():
        warnings.simplefilter("always", TwomodeWarning)
        warnings.showwarning = lambda message, *_, **__: print_message(f"Note: {message}")
        with report_errors():  # those of --help and --version
            # Click would expand the `*` of a formula on Windows.
            group.main(args, prog_name="twomode", windows_expand_args=False)
    sys.exit(0)
