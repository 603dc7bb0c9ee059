"""The throughput and latency of `twomode serve`, measured with wrk on loopback.

python -m benchmarks.serve [--seconds N] [--model-directory DIRECTORY] [part of a model's name]...
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from urllib.request import urlopen

import numpy as np

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import print_header, print_row
from benchmarks.recommend import build_long_history_graph

CONNECTION_COUNT = 16
WRK_SCRIPT = """
local paths, index = {%s}, 0
function request()
  index = index %% #paths + 1
  return wrk.format("GET", paths[index])
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%%f, %%f, %%f, %%d]", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def load_retail():
    path = graphs.get_data_path("online_retail/transactions.csv.gz")
    return tm.read(path, left="CustomerID", right="StockCode", time="InvoiceDate")


MODELS = {
    "Online Retail, item": (load_retail, "item"),
    "60,000 items, item": (build_long_history_graph, "item"),
    "Online Retail, hybrid": (load_retail, "hybrid"),
    "60,000 items, hybrid": (build_long_history_graph, "hybrid"),
}


class Server(NamedTuple):
    url: str
    process_id: int


@contextmanager
def start_server(model_path):
    """Yield a server that listens on a free loopback port."""
    command = [sys.executable, "-m", "twomode", "serve", model_path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(match[1] for line in process.stderr if (match := re.search(r"Ready at (\S+)", line)))
            yield Server(url, process.pid)
        finally:
            process.terminate()


def run_wrk(url, script_path, connection_count, seconds):
    """Return the requests per second, and the median and 99th percentile in milliseconds."""
    command = ["wrk", "-t1", f"-c{connection_count}", f"-d{seconds}s", "-s", script_path, url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    *figures, error_count = json.loads(output.splitlines()[-1])
    assert error_count == 0, output
    return figures


def benchmark_model(name, directory, seconds):
    model_path, script_path = directory / f"{name}.twomode", directory / "requests.lua"
    if not model_path.exists():
        load_graph, method = MODELS[name]
        tm.Recommender(load_graph(), method).save(model_path)
    r = tm.Recommender.load(model_path)
    users = np.random.default_rng(0).permutation(r.graph.ids("left")).tolist()
    paths = [f"/recommendations?user={quote(str(user))}&n=10" for user in users]
    script_path.write_text(WRK_SCRIPT % ",".join(map(json.dumps, paths)))
    with start_server(model_path) as (url, _):
        for user, path in zip(users[:3], paths, strict=False):
            with urlopen(url + path) as response:
                items = [entry["item"] for entry in json.load(response)["items"]]
            assert items == r.recommend(user)["item"].tolist()
        _, median, percentile_99 = run_wrk(url, script_path, 1, seconds)
        throughput, *_ = run_wrk(url, script_path, CONNECTION_COUNT, seconds)
    print_row(name, f"{throughput:,.0f}", f"{median:.2f} ms", f"{percentile_99:.2f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[""])
    parser.add_argument("--seconds", type=int, default=5, help="The duration of each run of wrk.")
    parser.add_argument("--model-directory", type=Path, help="Keep the fitted models here, and reuse them.")
    options = parser.parse_args()
    print_header("Model", "Requests per second", "One client, median", "One client, 99th percentile")
    with tempfile.TemporaryDirectory() as directory:
        for name in MODELS:
            if any(pattern in name for pattern in options.models):
                benchmark_model(name, options.model_directory or Path(directory), options.seconds)


if __name__ == "__main__":
    main()
