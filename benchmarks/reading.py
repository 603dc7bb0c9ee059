"""A CSV of text ids to a graph, beside pandas + factorize + SciPy; and a table of edges to a file.

python -m benchmarks.reading [--parts NAME ...] [--rows N] [--repeats N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import (
    THREADS,
    format_duration,
    measure_best_time,
    measure_subprocess,
    print_header,
    print_row,
)
from twomode.io import write_table

READ_CASES = [(10, 100, None), (200, 1000, None), (50, 500, "stars")]  # rows per user and per item; weight
PARTS = ("read", "write", "stream")
# Both programs import first, time the job alone, and save what the comparison needs.
PROGRAM = """
import time
import numpy as np, pandas as pd, pyarrow, pyarrow.csv, scipy.sparse
{imports}
pyarrow.set_cpu_count({threads})
path, weight = {path!r}, {weight!r}
start = time.perf_counter()
{job}
elapsed = time.perf_counter() - start
{matrix}
by_user, by_item = (pd.util.hash_array(np.asarray(ids, object)) % 1009 for ids in (users, items))
open({result!r}, "w").write(f"{{elapsed}} {{a.shape}} {{a.nnz}} {{by_user @ (a @ by_item.astype(float))}}")
"""
PEER_JOB = """
table = pd.read_csv(path, engine="pyarrow")
(rows, users), (cols, items) = pd.factorize(table["user"]), pd.factorize(table["item"])
weights = table[weight].to_numpy(float) if weight else np.ones(len(rows))
a = scipy.sparse.csr_array((weights, (rows, cols)), shape=(len(users), len(items)))
"""
STREAMING_PROGRAM = """
import numpy as np, twomode as tm
from twomode.io import write_table
random = np.random.default_rng(0)
baskets = ([0, *random.integers(1, 2000, random.integers(1, 30))] for _ in range({n_users}))
g = tm.Bipartite.from_edges((f"user{{n}}", item) for n, basket in enumerate(baskets) for item in basket)
write_table(tm.project_batches(g, onto="left", measure="jaccard"), {path!r})
"""
JOBS = {
    "twomode": {
        "imports": "from twomode.io import read",
        "job": "g = read(path, weight=weight)",
        "matrix": "a, users, items = g.biadjacency.to_scipy(copy=False), g.left.ids, g.right.ids",
    },
    "peer": {"imports": "", "job": PEER_JOB, "matrix": ""},
}


def create_text_ids(prefix, size, indices):
    labels = np.random.default_rng(size).permutation(size)
    names = pc.binary_join_element_wise(prefix, pa.array(labels).cast(pa.string()), "")
    return pa.DictionaryArray.from_arrays(indices.astype(np.int32), names)


def create_purchases(row_count, n_users, n_items):
    """Rows in random order, with a few items far more popular than the rest."""
    random = np.random.default_rng(0)
    users = create_text_ids("user", n_users, random.integers(n_users, size=row_count))
    items = create_text_ids("item", n_items, n_items * random.random(row_count) ** 3)
    return pa.table({"user": users, "item": items})


def run_job(name, path, weight):
    """Return the duration in seconds, the peak memory in bytes, and a checksum of the graph."""
    result = path.with_suffix(".txt")
    _, peak = measure_subprocess(
        PROGRAM.format(**JOBS[name], path=str(path), weight=weight, result=str(result), threads=THREADS)
    )
    elapsed, fingerprint = result.read_text().split(" ", 1)
    return float(elapsed), peak, fingerprint


def benchmark_reading(directory, row_count, repeats):
    print_header("CSV", "twomode", "pandas + SciPy", "Speed-up", "twomode's peak", "pandas + SciPy's peak")
    for rows_per_user, rows_per_item, weight in READ_CASES:
        n_users, n_items, path = (
            row_count // rows_per_user,
            row_count // rows_per_item,
            directory / "purchases.csv",
        )
        table = create_purchases(row_count, n_users, n_items)
        if weight:
            table = table.append_column(weight, [np.random.default_rng(2).integers(1, 11, row_count) / 2])
        write_table(table, path)
        rounds = [[run_job(name, path, weight) for name in JOBS] for _ in range(repeats)]
        twomode_result, peer_result = map(min, zip(*rounds, strict=True))
        assert twomode_result[2] == peer_result[2], "the graphs differ"
        times = (
            format_duration(twomode_result[0]),
            format_duration(peer_result[0]),
            f"{peer_result[0] / twomode_result[0]:.1f}x",
        )
        peaks = (f"{result[1] / 1e6:,.0f} MB" for result in (twomode_result, peer_result))
        print_row(
            f"{row_count:,} rows, {n_users:,} x {n_items:,} ids{', weighted' if weight else ''}",
            *times,
            *peaks,
        )


def benchmark_writing(directory, row_count, repeats):
    random = np.random.default_rng(1)
    edges = create_purchases(row_count, 50_000, 50_000)
    edges = edges.append_column(
        "weight", [random.integers(1, 9, row_count) / random.integers(9, 300, row_count)]
    )
    twomode_result, _ = measure_best_time(lambda: write_table(edges, directory / "ours.csv"), repeats)
    peer_result, _ = measure_best_time(lambda: pyarrow.csv.write_csv(edges, directory / "peer.csv"), repeats)
    assert pyarrow.csv.read_csv(directory / "ours.csv").equals(pyarrow.csv.read_csv(directory / "peer.csv"))
    print_header("Edges to CSV", "twomode", "PyArrow (one thread)", "Speed-up")
    print_row(
        f"{row_count:,}",
        format_duration(twomode_result),
        format_duration(peer_result),
        f"{peer_result / twomode_result:.1f}x",
    )


def benchmark_streaming(directory, n_edges):
    """Stream the projection of a graph in which one hub item connects every pair of users."""
    n_users, path = round((2 * n_edges) ** 0.5) + 1, directory / "edges.parquet"
    elapsed, peak = measure_subprocess(STREAMING_PROGRAM.format(n_users=n_users, path=str(path)))
    written = pyarrow.parquet.read_metadata(path).num_rows
    assert written == n_users * (n_users - 1) // 2
    print_header("Edges streamed to Parquet", "Whole process", "Peak", "File")
    print_row(
        f"{written:,}",
        format_duration(elapsed),
        f"{peak / 1e6:,.0f} MB",
        f"{path.stat().st_size / 1e6:,.0f} MB",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        if "read" in arguments.parts:
            benchmark_reading(Path(temporary_directory), arguments.rows, arguments.repeats)
        if "write" in arguments.parts:
            benchmark_writing(Path(temporary_directory), arguments.rows // 2, arguments.repeats)
        if "stream" in arguments.parts:
            benchmark_streaming(Path(temporary_directory), arguments.rows * 20)
