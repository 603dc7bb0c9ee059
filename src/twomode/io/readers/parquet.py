"""One Parquet file as a table, with its pandas index and its partition columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
lazy import pyarrow.parquet as pq

from twomode.errors import InputError
from twomode.io.checksum import has_checksum_mismatch
from twomode.io.input_files import InputFile
from twomode.io.options import ReadOptions
from twomode.io.partitions import parse_partition_values
from twomode.io.readers.dataframes import SAMPLE_ROWS, PandasLayout, normalize_column, sample_rows
from twomode.io.table import RowChunk, Table


def read_parquet_table(file: InputFile, options: ReadOptions) -> Table:
    with _open_parquet(file) as parquet, file.open_raw() as stream:
        if has_checksum_mismatch(stream):
            raise OSError("its checksum does not match, so the file is corrupt. Copy or write it again.")
        schema, row_count = parquet.schema_arrow, parquet.metadata.num_rows
        layout = PandasLayout.from_schema(schema)
        partitions = parse_partition_values(file.content) if isinstance(file.content, Path) else {}
        virtual_columns = {
            name: _build_partition_column(value, layout.dtypes.get(name, ""), row_count)
            for name, value in partitions.items()
            if name not in schema.names
        } or layout.build_range_columns(row_count)
        names = layout.order_columns(
            [*schema.names, *virtual_columns],
            options,
            lambda name: virtual_columns[name] if name in virtual_columns else parquet.read([name])[name],
        )

    def select_columns(table: pa.Table, selected: Sequence[str]) -> Iterator[pa.ChunkedArray]:
        for name in selected:
            if name in virtual_columns:
                yield virtual_columns[name]
            else:
                index = table.column_names.index(name)
                yield normalize_column(table.column(index), table.field(index))

    def fetch_chunks(indices: Sequence[int], _: object) -> Iterator[RowChunk]:
        selected = [names[index] for index in indices]
        if duplicated := [name for name in selected if names.count(name) > 1]:
            raise InputError(f"{file.name} has several columns named {duplicated[0]!r}. Rename them.")
        with _open_parquet(file) as parquet:
            table = parquet.read([name for name in selected if name not in virtual_columns])
            columns = list(select_columns(table, selected))
        yield RowChunk(columns)

    def read_head() -> Iterator[tuple[object, ...]]:
        with _open_parquet(file) as parquet:
            if (batch := next(parquet.iter_batches(SAMPLE_ROWS), None)) is None:
                return iter(())
            return sample_rows(list(select_columns(pa.table(batch), names)))

    return Table(file.name, names, fetch_chunks, read_head)


@contextmanager
def _open_parquet(file: InputFile) -> Iterator[pq.ParquetFile]:
    try:
        with file.open_raw() as stream:
            yield pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"Cannot read {file.name} as Parquet: {error}") from None


def _build_partition_column(value: str | None, dtype: str, row_count: int) -> pa.Array:
    """Return a partition's value is text, unless pandas recorded that the column was numeric."""
    scalar = pa.scalar(value, pa.large_string())
    if dtype.lower().startswith(("int", "uint", "float")):
        with suppress(pa.ArrowInvalid):
            scalar = scalar.cast(dtype.lower().removesuffix("[pyarrow]"))
    return pa.repeat(scalar, row_count)
