"""Write a two-mode Pajek network."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.graph import Bipartite
from twomode.io.arrays import cast_to_string
from twomode.io.metadata import Metadata
from twomode.io.output_files import PathLike, open_atomically
from twomode.io.writers.lines import format_lines
from twomode.io.writers.nodes import format_ids, warn_of_omitted_attributes

_ESCAPES = {r"&(#?\w+;)": r"&#38;\1", '"': "&#34;", "\n": "&#10;", "\r": "&#13;"}


def write_pajek(graph: Bipartite, path: PathLike) -> None:
    """Write `*Vertices` and `*Edges`, below a comment with the side names."""
    warn_of_omitted_attributes(graph, "Pajek")
    labels = pa.concat_arrays([format_ids(graph.left), format_ids(graph.right)])
    for pattern, entity in _ESCAPES.items():
        labels = pc.replace_substring_regex(labels, pattern, entity)
    matrix, left_count = graph.biadjacency, len(graph.left)
    vertices = pa.table([np.arange(1, len(labels) + 1), labels], ["number", "label"])
    endpoints = matrix.get_entry_rows() + 1, matrix.indices + left_count + 1
    edges = pa.table([*endpoints, matrix.values], ["source", "target", "weight"])
    with open_atomically(path) as file:
        file.write(
            f"% {Metadata.from_graph(graph).format()}\n*Vertices {len(labels)} {left_count}\n".encode()
        )
        file.writelines(
            format_lines(
                vertices.to_reader(), cast_to_string, lambda cells: [cells[0], ' "', cells[1], '"\n']
            )
        )
        file.write(b"*Edges\n")
        file.writelines(
            format_lines(
                edges.to_reader(),
                cast_to_string,
                lambda cells: [cells[0], " ", cells[1], " ", cells[2], "\n"],
            )
        )
