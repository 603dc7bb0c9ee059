"""Reading from and writing to SQLite and a temporary PostgreSQL cluster."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import traceback
import uuid
import zipfile
from contextlib import closing
from io import StringIO
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import twomode as tm
from twomode.cli.app import main
from twomode.errors import InputError
from twomode.io import DatabaseTable, write_table
from twomode.io.database import Database

pytest.importorskip("adbc_driver_postgresql")

PASSWORD = "hunter2secret"
SALES = pd.DataFrame({"who": list("aabbccd"), "what": list("xyxzyzx"), "count": range(1, 8)})


@pytest.fixture(scope="session")
def postgresql_url():
    """Start a cluster that listens only on a Unix socket and requires a password."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's initdb is not installed.")
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # a socket's path must be short

        def run_program(name, *arguments):
            command = [Path(initdb).with_name(name), "-D", "data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(directory, "password").write_text(PASSWORD)
        if user:
            shutil.chown(directory, user)
        run_program("initdb", "-U", "ava", "-A", "scram-sha-256", "--pwfile=password", "-N", "-E", "UTF8")
        run_program("pg_ctl", "-l", "log", "-o", f"-F -h '' -k {directory} -p 5432", "start")
        try:
            yield f"postgresql://ava:{PASSWORD}@/postgres?host={directory}&port=5432"
        finally:
            run_program("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def empty_url(postgresql_url):
    execute_statements(postgresql_url, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return postgresql_url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    location = str(tmp_path / "shop #1?.db") if is_sqlite else request.getfixturevalue("empty_url")
    write_table(SALES, DatabaseTable(location, "sales"))
    return location


def execute_statements(location, *statements):
    with Database(location).open_transaction(read_only=False) as cursor:
        for statement in statements:
            cursor.execute(statement)


def fetch_rows(location, query):
    with Database(location).open_transaction(read_only=True) as cursor:
        return cursor.execute(query).fetchall()


def run_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code


def assert_equal_graphs(actual, expected):
    """Compare ids by their text, because an integer column gives integers and a CSV file gives text."""
    actual_edges, expected_edges = (
        {(str(left), str(right)): weight for left, right, weight in graph.to_pandas().to_numpy(object)}
        for graph in (actual, expected)
    )
    assert actual_edges == expected_edges


@pytest.mark.parametrize("options", [{}, {"table": "Sales"}, {"query": "SELECT * FROM sales;\n"}])
def test_reads_table_or_query(database, options):
    assert_equal_graphs(tm.read(database, weight="count", **options), tm.read(SALES, weight="count"))


def test_errors_list_the_tables(database):
    write_table(SALES, DatabaseTable(database, "returns"))
    for table in (None, "sale"):
        with pytest.raises(InputError, match="'returns', 'sales'"):
            tm.read(database, table=table)
    with pytest.raises(InputError, match="no rows"):
        tm.read(database, query="SELECT * FROM sales WHERE 1 = 0")
    with pytest.raises(InputError, match="applies only to SQLite"):
        tm.read(SALES, table="sales")


def test_reading_cannot_modify_the_database(database):
    with pytest.raises(InputError):
        tm.read(database, query="DELETE FROM sales RETURNING *")
    assert fetch_rows(database, "SELECT count(*) FROM sales") == [(7,)]


@pytest.mark.parametrize("repeat_count", [1, 3000])
@pytest.mark.parametrize(
    "rows",
    [
        [(None, 1, 1), ("a", 2, 1), ("b", 2, 3)],
        [(1, 85123, 1), (2, "85123A", 2.5), (None, 3, 1)],
        [(1, 1.5, 1234.56789), (2, "B", "2"), (3, 7, 1)],
        [(1, 5, 1), (2, 6, 2.5), (3, 5, 1)],
    ],
)
def test_sqlite_mixed_types_match_csv(tmp_path, rows, repeat_count):
    rows = rows[:1] * repeat_count + rows[1:]
    with closing(sqlite3.connect(tmp_path / "export")) as connection, connection:
        connection.execute("CREATE TABLE sales (who, what, weight)")
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?)", rows)
    text = pd.DataFrame(rows, columns=["who", "what", "weight"], dtype=object).to_csv(index=False)
    assert_equal_graphs(tm.read(tmp_path / "export"), tm.read(StringIO(text)))
    assert (tm.read(tmp_path / "export").left.ids.dtype.kind == "i") == isinstance(rows[0][0], int)


@pytest.mark.parametrize("right", ["code", "size"])
def test_postgresql_types_match_csv(empty_url, right):
    rows = [(uuid.UUID(int=n), 10 + n, "SL"[n % 2], f"{n}.25", f"2024-01-0{n} 10:00:00") for n in (1, 2, 3)]
    values = ", ".join(str(tuple(map(str, row))) for row in rows)
    execute_statements(
        empty_url,
        "CREATE TYPE size AS ENUM ('S', 'L')",
        "CREATE TABLE sales (who UUID, code NUMERIC, size size, weight NUMERIC(8, 2), day TIMESTAMP)",
        f"INSERT INTO sales VALUES {values}",
    )
    text = pd.DataFrame(rows, columns=["who", "code", "size", "weight", "day"]).to_csv(index=False)
    options = {"left": "who", "right": right, "time": "day"}
    assert_equal_graphs(
        tm.read(empty_url, table="public.sales", **options), tm.read(StringIO(text), **options)
    )


def test_replaces_or_appends_only_if_asked(database):
    with pytest.raises(InputError, match="already exists"):
        write_table(SALES, DatabaseTable(database, "sales"))
    write_table(
        SALES[["count", "what", "who"]].astype({"count": float}), DatabaseTable(database, "sales", "append")
    )
    assert fetch_rows(database, "SELECT count(*), max(count), max(who) FROM sales") == [(14, 7, "d")]
    write_table(SALES[:1], DatabaseTable(database, "sales", "replace"))
    assert fetch_rows(database, "SELECT * FROM sales") == [("a", "x", 1)]


@pytest.mark.parametrize("if_exists", ["replace", "append"])
def test_failed_write_is_rolled_back(database, if_exists):
    batch = pa.record_batch(SALES[:2])

    def iterate_batches():
        yield batch
        raise RuntimeError("interrupted")

    reader = pa.RecordBatchReader.from_batches(batch.schema, iterate_batches())
    with pytest.raises(RuntimeError):
        write_table(reader, DatabaseTable(database, "sales", if_exists))
    assert fetch_rows(database, "SELECT count(*) FROM sales") == [(7,)]


def test_identifiers_are_quoted(database):
    name, table = 'Order "lines"; --', SALES.rename(columns={"who": 'a "b", c', "what": "select"})
    for if_exists in ("error", "replace", "append"):
        write_table(table, DatabaseTable(database, name, if_exists))
    assert_equal_graphs(tm.read(database, table=name), tm.read(pd.concat([table, table])))


@pytest.mark.parametrize(
    "command",
    [
        "convert",
        "project --onto who",
        "recommend",
        "communities",
        "embed --onto who",
        "rank --onto who",
        "stats",
    ],
)
def test_commands_write_the_rows_of_the_csv(database, tmp_path, command):
    arguments = [*command.split(), database, "--table", "sales", "-o"]
    assert run_command(*arguments, tmp_path / "out.csv") == 0
    assert run_command(*arguments, database, "--output-table", "result") == 0
    assert run_command(*arguments, database, "--output-table", "result") != 0
    expected = pd.read_csv(tmp_path / "out.csv")
    actual = pd.DataFrame(fetch_rows(database, "SELECT * FROM result"), columns=expected.columns)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, atol=1e-6)


def test_update_reads_attributes_and_stores_no_password(database, tmp_path, capsys):
    items = pd.DataFrame({"what": list("wxyz"), "aisle": [4, 1, 2, 3]})
    write_table(items, DatabaseTable(database, "items"))
    model = tmp_path / "shop.twomode"
    options = ["--table", "sales", "--right-attributes", "table:items"]
    assert run_command("recommend", database, *options, "--save", model) == 0
    assert run_command("update", model, database, "--query", "SELECT 'e' AS who, 'w' AS what") == 0
    graph = tm.Recommender.load(model).graph
    assert graph.n_edges == 8
    assert graph.attributes("what")["aisle"].to_dict() == {"w": 4, "x": 1, "y": 2, "z": 3}
    with zipfile.ZipFile(model) as archive:
        assert not any(PASSWORD.encode() in archive.read(name) for name in archive.namelist())
    assert PASSWORD not in "".join(capsys.readouterr())


@pytest.mark.parametrize("suffix", ["x", "@x", "/x", "%zz", "?x", " x", "&x=1"])
@pytest.mark.parametrize("is_parameter", [False, True])
def test_errors_omit_the_password(postgresql_url, suffix, is_parameter):
    url = postgresql_url.replace(PASSWORD, f"{PASSWORD}{suffix}{PASSWORD}")
    if is_parameter:
        url = f"{postgresql_url.replace(f':{PASSWORD}', '')}&password={PASSWORD}{suffix}{PASSWORD}"
    with pytest.raises(InputError) as error_info:
        tm.read(url)
    assert PASSWORD not in "".join(traceback.format_exception(error_info.value))


@pytest.mark.parametrize(
    ("command", "expected"), [("measures", "ava:***@"), ("recommend --model", "not a URL")]
)
def test_misplaced_url_is_redacted(command, expected, tmp_path, capsys):
    assert run_command(*command.split(), f"postgresql://ava:{PASSWORD}@/shop?host={tmp_path}") != 0
    message = capsys.readouterr().err
    assert expected in message
    assert PASSWORD not in message


@pytest.mark.parametrize("row_count", [16, 37])
def test_rows_keep_their_order_and_types_across_insert_statements(database, row_count):
    rows = [(index, None if index % 5 == 0 else f"é{index}", index / 4) for index in range(row_count)]
    write_table(
        pa.table(list(zip(*rows, strict=True)), ["id", 'a "b?', "x"]), DatabaseTable(database, "many")
    )
    assert fetch_rows(database, "SELECT * FROM many") == rows
