"""Validate arguments, with uniform error messages."""

import math
import numbers
from collections.abc import Collection

from twomode.errors import InputError
from twomode.runtime.messages import suggest_matches
from twomode.runtime.option_names import format_option


def check_choice(name: str, value: object, options: Collection[str]) -> None:
    """Raise InputError unless the parameter `name` has one of the `options` as its value."""
    if not isinstance(value, str) or value not in options:
        raise InputError(
            f"{format_option(name)} must be one of {', '.join(map(repr, options))}, got {value!r}."
            f"{suggest_matches(value, options)}"
        )


def check_count(name: str, value: object, minimum: int = 1, *, required: bool = False) -> None:
    """Raise InputError unless `value` is an integer of at least `minimum`, or None and not `required`."""
    if value is None and not required:
        return
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise InputError(f"{format_option(name)} must be an integer of at least {minimum}, got {value!r}.")


def check_number(name: str, value: object, *, required: bool = False) -> None:
    """Raise InputError unless `value` is a finite number, or None and not `required`."""
    if (required or value is not None) and not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise InputError(f"{format_option(name)} must be a finite number, got {value!r}.")
