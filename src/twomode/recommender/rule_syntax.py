"""Parse the text form of `where` and `max_per`, which command lines and URLs share."""

import re
from collections.abc import Sequence

from twomode.errors import InputError

_OPERATOR_PATTERN = re.compile(r"(<=|>=|!=|==?|<|>)")


def parse_where(texts: Sequence[str], parameter: str = "where") -> dict[str, dict[str, list[str]]] | None:
    """Convert conditions such as `aisle=4` to `where`. Repeats of "=" on one attribute are alternatives."""
    where: dict[str, dict[str, list[str]]] = {}
    for text in texts:
        parts = [part.strip() for part in _OPERATOR_PATTERN.split(text, maxsplit=1)]
        if len(parts) != 3 or not all(parts):
            raise InputError(f"{parameter} must be like aisle=4, brand!=Acme or 'price<=20', got {text!r}.")
        attribute, operator, value = parts
        where.setdefault(attribute, {}).setdefault(operator.replace("==", "="), []).append(value)
    return where or None


def parse_max_per(texts: Sequence[str], parameter: str = "max_per") -> dict[str, int] | None:
    """Convert limits such as `brand=2` to `max_per`."""
    limits = {}
    for text in texts:
        attribute, _, limit = text.rpartition("=")
        if not (attribute and limit.strip().isdecimal()):
            raise InputError(
                f"{parameter} must be an attribute and an integer, such as brand=2, got {text!r}."
            )
        limits[attribute.strip()] = int(limit)
    return limits or None
