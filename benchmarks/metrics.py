"""Rankings and statistics beside NetworkX, igraph, scikit-network and SciPy. Every result is checked equal.

python -m benchmarks.metrics [peers] [networkx] [backend] [null]
"""

import sys
from functools import partial

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph
from sknetwork.ranking import HITS, PageRank
from sknetwork.topology import get_core_decomposition

import twomode as tm
from benchmarks.graphs import get_data_path, load_gowalla, load_movietweetings
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row

_BLOCK_SIZE = 4096


def load_movie_sample():
    """Return every eighth user of MovieTweetings, without weights."""
    movies = load_movietweetings().reweight("binary")
    return movies.select_nodes("left", movies.ids("left")[::8]).filter("right", min_degree=1)


def print_comparison(name, compute, peers, tolerance=1e-6):
    """Time `compute` and each peer, and print the fastest peer."""
    compute()
    seconds, actual = measure_best_time(compute, budget=1)
    actual = actual.sort_index().to_numpy()
    peer_seconds = {}
    for peer_name, peer in peers.items():
        peer_seconds[peer_name], expected = measure_best_time(peer, budget=0.5)
        error = np.abs(actual - expected).max() / np.abs(actual).max()
        assert error <= tolerance, (name, peer_name, error)
    fastest = min(peer_seconds, key=peer_seconds.get)
    durations = format_duration(seconds), format_duration(peer_seconds[fastest])
    print_row(name, durations[0], fastest, durations[1], f"{peer_seconds[fastest] / seconds:.1f}x")


def iterate_pair_blocks(matrix):
    """Yield SciPy's counts of common neighbors in blocks of rows, with each entry's two degrees."""
    transpose, degrees = matrix.T.tocsr(), np.diff(matrix.indptr)
    for start in range(0, matrix.shape[0], _BLOCK_SIZE):
        block = matrix[start : start + _BLOCK_SIZE] @ transpose
        row_degrees = degrees[start : start + _BLOCK_SIZE]
        yield block, row_degrees, degrees


def count_butterflies_scipy(matrix):
    counts = []
    for block, row_degrees, _ in iterate_pair_blocks(matrix):
        block.data *= block.data - 1
        counts.append((block.sum(axis=1) - row_degrees * (row_degrees - 1.0)) / 2)
    return np.concatenate(counts)


def compute_clustering_scipy(matrix):
    scores = []
    for block, row_degrees, degrees in iterate_pair_blocks(matrix):
        pair_counts = np.diff(block.indptr)
        block.data /= np.repeat(row_degrees, pair_counts) + degrees[block.indices] - block.data
        scores.append((block.sum(axis=1) - 1) / (pair_counts - 1).clip(min=1))
    return np.concatenate(scores)


def compute_nodf_scipy(matrix):
    total = 0
    for side in (matrix, matrix.T.tocsr()):
        for block, row_degrees, degrees in iterate_pair_blocks(side):
            target_degrees = degrees[block.indices]
            total += (block.data / target_degrees) @ (
                np.repeat(row_degrees, np.diff(block.indptr)) > target_degrees
            )
    return 100 * total / sum(count * (count - 1) / 2 for count in matrix.shape)


def compute_birank_scipy(matrix):
    row_scales, column_scales = (sparse.diags_array(matrix.sum(axis=axis) ** -0.5) for axis in (1, 0))
    operator, rows = row_scales @ matrix @ column_scales, np.full(matrix.shape[0], 1 / matrix.shape[0])
    while True:
        columns = 0.85 * (operator.T @ rows) + 0.15 / matrix.shape[1]
        previous, rows = rows, 0.85 * (operator @ columns) + 0.15 / matrix.shape[0]
        if np.abs(rows - previous).sum() < 1e-8:
            return rows


def normalize_scores(scores):
    return np.abs(scores) / np.abs(scores).sum()


