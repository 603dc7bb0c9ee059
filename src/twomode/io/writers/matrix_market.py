"""Write the biadjacency matrix as a Matrix Market file."""

import io
import json

lazy import scipy.io

from twomode.graph import Bipartite
from twomode.io.metadata import AXIS_NAMES, Metadata
from twomode.io.output_files import PathLike, open_atomically
from twomode.io.writers.nodes import format_ids, warn_of_omitted_attributes


def write_matrix_market(graph: Bipartite, path: PathLike) -> None:
    """Write the biadjacency matrix, with the side names and the ids in comments."""
    warn_of_omitted_attributes(graph, "Matrix Market")
    comments = [Metadata.from_graph(graph).format()]
    for axis, nodes in zip(AXIS_NAMES, (graph.left, graph.right), strict=True):
        comments += [f"{axis} {json.dumps(label)}" for label in format_ids(nodes).to_pylist()]
    buffer = io.BytesIO()  # SciPy's writer seeks, and does not report a full disk
    scipy.io.mmwrite(buffer, graph.to_scipy(), field="real", symmetry="general")
    buffer.seek(0)
    with open_atomically(path) as file:
        file.write(buffer.readline())
        # SciPy's `comment` takes quadratic time in the number of lines.
        file.write("".join(f"%{comment}\n" for comment in comments).encode())
        file.write(buffer.read())
