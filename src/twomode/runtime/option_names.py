"""Name an option in the caller's terms: a keyword in Python, and a flag on the command line."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# A module variable rather than a context variable, because worker threads also build messages.
_flags: Mapping[str, str] | None = None


@contextmanager
def use_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Word messages for the command line. `flags` maps "top_k" or "weight=False" to its flag."""
    global _flags
    previous, _flags = _flags, flags
    try:
        yield
    finally:
        _flags = previous


def format_option(name: str, value: object = ...) -> str:
    """Return `top_k` or `top_k=5` in Python, and `--top-k` or `--top-k 5` on the command line.

    >>> format_option("layout", "matrix")
    "layout='matrix'"
    >>> with use_flags({"layout": "--layout", "weight=False": "--no-weight"}):
    ...     format_option("layout", "matrix"), format_option("weight", False)
    ('--layout matrix', '--no-weight')
    """
    keyword, flags = name if value is ... else f"{name}={value!r}", _flags or {}
    if keyword in flags or name not in flags:
        return flags.get(keyword, keyword)
    return flags[name] if value is True else f"{flags[name]} {shlex.quote(str(value))}"


def choose_wording(python: str, command_line: str) -> str:
    """Return the advice that fits the caller, where the two differ in more than an option's name."""
    return python if _flags is None else command_line
