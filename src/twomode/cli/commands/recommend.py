"""`twomode recommend`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import twomode as tm
from twomode.cli import model_options, options, rule_options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table, print_message
from twomode.cli.source import Source
from twomode.errors import InputError
from twomode.runtime import emit_warning
lazy from twomode.io import read_node_table
lazy from twomode.recommender import (
    check_model_target,
    choose_method,
    choose_weighting,
    fit_for_items,
    get_id_columns,
    make_settings,
)


@click.command(cls=Command)
@click.option(
    "--user", "users", metavar="ID", multiple=True, help="Recommend to this user. Repeatable. Default: all."
)
@click.option("--basket", metavar="ITEM", multiple=True, help="An item of one new basket. Repeatable.")
@click.option("--similar-to", metavar="ITEM", help="List the items that are most similar to this one.")
@options.add_n(type=click.IntRange(1), default=10, help="The longest list.")
@click.option("--why", metavar="ITEM", help="Explain this item's score for one user or the basket.")
@click.option("--reasons", is_flag=True, help="Add the main reason for each recommendation.")
@model_options.add_ranking_options()
@rule_options.add_rule_options()
@model_options.add_model_option("--method", metavar="NAME", help=model_options.METHOD_HELP)
@options.add_measure()
@options.add_params()
@model_options.add_hyperparameter_options()
@model_options.add_tune()
@model_options.add_model_option(
    "--catalog", metavar="FILE", help="A table of ids and attributes, which adds items that have no edges."
)
@model_options.add_model_option(
    "--save", metavar="MODEL", type=options.PATH, help="Write the fitted model here."
)
@model_options.add_saved_model()
@options.add_seed()
@options.add_threads()
@options.add_output()
@add_input_options(required=False)
def recommend(
    source: Source,
    users: Sequence[str],
    basket: Sequence[str],
    similar_to: str | None,
    n: int,
    why: str | None,
    reasons: bool,
    candidates: str | None,
    include_seen: bool,
    fallback: bool,
    exclude: Sequence[str],
    exclude_pairs: str | None,
    where: dict[str, dict[str, object]] | None,
    max_per: dict[str, int] | None,
    tune: bool,
    catalog: str | None,
    save: Path | None,
    model: Path | None,
    seed: int,
    threads: int | None,
    output: Path | None,
    **hyperparameters: Any,
) -> None:
    """Recommend items (right) to users (left), or for a basket."""
    model_options.check_model_path(model)
    if users and basket:
        raise InputError("--user cannot be combined with --basket.")
    if similar_to is not None and (users or basket):
        raise InputError("--similar-to cannot be combined with --user or --basket.")
    if exclude_pairs and (basket or similar_to is not None):
        raise InputError("--exclude-pairs applies to users. For a basket or an item, use --exclude.")
    if why is not None and not basket and len(users) != 1:
        raise InputError("--why explains one score: add one --user, or a --basket.")
    if save and isinstance(output, Path) and save.resolve() == output.resolve():
        raise InputError(f"--save and --output name the same file, {save}.")
    other_inputs = [model, candidates, catalog, exclude_pairs, *rule_options.list_id_files(exclude)]
    source.check_output(output, other_inputs=other_inputs)
    source.check_output(save, (), other_inputs=other_inputs)
    if save is not None:
        check_model_target(save)
    settings = model_options.parse_settings(**hyperparameters)
    exclude_seen = not include_seen

    if model is None and tune:
        graph, settings = _load_training_graph(source, settings)
        recommender = model_options.tune_and_report(
            graph, settings, n=n, seed=seed, exclude_seen=exclude_seen, threads=threads
        )
    elif model is None:  # a model that will be saved must be complete
        recommender = _fit_model(source, settings, () if save else users, () if save else basket, threads)
    elif source.files and (users or basket):
        raise InputError(
            f"--model is already fitted, and reads no FILE such as {source.files[0]!r}. "
            "For several ids, repeat the option: --basket A --basket B."
        )
    elif source.files or source.read_options or source.steps or settings or tune:
        raise InputError("--model is already fitted. Omit FILE and the input and model options.")
    else:
        recommender = tm.Recommender.load(model, threads=threads)
    if catalog is not None:
        recommender = recommender.add_items(
            read_node_table(recommender.graph.right, catalog, encoding=source.encoding)
        )
    print_message(f"Model: {recommender.description}.")

    graph = recommender.graph
    user_ids = [graph.left.resolve_text(text) for text in users]
    basket_ids = [graph.right.resolve_text(text) for text in basket]
    if save is not None:
        recommender.save(save)
        print_message(f"Saved the model to {save}.")
        if not (users or basket or similar_to or output):
            return
    if why is not None:
        item = graph.right.resolve_text(why)
        table = recommender.explain(user_ids[0], item) if users else recommender.explain_for(basket_ids, item)
        print_message(f"The score of {why} is {table['contribution'].sum():.6g}.")
    else:
        rules: dict[str, Any] = {
            "candidates": model_options.read_candidates(candidates, graph.right, source.encoding),
            "exclude": rule_options.resolve_ids(graph.right, exclude, source.encoding) or None,
            "where": where,
            "max_per": max_per,
            "fallback": fallback,
            "reasons": reasons,
        }
        if exclude_pairs is not None:
            rules |= rule_options.add_excluded_pairs(graph, rules, exclude_pairs, source.encoding)
        if similar_to is not None:
            table = recommender.find_similar_items(graph.right.resolve_text(similar_to), n, **rules)
        elif basket:
            table = recommender.recommend_for(basket_ids, n, exclude_seen, **rules)
        else:
            table = recommender.recommend(user_ids or None, n, exclude_seen, **rules)
        if table.empty:
            emit_warning(
                "No item scores above zero." + ("" if fallback else " --fallback adds popular items.")
            )
    emit_table(
        table, output, nodes={name: nodes for name, nodes in get_id_columns(graph).items() if name in table}
    )


def _fit_model(
    source: Source,
    settings: Mapping[str, Any],
    users: Sequence[str],
    basket: Sequence[str],
    threads: int | None,
) -> tm.Recommender:
    """Fit a model to the files. With `users` or a `basket`, fit only the rows that those queries read."""
    graph, settings = _load_training_graph(source, settings)
    resolved = make_settings(**settings)
    has_weights = source.read_options.get("weight") or source.has_step("reweight")
    weighting = choose_weighting(graph.biadjacency, resolved.weighting)
    if has_weights and weighting == "binary" and "weighting" not in settings:
        emit_warning(
            f"The {resolved.method} method counts each edge once. For its weight, add --weighting log."
        )
    if users:
        user_indices = graph.left.find_indices([graph.left.resolve_text(text) for text in users])
        item_indices = graph.biadjacency.take(user_indices[user_indices >= 0]).indices
    elif basket:
        item_indices = graph.right.find_indices([graph.right.resolve_text(text) for text in basket])
    else:
        return tm.Recommender(graph, **settings, threads=threads)
    return fit_for_items(graph, item_indices[item_indices >= 0], **settings, threads=threads)


def _load_training_graph(source: Source, settings: Mapping[str, Any]) -> tuple[tm.Bipartite, dict[str, Any]]:
    """Return the graph, and `settings` with the method. Validate what can be before reading a large file."""
    if "method" in settings or "time" not in source.read_options:
        make_settings(**settings)
    model_options.check_training_files(source)
    graph = source.load_graph()
    return graph, {"method": choose_method(graph, settings), **settings}
