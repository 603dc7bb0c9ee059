"""Resolve the name of a side."""

from twomode.errors import InputError
from twomode.runtime import format_option, suggest_matches

_OPPOSITE_NAMES = {"left": "right", "right": "left"}


def swap_side_names(sides: tuple[str, str]) -> tuple[str, str]:
    """Return the names in reverse order. "left" and "right" follow the new positions."""
    return _OPPOSITE_NAMES.get(sides[1], sides[1]), _OPPOSITE_NAMES.get(sides[0], sides[0])


def is_left_side(sides: tuple[str, str], name: str, parameter: str = "side") -> bool:
    """Return whether `name` denotes the first of `sides`. `parameter` names the argument in the error.

    The sides' own names take precedence over "left" and "right", and exact matches over normalized ones.
    """
    candidates = [*sides, "left", "right"]
    for normalize in (str, lambda text: str(text).strip().casefold()):
        normalized = [normalize(candidate) for candidate in candidates]
        if normalize(name) in normalized:
            return normalized.index(normalize(name)) % 2 == 0
    raise InputError(
        f"{format_option(parameter, name)} is not a side.{suggest_matches(name, candidates)} "
        f"Sides: {sides[0]!r} (left), {sides[1]!r} (right)."
    )
