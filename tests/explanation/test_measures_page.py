"""The page on measures says what the code does."""

from pathlib import Path

import twomode as tm
from twomode.formula import expression, parser

PAGE = (Path(__file__).parents[2] / "docs" / "measures.md").read_text(encoding="utf-8")


def test_documented_measures_match_registry():
    listed = PAGE.split("| Name | Formula |")[1].split("\n\n")[0].splitlines()[2:]
    assert listed == [
        f"| `{m.name}` | `{m.formula}` | {m.params} | {'yes' if m.directed else 'no'} | {m.meaning} |"
        for m in tm.measures().itertuples()
    ]


def test_documented_language_matches_parser():
    for word in (*expression.PAIR_NAMES, *expression.SUMMAND_NAMES, *expression.FUNCTIONS):
        assert f"`{word}`" in PAGE
    assert f"{parser.MAX_LENGTH:,} characters" in PAGE
    assert f"{parser.MAX_DEPTH} operations deep" in PAGE
