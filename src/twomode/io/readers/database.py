"""Read a table or the result of a query from SQLite or PostgreSQL."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeGuard

import pyarrow as pa
import pyarrow.compute as pc
lazy from adbc_driver_manager.dbapi import Cursor

from twomode.errors import InputError
from twomode.io.arrays import is_list_type
from twomode.io.database import Database, DatabaseRows, quote_identifier
from twomode.io.table import NoRowsError
from twomode.runtime import format_option, suggest_matches

TABLE_PREFIX = "table:"

_LIST_SQLITE_TABLES = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1"
)
_LIST_POSTGRESQL_TABLES = """
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1
"""
_MAX_LISTED_TABLES = 30
# How the SQLite driver formats the floats that precede the first text value of a column.
_ROUNDED_FLOAT = re.compile(r"-?\d\.\d{6}e[+-]\d+")


def is_table_reference(attribute: object) -> TypeGuard[str]:
    """Return whether an entry of `left_attributes` or `right_attributes` has the form "table:NAME"."""
    return isinstance(attribute, str) and attribute.startswith(TABLE_PREFIX)


def read_database(database: Database, table: str | None, query: str | None) -> DatabaseRows:
    """Fetch `table`, the result of `query`, or else the only table, in a read-only transaction."""
    with database.open_transaction(read_only=True) as cursor:
        name = f"the query on {database.name}"
        if query is None:
            table = _select_table(cursor, database, table)
            name = f"table {table!r} of {database.name}"
            query = f"SELECT * FROM {database.quote_table_name(table)}"
        query = query.rstrip("; \t\r\n")
        rows = (_fetch_sqlite_rows if database.path else _fetch_postgresql_rows)(cursor, query)
    if not len(rows):
        raise NoRowsError(f"There are no rows in {name}.", rows.column_names)
    return DatabaseRows(name, database, rows.combine_chunks())  # the drivers return small batches


def _select_table(cursor: Cursor, database: Database, table: str | None) -> str:
    cursor.execute(_LIST_SQLITE_TABLES if database.path else _LIST_POSTGRESQL_TABLES)
    names = [str(row[0]) for row in cursor.fetchall()]
    if table is None and len(names) == 1:
        return names[0]
    listing = ", ".join(map(repr, names[:_MAX_LISTED_TABLES])) + ", ..." * (len(names) > _MAX_LISTED_TABLES)
    if not names:
        raise InputError(f"{database.name} has no tables.")
    if table is None:
        raise InputError(
            f"{database.name} has several tables: {listing}. Select one with the {format_option('table')} "
            f"option, or use the {format_option('query')} option."
        )
    if table in names or database.split_table_name(table)[1:]:
        return table
    if len(matches := [name for name in names if name.lower() == table.lower()]) == 1:
        return matches[0]
    raise InputError(
        f"{database.name} has no table {table!r}.{suggest_matches(table, names)} Its tables are: {listing}."
    )


def _fetch_sqlite_rows(cursor: Cursor, query: str) -> pa.Table:
    """Fetch typed columns, or text as in a CSV export if the types within a column conflict."""
    schema = _fetch_schema(cursor, query)
    with suppress(OSError, cursor.connection.Error):  # an error of another kind recurs below
        rows = cursor.execute(query).fetch_arrow_table()
        first_values = (column.drop_null()[:1].to_pylist() for column in rows.columns)
        if not any(_ROUNDED_FLOAT.fullmatch(str(value)) for values in first_values for value in values):
            return rows
    # A column that starts with NULLs would be inferred as integers, so NULL is fetched as empty text.
    rows = _fetch_converted(cursor, query, schema.names, ["coalesce(CAST({} AS TEXT), '')"] * len(schema))
    return pa.table(list(map(_restore_integers, rows.columns)), schema.names)


def _restore_integers(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert empty text to null, and the column to integers if no spelling changes, as 007 would."""
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    with suppress(pa.ArrowInvalid):
        if (integers := texts.cast(pa.int64())).cast(texts.type).equals(texts):
            return integers
    return texts


def _fetch_postgresql_rows(cursor: Cursor, query: str) -> pa.Table:
    """Fetch the rows, with the server's text for types such as NUMERIC, UUID and enums."""
    schema = _fetch_schema(cursor, query)
    templates = [
        "{}" if _is_native_type(field.type) else "{}::text[]" if is_list_type(field.type) else "{}::text"
        for field in schema
    ]
    for index, field in enumerate(schema):
        if b"ADBC:postgresql:typname" in (field.metadata or {}):
            templates[index] = "{}::text"
    return _fetch_converted(cursor, query, schema.names, templates)


def _is_native_type(dtype: pa.DataType) -> bool:
    is_time = pa.types.is_timestamp(dtype) or pa.types.is_date(dtype)
    return is_time or pa.types.is_integer(dtype) or dtype in (pa.float64(), pa.bool_())


def _fetch_schema(cursor: Cursor, query: str) -> pa.Schema:
    return cursor.execute(f"SELECT * FROM (\n{query}\n) AS source LIMIT 0").fetch_arrow_table().schema


def _fetch_converted(cursor: Cursor, query: str, names: Sequence[str], templates: Sequence[str]) -> pa.Table:
    """Apply a SQL expression to each column. Columns are selected by position, because names can repeat."""
    aliases = [quote_identifier(str(index)) for index in range(len(names))]
    expressions = ", ".join(map(str.format, templates, aliases, strict=True))
    cursor.execute(
        f"WITH twomode_rows ({', '.join(aliases)}) AS (\n{query}\n) SELECT {expressions} FROM twomode_rows"
    )
    return cursor.fetch_arrow_table().rename_columns(list(names))
