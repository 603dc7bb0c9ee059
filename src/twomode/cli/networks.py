"""The options with which a command works on a projection or a backbone of its input."""

from collections.abc import Mapping, Set
from typing import Any

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Option
from twomode.errors import InputError
from twomode.runtime import format_option

MEASURE_OPTIONS = {"measure", "params"}
FILTER_OPTIONS = {"top_k", "min_weight", "min_shared"}
_SIGNIFICANCE_OPTIONS = {"alpha", "correction", "family", "signed", "trials"}
NETWORK_OPTIONS = {"onto", "backbone"} | MEASURE_OPTIONS | FILTER_OPTIONS | _SIGNIFICANCE_OPTIONS

add_network_options = options.combine_options(
    options.add_measure(),
    options.add_params(),
    options.add_top_k(),
    options.add_min_weight(),
    options.add_min_shared(default=None),
    click.option(
        "--backbone",
        cls=Option,
        metavar="MODEL",
        keywords=["model"],
        help="Use only significant edges: sdsm, fdsm, hypergeometric or disparity.",
    ),
    options.add_significance_options(),
)


def reject_options(names: Set[str], reason: str) -> None:
    """Raise InputError for the first of `names`, if there is one."""
    if names:
        raise InputError(f"{format_option(min(names))} {reason}.")


def check_network_options(names: Set[str]) -> None:
    """Reject each of the given options that would have no effect."""
    if "onto" not in names:
        reject_options(names & NETWORK_OPTIONS, "requires --onto SIDE, the side to project onto")
    if "backbone" in names:
        reject_options(names & FILTER_OPTIONS, "does not apply to a backbone, whose test selects the edges")
    else:
        reject_options(names & _SIGNIFICANCE_OPTIONS, "requires --backbone MODEL")


def select_values(values: Mapping[str, Any], names: Set[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def build_network(
    graph: tm.Bipartite, values: Mapping[str, Any], seed: int, threads: int | None = None
) -> tm.Projection:
    """Return the backbone that the option `values` ask for, or else the projection, by default by jaccard."""
    if "backbone" in values:
        keywords = select_values(values, MEASURE_OPTIONS | _SIGNIFICANCE_OPTIONS)
        return tm.backbone(graph, values["onto"], values["backbone"], seed=seed, threads=threads, **keywords)
    keywords = {"measure": "jaccard"} | select_values(values, MEASURE_OPTIONS | FILTER_OPTIONS)
    return tm.project(graph, values["onto"], threads=threads, **keywords)
