"""NetworkX's five projections against the backend: a NetworkX graph in, a NetworkX graph out.

python -m benchmarks.nx_backend [GRAPH ...]
"""

import gc
import math
import pickle
import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
from networkx import bipartite

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row


def sum_common_neighbor_degrees(B, u, v):
    return sum(len(B[z]) for z in set(B[u]) & set(B[v]))


CALLS = {
    "weighted": bipartite.weighted_projected_graph,
    "collaboration": bipartite.collaboration_weighted_projected_graph,
    "overlap (Jaccard)": bipartite.overlap_weighted_projected_graph,
    "projected": bipartite.projected_graph,
    "projected, multigraph": partial(bipartite.projected_graph, multigraph=True),
    "generic, default": bipartite.generic_weighted_projected_graph,
    "generic, Python function": partial(
        bipartite.generic_weighted_projected_graph, weight_function=sum_common_neighbor_degrees
    ),
}


def sample_rows(g, count):
    """A seeded sample of the left nodes, with their edges."""
    indices = np.random.default_rng(0).choice(g.shape[0], count, replace=False)
    return tm.Bipartite.from_matrix(g.to_scipy()[indices])


# Each projects to about 500,000 edges.
GRAPHS = {
    "gowalla": lambda: sample_rows(graphs.load_gowalla(), 4_800),
    "movietweetings": lambda: sample_rows(graphs.load_movietweetings(), 3_800),
    "sparse": lambda: tm.datasets.random(50_000, 22_000, 150_000, skew=0.0),
}


def build_networkx_graph(g):
    users, items = ([f"{side}{i}" for i in range(size)] for side, size in zip("ui", g.shape, strict=True))
    B = nx.Graph()
    B.add_nodes_from(users, bipartite=0)
    B.add_nodes_from(items, bipartite=1)
    B.add_edges_from((users[u], items[i]) for u, i in zip(*g.to_scipy().nonzero(), strict=True))
    return B, users


def assert_equal(actual, expected):
    assert dict(actual.nodes) == dict(expected.nodes)
    for u, neighbors in expected.adjacency():
        actual_neighbors = actual._adj[u]
        assert actual_neighbors.keys() == neighbors.keys()
        assert actual_neighbors == neighbors or all(
            math.isclose(actual_neighbors[v]["weight"], data["weight"], rel_tol=1e-12)
            for v, data in neighbors.items()
        )


def call_and_collect(call, *args, **options):
    """The backend pauses the garbage collector, so both sides are timed including the deferred collection."""
    result = call(*args, **options)
    gc.collect(0)
    return result


FIRST_CALL_PROGRAM = """
import pickle, sys, time, networkx as nx
B, users = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
result = nx.bipartite.weighted_projected_graph(B, users, backend=sys.argv[1])
print(time.perf_counter() - start)
"""


def time_first_call(B, users, backend):
    """Return the duration of one call in a process that has imported only NetworkX."""
    command = [sys.executable, "-c", FIRST_CALL_PROGRAM, backend]
    return float(subprocess.check_output(command, input=pickle.dumps((B, users))))


def main(names):
    for name in names:
        g = GRAPHS[name]()
        B, users = build_networkx_graph(g)
        print_header(
            f"{name} ({g.shape[0]:,} nodes, {g.n_edges:,} links)", "edges", "NetworkX", "twomode", "ratio"
        )
        for label, call in CALLS.items():
            # The best of several calls leaves out the first one's loading.
            twomode_time, actual = measure_best_time(
                partial(call_and_collect, call, B, users, backend="twomode"), 3, 3.0
            )
            gc.freeze()  # NetworkX's run must not pay for scanning our result
            networkx_time, expected = measure_best_time(
                partial(call_and_collect, call, B, users, backend="networkx"), 3, 2.0
            )
            assert_equal(actual, expected)
            print_row(
                label,
                f"{actual.number_of_edges():,}",
                format_duration(networkx_time),
                format_duration(twomode_time),
                f"{networkx_time / twomode_time:.1f}x",
            )
            gc.unfreeze()
            del actual, expected
        networkx_time, twomode_time = (
            time_first_call(B, users, backend) for backend in ("networkx", "twomode")
        )
        print_row(
            "weighted, first call in a process",
            "",
            format_duration(networkx_time),
            format_duration(twomode_time),
            f"{networkx_time / twomode_time:.1f}x",
        )
        duration, _ = measure_best_time(partial(tm.project, g, "left", threads=1))
        print_row("`tm.project`, no NetworkX graphs", "", "", format_duration(duration), "")


if __name__ == "__main__":
    main(sys.argv[1:] or GRAPHS)
