"""Time windows and decay on Spark give the results of the local steps."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twomode as tm

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")]

# Sorted, so that some batches hold only dates whose day and month could be swapped.
DATES = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(900) // 10, "D")


@pytest.mark.parametrize(
    ("times", "duplicates", "blocks"), [(DATES.strftime("%d/%m/%Y"), "sum", None), (DATES, "mean", 1)]
)
def test_window_and_decay_equal_local_steps(spark, assert_same_rows, visits, times, duplicates, blocks):
    table = visits.set_column(2, "spent", pc.subtract(visits["spent"], 0.2))  # some are returns
    table = table.append_column("day", pa.array(times))
    reading = {"weight": "spent", "time": "day", "duplicates": duplicates}
    steps = {"since": "2024-01-10", "until": "2024-03-05", "half_life": "20d"}
    measure = "sum(w_u * w_v / strength_z) + n_other"
    frame = tm.spark.project(spark.createDataFrame(table), "user", measure, blocks=blocks, **reading, **steps)
    g = tm.read(table, **reading).select_window("2024-01-10", "2024-03-05").decay_weights("20d")
    assert_same_rows(frame, tm.project(g, "user", measure).to_pandas())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": 3}, "since=3 needs the time of each row"),
        ({"time": "step", "since": 3}, "holds no rows: 'step' runs from 1 to 2"),
        ({"time": "day"}, "'day' is blank in 1 row"),
    ],
)
def test_invalid_times_raise_eagerly(spark, options, message):
    frame = spark.createDataFrame([(1, 5, 1, "2024-01-01"), (2, 5, 2, None)], ["a", "b", "step", "day"])
    with pytest.raises(tm.InputError, match=message):
        tm.spark.project(frame, "a", left="a", right="b", **options)
