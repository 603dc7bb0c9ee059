"""`twomode evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import twomode as tm
from twomode.cli import model_options, options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table, print_message
from twomode.cli.source import Source
from twomode.cli.steps import apply_test_steps, split_at_reweight
from twomode.errors import InputError
lazy from twomode.graph import Bipartite
lazy from twomode.io import open_edge_table
lazy from twomode.model_selection import build_model_grid, compare_recommenders

_WINDOW_STEPS = ("since", "until")
_FILTER_STEPS = ("min_degree", "max_degree", "min_edge_weight")
_TIME_FORMAT_OPTIONS = ("time_format", "dayfirst", "timezone")
_SEARCH_OPTIONS = ("n", "validation", "exclude_seen", "seed", "threads")


@click.command(cls=Command)
@click.option(
    "--test",
    metavar="SHARE|N|FILE",
    default="0.2",
    show_default=True,
    help="Hold out a share or number of each user's edges (with --time, the latest rows), or test on a file.",
)
@click.option("--cutoff", metavar="TIME", help="With --time, hold out the rows from this time on.")
@click.option("--shuffle", is_flag=True, help="With --time, still split at random. This inflates metrics.")
@click.option(
    "--recommendations",
    metavar="FILE",
    multiple=True,
    help="Also score another system's table of user, item, and rank or score. Repeatable.",
)
@options.add_n(type=click.IntRange(1), default=20, help="The length of the lists that are scored.")
@model_options.add_ranking_options()
@model_options.add_model_option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    keywords=["method"],
    help=f"{model_options.METHOD_HELP} Repeatable.",
)
@options.add_measures()
@options.add_params()
@model_options.add_hyperparameter_options()
@model_options.add_tune()
@model_options.add_saved_model()
@options.add_seed()
@options.add_threads()
@options.add_output()
@add_input_options(required=False)
def evaluate(
    source: Source,
    test: str,
    cutoff: str | None,
    shuffle: bool,
    recommendations: Sequence[str],
    n: int,
    candidates: str | None,
    include_seen: bool,
    fallback: bool,
    methods: Sequence[str],
    measures: Sequence[str],
    tune: bool,
    model: Path | None,
    seed: int,
    threads: int | None,
    output: Path | None,
    **hyperparameters: Any,
) -> None:
    """Compare recommenders with their baselines, on edges that they have not seen.

    To score a saved model, give --model and --test FILE. The input options then describe that file.
    """
    model_options.check_model_path(model)
    test_size = _parse_test_size(test)
    inputs = [test if test_size is None else None, model, candidates, *recommendations]
    source.check_output(output, other_inputs=inputs)
    settings = model_options.parse_settings(**hyperparameters)
    build_model_grid(methods, measures, **settings)  # reject invalid settings before reading a large file
    others: dict[str, object] = {file: file for file in recommendations}
    training_source = replace(source, steps=())
    held_out: float | Bipartite
    if model is not None:
        if source.files or test_size is not None:
            raise InputError(
                "--model is already fitted, and reads no FILE. Name the test edges with --test FILE."
            )
        has_training_step = source.has_step("min_degree", "max_degree", "reweight", "half_life")
        if settings or methods or measures or tune or has_training_step:
            raise InputError(
                "--model is already fitted. Omit the model options, degree filters and reweighting."
            )
        saved_model = tm.Recommender.load(model, threads=threads)
        others = {saved_model.settings["method"]: saved_model, **others}
        graph, held_out = saved_model.graph, _load_test_graph(source, test, saved_model.graph)
    else:
        model_options.check_training_files(source)
        if test_size is None:
            graph, held_out = source.load_graph(), source.load_test_graph(test)
        else:
            shared_source, training_source = _divide_steps(source, shuffle)
            graph, held_out = shared_source.load_graph(), test_size

    def tune_model(train: Bipartite, **keywords: Any) -> tm.Recommender:
        search_options = {name: keywords.pop(name) for name in _SEARCH_OPTIONS}
        return model_options.tune_and_report(train, keywords, **search_options)

    table = compare_recommenders(
        graph,
        held_out,
        n,
        methods=(methods or None) if model is None else (),
        measures=measures,
        others=others,
        cutoff=cutoff,
        shuffle=shuffle,
        seed=seed,
        transform=training_source.transform_graph,
        transform_test=partial(apply_test_steps, steps=training_source.steps, encoding=source.encoding),
        tune=tune and tune_model,
        exclude_seen=not include_seen,
        candidates=model_options.read_candidates(candidates, graph.right, source.encoding),
        fallback=fallback,
        threads=threads,
        **settings,
    )
    print_message(table.attrs["summary"])
    emit_table(table, output)


def _parse_test_size(text: str) -> float | None:
    """Return the fraction or the count that `--test` gives, or None if it names a file."""
    if Path(text).is_file():
        return None
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return None


def _load_test_graph(source: Source, file: str, train: Bipartite) -> Bipartite:
    """Read a saved model's test set. The id, weight and time columns default to those of `train`.

    Without the weights a return would count as a relevant item, and without the times a training row would.
    """
    if not Path(file).is_file():  # a pipe cannot be opened twice
        return source.load_test_graph(file)
    table, recorded = open_edge_table(file, source.read_options), train.origin.read_options
    left, right = reversed(train.sides) if source.has_step("swap_sides") else train.sides
    defaults: dict[str, object] = {}
    if not source.read_options.keys() & {"left", "right"} and (not table or table.has_columns([left, right])):
        defaults |= {"left": left, "right": right}
    if table and train.weight_name and table.has_columns([train.weight_name]):
        defaults["weight"] = train.weight_name
    if table and "time" in recorded and table.has_columns([recorded["time"]]):
        has_own_format = source.read_options.keys() & {"time", "time_format", "dayfirst"}
        defaults |= {
            name: recorded[name] for name in _TIME_FORMAT_OPTIONS if name in recorded and not has_own_format
        }
        defaults["time"] = recorded["time"]
    source = replace(source, read_options={**defaults, **source.read_options})
    return source.load_test_graph(file)


def _divide_steps(source: Source, shuffle: bool) -> tuple[Source, Source]:
    """Return `source` with the steps that precede the split, and with those that follow it.

    Reweighting, and filtering by later rows, would leak test edges into training. A time window bounds both
    parts, so it always comes first.
    """
    windows = [step for step in source.steps if step.name in _WINDOW_STEPS]
    steps = [step for step in source.steps if step.name not in _WINDOW_STEPS]
    count = len(split_at_reweight(steps)[0])
    if source.read_options.get("time") is not None and not shuffle:
        count = next((index for index in range(count) if steps[index].name in _FILTER_STEPS), count)
    return replace(source, steps=[*windows, *steps[:count]]), replace(source, steps=steps[count:])
