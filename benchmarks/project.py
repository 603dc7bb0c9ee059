"""Projection against the fastest peers, from a SciPy matrix to the finished result.

python -m benchmarks.project [top-k] [full] [networkx] [start-up] [--graphs PATTERN]
"""

import argparse
import os
import re
import tempfile
import warnings
from statistics import geometric_mean

import numpy as np
from scipy import sparse

import twomode as tm
from benchmarks.graphs import MATRICES
from benchmarks.harness import (
    THREADS,
    call_peer,
    format_duration,
    measure_best_time,
    measure_subprocess,
    print_header,
    print_row,
)

TOP_K = 50
TIME_BUDGET = 10  # seconds: enough to repeat the largest results, whose first call pays for fresh memory
IGRAPH_MAX_PATHS = 70e6  # beyond this it takes minutes


def time_twomode(a, measure, **options):
    def function():
        return tm.project(tm.Bipartite.from_matrix(a), "left", measure, threads=THREADS, **options)

    tm.compile_kernels()
    return measure_best_time(function, repeats=7, budget=TIME_BUDGET)


def normalize_rows(a):
    degrees = np.diff(a.indptr)
    scale = np.repeat(1 / np.sqrt(np.maximum(degrees, 1), dtype=np.float32), degrees)
    return sparse.csr_matrix((scale, a.indices, a.indptr), a.shape)


def get_top_k_peers(a, measure):
    """Return functions that compute each row's top k, including itself. Only similaripy has Jaccard."""
    import similaripy
    from sparse_dot_topn import sp_matmul_topn

    def run_sparse_dot_topn():
        rows = normalize_rows(a)
        return sp_matmul_topn(rows, rows.T.tocsr(), TOP_K, n_threads=THREADS)

    peers = {
        "similaripy": lambda: getattr(similaripy, measure)(a, k=TOP_K, verbose=False, num_threads=THREADS)
    }
    return peers | ({"sparse_dot_topn": run_sparse_dot_topn} if measure == "cosine" else {})


def assert_same_top_k(p, expected):
    """Peers break ties arbitrarily, so compare each row's values in order."""
    expected = sparse.csr_array(expected)
    expected.eliminate_zeros()
    assert np.array_equal(expected.indptr, p.matrix.indptr)
    ranked = expected.data[np.lexsort((-expected.data, p.matrix.get_entry_rows()))]
    assert np.allclose(ranked, p.matrix.values, rtol=1e-4)


def benchmark_top_k(matrices):
    for measure in ("cosine", "jaccard"):
        print_header(f"top-{TOP_K} {measure}", "twomode", "fastest peer", "its time", "ratio")
        ratios = []
        for name, a in matrices.items():
            twomode_time, p = time_twomode(a, measure, top_k=TOP_K, self_loops=True)
            times = {}
            for peer, function in get_top_k_peers(a, measure).items():
                times[peer], result = measure_best_time(function, repeats=3, budget=1)
                assert_same_top_k(p, result)
            fastest = min(times, key=times.get)
            ratios.append(times[fastest] / twomode_time)
            print_row(
                name,
                format_duration(twomode_time),
                fastest,
                format_duration(times[fastest]),
                f"{ratios[-1]:.1f}x",
            )
        print_row("geometric mean", "", "", "", f"{geometric_mean(ratios):.1f}x")


