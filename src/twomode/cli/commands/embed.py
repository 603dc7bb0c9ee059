"""`twomode embed`."""

from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table, print_message
from twomode.cli.source import Source
from twomode.errors import InputError
from twomode.runtime import format_option
lazy from twomode import embedding
lazy from twomode.display import format_count
lazy from twomode.graph import get_side

_add_node2vec_option = options.define_option(section="For node2vec", metavar="N", type=int)
_add_space_option = options.define_option(
    section="Saved embeddings", metavar="FILE", type=click.Path(path_type=Path)
)


@click.command(cls=Command)
@options.add_onto()
@click.option("--method", metavar="NAME", default="pmi", show_default=True, help="pmi, spectral or node2vec.")
@click.option("--dim", metavar="N", type=int, help="Default: 64, or the number of nodes if fewer.")
@options.add_measure(help="Embed the projection by this measure or formula.")
@options.add_params()
@options.add_top_k()
@click.option("--node", metavar="ID", help="List this node's nearest nodes, not the vectors.")
@options.add_n(type=click.IntRange(1), default=10, help="How many nodes --node lists.")
@click.option("--among", metavar="SIDE", help="The side that --node searches. Default: its own.")
@_add_space_option("--save", "save_path", help="Also save the whole embedding, for the next two options.")
@_add_space_option("--align-to", help="Rotate the vectors to match this saved embedding.")
@_add_space_option("--into", help="Embed the nodes in this saved space, which --node then searches.")
@_add_node2vec_option("--walks-per-node", help="Default: 10.")
@_add_node2vec_option("--walk-length", help="Default: 40.")
@_add_node2vec_option("--p", metavar="X", type=float, help="Above 1, walks seldom step back.")
@_add_node2vec_option("--q", metavar="X", type=float, help="Above 1, walks stay nearby.")
@_add_node2vec_option("--window", help="Steps that count as near. Default: 5.")
@_add_node2vec_option("--epochs", help="Passes over the walks.")
@options.add_seed()
@options.add_threads()
@options.add_output()
@add_input_options()
def embed(
    source: Source,
    onto: str,
    method: str,
    node: str | None,
    n: int,
    among: str | None,
    output: Path | None,
    save_path: Path | None,
    align_to: Path | None,
    into: Path | None,
    **embed_options: Any,
) -> None:
    """Give each node a vector, such that similar nodes lie close together.

    The output is a table (.parquet, .csv, ...) or word2vec text (.txt, .vec).
    """
    if among is not None and node is None:
        raise InputError("--among requires --node.")
    if into is not None:
        _reject_fitting_options(["method", "align_to", *embed_options.keys() - {"threads"}])
    source.check_output(output, embedding.SUFFIXES if node is None else None, [save_path, align_to, into])
    if save_path is not None:
        embedding.EMBEDDING_FORMAT.check_target(save_path)
        if into is not None and save_path.resolve() == into.resolve():
            raise InputError("--save would replace the --into embedding with only the new nodes.")
    earlier, space = (None if path is None else embedding.Embedding.load(path) for path in (align_to, into))
    graph = source.load_graph()
    if space is not None:
        onto_side = get_side(graph, onto)
        searches_other_side = get_side(graph, among or onto, "among").is_left != onto_side.is_left
        space, graph = embedding.match_saved_side(space, onto_side)
        onto = graph.sides[not onto_side.is_left]
        among = graph.sides[onto_side.is_left] if searches_other_side else None
    nodes = get_side(graph, onto).nodes
    candidates = get_side(graph, among or onto, "among").nodes
    if node is not None:
        nodes.get_index(nodes.resolve_text(node))  # reject an unknown id before computing the vectors
    if space is not None:
        vectors = space.embed_nodes(graph, threads=embed_options["threads"])
    else:
        vectors = embedding.embed(graph, onto, method, **embed_options)
    if earlier is not None:
        vectors = vectors.align_to(earlier)
    if save_path is not None:
        vectors.save(save_path)
        print_message(f"Saved the embedding to {save_path}.")
        if node is None and output is None:
            return
    if node is not None:
        node_id = nodes.resolve_text(node)
        if space is None:
            nearest = vectors.similar(node_id, n, among=candidates.name)
        else:  # search the saved nodes, which may include an earlier vector of this one
            candidates = embedding.get_embedded_side(space, among, "among").nodes
            nearest = space.similar(vectors.vector(node_id), n + 1, among=among)
            is_own_row = nodes.match_indices(pd.Index(nearest["target"])) == nodes.get_index(node_id)
            nearest = (nearest if among else nearest[~is_own_row]).head(n).reset_index(drop=True)
        emit_table(
            nearest, output, nodes={"target": candidates}, title=f"Nearest to {node} by {vectors.method}"
        )
    elif output is None or str(output) == "-":
        emit_table(vectors.to_pandas().reset_index(allow_duplicates=True), output)
    else:
        vectors.write(output)
        shape = f"{format_count(len(nodes), 'vector')} of {format_count(vectors.dim, 'dimension')}"
        print_message(f"Wrote {shape} to {output}.")


def _reject_fitting_options(names: list[str]) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) is click.ParameterSource.COMMANDLINE:
            raise InputError(f"{format_option(name)} cannot be combined with --into, which fits nothing.")
