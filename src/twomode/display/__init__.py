"""Text and tables for terminals and notebooks."""

lazy from twomode.display.html_table import format_html_table
lazy from twomode.display.name_column import find_name_column
lazy from twomode.display.text import escape_control_characters, format_cell, format_count
lazy from twomode.display.text_table import format_text_table, measure_table_width

__all__ = [
    "escape_control_characters",
    "find_name_column",
    "format_cell",
    "format_count",
    "format_html_table",
    "format_text_table",
    "measure_table_width",
]
