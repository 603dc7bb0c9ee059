"""One node and one pair on Gowalla; a projection's exports against plain pandas, SciPy and NetworkX.

python -m benchmarks.explain [rows] [exports] [extras]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row


def benchmark_queries():
    g = graphs.load_gowalla()
    print_header("Gowalla", "median", "99th percentile", "node of highest degree")
    for side in g.sides:
        degrees = g.degrees(side)
        nodes = [*degrees.sample(200, random_state=0).index, degrees.idxmax()]
        nearest = {node: tm.compare(g, node, side, n=1)["target"][0] for node in nodes}
        calls = {
            "`compare`, 3 measures": lambda u, v, side=side: tm.compare(g, u, side),
            "`explain`, affinity": lambda u, v, side=side: tm.explain(g, u, v, side, "affinity"),
        }
        for label, call in calls.items():
            times = []
            for pair in nearest.items():
                start = time.perf_counter()
                call(*pair)
                times.append(time.perf_counter() - start)
            print_row(
                f"{label}, onto {side}", *map(format_duration, [*np.percentile(times, [50, 99]), times[-1]])
            )


def sample_users(n_users):
    g = graphs.load_gowalla()
    return tm.Bipartite.from_matrix(g.to_scipy()[:n_users], g.ids("left")[:n_users], g.ids("right"))


def build_baseline_table(upper, ids):
    entries = upper.tocoo()
    return pd.DataFrame(
        {"source": ids.take(entries.row), "target": ids.take(entries.col), "weight": entries.data}
    )


def build_baseline_networkx(upper, ids):
    graph, entries, names = nx.Graph(), upper.tocoo(), ids.to_numpy()
    graph.add_nodes_from(names)
    graph.add_weighted_edges_from(
        zip(names[entries.row], names[entries.col], entries.data.tolist(), strict=True)
    )
    return graph


def build_baseline_igraph(upper, ids):
    entries = upper.tocoo()
    attributes = {"vertex_attrs": {"name": ids.tolist()}, "edge_attrs": {"weight": entries.data.tolist()}}
    return igraph.Graph(len(ids), np.c_[entries.row, entries.col], **attributes)


def benchmark_exports():
    g = sample_users(10_000)
    p, small = tm.project(g, "left", "jaccard"), tm.project(sample_users(2_500), "left", "jaccard")
    directed = tm.project(g, "left", "confidence")
    upper, small_upper = (sparse.triu(projection.to_scipy(), format="csr") for projection in (p, small))
    matrix = directed.to_scipy()

    def compare_export(label, projection, run_twomode, run_peer, results_match):
        run_twomode(), run_peer()  # either may import or compile something
        (twomode_time, a), (peer_time, b) = (
            measure_best_time(run_twomode, 3, 1.5),
            measure_best_time(run_peer, 3, 1.5),
        )
        assert results_match(a, b), label
        print_row(
            label,
            f"{projection.n_edges:,}",
            format_duration(peer_time),
            format_duration(twomode_time),
            f"{peer_time / twomode_time:.1f}x",
        )

    print_header("export (text ids)", "edges", "plain", "twomode", "ratio")
    compare_export(
        "`to_pandas`", p, p.to_pandas, partial(build_baseline_table, upper, p.ids), pd.DataFrame.equals
    )
    compare_export("`to_scipy`", p, p.to_scipy, lambda: upper + upper.T, lambda a, b: not (a != b).nnz)
    compare_export(
        "`symmetrize`",
        directed,
        directed.symmetrize,
        lambda: sparse.triu(matrix.maximum(matrix.T), format="csr"),
        lambda a, b: not (a.matrix.to_scipy() != b).nnz,
    )
    run_peer = partial(build_baseline_networkx, small_upper, small.ids)
    compare_export("`to_networkx`", small, small.to_networkx, run_peer, nx.utils.graphs_equal)
    run_peer = partial(build_baseline_igraph, small_upper, small.ids)
    compare_export(
        "`to_igraph`", small, small.to_igraph, run_peer, lambda a, b: a.get_edgelist() == b.get_edgelist()
    )
    with tempfile.TemporaryDirectory() as directory:
        for file_format, projection, triangle in (("parquet", p, upper), ("csv", small, small_upper)):
            paths = [Path(directory) / f"{name}.{file_format}" for name in ("ours", "theirs")]
            read = getattr(pd, f"read_{file_format}")
            compare_export(
                f"`write`, {file_format}",
                projection,
                partial(projection.write, paths[0]),
                partial(write_baseline, triangle, projection.ids, paths[1]),
                lambda *_, paths=paths, read=read: read(paths[0]).equals(read(paths[1])),
            )


def write_baseline(upper, ids, path):
    getattr(build_baseline_table(upper, ids), f"to_{path.suffix[1:]}")(path, index=False)


def benchmark_options():
    g = sample_users(2_500)
    calls = {
        "formula": {"measure": "jaccard"},
        "formula, `via=True`": {"measure": "jaccard", "via": True},
        "formula, `via=True, top_k=10`": {"measure": "jaccard", "via": True, "top_k": 10},
        "Python function": {
            "measure": lambda p: p.shared / (p.deg_u + p.deg_v - p.shared),
            "symmetric": True,
        },
    }
    print_header("Jaccard by", "edges", "time")
    for label, options in calls.items():
        duration, p = measure_best_time(partial(tm.project, g, "left", **options), 3)
        print_row(label, f"{p.n_edges:,}", format_duration(duration))


BENCHMARKS = {"rows": benchmark_queries, "exports": benchmark_exports, "extras": benchmark_options}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
