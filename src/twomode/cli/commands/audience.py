"""`twomode audience`."""

from collections.abc import Sequence
from pathlib import Path

import click

import twomode as tm
from twomode.cli import model_options, options, rule_options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table
from twomode.cli.source import Source
from twomode.errors import InputError
from twomode.runtime import emit_warning
lazy from twomode.graph import get_side


@click.command(cls=Command)
@click.option(
    "--item", "items", metavar="ID|FILE", multiple=True, help="Find users for each such item. Repeatable."
)
@click.option("--seeds", metavar="ID|FILE", multiple=True, help="Find lookalikes of this group. Repeatable.")
@options.add_onto(required=False, default="left", help="The side of the seeds.")
@options.add_n(type=click.IntRange(1), default=100, help="The size of an audience.")
@click.option("--exclude", metavar="ID|FILE", multiple=True, help="Omit these users. Repeatable.")
@click.option("--include-seen", is_flag=True, help="With --item, also list the users who have the item.")
@model_options.add_saved_model(help="Use the histories and the catalog of a saved model, instead of FILE.")
@options.add_output()
@add_input_options(required=False)
def audience(
    source: Source,
    items: Sequence[str],
    seeds: Sequence[str],
    onto: str,
    n: int,
    exclude: Sequence[str],
    include_seen: bool,
    model: Path | None,
    output: Path | None,
) -> None:
    """Find the users for an item, or the lookalikes of a group of users."""
    if bool(items) == bool(seeds):
        raise InputError("Give either --item, for an item's audience, or --seeds, for a group's lookalikes.")
    if seeds and include_seen:
        raise InputError("--include-seen requires --item. Seeds are never listed.")
    source.check_output(output, other_inputs=[model, *rule_options.list_id_files([*items, *seeds, *exclude])])
    if model is None:
        model_options.check_training_files(source)
        recommender = tm.Recommender(source.load_graph(), "popular")  # every method gives the same audience
    elif source.files or source.read_options or source.steps:
        raise InputError("--model is already fitted. Omit FILE and the input options.")
    else:
        recommender = tm.Recommender.load(model)
    graph = recommender.graph
    side = get_side(graph, onto)
    if items and not side.is_left:
        raise InputError("--item finds left nodes. Omit --onto, or use --seeds.")
    excluded = rule_options.resolve_ids(side.nodes, exclude, source.encoding)
    if items:
        item_ids = rule_options.resolve_ids(graph.right, items, source.encoding)
        table = recommender.recommend_users(item_ids, n, not include_seen, exclude=excluded)
        emit_table(table, output, nodes={"item": graph.right, "user": graph.left})
    else:
        seed_ids = rule_options.resolve_ids(side.nodes, seeds, source.encoding)
        table = tm.find_lookalikes(graph, seed_ids, onto, n, exclude=excluded)
        emit_table(table, output, nodes={"target": side.nodes})
    if table.empty:
        emit_warning(f"No other {side.nodes.name} scores above zero.")
