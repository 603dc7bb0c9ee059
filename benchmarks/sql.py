"""Time reading a graph from a database, and writing a table to it, against pandas.

Usage: python benchmarks/sql.py [POSTGRESQL_URL]. It replaces and drops the table twomode_benchmark.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial

import adbc_driver_postgresql.dbapi
import adbc_driver_sqlite.dbapi
import numpy as np
import pandas as pd
from harness import format_duration, measure_alternately, print_header, print_row

import twomode as tm

ROW_COUNT = 500_000
REPEATS = 6
TABLE = "twomode_benchmark"


def generate_sales():
    rng = np.random.default_rng(0)
    items = pd.Series(rng.integers(4000, size=ROW_COUNT)).map("SKU{}".format)
    weights = rng.integers(1, 40, size=ROW_COUNT) / 4
    return pd.DataFrame({"customer": rng.integers(50_000, size=ROW_COUNT), "item": items, "weight": weights})


def compare_with_pandas(label, location, connect, sales):
    """Each timed call opens its own connection, as twomode's do."""

    def write_with_pandas():
        with closing(connect(location)) as connection:
            sales.to_sql(TABLE, connection, if_exists="replace", index=False)

    def read_with_pandas():
        with closing(connect(location)) as connection:
            return tm.read(pd.read_sql(f"SELECT * FROM {TABLE}", connection))

    target = tm.DatabaseTable(location, TABLE, "replace")
    read, write = partial(tm.read, location, table=TABLE), partial(tm.write_table, sales, target)
    write()
    pd.testing.assert_frame_equal(read().to_pandas(), read_with_pandas().to_pandas())
    times = measure_alternately([read, read_with_pandas, write, write_with_pandas], REPEATS)
    print_row(label, *map(format_duration, times))
    with target.database.open_transaction(read_only=False) as cursor:
        cursor.execute(f"DROP TABLE {TABLE}")


def main():
    sales = generate_sales()
    print_header("Database, and pandas' driver", "`tm.read`", "`read_sql`", "`tm.write_table`", "`to_sql`")
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/shop.db"
        compare_with_pandas("SQLite, sqlite3", path, sqlite3.connect, sales)
        compare_with_pandas("SQLite, ADBC", path, adbc_driver_sqlite.dbapi.connect, sales)
    for url in sys.argv[1:]:
        compare_with_pandas("PostgreSQL, ADBC", url, adbc_driver_postgresql.dbapi.connect, sales)


if __name__ == "__main__":
    main()
