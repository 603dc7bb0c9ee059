"""Identify SQLite files and PostgreSQL URLs, and connect to them without revealing a password."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

lazy import pyarrow as pa
lazy from adbc_driver_manager.dbapi import Cursor

from twomode.errors import InputError
from twomode.runtime import check_choice, format_option, import_extra

SQLITE_MAGIC = b"SQLite format 3\0"

_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_POSTGRESQL_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
# Also other systems' URLs and libpq's keyword strings, which a message about a missing file would quote.
_CONNECTION_STRING = re.compile(
    r"^(?:postgres|mysql|mariadb|mssql|sqlite|jdbc:)[\w+]*:/|^[\w+]{2,}:/+[^/]*:.*@|(?:^|[\s?&;])password\s*=",
    re.IGNORECASE,
)
_URL_PARTS = re.compile(r"(?:[^:@/?]*(?::(?P<password>[^@/]*))?@)?(?P<address>[^@?]*)(?:\?(?P<query>[^@]*))?")
_MALFORMED_URL = (
    "The PostgreSQL URL is malformed. Percent-encode special characters in the user name and the password, "
    "such as @ (%40), / (%2F), & (%26) and % (%25), or set PGPASSWORD instead."
)
_MAX_IDENTIFIER_BYTES = 63  # PostgreSQL truncates a longer name, which could then denote another table


def is_connection_string(location: object) -> bool:
    """Return whether `location` denotes a database server. It may then contain a password."""
    return isinstance(location, str | os.PathLike) and bool(_CONNECTION_STRING.search(str(location)))


def is_database(location: object) -> bool:
    """Return whether `location` is a connection string, a SQLite file, or a name for a new SQLite file."""
    if is_connection_string(location):
        return True
    if not isinstance(location, str | os.PathLike):
        return False
    path = os.path.expanduser(location)  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.isfile(path) and os.access(path, os.R_OK):  # noqa: PTH113 (Path's raises on a long name)
        with Path(path).open("rb") as file:
            if magic := file.read(len(SQLITE_MAGIC)):
                return magic == SQLITE_MAGIC
    return str(path).lower().endswith(_SQLITE_SUFFIXES)


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    """A SQLite file or a PostgreSQL database. Its `name` omits the URL's credentials and parameters."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.name, self._url = str(location), ""
        self._passwords: set[str] = set()
        self.path = None if is_connection_string(location) else Path(location).expanduser()
        if self.path is not None:
            return
        if not (scheme := _POSTGRESQL_SCHEME.match(self.name)):
            raise InputError(
                "A database must be a SQLite file's path, or a string of the form postgresql://USER@HOST/NAME."
            )
        if not (parts := _URL_PARTS.fullmatch(self.name, scheme.end())):
            raise InputError(_MALFORMED_URL)
        passwords = [parts["password"], *re.findall(r"password=([^&]*)", parts["query"] or "")]
        self._passwords = {text for raw in filter(None, passwords) for text in (raw, unquote(raw))}
        self._url, self.name = f"postgresql://{parts[0]}", f"postgresql://{parts['address']}"

    def __repr__(self) -> str:
        return f"<Database: {self.name}>"

    def split_table_name(self, table: str) -> list[str]:
        """Return `[table]`, or `[schema, table]` for a PostgreSQL name with a dot."""
        if not isinstance(table, str) or not table or "\0" in table:
            raise InputError(f"A table's name must be nonempty text without NUL characters, got {table!r}.")
        if self.path is not None:
            return [table]
        names = table.split(".", 1)
        if any(len(name.encode()) > _MAX_IDENTIFIER_BYTES for name in names):
            raise InputError(f"The table name {table!r} exceeds PostgreSQL's {_MAX_IDENTIFIER_BYTES} bytes.")
        return names

    def quote_table_name(self, table: str) -> str:
        return ".".join(map(quote_identifier, self.split_table_name(table)))

    @contextmanager
    def open_transaction(self, *, read_only: bool) -> Iterator[Cursor]:
        """Yield a cursor whose transaction commits if the block succeeds. Driver errors become InputError."""
        driver = import_extra(f"adbc_driver_{'sqlite' if self.path else 'postgresql'}.dbapi", "sql")
        uri = (
            f"{self.path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}" if self.path else self._url
        )
        is_connected = False
        try:
            with driver.connect(uri) as connection, connection.cursor() as cursor:
                is_connected = True
                if self.path:
                    cursor.execute("PRAGMA busy_timeout = 30000").fetchall()
                elif read_only:
                    cursor.execute("SET TRANSACTION READ ONLY")
                yield cursor
                if not read_only:
                    connection.commit()
        except (driver.Error, OSError) as error:  # PyArrow raises OSError for a failure within a stream
            detail = " ".join(str(error).split())
            if not is_connected and re.search("URI|percent-encoded|unexpected spaces", detail):
                detail = _MALFORMED_URL  # libpq quotes fragments of the URL
            for password in sorted(self._passwords, key=len, reverse=True):
                detail = detail.replace(password, "***")
            error.args = (detail,)  # it remains reachable as `__context__`
            raise InputError(f"Cannot {'read' if read_only else 'write to'} {self.name}: {detail}") from None


@dataclass(frozen=True)
class DatabaseRows:
    """The rows of a table or a query, and the database that they came from."""

    name: str
    database: Database
    rows: pa.Table


class DatabaseTable:
    """A table in a database, which `write_table` and the `write` methods accept in place of a path.

    Parameters
    ----------
    database
        The path of a SQLite file, which is created if necessary, or a PostgreSQL URL.
    table
        The table's name. In PostgreSQL, it can have the form "schema.table".
    if_exists
        What to do if the table exists: "error", "replace" or "append".

    Raises
    ------
    InputError
        If the URL, the name or `if_exists` is invalid.

    Examples
    --------
    >>> DatabaseTable("postgresql://ava:secret@localhost/shop", "segments")
    <DatabaseTable: table 'segments' of postgresql://localhost/shop>
    """

    def __init__(self, database: str | os.PathLike[str], table: str, if_exists: str = "error") -> None:
        check_choice("if_exists", if_exists, ("error", "replace", "append"))
        self.database, self.table, self.if_exists = Database(database), table, if_exists
        self.quoted_name = self.database.quote_table_name(table)
        self.name = f"table {table!r} of {self.database.name}"

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<DatabaseTable: {self}>"


def check_table_existence(target: DatabaseTable, cursor: Cursor) -> bool:
    """Return whether the table exists, or raise InputError if `if_exists` forbids that."""
    if target.database.path:
        cursor.execute("SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE", [target.table])
    else:
        cursor.execute("SELECT 1 WHERE to_regclass($1) IS NOT NULL", [target.quoted_name])
    exists = bool(cursor.fetchall())
    if exists and target.if_exists == "error":
        raise InputError(
            f"The {target} already exists. Choose another name, or pass "
            f"{format_option('if_exists', 'replace')} or {format_option('if_exists', 'append')}."
        )
    return exists


def check_table_writable(target: DatabaseTable) -> None:
    """Fail before a long computation if the database is unreachable or the table must not be replaced."""
    if target.database.path is None or target.database.path.exists():
        with target.database.open_transaction(read_only=False) as cursor:
            check_table_existence(target, cursor)
