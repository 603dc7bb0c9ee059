"""The formatted cells and footer that text tables and HTML tables share."""

import numbers
from typing import NamedTuple

lazy import pandas as pd

from twomode.display.text import escape_control_characters, format_cell, format_count


class FormattedColumn(NamedTuple):
    """One column as text. Numeric columns are right-aligned."""

    heading: str
    cells: list[str]
    is_numeric: bool


def format_columns(table: pd.DataFrame) -> list[FormattedColumn]:
    """Format each column. A column "X rank" that directly follows "X" gets the heading "rank"."""
    columns, previous_name = [], None
    for name, column in table.items():
        heading = "rank" if name == f"{previous_name} rank" else escape_control_characters(str(name))
        is_numeric = all(isinstance(value, numbers.Real) for value in column.dropna().tolist())
        columns.append(FormattedColumn(heading, list(map(format_cell, column.tolist())), is_numeric))
        previous_name = name
    return columns


def format_footer(table: pd.DataFrame, total: int | None) -> str:
    """Return the line that counts the rows omitted from `total`, or "" if there are none."""
    omitted_count = (total or 0) - len(table)
    return f"... and {format_count(omitted_count, 'more row')}" if omitted_count > 0 else ""
