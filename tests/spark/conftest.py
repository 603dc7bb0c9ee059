"""One cluster for all of these tests: two executor processes on loopback."""

import os
import sys

import numpy as np
import pyarrow as pa
import pytest

import twomode as tm


@pytest.fixture(scope="package")
def spark():
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.master.rest.enabled": False,
        "spark.task.maxFailures": 2,
        "spark.worker.timeout": 600,  # a long pause must not time out the executors
        "spark.network.timeout": "600s",
        "spark.sql.ansi.enforceReservedKeywords": True,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.execution.arrow.maxRecordsPerBatch": 37,  # so that groups and blocks span batches
    }
    # local[1,2] starts faster, which helps during development.
    master = os.environ.get("TWOMODE_SPARK_MASTER", "local-cluster[2,1,1024]")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        # The optimizing JIT compiler takes more CPU time than it saves on these small tables.
        monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        session.sparkContext.setLogLevel("OFF")
        yield session
        session.stop()


@pytest.fixture(scope="package")
def visits():
    """Text users and integer items, with ties, duplicates, and weights whose sums depend on their order."""
    rng = np.random.default_rng(0)
    # These sort differently by code point, by UTF-16 unit, by case and by number.
    names = np.array(
        ["007", "7", "10", "Zoe", "zoe", "\u00e9", "\uff5e", "\U0001f600", *"abcdefghijklmnopqrstuv"]
    )
    users = rng.choice(names, 900, p=np.arange(1, 31) / 465)
    items = np.minimum(rng.geometric(0.08, 900), 40) - 5
    return pa.table({"user": users, "item": items, "spent": rng.lognormal(0, 2, 900)})


@pytest.fixture(scope="package")
def assert_same_rows():
    def assert_rows(frame, expected):
        """Assert that `frame` has the columns of `expected` and bitwise equal rows, in any order."""
        assert frame.columns == list(expected.columns)
        expected_rows = pa.table(expected).select(frame.columns).to_pylist()
        assert expected_rows, "the comparison would be empty"
        assert sorted(map(tuple, frame.collect())) == sorted(tuple(row.values()) for row in expected_rows)

    return assert_rows


@pytest.fixture(scope="package")
def assert_same_edges(spark, assert_same_rows):
    def assert_edges(table, onto, measure="count", *, reading=None, blocks=None, **options):
        reading = reading or {}
        frame = tm.spark.project(
            spark.createDataFrame(table), onto, measure, blocks=blocks, **reading, **options
        )
        assert_same_rows(frame, tm.project(tm.read(table, **reading), onto, measure, **options).to_pandas())

    return assert_edges
