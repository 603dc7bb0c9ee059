"""Write a table to SQLite or PostgreSQL in one transaction."""

import json

import numpy as np
import pyarrow as pa
lazy from adbc_driver_manager.dbapi import Cursor

from twomode.interop import combine_chunks
from twomode.io.database import DatabaseTable, check_table_existence, quote_identifier

_STAGING_TABLE = "twomode_staging"
_ROWS_PER_STATEMENT = 16  # SQLite allows 2,000 columns, so this stays within its 32,766 parameters


def write_database_table(reader: pa.RecordBatchReader, target: DatabaseTable) -> int:
    """Write all batches, or none if any fails, and return the row count."""
    database, row_count = target.database, 0
    with database.open_transaction(read_only=False) as cursor:
        exists = check_table_existence(target, cursor)
        is_append = exists and target.if_exists == "append"
        if exists and not is_append:
            cursor.execute(f"DROP TABLE {target.quoted_name}")
        *schema, name = database.split_table_name(target.table)
        # PostgreSQL's binary COPY would reinterpret the bytes of a value whose column has another type.
        is_staged = is_append and database.path is None
        if is_staged:
            schema, name = [], _STAGING_TABLE

        def ingest_rows(rows: pa.Table, mode: str) -> None:
            rows = pa.table(list(map(_convert_column, rows.columns)), rows.column_names)
            cursor.adbc_ingest(name, rows, mode, db_schema_name=next(iter(schema), None), temporary=is_staged)  # type: ignore[arg-type]

        if is_staged or not is_append:
            ingest_rows(reader.schema.empty_table(), "create")
        for batch in reader:
            rows = pa.table(batch)
            if database.path and len(rows) >= _ROWS_PER_STATEMENT:
                rows = _insert_row_groups(cursor, target, rows)
            ingest_rows(rows, "append")
            row_count += len(batch)
        if is_staged:
            columns = ", ".join(map(quote_identifier, reader.schema.names))
            cursor.execute(f"INSERT INTO {target.quoted_name} ({columns}) SELECT * FROM pg_temp.{name}")
    return row_count


def _insert_row_groups(cursor: Cursor, target: DatabaseTable, rows: pa.Table) -> pa.Table:
    """Insert several rows with each SQLite statement, which is faster than one. Return the remaining rows."""
    stop = len(rows) - len(rows) % _ROWS_PER_STATEMENT
    columns = [combine_chunks(_convert_column(column)) for column in rows[:stop].columns]
    parameters = [
        column.take(np.arange(offset, stop, _ROWS_PER_STATEMENT))
        for offset in range(_ROWS_PER_STATEMENT)
        for column in columns
    ]
    names = ", ".join(map(quote_identifier, rows.column_names))
    values = ", ".join([f"({', '.join('?' * len(columns))})"] * _ROWS_PER_STATEMENT)
    cursor.executemany(
        f"INSERT INTO {target.quoted_name} ({names}) VALUES {values}",
        pa.record_batch(parameters, list(map(str, range(len(parameters))))),
    )
    return rows[stop:]


def _convert_column(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Convert `column` to a type that both drivers write. A list becomes JSON text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        cells = column.to_pylist()
        texts = [
            None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells
        ]
        return pa.array(texts, pa.string())
    if pa.types.is_integer(column.type):
        return column.cast(pa.int64())
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    if pa.types.is_timestamp(column.type) or column.type in (pa.date32(), pa.bool_(), pa.binary()):
        return column
    return column.cast(pa.large_string())
