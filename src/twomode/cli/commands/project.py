"""`twomode project`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_edges, emit_network, is_network_file, print_message
from twomode.cli.source import Source
from twomode.errors import InputError
from twomode.runtime import check_choice
lazy from twomode.graph import get_side
lazy from twomode.projection import (
    SYMMETRIZE_METHODS,
    check_disk,
    compute_projection,
    create_projector,
    parse_options,
    stream_edges,
)
lazy from twomode.spark import project_files


@click.command(cls=Command)
@options.add_onto()
@options.add_measure(default="count")
@options.add_params()
@options.add_top_k()
@options.add_min_weight()
@options.add_min_shared()
@options.add_n()
@click.option("--node", "nodes", metavar="ID", multiple=True, help="List only this node's edges. Repeatable.")
@click.option("--self-loops", is_flag=True, help="Also pair each node with itself.")
@click.option("--via", is_flag=True, help="Add each edge's shared neighbors.")
@click.option("--symmetrize", metavar="HOW", help="Make a directed result undirected: max, min or mean.")
@options.add_threads()
@click.option("--spark", metavar="MASTER", help="Run on Spark, such as `local[4]`. Writes Parquet.")
@click.option("--blocks", metavar="N", type=int, help="With --spark: blocks to cut the side into.")
@options.add_network_output(type=str)  # a Path would corrupt a Spark URL such as s3a://
@add_input_options()
def project(
    source: Source,
    onto: str,
    measure: str,
    n: int | None,
    nodes: Sequence[str],
    symmetrize: str | None,
    threads: int | None,
    spark: str | None,
    blocks: int | None,
    output: str | None,
    **values: Any,
) -> None:
    """Link the nodes of one side that share a neighbor, and weigh each link."""
    projection_options = parse_options(measure, **values)  # validated before reading a large file
    if spark is not None:
        if n is not None:
            raise InputError("-n cannot be combined with --spark, which writes every edge.")
        if not isinstance(output, str | None):
            raise InputError("--spark writes files, so it cannot be combined with --output-table.")
        # `project_files` rejects each of these that Spark does not support.
        reading = {**source.read_options, **options.drop_unset(symmetrize=symmetrize, threads=threads)}
        spark_options: dict[str, Any] = {"reading": reading, "nodes": list(nodes) or None, "blocks": blocks}
        spark_options["steps"] = [(step.name, step.values[0]) for step in source.steps]
        print_message(project_files(spark, source.files, output, onto, projection_options, **spark_options))
        return
    if blocks is not None:
        raise InputError("--blocks requires --spark.")

    path = Path(output) if isinstance(output, str) else output
    source.check_network_output(path, n)
    if symmetrize is not None:
        check_choice("symmetrize", symmetrize, SYMMETRIZE_METHODS)
    graph = source.load_graph()
    side_nodes = get_side(graph, onto).nodes
    source_ids = [side_nodes.resolve_text(text) for text in nodes] or None
    projector = create_projector(graph, onto, projection_options, nodes=source_ids, threads=threads)
    if symmetrize is not None:
        emit_network(compute_projection(projector).symmetrize(symmetrize), path, n)
    elif is_network_file(path):
        emit_network(compute_projection(projector), path)
    else:
        open_stream = partial(stream_edges, projector, for_writer=True)
        if isinstance(path, Path) and n is None:
            check_disk(projector, path, open_stream)
        title = f"{measure} between {side_nodes.name} nodes"
        emit_edges(open_stream(), side_nodes, path, n, title)
