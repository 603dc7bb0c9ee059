"""twomode on Spark against the SQL self-join, and its cost as the edges grow. Linux only.

python -m benchmarks.spark [speed] [growth] [shuffle] [--scale 0.1]
"""

import argparse
import json
import os
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import twomode as tm
from benchmarks.harness import THREADS, format_duration, measure_best_time, print_header, print_row
from twomode.spark import project

TOP_K = 50
MEMORY_BUDGET = 128 * 2**20

# Degrees join after the pairs are counted, so that each path carries only its two ids.
SELF_JOIN = f"""
WITH degrees AS (SELECT item, count(*) AS deg FROM edges GROUP BY item),
pairs AS (
    SELECT {{hint}} a.item AS source, b.item AS target, count(*) AS shared
    FROM {{sources}} a JOIN edges b ON a.user = b.user AND a.item != b.item
    GROUP BY a.item, b.item
),
scored AS (
    SELECT source, target, shared / (u.deg + v.deg - shared) AS weight
    FROM pairs JOIN degrees u ON source = u.item JOIN degrees v ON target = v.item
)
SELECT source, target, weight
FROM (SELECT *, row_number() OVER (PARTITION BY source ORDER BY weight DESC, target) AS pair_rank FROM scored)
WHERE pair_rank <= {TOP_K}
"""
# While one copy of the table is small enough to broadcast, this keeps each source's paths in one task.
BY_SOURCE = "(SELECT /*+ REPARTITION(64, item) */ * FROM edges)"


