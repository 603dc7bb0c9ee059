"""The options that `twomode recommend` and `twomode evaluate` share, with their checks and messages."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from twomode.cli.click_classes import Option
from twomode.cli.options import PATH, combine_options, define_option, drop_unset
from twomode.cli.output import print_message
from twomode.cli.source import Source
from twomode.cli.steps import read_ids
from twomode.errors import InputError
lazy from twomode.graph import Bipartite, Nodes
lazy from twomode.model_selection import tune
lazy from twomode.recommender import DEFAULTS, Recommender, get_model_class, is_model_file, make_settings

METHOD_HELP = "item, hybrid, user, multihop or popular. Default: hybrid with --time, and otherwise item."

add_model_option = define_option(section="Model")
add_saved_model = define_option(
    "--model",
    metavar="MODEL",
    type=PATH,
    section="Model",
    help="Use a saved model, instead of fitting one to FILE.",
)
add_ranking_options = combine_options(
    click.option("--candidates", metavar="FILE", help="Choose among these items only, one on each line."),
    click.option(
        "--include-seen",
        cls=Option,
        is_flag=True,
        keywords=["exclude_seen=False"],
        help="Also recommend a user's own items (repeat purchases).",
    ),
    click.option("--fallback", is_flag=True, help="Fill short lists with popular items."),
)
add_hyperparameter_options = combine_options(
    add_model_option("--top-k", "-k", metavar="K", help="Each node's number of neighbors, or all."),
    add_model_option(
        "--min-shared", metavar="N", type=int, help="Neighbors have at least N nodes in common."
    ),
    add_model_option(
        "--normalize/--no-normalize",
        default=None,
        help="Whether each node's similarities add up to 1. Default: yes.",
    ),
    add_model_option(
        "--weighting",
        metavar="RULE",
        help="How weights count: log, binary or raw. Default: log, "
        "but user and popular ignore others' integer weights.",
    ),
)
add_tune = define_option(
    "--tune", is_flag=True, section="Model", help="Choose the settings on a validation part of the edges."
)


def parse_settings(top_k: str | None, **values: object) -> dict[str, Any]:
    """Return the options that the user gave, as keywords of `tm.Recommender`."""
    settings = drop_unset(**values)
    if top_k is None:
        return settings
    if top_k != "all" and not top_k.isdecimal():
        raise InputError(f"--top-k must be an integer or all, got {top_k!r}.")
    return settings | {"top_k": None if top_k == "all" else int(top_k)}


def check_training_files(source: Source) -> None:
    """Reject a command line that has no FILE, or a saved model as its FILE."""
    if not source.files:
        raise InputError("Name a file to read, or a saved model with --model.")
    if is_model_file(source.files[0]):
        raise InputError(f"{source.files[0]} is a saved model. Give it as --model {source.files[0]}.")


def check_model_path(model: Path | None) -> None:
    """Reject the name of a method as the value of `--model`."""
    if model is not None and str(model) in DEFAULTS and not model.exists():
        raise InputError(f"--model takes the file of a saved model. Did you mean --method {model}?")


def tune_and_report(graph: Bipartite, settings: Mapping[str, Any], **search_options: Any) -> Recommender:
    """Call `tm.tune`, and report whether it changed the `settings`."""
    initial, recommender = make_settings(**settings), tune(graph, **settings, **search_options)
    name = f"{initial.method} ({initial.label})" if initial.label else initial.method
    start = get_model_class(initial.method).get_tuning_start(graph, initial)
    if start != initial:
        print_message(f"Tuning {name} sets {start.details} by the graph's size, without a comparison.")
    if recommender.trials is not None and (trial_count := len(recommender.trials)) > 1:
        is_unchanged = recommender.settings == start.to_keywords()
        outcome = "none beat the first by more than chance" if is_unchanged else "found better"
        print_message(f"Tuning {name} tried {trial_count} sets of settings, and {outcome}.")
    else:
        print_message(f"Tuning {name} has no other settings to try.")
    return recommender


def read_candidates(path: str | None, items: Nodes, encoding: str | None) -> list[object] | None:
    """Read the file of `--candidates`. Known ids get the type that they have in `items`."""
    if path is None:
        return None
    known, unknown = read_ids(path, items, encoding)
    return [*known.tolist(), *unknown.tolist()]
