"""From a CSV file to top-10 Parquet as a whole process, against a pandas and similaripy script.

python -m benchmarks.first_run [--inputs PATTERN] [--measures NAME ...] [--repeats N]
"""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import twomode as tm
from benchmarks.graphs import get_data_path
from benchmarks.harness import THREADS, format_duration, measure_alternately, print_header, print_row


def write_online_retail(path):
    path.write_bytes(gzip.decompress(get_data_path("online_retail/transactions.csv.gz").read_bytes()))
    return "InvoiceNo", "StockCode", "Quantity"


def write_movietweetings(path):
    ratings = get_data_path("movietweetings/ratings.dat").read_text().replace("::", ",")
    path.write_text(f"user,film,rating,time\n{ratings}")
    return "user", "film", "rating"


def write_generated(path):
    entries = tm.datasets.random(200_000, 30_000, 5_000_000, skew=0.5, weighted=True).to_scipy().tocoo()
    pyarrow.csv.write_csv(pa.table({"user": entries.row, "item": entries.col, "spend": entries.data}), path)
    return "user", "item", "spend"


MEASURES = ("cosine", "weighted_cosine")
# Each writes a file, and returns its neighbor, node and weight columns.
INPUTS = {
    "MovieTweetings, 100,000 rows": write_movietweetings,
    "Online Retail, 541,909 rows": write_online_retail,
    "generated, 5,000,000 rows": write_generated,
}


def run_python(arguments, cache_directory=None):
    """Run Python in a new process, with the user's kernel cache unless `cache_directory` replaces it."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache_directory)} if cache_directory else {})
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, env=environment)


def run_with_empty_cache(arguments, cache_directory):
    shutil.rmtree(cache_directory, ignore_errors=True)
    run_python(arguments, cache_directory)


def assert_same_weights(actual_path, expected_path):
    """The peer breaks ties arbitrarily, so compare each source's positive weights in order."""

    def read_top_weights(path):
        edges = pd.read_parquet(path).astype({"source": str}).query("weight > 0")
        return edges.sort_values(["source", "weight"], ascending=False).groupby("source").head(10)

    actual, expected = read_top_weights(actual_path), read_top_weights(expected_path)
    assert actual["source"].tolist() == expected["source"].tolist()
    assert np.allclose(actual["weight"], expected["weight"], rtol=1e-3)


def benchmark_input(name, measures, directory, repeats):
    input_path = directory / "in.csv"
    peer_path, cold_path, warm_path = (directory / f"{run}.parquet" for run in ("peer", "cold", "warm"))
    neighbor, node, weight = INPUTS[name](input_path)
    for measure in measures:
        weights = [weight] if measure == "weighted_cosine" else []
        command = ["-m", "twomode", "project", input_path, "--left", neighbor, "--right", node]
        command += ["--onto", node, "--measure", measure, "--top-k", 10]
        command += ["--weight", weight] if weights else []
        peer_script = Path(__file__).with_name("first_run_peer.py")
        peer = ["-P", peer_script, input_path, peer_path, neighbor, node, THREADS, *weights]
        runs = [
            partial(run_python, peer),
            partial(run_with_empty_cache, [*command, "-o", cold_path], directory / "cache"),
            partial(run_python, [*command, "-o", warm_path]),
        ]
        peer_seconds, *own_times = measure_alternately(runs, repeats)
        cells = []
        for seconds, path in zip(own_times, (cold_path, warm_path), strict=True):
            assert_same_weights(path, peer_path)
            cells += [format_duration(seconds), f"{peer_seconds / seconds:.1f}x"]
        print_row(name, f"`{measure}`", format_duration(peer_seconds), *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--inputs", default="")
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    tm.compile_kernels()
    print_header("input", "measure", "script", "empty cache", "ratio", "filled cache", "ratio")
    with tempfile.TemporaryDirectory() as directory:
        for name in filter(re.compile(arguments.inputs).search, INPUTS):
            benchmark_input(name, arguments.measures, Path(directory), arguments.repeats)
