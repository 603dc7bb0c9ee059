"""The subclasses of `click.Command` and `click.Option` that twomode's commands use."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import click

from twomode.errors import TooLargeError
from twomode.runtime import use_flags

# The key in `Context.meta` of the parameters' names, in command-line order and with repeats.
OPTION_ORDER_KEY = "twomode.option_order"
_DEFAULT_SECTION = "Options"
_SIZE_PARAMETERS = ("top_k", "min_shared", "max_degree")


class Option(click.Option):
    """An option that `--help` lists under `section`.

    Library errors show its flag in place of its name, and in place of each of `keywords`, such as "nodes"
    or "weight=False".
    """

    def __init__(
        self,
        param_decls: Sequence[str],
        section: str = _DEFAULT_SECTION,
        keywords: Sequence[str] = (),
        **attributes: Any,
    ) -> None:
        super().__init__(param_decls, **attributes)
        self.section, self.keywords = section, keywords


class Command(click.Command):
    """A command that has sections in its help, rejects a repeated option, and names flags in errors."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Record the options' order. Reject a second value, with which Click would replace the first."""
        *_, occurrences = self.make_parser(ctx).parse_args(list(args))
        remaining_args = super().parse_args(ctx, args)
        ctx.meta[OPTION_ORDER_KEY] = [parameter.name for parameter in occurrences]
        for option, count in Counter(occurrences).items():
            if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                ctx.fail(f"{option.opts[0]} is given {count} times, but `{ctx.command_path}` takes only one.")
        return remaining_args

    def invoke(self, ctx: click.Context) -> None:
        flags = _map_keywords_to_flags(self)
        try:
            with use_flags(flags):
                super().invoke(ctx)
        except MemoryError:  # the reader reports its own
            size_flags = " or ".join(flags[name] for name in _SIZE_PARAMETERS if name in flags)
            advice = f", or reduce the job with {size_flags}" if size_flags else ""
            raise TooLargeError(f"Out of memory. Give the process more memory{advice}.") from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.params:
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                section = option.section if isinstance(option, Option) else _DEFAULT_SECTION
                sections.setdefault(section, []).append(record)
        for section, records in sections.items():
            with formatter.section(section):
                formatter.write_dl(records)


def override_flags(**flags: str) -> AbstractContextManager[None]:
    """Map library keywords to other flags of the running command, for the duration of a `with` block."""
    return use_flags(_map_keywords_to_flags(click.get_current_context().command) | flags)


def _map_keywords_to_flags(command: click.Command) -> dict[str, str]:
    flags: dict[str, str] = {}
    for option in command.params:
        if isinstance(option, click.Option):
            keywords = option.keywords if isinstance(option, Option) else ()
            flags |= dict.fromkeys([str(option.name), *keywords], option.opts[0])
            if option.secondary_opts:
                flags[f"{option.name}=False"] = option.secondary_opts[0]
    return flags
