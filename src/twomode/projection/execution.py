"""Bind options to a graph, and deliver the result as a `Projection` or as a stream of Arrow batches."""

from collections.abc import Hashable, Iterable

import numpy as np
import pyarrow as pa

from twomode.engine import intersect_rows
from twomode.graph import Bipartite, get_side
from twomode.projection.edge_batches import EdgeBatchBuilder
from twomode.projection.edge_selection import select_edges
from twomode.projection.options import ProjectionOptions
from twomode.projection.projector import Projector
from twomode.projection.result import Projection
from twomode.projection.size_checks import check_export_memory, check_result_memory
from twomode.projection.via import Via
from twomode.runtime import config_context, get_thread_count
from twomode.sparse import BYTES_PER_EDGE, Csr, lengths_to_indptr

_VIA_BYTES_PER_EDGE = 24


def create_projector(
    g: Bipartite,
    onto: str,
    options: ProjectionOptions,
    *,
    nodes: Iterable[Hashable] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Projector:
    """Validate the arguments of `project` that depend on the graph. No pair is scored yet."""
    side = get_side(g, onto)
    source_indices = None if nodes is None else np.unique(side.nodes.get_indices(nodes))
    side = select_edges(side, options.measure)
    with config_context(threads=get_thread_count(threads)):
        _ = side.graph.transpose  # cached here, where it obeys `threads`
    return Projector(side, options, source_indices=source_indices, threads=threads, progress=progress)


def compute_projection(projector: Projector) -> Projection:
    """Compute every edge, or raise TooLargeError if the result would not fit in memory."""
    side, options = projector.side, projector.options
    check_result_memory(projector, BYTES_PER_EDGE + _VIA_BYTES_PER_EDGE * options.via)
    edges = projector.compute_matrix()
    if projector.source_indices is not None:  # the other nodes get empty rows
        lengths = np.zeros(len(side.nodes), np.int64)
        lengths[projector.source_indices] = edges.lengths
        edges = Csr(lengths_to_indptr(lengths), edges.indices, edges.weights, edges.n_cols)
    via = _compute_via(projector, edges) if options.via else None
    measure = str(options.measure)
    return Projection(
        side.nodes,
        edges,
        projector.directed,
        measure,
        via=via,
        inputs=side.graph.sources,
        other_side=side.other.nodes.name,
    )


def stream_edges(projector: Projector, *, for_writer: bool = False) -> pa.RecordBatchReader:
    """Return a reader that computes edges on demand. `EdgeBatchBuilder` describes `for_writer`."""
    side, via, blocks = projector.side, projector.options.via, projector.iter_blocks()
    builder = EdgeBatchBuilder(side.nodes, side.other.nodes if via else None, for_writer=for_writer)
    batch_inputs = projector.attach_common_neighbors(blocks) if via else blocks
    return pa.RecordBatchReader.from_batches(
        builder.schema, (builder.build_batch(*inputs) for inputs in batch_inputs if inputs[1].nnz)
    )


def _compute_via(projector: Projector, edges: Csr) -> Via:
    side = projector.side
    matrix, transpose = side.matrix, side.other.matrix
    path_counts = matrix.count_paths(transpose)
    max_entry_count = np.minimum(path_counts, edges.lengths * matrix.lengths).sum()
    if not projector.directed:
        max_entry_count = min(max_entry_count, path_counts.sum() // 2)
    check_export_memory(8 * int(max_entry_count), "The shared neighbors (via)")
    return Via(side.other.nodes, intersect_rows(matrix, transpose, matrix, edges, projector.threads))
