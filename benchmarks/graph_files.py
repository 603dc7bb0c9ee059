"""Write a graph in each format, and read it back.

python -m benchmarks.graph_files [SUFFIX ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import twomode as tm
from benchmarks.harness import format_duration, print_header, print_row

SUFFIXES = ("parquet", "csv", "mtx", "net", "graphml", "gexf")


def time_round_trip(graph, path):
    start = time.perf_counter()
    graph.write(path)
    written = time.perf_counter()
    copy = tm.read(path)
    end = time.perf_counter()
    assert (copy.n_edges, copy.biadjacency.values.sum()) == (graph.n_edges, graph.biadjacency.values.sum())
    return written - start, end - written


def main():
    graph = tm.datasets.random(100_000, 20_000, 1_000_000, weighted=True)
    print_header("Format", "Write", "Read")
    with tempfile.TemporaryDirectory() as directory:
        for suffix in sys.argv[1:] or SUFFIXES:
            path = Path(directory, f"graph.{suffix}")
            time_round_trip(tm.datasets.toy(), path)  # excludes the imports from the timing
            print_row(suffix, *map(format_duration, time_round_trip(graph, path)))


if __name__ == "__main__":
    main()
