"""Reading with times and decay, beside pandas; and an update, beside a refit from all rows.

python -m benchmarks.updates [ROWS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import twomode as tm
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row

HALF_LIFE = pd.Timedelta(days=30)


def build_sales(row_count):
    """One year of rows in time order, with skewed item popularity and ten rows for each timestamp."""
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(365 * 86_400, size=row_count // 10 + 1)).repeat(10)[:row_count]
    return pd.DataFrame(
        {
            "user": np.char.add("u", rng.integers(row_count // 50, size=row_count).astype(str)),
            "item": np.char.add("i", (5_000 * rng.random(row_count) ** 3).astype(int).astype(str)),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"),
        }
    )


def decay_with_pandas(path):
    sales = pd.read_csv(path, engine="pyarrow")
    weights = 0.5 ** ((sales["time"].max() - sales["time"]) / HALF_LIFE)
    return weights.groupby([sales["user"], sales["item"]]).sum().to_numpy()


def time_job(name, function):
    function()
    duration, result = measure_best_time(function, repeats=3)
    print_row(name, format_duration(duration))
    return result


def main(row_count=1_000_000):
    sales, split_index = build_sales(row_count), row_count - row_count // 365
    with tempfile.TemporaryDirectory() as directory:
        whole, old, new = (Path(directory, f"{name}.csv") for name in ("whole", "old", "new"))
        for path, rows in ((whole, sales), (old, sales[:split_index]), (new, sales[split_index:])):
            rows.to_csv(path, index=False)
        print_header(f"{row_count:,} rows", "Time")
        time_job("Read without times", lambda: tm.read(whole))
        time_job("Read with times", lambda: tm.read(whole, time="time"))
        decayed = time_job("Read and decay", lambda: tm.read(whole, time="time").decay_weights(HALF_LIFE))
        expected = time_job("Read and decay with pandas", lambda: decay_with_pandas(whole))
        np.testing.assert_allclose(decayed.biadjacency.values, expected)

        model = tm.Recommender(tm.read(old, time="time"), "item")
        updated = time_job("Add one day to an item model", lambda: model.add_edges(new))
        refitted = time_job("Read all and refit", lambda: tm.Recommender(tm.read(whole, time="time"), "item"))
        users = refitted.graph.ids("user")[:500]
        pd.testing.assert_frame_equal(updated.recommend(users), refitted.recommend(users))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
