"""Write a table or a graph in the format that a path's suffix selects from the registry."""

import io
from collections.abc import Buffer, Iterable, Iterator
from typing import BinaryIO, cast
lazy from compression import zstd

import pyarrow as pa
lazy import pandas as pd

from twomode.graph import Bipartite, drop_zero_edges
from twomode.interop import to_arrow_array
from twomode.io.database import DatabaseTable
from twomode.io.output_files import PathLike, check_output_path, open_atomically
from twomode.io.registry import GRAPH_SUFFIXES, GRAPH_WRITERS, TABLE_SUFFIXES, TABLE_WRITERS
lazy from twomode.io.writers.database import write_database_table
lazy from twomode.io.writers.edge_table import build_edge_batches

type TableData = pd.DataFrame | pa.Table | pa.RecordBatch | pa.RecordBatchReader


def write_table(table: TableData, path: PathLike | DatabaseTable, inputs: Iterable[PathLike] = ()) -> int:
    """Write a table atomically, and return its row count.

    Parameters
    ----------
    table
        A pandas or Arrow table. A DataFrame's index is omitted.
    path
        A file, whose extension selects the format, "-" for standard output, or a `DatabaseTable`.
    inputs
        Files that must not be replaced.

    Returns
    -------
    int
        The number of rows written.

    Raises
    ------
    InputError
        If the destination is not writable, or is a database table that exists and must not be replaced.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_table(pd.DataFrame({"item": ["tea"]}), f"{directory}/items.csv")
    1
    """
    if isinstance(path, DatabaseTable):
        return write_database_table(to_batch_reader(table), path)
    _, extension, *codec = check_output_path(path, TABLE_SUFFIXES, inputs).split(".")
    reader, row_count = to_batch_reader(table), 0

    def iterate_batches() -> Iterator[pa.RecordBatch]:
        nonlocal row_count
        for batch in reader:
            row_count += batch.num_rows
            yield batch

    with open_atomically(path) as file:
        sink = cast("BinaryIO", _CompressingWriter(file, codec[0])) if codec else file
        TABLE_WRITERS[f".{extension}"](reader.schema, iterate_batches(), sink)
    return row_count


def write_graph(graph: Bipartite, path: PathLike, weight_name: str = "weight") -> None:
    """Write `graph` as a graph file, or as an edge table with the weights in the column `weight_name`.

    The files that the graph was read from are never replaced.
    """
    suffix = check_output_path(path, GRAPH_SUFFIXES, graph.sources)
    if suffix in GRAPH_WRITERS:
        GRAPH_WRITERS[suffix](drop_zero_edges(graph), path)
    else:
        write_table(build_edge_batches(graph, weight_name), path)


def to_batch_reader(table: TableData) -> pa.RecordBatchReader:
    """Convert a pandas or Arrow table to a `RecordBatchReader`. A column of mixed types becomes text."""
    if not isinstance(table, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        table = pa.table(
            [to_arrow_array(column) for _, column in table.items()], list(map(str, table.columns))
        )
    if isinstance(table, pa.RecordBatch):
        table = pa.Table.from_batches([table])
    return table.to_reader() if isinstance(table, pa.Table) else table


class _CompressingWriter(io.RawIOBase):
    """Compresses each chunk separately. Concatenated gzip members or zstd frames are one valid file."""

    def __init__(self, file: BinaryIO, codec_extension: str) -> None:
        self._file, self._codec_extension = file, codec_extension

    def write(self, chunk: Buffer) -> int:
        if self._codec_extension == "zst":  # Arrow's zstd frames have no checksum
            self._file.write(zstd.compress(chunk, options={zstd.CompressionParameter.checksum_flag: 1}))
        else:
            self._file.write(pa.Codec("gzip", 3).compress(chunk, asbytes=True))
        return memoryview(chunk).nbytes
