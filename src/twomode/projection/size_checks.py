"""Raise TooLargeError before computing a result that would not fit in memory or on disk."""

import shutil
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from twomode.errors import TooLargeError
from twomode.projection.projector import Projector
from twomode.runtime import (
    check_memory,
    choose_wording,
    fits_in_memory,
    format_bytes,
    format_option,
    get_free_memory,
)
lazy from twomode.io import write_table
lazy from twomode.projection.estimation import estimate_edge_count
lazy from twomode.projection.hubs import find_hubs, format_hubs

_ESTIMATE_MARGIN = 0.9  # an estimated size may take this fraction of the free space
_MAX_TYPICAL_ROW_BYTES = 300
_SAMPLE_ROW_COUNT = 200_000


def check_export_memory(byte_count: int, subject: str) -> None:
    """Check the memory for `subject`, another representation of edges that are already computed."""
    check_memory(byte_count, subject, f"{_format_filter_advice()}, or write a table such as .parquet.")


def check_result_memory(projector: Projector, bytes_per_edge: float) -> None:
    """Check the memory for the whole result. It is sampled only if an upper bound does not fit."""
    if not fits_in_memory(_compute_max_edge_count(projector) * bytes_per_edge):
        advice = choose_wording("stream it with tm.project_batches", "stream it with -o FILE.parquet")
        _check_estimate(projector, bytes_per_edge, get_free_memory(), "of memory", advice)


def check_disk(projector: Projector, path: Path, open_stream: Callable[[], pa.RecordBatchReader]) -> None:
    """Check the disk space at `path`, measuring the bytes per edge on the first batch of `open_stream()`."""
    if (path.exists() and not path.is_file()) or str(path) == "-":
        return
    free_bytes, max_edge_count = (
        shutil.disk_usage(path.resolve().parent).free,
        _compute_max_edge_count(projector),
    )
    if max_edge_count * _MAX_TYPICAL_ROW_BYTES <= free_bytes:
        return
    for batch in islice(open_stream(), 1):
        with TemporaryDirectory() as directory:
            sample_path = Path(directory) / path.name
            row_count = write_table(pa.table(batch[:_SAMPLE_ROW_COUNT]), sample_path)
            bytes_per_edge = sample_path.stat().st_size / row_count
        if max_edge_count * bytes_per_edge > free_bytes:
            _check_estimate(projector, bytes_per_edge, free_bytes, "on that disk", "write to a larger disk")


def _compute_max_edge_count(projector: Projector) -> int:
    node_count = len(projector.side.nodes)
    max_row_length = min(node_count, projector.options.top_k or node_count)
    return int(min(projector.source_matrix.n_rows * max_row_length, projector.path_count))


def _check_estimate(
    projector: Projector, bytes_per_edge: float, free_bytes: int, resource: str, advice: str
) -> None:
    side, edge_count = projector.side, estimate_edge_count(projector)
    if edge_count * bytes_per_edge > _ESTIMATE_MARGIN * free_bytes:
        hub_filter = choose_wording(
            f"g.filter(side={side.other.nodes.name!r}, max_degree=...)", "--max-degree"
        )
        raise TooLargeError(
            f"The projection onto {side.nodes.name} would have about {edge_count:,} edges and need "
            f"{format_bytes(edge_count * bytes_per_edge)}, but {format_bytes(free_bytes)} {resource} is "
            f"free. {format_hubs(find_hubs(side))} {_format_filter_advice()}, "
            f"drop the hubs with {hub_filter}, or {advice}."
        )


def _format_filter_advice() -> str:
    return f"Keep fewer edges with {format_option('top_k')} or {format_option('min_shared')}"
