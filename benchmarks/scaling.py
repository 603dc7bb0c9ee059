"""The speedup of reading, projection and recommendation with the number of threads.

python -m benchmarks.scaling [--threads 2 4 8 16] [--edges N] [--cases PATTERN]
"""

import argparse
import re
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import twomode as tm
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row


def build_matrix(edge_count):
    shape = edge_count // 25, edge_count // 50
    return tm.datasets.random(*shape, edge_count, skew=0.5, weighted=True).to_scipy()


def build_cases(edge_count, directory):
    """Return, by name, functions that each give an array which must not depend on the thread count."""
    matrix, small_matrix = build_matrix(edge_count), build_matrix(edge_count // 10)
    entries, order = matrix.tocoo(), np.random.default_rng(0).permutation(matrix.nnz)
    table = pa.table(
        {
            "user": np.strings.add("u", entries.row[order].astype(str)),
            "item": np.strings.add("i", entries.col[order].astype(str)),
            "weight": entries.data[order],
        }
    )
    pyarrow.csv.write_csv(table, directory / "edges.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
    pyarrow.parquet.write_table(table, directory / "edges.parquet")
    recommender = tm.Recommender(tm.Bipartite.from_matrix(matrix), method="item")

    def read_edges(name):
        return tm.read(directory / name, weight="weight").biadjacency.indices

    def project_top_k(measure):
        return tm.project(tm.Bipartite.from_matrix(matrix), "left", measure, top_k=50).matrix.indices

    def project_all_pairs():
        return tm.project(tm.Bipartite.from_matrix(small_matrix), "left", "cosine").matrix.indices

    def fit_recommender():
        return tm.Recommender(tm.Bipartite.from_matrix(matrix), method="item").recommend([0])["score"]

    return {
        "read CSV": lambda: read_edges("edges.csv"),
        "read Parquet": lambda: read_edges("edges.parquet"),
        "top-50 `cosine`": lambda: project_top_k("cosine"),
        "top-50 `weighted_cosine`": lambda: project_top_k("weighted_cosine"),
        "all pairs, `cosine`": project_all_pairs,
        "fit an item recommender": fit_recommender,
        "recommend for every user": lambda: recommender.recommend()["score"],
    }


def measure_calling_thread(function):
    """Return the CPU time of `function` on the calling thread, which more threads do not shorten."""
    start = time.thread_time()
    function()
    return time.thread_time() - start


def benchmark_scaling(cases, thread_counts):
    print_header("job", *(f"{count} threads" for count in thread_counts), "speedup", "calling thread")
    for name, function in cases.items():
        durations, expected = [], function()
        for thread_count in thread_counts:
            pa.set_cpu_count(thread_count)
            with tm.config_context(threads=thread_count):
                duration, actual = measure_best_time(function, repeats=3)
            assert np.array_equal(actual, expected)
            durations.append(duration)
        with tm.config_context(threads=thread_counts[-1]):
            serial_duration = measure_calling_thread(function)
        speedup = f"{durations[0] / durations[-1]:.1f}x"
        print_row(name, *map(format_duration, durations), speedup, format_duration(serial_duration))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[2, 4, 8, 16])
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--cases", default="")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tm.set_config(backend="numba")
    with tempfile.TemporaryDirectory() as directory:
        cases = build_cases(arguments.edges, Path(directory))
        selected = {name: function for name, function in cases.items() if re.search(arguments.cases, name)}
        benchmark_scaling(selected, arguments.threads)