def compare_with_peers():
    g = load_gowalla()
    matrix, graph, row_count = g.to_scipy(), g.to_igraph(), g.shape[0]
    adjacency = sparse.csr_matrix(sparse.block_array([[None, matrix], [matrix.T, None]]))
    biadjacency = sparse.csr_matrix(matrix)
    rank, describe = partial(tm.rank_nodes, g, "left"), partial(tm.compute_statistics, g)
    print_header("Gowalla", "twomode", "Fastest peer", "Time", "Speedup")
    rankings = {
        "birank": {"SciPy": lambda: compute_birank_scipy(matrix)},
        "pagerank": {
            "igraph": lambda: graph.pagerank()[:row_count],
            "scikit-network": lambda: PageRank(n_iter=200, tol=1e-8).fit_predict(adjacency)[:row_count],
        },
        "hits": {"scikit-network": lambda: normalize_scores(HITS().fit(biadjacency).scores_row_)},
        "core_number": {
            "igraph": lambda: graph.coreness()[:row_count],
            "scikit-network": lambda: get_core_decomposition(adjacency)[:row_count],
        },
        "butterflies": {"SciPy": lambda: count_butterflies_scipy(matrix)},
        "clustering": {"SciPy": lambda: compute_clustering_scipy(matrix)},
    }
    for method, peers in rankings.items():
        print_comparison(method, partial(rank, method), peers)
    statistics = {
        "components": {
            "igraph": lambda: len(graph.connected_components()),
            "SciPy": lambda: csgraph.connected_components(adjacency, connection="strong")[0],
        },
        "nodf": {"SciPy": lambda: compute_nodf_scipy(matrix)},
    }
    for name, peers in statistics.items():
        print_comparison(name, partial(describe, name), peers)


def compare_with_networkx():
    """The clustering coefficients use a sample of MovieTweetings, because NetworkX is slow at them."""
    print_header("Metric", "twomode", "Peer", "Time", "Speedup")
    for name, g in (("MovieTweetings / 8", load_movie_sample()), ("Gowalla", load_gowalla())):
        compare_graph_with_networkx(name, g)


def compare_graph_with_networkx(graph_name, g):
    graph, rows = nx.bipartite.from_biadjacency_matrix(g.to_scipy()), range(g.shape[0])
    row_prior = dict.fromkeys(rows, 1 / g.shape[0])
    column_prior = dict.fromkeys(range(g.shape[0], len(graph)), 1 / g.shape[1])
    birank_options = {"top_personalization": row_prior, "bottom_personalization": column_prior}
    rankings = {"clustering": partial(nx.bipartite.clustering, graph, rows)}
    if graph_name == "Gowalla":
        rankings = {
            "birank": partial(
                nx.bipartite.birank, graph, rows, alpha=0.85, beta=0.85, tol=1e-13, **birank_options
            ),
            "pagerank": partial(nx.pagerank, graph, tol=1e-13, max_iter=1000),
            "core_number": partial(nx.core_number, graph),
            "butterflies": partial(nx.bipartite.butterflies, graph),
        }
    else:
        peers = {"NetworkX": partial(nx.bipartite.robins_alexander_clustering, graph)}
        print_comparison(
            f"robins_alexander, {graph_name}", partial(tm.compute_statistics, g, "robins_alexander"), peers
        )
    for method, function in rankings.items():
        peers = {"NetworkX": lambda function=function: list(map(function().get, rows))}
        print_comparison(f"{method}, {graph_name}", partial(tm.rank_nodes, g, "left", method), peers)


def measure_null_models():
    g = tm.read(get_data_path("webs/kato1990.csv"), layout="matrix")
    print_header("NODF of kato1990, 1,000 samples", "Time")
    for null_model in ("curveball", "patefield"):
        compute = partial(tm.compute_statistics, g, "nodf", null_model)
        print_row(null_model, format_duration(measure_best_time(compute, repeats=2)[0]))


def compare_backend():
    g = load_movie_sample()
    graph, rows = nx.bipartite.from_biadjacency_matrix(g.to_scipy()), range(g.shape[0])
    print_header("Function", "Backend", "NetworkX", "Speedup")
    for name, options in (
        ("clustering", {"nodes": rows}),
        ("robins_alexander_clustering", {}),
        ("butterflies", {}),
        ("birank", {"nodes": rows, "top_personalization": {0: 1}, "tol": 1e-10}),
    ):
        function = partial(getattr(nx.bipartite, name), graph, **options)
        seconds, actual = measure_best_time(partial(function, backend="twomode"))
        peer_seconds, expected = measure_best_time(function, budget=0.5)
        assert actual == pytest.approx(expected, abs=1e-6), name
        print_row(
            name, format_duration(seconds), format_duration(peer_seconds), f"{peer_seconds / seconds:.1f}x"
        )


if __name__ == "__main__":
    sections = {
        "peers": compare_with_peers,
        "networkx": compare_with_networkx,
        "backend": compare_backend,
        "null": measure_null_models,
    }
    for section in sys.argv[1:] or sections:
        sections[section]()
