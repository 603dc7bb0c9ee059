"""The command line. To add a command, add a file to `commands/`; see that package's docstring."""

from twomode.cli.app import group, main

__all__ = ["group", "main"]
