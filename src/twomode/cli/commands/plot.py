"""`twomode plot`."""

from collections.abc import Set
from pathlib import Path
from typing import Any

import click
lazy import matplotlib
lazy import pandas as pd

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command, Option
from twomode.cli.input_options import add_input_options
from twomode.cli.networks import (
    FILTER_OPTIONS,
    MEASURE_OPTIONS,
    NETWORK_OPTIONS,
    add_network_options,
    build_network,
    check_network_options,
    reject_options,
    select_values,
)
from twomode.cli.output import print_message
from twomode.cli.source import Source
from twomode.errors import InputError
from twomode.runtime import check_choice
lazy from twomode.graph import get_side
lazy from twomode.ranking import METHODS as RANKING_METHODS

_TREE_OPTIONS = {"spanning_tree", "strong_weight"}
_ONTO_OPTIONS = NETWORK_OPTIONS | _TREE_OPTIONS | {"focus"}
_NODE_OPTIONS = {"color", "size"}
_STYLE_OPTIONS = _TREE_OPTIONS | {"label", "title", "max_nodes", "max_edges", "order"}
# The options that each kind of plot accepts, beyond those that all kinds accept.
_OPTIONS_BY_KIND = {
    "bipartite": _NODE_OPTIONS | {"max_edges"},
    "network": _ONTO_OPTIONS | _NODE_OPTIONS | {"max_edges"},
    "heatmap": NETWORK_OPTIONS | {"order"},
    "scores": MEASURE_OPTIONS | {"order"},
    "embedding": NETWORK_OPTIONS | _NODE_OPTIONS,
}


@click.command(cls=Command)
@options.add_output(required=True, help="A .png, .svg or .pdf file.")
@click.option(
    "--kind",
    metavar="KIND",
    help=f"{', '.join(_OPTIONS_BY_KIND)}. Default: network with --onto, else bipartite.",
)
@options.add_onto(required=False, help="Draw the network of this side.")
@add_network_options()
@click.option("--focus", metavar="ID", help="Draw this node and its nearest neighbors.")
@options.add_color(
    metavar="NAME", help="Color by a node attribute, community or, with --onto, a method of `twomode rank`."
)
@click.option(
    "--size", metavar="NAME", help="Size nodes by an attribute or, with --onto, a method of `twomode rank`."
)
@click.option(
    "--order", metavar="NAME", help="For a heatmap: clustered (default) or nested. Implies a heatmap."
)
@click.option(
    "--spanning-tree",
    cls=Option,
    is_flag=True,
    default=None,
    keywords=["spanning_tree=True"],
    help="Draw a maximum spanning tree plus the strongest edges.",
)
@click.option(
    "--strong-weight", metavar="X", type=float, help="Add to the tree the edges that weigh at least X."
)
@options.add_label()
@click.option(
    "--no-labels", cls=Option, is_flag=True, keywords=["label=False"], help="Leave the nodes unlabeled."
)
@options.add_title()
@click.option("--max-nodes", metavar="N", type=int, help="Draw at most N nodes of a side.")
@click.option("--max-edges", metavar="N", type=int, help="Draw at most N edges.")
@click.option("--dpi", metavar="N", default=200, show_default=True, help="A PNG's dots per inch.")
@options.add_seed()
@add_input_options()
def plot(
    source: Source, output: Path, kind: str | None, no_labels: bool, dpi: int, seed: int, **values: Any
) -> None:
    """Draw the graph, a projection, a backbone, recommendation scores or an embedding.

    A projection is by jaccard unless you give --measure. Of a large graph, the picture shows the most
    active or strongest part, and says so.
    """
    values = options.drop_unset(**values)
    kind = kind or (
        "heatmap" if "order" in values else "network" if values.keys() & _ONTO_OPTIONS else "bipartite"
    )
    _check_options(kind, values.keys())

    matplotlib.use("agg")
    source.check_output(output, tm.plot.SUFFIXES)
    graph = source.load_graph()
    onto, scoring = values.get("onto"), select_values(values, MEASURE_OPTIONS)
    plot_options = select_values(values, _STYLE_OPTIONS | _NODE_OPTIONS)
    if no_labels:
        plot_options["label"] = False
    data: Any = graph
    projection_options: dict[str, Any] = {}
    if kind == "scores":
        data = tm.Recommender(graph, **scoring)
    elif onto is not None:
        if "focus" in values:
            plot_options["focus"] = get_side(graph, onto).nodes.resolve_text(values["focus"])
        for name in ("color", "size"):
            if name in values:
                plot_options[name] = _resolve_ranking(graph, onto, values[name])
        if values.keys() & {"backbone", *FILTER_OPTIONS}:
            data = build_network(graph, values, seed)
        else:  # the plot or the embedding computes only the part of the projection that it needs
            projection_options = {"onto": onto, **scoring}
    if kind == "embedding":
        data = tm.embed(data, seed=seed, **projection_options)
    else:
        plot_options |= projection_options
    if kind in ("network", "embedding"):
        plot_options["seed"] = seed
    draw_figure = getattr(tm.plot, "heatmap" if kind == "scores" else kind)
    tm.plot.save(draw_figure(data, **plot_options), output, dpi=dpi)
    print_message(f"Wrote {output}.")


def _check_options(kind: str, names: Set[str]) -> None:
    """Reject each option in `names` that would have no effect on this `kind` of plot."""
    check_choice("kind", kind, _OPTIONS_BY_KIND)
    kind_specific = set().union(*_OPTIONS_BY_KIND.values())
    reject_options(names & kind_specific - _OPTIONS_BY_KIND[kind], f"does not apply to --kind {kind}")
    if "onto" not in names and kind != "scores":
        reject_options(names & _ONTO_OPTIONS, "requires --onto SIDE, the side to draw")
        if kind in ("network", "embedding"):
            raise InputError(f"--kind {kind} requires --onto SIDE, the side to draw.")
    if kind != "scores":
        check_network_options(names)


def _resolve_ranking(graph: tm.Bipartite, side: str, name: str) -> str | pd.Series:
    """Return the ranking whose method is `name`, or `name` itself if it is an attribute or no method."""
    is_ranking = name in RANKING_METHODS and name not in graph.attributes(side)
    return tm.rank_nodes(graph, side, name) if is_ranking else name