def benchmark_full_projection(matrices):
    import igraph

    def run_igraph(a):
        entries, n = a.tocoo(), a.shape[0]
        graph = igraph.Graph(n + a.shape[1], np.c_[entries.row, entries.col + n])
        return graph.bipartite_projection([False] * n + [True] * a.shape[1], which=0)

    print_header(
        "full count", "edges", "twomode", "SciPy", "graphblas", "ratio to the faster", "igraph", "ratio"
    )
    for name, a in matrices.items():
        twomode_time, p = time_twomode(a, "count")
        scipy_time, product = measure_best_time(lambda a=a: a @ a.T, repeats=3, budget=TIME_BUDGET)
        probe, upper = (
            np.random.default_rng(0).integers(1, 1000, a.shape[0]) * 1.0,
            p.matrix.to_scipy(copy=False),
        )
        assert np.array_equal(product @ probe, upper @ probe + upper.T @ probe + np.diff(a.indptr) * probe)
        graphblas_time, entry_count = measure_best_time(
            lambda a=a: call_peer("count_pairs", a, THREADS), repeats=3, budget=TIME_BUDGET
        )
        assert entry_count == product.nnz == 2 * p.n_edges + np.count_nonzero(np.diff(a.indptr))
        del product
        ratio, against_igraph = min(scipy_time, graphblas_time) / twomode_time, ["not run", ""]
        if np.square(np.bincount(a.indices)).sum() < IGRAPH_MAX_PATHS:
            igraph_time, graph = measure_best_time(lambda a=a: run_igraph(a), repeats=2, budget=1)
            assert (graph.ecount(), sum(graph.es["weight"])) == (p.n_edges, p.matrix.values.sum())
            against_igraph = [format_duration(igraph_time), f"{igraph_time / twomode_time:.0f}x"]
        times = map(format_duration, (twomode_time, scipy_time, graphblas_time))
        print_row(name, f"{p.n_edges:,}", *times, f"{ratio:.1f}x", *against_igraph)


def benchmark_networkx(_):
    from networkx.algorithms import bipartite

    def compute_affinity(graph, u, v):
        common = set(graph[u]) & set(graph[v])
        total = sum(graph[u][z]["weight"] / graph.degree(z) for z in common)
        return (len(common) + 1) * (total + 1) / (graph.degree(u) * graph.degree(v))

    jobs = {
        "count": bipartite.weighted_projected_graph,
        "newman": bipartite.collaboration_weighted_projected_graph,
        "jaccard": bipartite.overlap_weighted_projected_graph,
        "(shared + 1) * (sum(w_u / deg_z) + 1) / (deg_u * deg_v)": lambda graph, nodes: (
            bipartite.generic_weighted_projected_graph(graph, nodes, compute_affinity)
        ),
    }
    a = tm.datasets.random(2_600, 2_000, 27_000, skew=0.6, weighted=True).to_scipy()
    print_header("measure", "pairs", "twomode", "NetworkX", "ratio")
    for measure, job in jobs.items():
        twomode_time, p = time_twomode(a, measure)
        peer_time, graph = measure_best_time(
            lambda job=job: job(bipartite.from_biadjacency_matrix(a), range(a.shape[0])), 1
        )
        u, v, weight = np.array(list(graph.edges(data="weight"))).T
        actual, u, v = p.to_scipy().toarray(), u.astype(int), v.astype(int)
        assert len(weight) * (1 + p.directed) == p.n_edges
        assert (np.isclose(actual[u, v], weight) | np.isclose(actual[v, u], weight)).all()
        print_row(
            f"`{measure}`",
            f"{len(weight):,}",
            format_duration(twomode_time),
            format_duration(peer_time),
            f"{peer_time / twomode_time:.0f}x",
        )


def benchmark_startup(_):
    hub = "import numpy, twomode as tm; g = tm.Bipartite.from_matrix(numpy.ones((200_000, 1)))\n"
    cases = {
        "`import pandas, scipy.sparse, networkx`": "import pandas, scipy.sparse, networkx",
        "`twomode demo`, empty cache": "from twomode.cli.commands.demo import demo; demo.callback()",
        "one hub of 200,000, refused": hub + "try: tm.project(g, 'left')\nexcept tm.TooLargeError: pass",
        "one hub of 200,000, top-10 Jaccard": hub + "tm.project(g, 'left', 'jaccard', top_k=10)",
    }
    print_header("fresh process", "time", "peak memory")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for name, code in cases.items():
            time, memory = measure_subprocess(code)
            print_row(name, format_duration(time), f"{memory / 1e6:.0f} MB")
        del os.environ["NUMBA_CACHE_DIR"]


if __name__ == "__main__":
    parts = {
        "top-k": benchmark_top_k,
        "full": benchmark_full_projection,
        "networkx": benchmark_networkx,
        "start-up": benchmark_startup,
    }
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--graphs", default="")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    needs_matrices = {"top-k", "full"} & set(arguments.parts)
    matrices = {
        name: make()
        for name, make in MATRICES.items()
        if needs_matrices and re.search(arguments.graphs, name)
    }
    for part in arguments.parts:
        parts[part](matrices)
