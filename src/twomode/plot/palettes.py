"""Validation of the `palette` parameter."""

from collections.abc import Hashable, Mapping

from matplotlib.colors import is_color_like, to_hex

from twomode.errors import InputError


def parse_palette[Value: Hashable](palette: Mapping[Value, str] | None) -> dict[Hashable, str] | None:
    """Return `palette` with each Matplotlib color converted to a hexadecimal string."""
    if palette is None:
        return None
    if not hasattr(palette, "items"):
        raise InputError(f"palette must give a color for each value, as in {{'D': 'navy'}}, got {palette!r}.")
    for value, color in palette.items():
        if not is_color_like(color):
            raise InputError(
                f"palette[{value!r}] must be a color such as 'navy' or '#0072b2', got {color!r}."
            )
    return {value: to_hex(color) for value, color in palette.items()}