@contextmanager
def start_session(directory):
    """Start a local Spark session with one task per core and an event log for the metrics."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    (directory / "events").mkdir()
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.memory": "8g",
        "spark.sql.shuffle.partitions": 8 * THREADS,
        "spark.eventLog.enabled": True,
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
        "spark.eventLog.dir": str(directory / "events"),
    }
    spark = SparkSession.builder.master(f"local[{THREADS}]").config(map=settings).getOrCreate()
    try:
        spark.sparkContext.setLogLevel("ERROR")
        yield spark
    finally:
        spark.stop()


class SparkBenchmark:
    def __init__(self, spark, directory):
        self.spark, self.directory = spark, directory

    def create_edge_table(self, g):
        """Write the edges as one Parquet file per core, and return them as a Spark DataFrame."""
        path = tempfile.mkdtemp(dir=self.directory)
        edges = pa.table(g.to_pandas()).select([0, 1]).rename_columns(["user", "item"])
        chunk_size = -(-len(edges) // THREADS)
        for number in range(THREADS):
            pq.write_table(edges.slice(number * chunk_size, chunk_size), f"{path}/{number}.parquet")
        return self.spark.read.parquet(path)

    def measure_query(self, query):
        """Run `query` to Parquet; return seconds, shuffled bytes, peak JVM task memory and the result."""
        output = f"{tempfile.mkdtemp(dir=self.directory)}/result"
        before = len(self._read_task_metrics())
        start = time.perf_counter()
        query().write.parquet(output)
        duration = time.perf_counter() - start
        tasks = self._read_task_metrics()[before:]
        shuffled = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
        return duration, shuffled, max(task["Peak Execution Memory"] for task in tasks), pq.read_table(output)

    def _read_task_metrics(self):
        return [json.loads(line)["Task Metrics"] for line in self._read_events() if '"Task Metrics"' in line]

    def _read_events(self):
        self.spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        (log,) = (self.directory / "events").glob("local-*")
        return log.read_text().splitlines()

    def run_twomode(self, g, **options):
        edges = self.create_edge_table(g)
        return self.measure_query(lambda: project(edges, "item", "jaccard", top_k=TOP_K, **options))

    def run_sql(self, g, tuned=False):
        sources, hint = (BY_SOURCE, "/*+ BROADCAST(b) */") if tuned else ("edges", "")
        self.create_edge_table(g).createOrReplaceTempView("edges")
        return self.measure_query(lambda: self.spark.sql(SELF_JOIN.format(sources=sources, hint=hint)))


def get_worker_peak_memory():
    """Return the maximum peak resident bytes of Spark's Python workers."""
    peaks = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # Hadoop runs short-lived commands
            if "pyspark.daemon" in child.cmdline():
                status = Path(f"/proc/{child.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]) * 1024)
    return max(peaks)


def time_local_projection(g):
    duration, p = measure_best_time(lambda: tm.project(g, "right", "jaccard", top_k=TOP_K), repeats=2)
    return duration, p.to_arrow()


def assert_tables_equal(*tables):
    first, *others = (table.sort_by([("source", "ascending"), ("target", "ascending")]) for table in tables)
    assert all(other.columns == first.columns for other in others), "the results differ"


def format_path_count(g):
    return f"{(g.degrees('left') ** 2).sum():.2g}"


def format_megabytes(size):
    return f"{size / 1e6:,.{int(size < 1e7)}f} MB"


def benchmark_speed(benchmark, scale):
    g = tm.datasets.random(int(40_000 * scale), 5_000, int(3_080_000 * scale), skew=0.5)
    print(f"\n{g}, {format_path_count(g)} two-step paths")
    print_header("Top-50 Jaccard", "Time", "Ratio", "Shuffled", "Peak JVM task memory")
    local_time, expected = time_local_projection(g)
    print_row("`tm.project`, from a graph in memory", format_duration(local_time), "", "", "")
    methods = {
        "`twomode.spark.project`": benchmark.run_twomode,
        "SQL self-join, broadcast and partitioned by hand": partial(benchmark.run_sql, tuned=True),
        "SQL self-join": benchmark.run_sql,
    }
    times = []
    for label, method in methods.items():
        duration, shuffled, peak, result = method(g)
        assert_tables_equal(expected, result)
        times.append(duration)
        print_row(
            label,
            format_duration(duration),
            f"{duration / times[0]:.1f}x",
            format_megabytes(shuffled),
            format_megabytes(peak),
        )


def benchmark_scaling(benchmark, scale):
    print(
        f"\nWith memory={MEMORY_BUDGET // 2**20} MiB. "
        f"A warm Python worker had {format_megabytes(get_worker_peak_memory())}."
    )
    print_header(
        "Edges",
        "Paths",
        "Time",
        "Shuffled",
        "Peak JVM task memory",
        "Peak Python worker",
        "`tm.project`",
    )
    for n_edges in (int(1_000_000 * scale), int(10_000_000 * scale)):
        g = tm.datasets.random(n_edges // 20, n_edges // 100, n_edges, skew=0.3)
        local_time, expected = time_local_projection(g)
        duration, shuffled, peak, result = benchmark.run_twomode(g, memory=MEMORY_BUDGET)
        sizes = map(format_megabytes, (shuffled, peak, get_worker_peak_memory()))
        print_row(
            f"{n_edges:,}",
            format_path_count(g),
            format_duration(duration),
            *sizes,
            format_duration(local_time),
        )
        assert_tables_equal(expected, result)


def benchmark_shuffle(benchmark, scale):
    """Grow the edges and the blocks together, as a fixed `memory` does when the table cannot be broadcast."""
    print_header("Edges", "Blocks", "Shuffled", "Bytes for each edge")
    for blocks in (3, 10, 30):
        n_edges = round(scale * blocks * 200_000 / 3)
        g = tm.datasets.random(n_edges // 2, n_edges // 20, n_edges, skew=0)
        _, shuffled, _, result = benchmark.run_twomode(g, blocks=blocks)
        assert_tables_equal(tm.project(g, "right", "jaccard", top_k=TOP_K).to_arrow(), result)
        print_row(f"{n_edges:,}", blocks, format_megabytes(shuffled), f"{shuffled / n_edges:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["growth", "shuffle", "speed"])
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the graphs for a quick look")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    with tempfile.TemporaryDirectory() as directory, start_session(Path(directory)) as spark:
        benchmark = SparkBenchmark(spark, Path(directory))
        # Start the workers, load the kernels and warm the JVM, for both methods.
        benchmark.run_twomode(tm.datasets.random(2_000, 2_000, 200_000))
        if "growth" in args.parts:  # first, since a worker's peak never falls
            benchmark_scaling(benchmark, args.scale)
        if "shuffle" in args.parts:
            benchmark_shuffle(benchmark, args.scale)
        if "speed" in args.parts:
            benchmark.run_sql(tm.datasets.random(2_000, 1_000, 20_000))
            benchmark_speed(benchmark, args.scale)


if __name__ == "__main__":
    main()
