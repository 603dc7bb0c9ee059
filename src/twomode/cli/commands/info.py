"""`twomode info`."""

from collections.abc import Iterator

import click
lazy import pandas as pd

import twomode as tm
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.source import Source
lazy from twomode.display import escape_control_characters, format_cell, format_count, format_text_table
lazy from twomode.graph import Bipartite, drop_zero_edges


@click.command(cls=Command)
@add_input_options()
def info(source: Source) -> None:
    """Describe a graph, and estimate the size of its projection onto each side."""
    graph = source.load_graph()
    sides = [
        {
            "side": nodes.name,
            "nodes": len(nodes),
            **graph.degrees(nodes.name).agg(["min", "median", "max"]).add_suffix(" degree"),
        }
        for nodes in (graph.left, graph.right)
    ]
    print(format_text_table(pd.DataFrame(sides), graph.summary))
    for line in _describe_attributes_and_weights(graph):
        print(escape_control_characters(line))
    for side in graph.sides:
        print(f"\n{escape_control_characters(str(tm.estimate(graph, side)))}")


def _describe_attributes_and_weights(graph: Bipartite) -> Iterator[str]:
    for nodes in (graph.left, graph.right):
        if nodes.attributes is not None:
            yield f"Attributes of {nodes.name}: {', '.join(nodes.attributes.columns)}."
    if events := graph.events:
        yield f"Period: {events.format_period()}, over {format_count(len(events), 'row')}."
    if graph.n_edges and (weights := drop_zero_edges(graph).biadjacency.weights) is not None:
        line = f"Weights run from {format_cell(weights.min())} to {format_cell(weights.max())}."
        negative_count = (weights < 0).sum()
        yield f"{line} Negative edges: {negative_count:,}." if negative_count else line
    if zero_count := graph.biadjacency.nnz - graph.n_edges:
        yield f"Pairs of weight 0, which are not edges: {zero_count:,}."
    if graph.unused_numeric_columns:
        yield f"Numeric columns not used as weights: {', '.join(graph.unused_numeric_columns)}."
