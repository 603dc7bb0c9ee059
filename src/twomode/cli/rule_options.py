"""The options for business rules: `--exclude`, `--exclude-pairs`, `--where` and `--max-per`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import click

from twomode.cli.options import combine_options
from twomode.cli.steps import is_file_name, resolve_id_text
lazy from twomode import io
lazy from twomode.graph import Bipartite, Nodes
lazy from twomode.recommender import find_excluded_indices, parse_max_per, parse_where

add_rule_options = combine_options(
    click.option(
        "--exclude", metavar="ITEM|FILE", multiple=True, help="Never list this item, or these. Repeatable."
    ),
    click.option("--exclude-pairs", metavar="FILE", help="Never list these pairs: a table of user and item."),
    click.option(
        "--where",
        metavar="TEST",
        multiple=True,
        callback=lambda _context, _option, texts: parse_where(texts, "--where"),
        help="Keep items by an attribute: aisle=4, brand!=Acme or 'price<=20'. Repeatable.",
    ),
    click.option(
        "--max-per",
        metavar="NAME=N",
        multiple=True,
        callback=lambda _context, _option, texts: parse_max_per(texts, "--max-per"),
        help="List at most N items with one value of this attribute. Repeatable.",
    ),
)


def list_id_files(texts: Sequence[str]) -> list[str]:
    """Return the values of an ID|FILE option that name files."""
    return list(filter(is_file_name, texts))


def resolve_ids(nodes: Nodes, texts: Sequence[str], encoding: str | None) -> list[Any]:
    """Return the known ids that the values of an ID|FILE option name."""
    ids = [node for text in texts for node in resolve_id_text(nodes, text, encoding, False)]
    # A file's unknown ids have already been reported.
    return [node for node, index in zip(ids, nodes.find_indices(ids), strict=True) if index >= 0]


def add_excluded_pairs(
    graph: Bipartite, rules: Mapping[str, Any], path: str, encoding: str | None
) -> dict[str, object]:
    """Return `exclude` for the pairs in a file. Items that `rules` exclude are removed from `candidates`."""
    table = io.read_node_table(graph.left, path, encoding=encoding)
    if not ({"user", "item"} <= set(table) or set(graph.sides) <= set(table)) and table.shape[1] >= 2:
        table = table.iloc[:, :2].set_axis(["user", "item"], axis=1)
    if rules["exclude"] is None:
        return {"exclude": table}
    excluded: set[Hashable] = set(graph.right.take_ids(find_excluded_indices(graph.right, rules["exclude"])))
    candidates = graph.right.ids if rules["candidates"] is None else rules["candidates"]
    return {"exclude": table, "candidates": [item for item in candidates if item not in excluded]}
