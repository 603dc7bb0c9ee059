"""Communities against scikit-network's Leiden. `python -m benchmarks.communities large` runs 10M edges."""

import sys
from functools import partial

import numpy as np
from scipy import sparse

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import (
    THREADS,
    format_duration,
    measure_best_time,
    measure_subprocess,
    print_header,
    print_row,
)


def compute_barber_modularity(matrix, row_labels, column_labels):
    """Score both libraries' labels with the same independent code."""
    edges, size = matrix.tocoo(), max(row_labels.max(), column_labels.max()) + 2
    internal = edges.data[row_labels[edges.row] == column_labels[edges.col]].sum()
    row_totals = np.bincount(row_labels[edges.row], edges.data, size)
    column_totals = np.bincount(column_labels[edges.col], edges.data, size)
    return internal / edges.sum() - row_totals @ column_totals / edges.sum() ** 2


def compare_with_scikit_network():
    from sknetwork.clustering import Leiden

    print_header("Graph", "scikit-network", "twomode", "Faster by", "Modularity: scikit-network", "twomode")
    for name, g in (
        ("Gowalla", graphs.load_gowalla()),
        ("Online Retail, customers", graphs.load_online_retail("CustomerID")),
        ("MovieTweetings", graphs.load_movietweetings()),
    ):
        g = g.reweight("binary")
        matrix = sparse.csr_matrix(g.to_scipy())
        leiden = Leiden(return_probs=False, return_aggregate=False, random_state=0)
        peer_time, peer = measure_best_time(partial(leiden.fit, matrix, force_bipartite=True), 3)
        detect = partial(tm.detect_communities, g, threads=THREADS)
        detect()
        duration, result = measure_best_time(detect, 3)
        modularity = compute_barber_modularity(matrix, *(result.get_labels(s).to_numpy() for s in g.sides))
        np.testing.assert_allclose(result.modularity, modularity)
        print_row(
            f"{name}, {g.n_edges:,} edges",
            format_duration(peer_time),
            format_duration(duration),
            f"{peer_time / duration:.1f}x",
            f"{compute_barber_modularity(matrix, peer.labels_row_, peer.labels_col_):.4f}",
            f"{modularity:.4f}",
        )


def benchmark_scaling():
    print_header("Edges", "Time, with generation", "Peak memory", "Generation alone", "Peak memory")
    for count in (2_500_000, 10_000_000):
        setup = f"import twomode as tm; g = tm.datasets.random({count // 20}, {count // 50}, {count})"
        cells = []
        for code in (f"{setup}; tm.detect_communities(g)", setup):
            duration, peak = measure_subprocess(code)
            cells += [format_duration(duration), f"{peak / 1e6:,.0f} MB"]
        print_row(f"{count:,}", *cells)


if __name__ == "__main__":
    print(f"{THREADS} threads")
    benchmark_scaling() if sys.argv[1:] == ["large"] else compare_with_scikit_network()
