"""Format values for display."""

import re
from typing import Any

import numpy as np
lazy import pandas as pd

# Control characters and direction overrides would let an id move the cursor or reorder a line.
# XML, and so SVG, forbids U+FFFE and U+FFFF.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def escape_control_characters(text: str) -> str:
    """Replace control characters with backslash escapes, so that a terminal does not interpret them."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def format_cell(value: Any) -> str:
    """Format one value: a list with commas, a null as empty, and a float with six significant digits."""
    if isinstance(value, list | np.ndarray):
        return ", ".join(map(format_cell, value))
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e5 <= abs(float(value)) < 1e16 else f"{value:.6g}"
    return escape_control_characters(str(value))


def format_count(number: int, noun: str) -> str:
    """Format a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
