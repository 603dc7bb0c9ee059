"""Warnings, and the parts that error messages share."""

import difflib
import inspect
import warnings
from collections.abc import Iterable

from twomode.errors import TwomodeWarning


def emit_warning(message: str) -> None:
    """Emit a TwomodeWarning that is attributed to the first caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("twomode.", "contextlib")):
        level, frame = level + 1, frame.f_back  # point at the user's own line
    warnings.warn(message, TwomodeWarning, stacklevel=level)


def suggest_matches(word: object, options: Iterable[object]) -> str:
    """Return " Did you mean ...?" with the options most similar to `word`, or "" if none is similar."""
    by_normalized = {str(option).casefold(): option for option in options}
    matches = difflib.get_close_matches(str(word).casefold(), by_normalized, n=3)
    return f" Did you mean {' or '.join(repr(by_normalized[key]) for key in matches)}?" if matches else ""
