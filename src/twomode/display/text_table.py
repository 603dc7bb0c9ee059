"""Plain-text tables for terminals, laid out by Rich."""

lazy import pandas as pd
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.rule import Rule
lazy from rich.table import Table
lazy from rich.text import Text

from twomode.display.table_cells import FormattedColumn, format_columns, format_footer
from twomode.display.text import escape_control_characters

_MIN_COLUMN_WIDTH = 12
_COLUMN_GAP = 2


def measure_table_width(table: pd.DataFrame) -> int:
    """Return the width of `format_text_table(table)`, in terminal cells, without truncation."""
    return _measure_columns(format_columns(table))


def format_text_table(
    table: pd.DataFrame, title: str = "", *, total: int | None = None, width: int | None = None
) -> str:
    """Format `table` as aligned columns, without the index.

    `total` is the row count of the result whose first rows are in `table`. Text and headings are truncated
    to fit `width`; numbers never are.

    >>> print(format_text_table(pd.DataFrame({"store": ["Books"], "weight": [0.75]}), total=3))
    store  weight
    -----  ------
    Books    0.75
    ... and 2 more rows
    """
    columns = format_columns(table)
    grid = Table.grid(padding=(0, _COLUMN_GAP, 0, 0))
    for column in columns:
        full_width = _measure_columns([column])
        number_width = max(map(len, column.cells), default=0) if column.is_numeric else 0
        min_width = min(full_width, max(_MIN_COLUMN_WIDTH, number_width))
        grid.add_column(
            justify="right" if column.is_numeric else "left",
            min_width=min_width,
            no_wrap=min_width == full_width,  # Rich narrows only the other columns
        )
    # Rich parses markup and emoji codes in a `str`, but not in a `Text`. One multiline cell for each column
    # renders many times faster than one cell for each value.
    grid.add_row(*(Text(column.heading, no_wrap=True) for column in columns))
    grid.add_row(*(Rule(characters="-") for _ in columns))
    if len(table):
        grid.add_row(*(Text("\n".join(column.cells), no_wrap=True) for column in columns))
    console = Console(color_system=None, force_jupyter=False, legacy_windows=False)
    # In less than the minimum width, Rich would drop whole columns.
    min_table_width = sum((column.min_width or 0) + _COLUMN_GAP for column in grid.columns) - _COLUMN_GAP
    options = console.options.update_width(max(width or _measure_columns(columns), min_table_width))
    segments = console.render(grid, options)
    lines = [line.rstrip() for line in "".join(segment.text for segment in segments).splitlines()]
    heading, footer = escape_control_characters(title), format_footer(table, total)
    return "\n".join([heading] * bool(heading) + lines + [footer] * bool(footer))


def _measure_columns(columns: list[FormattedColumn]) -> int:
    widths = (max(1, *map(cell_len, [column.heading, *column.cells])) for column in columns)
    return sum(widths) + _COLUMN_GAP * (len(columns) - 1)
