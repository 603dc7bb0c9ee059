"""HTML tables for notebooks. All text is escaped."""

import html
from collections.abc import Iterable

lazy import pandas as pd

from twomode.display.table_cells import format_columns, format_footer
from twomode.display.text import escape_control_characters


def format_html_table(table: pd.DataFrame, title: str = "", *, total: int | None = None) -> str:
    """Format `table` for `_repr_html_`. The parameters are those of `format_text_table`."""
    columns = format_columns(table)
    alignments = ["right" if column.is_numeric else "left" for column in columns]

    def format_row(tag: str, cells: Iterable[str]) -> str:
        elements = (
            f'<{tag} style="text-align:{alignment}">{html.escape(cell)}</{tag}>'
            for cell, alignment in zip(cells, alignments, strict=True)
        )
        return f"<tr>{''.join(elements)}</tr>"

    rows = zip(*(column.cells for column in columns), strict=True)
    footer = format_footer(table, total)
    # The classes keep MathJax from typesetting the text between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        + (f"<p><b>{html.escape(escape_control_characters(title))}</b></p>" if title else "")
        + f"<table><thead>{format_row('th', (column.heading for column in columns))}</thead>"
        + f"<tbody>{''.join(format_row('td', cells) for cells in rows)}</tbody></table>"
        + (f"<p>{footer}</p>" if footer else "")
        + "</div>"
    )
