"""`twomode.spark.recommend` gives the rows of `tm.Recommender`, bit for bit."""

import pyarrow.compute as pc
import pytest

import twomode as tm

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")]


@pytest.mark.parametrize(
    ("blocks", "settings", "query_options"),
    [
        (None, {}, {}),
        (None, {}, {"exclude_seen": False, "n": 3}),
        (2, {"measure": "count", "top_k": 3, "normalize": False}, {"n": 2, "exclude_seen": False}),  # ties
        (2, {"measure": "pmi", "top_k": None, "min_shared": 2, "weighting": "log"}, {"n": None}),
        (2, {"measure": "dot", "weighting": "raw"}, {"users": ["7", "v"], "candidates": range(10, 30)}),
    ],
)
def test_recommendations_equal_local_recommender(
    spark, assert_same_rows, visits, blocks, settings, query_options
):
    table = visits.set_column(2, "spent", pc.subtract(visits["spent"], 0.2))  # some are returns
    frame = tm.spark.recommend(
        spark.createDataFrame(table), weight="spent", blocks=blocks, **settings, **query_options
    )
    assert_same_rows(
        frame,
        tm.Recommender(tm.read(table, weight="spent"), method="item", **settings).recommend(**query_options),
    )


def test_lists_are_not_padded_and_users_can_be_a_table(spark):
    frame = spark.createDataFrame([(1, "x"), (1, "y"), (2, "x"), (2, "y"), (2, "z"), (3, "x")])
    rows = tm.spark.recommend(frame, n=5, users=spark.range(1, 3), blocks=2).collect()
    assert [(row.user, row.item, row.rank) for row in rows] == [(1, "z", 1)]
