"""`twomode.spark.project` gives the edges of `tm.project`, bit for bit."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twomode as tm

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")]

SPENT = {"weight": "spent"}
ALL_VARIABLES_FORMULA = (
    "sum(w_u * sqrt(w_v) / strength_z + 1 / deg_z) * strength_u / norm_v"
    " + shared * n_nodes / n_other + norm_u / strength_v + deg_u ** a / deg_v"
)


@pytest.mark.parametrize(
    ("onto", "measure", "blocks", "options"),
    [
        ("user", "jaccard", None, {}),
        ("user", ALL_VARIABLES_FORMULA, None, {"params": {"a": 0.3}, "reading": SPENT, "via": True}),
        ("user", "count", None, {"nodes": ["7", "zoe", "v"], "top_k": 4}),
        ("user", "count", 4, {"top_k": 3}),  # mostly ties
        ("item", "binary", 3, {"top_k": 4, "self_loops": True}),  # nothing but ties
        ("item", "newman", None, {"min_shared": 3, "min_weight": 0.3}),
        ("user", "shared / deg_u / deg_v", 2, {"self_loops": True}),  # symmetric, but for rounding
        ("user", "confidence", 3, {}),
        ("item", "pmi", 2, {"top_k": 1000}),
        ("right", "affinity", 3, {"top_k": 5, "reading": SPENT}),
        ("user", ALL_VARIABLES_FORMULA, 3, {"params": {"a": 0.3}, "reading": SPENT}),
        ("user", "weighted_jaccard", 2, {"reading": SPENT | {"duplicates": "mean"}, "top_k": 2, "via": True}),
        ("item", "weighted_cosine", 2, {"reading": SPENT | {"duplicates": "max"}, "via": True}),
        ("user", "sum(w_u / strength_z)", 3, {"nodes": ["7", "zoe", "v"], "top_k": 4}),  # repeats count
    ],
)
def test_edges_equal_local_projection(assert_same_edges, visits, onto, measure, blocks, options):
    assert_same_edges(visits, onto, measure, blocks=blocks, **options)


@pytest.mark.parametrize(
    ("measure", "blocks", "options"),
    [
        ("jaccard", 3, {"self_loops": True}),
        # 28 pairs of blocks, so that a task has several
        (ALL_VARIABLES_FORMULA, 7, {"params": {"a": 0.3}, "nodes": range(40), "top_k": 2, "via": True}),
    ],
)
def test_sparse_blocks_send_only_shared_columns(assert_same_edges, monkeypatch, measure, blocks, options):
    from twomode.spark import projection

    monkeypatch.delattr(projection, "copy_whole_blocks")
    rng = np.random.default_rng(1)
    table = pa.table(
        {"user": np.arange(300) % 60, "item": rng.integers(0, 200, 300), "spent": rng.random(300)}
    )
    assert_same_edges(table, "user", measure, blocks=blocks, reading=SPENT, **options)


def test_small_pairs_of_blocks_share_tasks(spark, assert_same_rows, visits):
    frame = tm.spark.project(spark.createDataFrame(visits), "user", "jaccard", blocks=8)
    assert frame.rdd.getNumPartitions() <= 16  # of 36 pairs
    assert_same_rows(frame, tm.project(tm.read(visits), "user", "jaccard").to_pandas())


@pytest.mark.parametrize(
    ("settings", "expected_mebibytes"),
    [
        ({}, 256),
        ({"memory": "2048"}, 512),
        ({"memory": "8G"}, 1024),
        ({"memory": "8g", "maxResultSize": "0"}, 2048),
        ({"maxResultSize": "10mb"}, 10),
        ({"memory": "4096", "maxResultSize": "10485760"}, 10),
    ],
)
def test_collect_limit_follows_driver_settings(settings, expected_mebibytes):
    from twomode.spark.sizing import get_collect_limit

    conf = {f"spark.driver.{name}": value for name, value in settings.items()}
    assert get_collect_limit(conf) == expected_mebibytes * 2**20


def test_broadcast_needs_no_shuffle(spark, visits):
    frame = tm.spark.project(spark.createDataFrame(visits), "user", "adamic_adar", top_k=2)
    assert "Exchange" not in frame._jdf.queryExecution().executedPlan().toString()


@pytest.mark.parametrize("blocks", [None, 2])
def test_python_measure(assert_same_edges, visits, blocks):
    def measure(p):
        own = (p.w_u * p.z / p.strength_z + p.w_v / p.deg_z).sum()
        return own * p.n_nodes / p.n_other + p.norm_u * len(p.v) - p.deg_v

    assert_same_edges(visits, "user", measure, blocks=blocks, reading=SPENT, top_k=3, min_weight=0)


@pytest.fixture(scope="module")
def returns():
    """The default weight column first, with refunds and with repeats that cancel exactly or nearly."""
    rows = [(2, "a", "x"), (1, "a", "y"), (1, "b", "x"), (4, "b", "y"), (1, "b", "z"), (0, "c", "w")]
    rows += [(3, "d", "x"), (-3, "d", "x"), (-1, "e", "y"), (1, "e", "z"), (-1, "f", "v")]
    rows += [(0.1, "a", "z"), (0.2, "a", "z"), (-0.3, "a", "z")]
    return pa.table(list(zip(*rows, strict=True)), names=["Weight", "user", "item"])


@pytest.mark.parametrize(
    ("measure", "options"),
    [
        ("shared * n_other + n_nodes / 8", {}),
        ("sum(w_u * w_v / deg_z) / norm_u + n_other", {}),
        ("dot", {"reading": {"weight": False}}),
        ("shared * 0.7 / 7 * 10", {"min_weight": 1}),  # 0.9999999999999999 for one shared neighbor
    ],
)
def test_zero_and_negative_weights(assert_same_edges, returns, measure, options):
    assert_same_edges(returns, "user", measure, blocks=1 if "n_nodes" in measure else None, **options)


def test_reading_weights_reports_the_unused_column(spark):
    frame = spark.createDataFrame([("a", "x", 2), ("b", "x", 3)], "`user` string, item string, visits int")
    with pytest.raises(tm.InputError, match="weight='visits'"):
        tm.spark.project(frame, "user", "dot")
    with pytest.raises(tm.InputError, match="weight='visits'"):
        tm.spark.recommend(frame, weighting="raw")
    with pytest.raises(Exception, match="weight='visits'"):
        tm.spark.project(frame, "user", lambda pair: pair.w_u.sum(), blocks=1).collect()


def test_worked_example(spark):
    frame = spark.createDataFrame(pa.table(tm.datasets.shoppers().to_pandas()))
    rows = tm.spark.project(frame, "customer", "jaccard", top_k=2).where("source = 'Ava'").collect()
    assert {row.target: row.weight for row in rows} == {"Sophia": 0.75, "Alex": 0.6}


def test_empty_blocks_and_dates_and_decimals(assert_same_edges):
    days = [datetime.date(2024, 1, day) for day in (3, 1, 2, 3)]
    table = pa.table({"a.b `c`": days, "d; --": [Decimal(text) for text in ("1.5", "1.5", "1.5", "2.0")]})
    assert_same_edges(table, "a.b `c`", "jaccard", blocks=4, top_k=1, via=True)


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
def test_blank_ids_spaces_and_accents(spark, assert_same_rows):
    users = ["ann", " ann ", "\u00a0bob\t", "e\u0301", "\u00e9", "", "  ", None, "NA", "bob", "cy"]
    items = [1.0, 2.0, 1.0, 1.0, 2.0, 1.0, 1.0, 1.0, 2.0, float("nan"), None]
    table = pa.table({"User ": users, "item": items})
    with pytest.warns(tm.TwomodeWarning) as records:
        frame = tm.spark.project(spark.createDataFrame(table), "user", "shared * n_nodes", left="user")
    assert_same_rows(frame, tm.project(tm.read(table), "left", "shared * n_nodes").to_pandas())
    messages = " ".join(str(record.message) for record in records)
    assert "Skipped 5 of 11 rows with a blank id" in messages
    assert "Kept ids such as 'NA', in 1 row" in messages


def test_a_collation_neither_merges_nor_reorders_ids(spark, assert_same_rows, visits):
    frame = spark.createDataFrame(visits).selectExpr("`user` COLLATE UNICODE_CI AS `user`", "item")
    assert_same_rows(
        tm.spark.project(frame, "user", blocks=2), tm.project(tm.read(visits), "user").to_pandas()
    )


def test_no_rows_gives_an_empty_table(spark):
    frame = tm.spark.project(spark.createDataFrame([], "a long, b string"), "a", "adamic_adar", top_k=2)
    assert frame.collect() == []
    assert frame.dtypes == [("source", "bigint"), ("target", "bigint"), ("weight", "double")]


def test_a_task_that_fails_once_is_retried(spark, assert_same_rows, visits, tmp_path, monkeypatch):
    from twomode.spark import projection
    from twomode.spark.blocks import map_pairs

    def map_pairs_with_failure(blocks, block_count, task_count, function, schema):
        def compute_then_fail(sources, targets):
            from pyspark import TaskContext

            yield from function(sources, targets)
            task = TaskContext.get()
            (tmp_path / f"{task.partitionId()}-{task.attemptNumber()}").touch()
            if task.partitionId() == 1 and not task.attemptNumber():
                raise OSError("lost, with half of its output written")

        return map_pairs(blocks, block_count, task_count, compute_then_fail, schema)

    monkeypatch.setattr(projection, "map_pairs", map_pairs_with_failure)
    frame = tm.spark.project(spark.createDataFrame(visits), "user", "jaccard", top_k=4, blocks=2)
    assert_same_rows(frame, tm.project(tm.read(visits), "user", "jaccard", top_k=4).to_pandas())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0-0", "1-0", "1-1", "2-0"]


def test_hub_pairs_are_balanced_without_broadcast(spark):
    frame = tm.spark.project(spark.range(600).selectExpr("id", "id DIV 600 AS hub"), "id", "newman", blocks=3)
    loads = frame.selectExpr("spark_partition_id() AS task").groupBy("task").count()
    counts = [row["count"] for row in loads.collect()]
    assert len(counts) == 6
    assert sum(counts) == 600 * 599 // 2
    assert max(counts) < 0.3 * sum(counts)
    assert "Broadcast" not in loads._jdf.queryExecution().executedPlan().toString()


def test_large_blocks_use_numba_in_reused_workers(spark):
    def worker(batches):
        import sys

        for _ in batches:
            yield pa.record_batch({"compiled": ["twomode.engine.backends.numba.driver" in sys.modules]})

    g = tm.datasets.random(600, 60_000, 500_000, skew=0.3)  # a block is several chunks
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 10_000)
    try:
        edges = spark.createDataFrame(pa.table(g.to_pandas()))
        actual = tm.spark.project(edges, "right", "cosine", top_k=2, blocks=2).toArrow()
    finally:
        spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 37)
    order = [("source", "ascending"), ("target", "ascending")]
    assert (
        actual.sort_by(order).columns
        == tm.project(g, "right", "cosine", top_k=2).to_arrow().sort_by(order).columns
    )
    workers = spark.range(16, numPartitions=16).mapInArrow(worker, "compiled boolean").toArrow()
    assert pc.any(workers["compiled"]).as_py()


def test_a_value_that_is_not_finite_names_its_pair(spark):
    frame = tm.spark.project(spark.createDataFrame([(1, 5), (2, 5)]), "left", "1 / (shared - 1)", blocks=1)
    with pytest.raises(Exception, match=r"FormulaError: .* gives inf for the pair \(1, 2\)"):
        frame.collect()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"onto": "usr"}, "Did you mean 'user'"),
        ({"left": "who"}, "who"),
        ({"left": "user", "right": "user"}, "left and right are both the column 'user'"),
        ({"right": "tags"}, "array<int>, which cannot be an id"),
        ({"measure": "jacard"}, "Did you mean 'jaccard'"),
        ({"top_k": 0}, "top_k must be"),
        ({"blocks": 10**6}, "at most 2,000"),
        ({"memory": "4g"}, "memory must be an integer"),
        ({"weight": "typed"}, r"typed of \(1, 5\): the weight '1d' is not"),
        ({"weight": "nan"}, "nan is not a finite"),
        ({"duplicates": "error"}, r"\(1, 5\) is listed more than once"),
        ({"nodes": [9]}, "There is no user 9"),
        ({"nodes": ["1"]}, "of type int"),
    ],
)
def test_invalid_arguments_raise_eagerly(spark, options, message):
    frame = spark.range(2).selectExpr(
        "1 AS `user`", "5 AS item", "array(1) AS tags", "'1d' AS typed", "double('nan') AS nan"
    )
    with pytest.raises(tm.TwomodeError, match=message):
        tm.spark.project(frame, **{"onto": "user"} | options)
