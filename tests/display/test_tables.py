"""Text tables show users' text literally and never truncate numbers."""

import pandas as pd
import pytest

from twomode.display import format_text_table, measure_table_width


@pytest.mark.parametrize("text", ["[bold]x[/bold]", "[/]", ":smile:", "[link=a]b", "a\\[b]", "日本語"])
def test_markup_is_not_interpreted(text):
    title, heading, _, row = format_text_table(pd.DataFrame({text: [text]}), text).splitlines()
    assert title == heading == row == text


def test_control_characters_are_escaped():
    assert format_text_table(pd.DataFrame({"id": ["a\n\x1b[2J"]})).splitlines()[2:] == ["a\\n\\x1b[2J"]


def test_missing_cells_keep_rows_aligned():
    table = pd.DataFrame({"id": [None, "日本", None], "n": [1, None, 30]})
    assert format_text_table(table).splitlines() == ["id     n", "----  --", "       1", "日本", "      30"]
    assert measure_table_width(table) == 8


@pytest.mark.parametrize(("width", "text_width"), [(30, 21), (5, 12)])
def test_text_is_truncated_but_numbers_are_not(width, text_width):
    table = pd.DataFrame({"id": ["x y" * 20], "n": [1234567]})
    row = format_text_table(table, width=width).splitlines()[2]
    assert row == ("x y" * 20)[: text_width - 1] + "…  1234567"
