"""`twomode report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from twomode.cli import model_options, options, rule_options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import print_message
from twomode.cli.source import Source
lazy from twomode import reporting
lazy from twomode.recommender import Recommender


@click.command(cls=Command)
@options.add_output(required=True, help="An .html file.")
@options.add_onto(required=False, default="left", help="The side whose map comes first.")
@options.add_measures()
@options.add_params()
@options.add_n(default=10, help="Neighbors and recommendations for each node.")
@options.add_min_shared()
@options.add_color()
@options.add_label()
@options.add_title()
@click.option(
    "--max-nodes",
    metavar="N",
    type=int,
    help="Hold each side's N most active nodes. Default: what fits in 10 MB.",
)
@click.option("--items-only", is_flag=True, help="Keep only the groups and items, and name no user.")
@model_options.add_saved_model()
@click.option("--candidates", metavar="FILE", help="Recommend these items only, one on each line.")
@rule_options.add_rule_options()
@options.add_seed()
@options.add_threads()
@add_input_options(required=False)
def report(
    source: Source,
    output: Path,
    measures: Sequence[str],
    color: str | None,
    label: str | None,
    model: Path | None,
    candidates: str | None,
    exclude: Sequence[str],
    exclude_pairs: str | None,
    **report_options: Any,
) -> None:
    """Write one web page that summarizes the data, and that a colleague can explore offline."""
    model_options.check_model_path(model)
    other_inputs = [model, candidates, exclude_pairs, *rule_options.list_id_files(exclude)]
    source.check_output(output, reporting.SUFFIXES, other_inputs=other_inputs)
    recommender = None if model is None else Recommender.load(model, threads=report_options["threads"])
    if recommender is None or source.files or source.read_options or source.steps:
        graph = source.load_graph()
    else:
        graph = recommender.graph
    fitted = graph if recommender is None else recommender.graph
    report_options |= {
        "measures": list(measures) or None,
        "color": color or "community",
        "label": label or True,
        "candidates": model_options.read_candidates(candidates, fitted.right, source.encoding),
        "exclude": rule_options.resolve_ids(fitted.right, exclude, source.encoding) or None,
    }
    if exclude_pairs is not None:
        report_options |= rule_options.add_excluded_pairs(
            fitted, report_options, exclude_pairs, source.encoding
        )
    reporting.report(graph, output, model=recommender, **report_options)
    print_message(f"Wrote {output}. Open it in a browser.")
    if not report_options["items_only"]:
        print_message(
            f"The file names each {graph.left.name} and its history. "
            "--items-only writes a version with groups and items only."
        )
