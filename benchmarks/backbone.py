"""Backbones: SDSM against bicm, and every exact model against the plain projection of Gowalla."""

import contextlib
import io
import warnings
from functools import partial

import numpy as np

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
from twomode.backbones.bicm import DegreeClasses, compute_edge_probabilities

SUBPROCESS_SETUP = (
    "import warnings, twomode as tm; from benchmarks import graphs; warnings.simplefilter('ignore')"
)


def generate_planted_partition(n_left=800, n_right=3_000, n_edges=30_000, n_groups=20):
    """Return a dense 0/1 matrix with skewed degrees and half of its edges inside planted groups."""
    rng = np.random.default_rng(0)
    edges = tm.datasets.random(n_left, n_right, 2 * n_edges, skew=0.5).to_scipy().tocoo()
    in_group_columns = edges.col - edges.col % n_groups + edges.row % n_groups
    cols = np.where(rng.random(edges.nnz) < 0.5, in_group_columns, edges.col)
    entries = rng.choice(np.unique(edges.row * n_right + cols), n_edges, replace=False)
    a = np.zeros((n_left, n_right), int)
    a.flat[entries] = 1
    return a


def run_bicm(a):
    from bicm import BipartiteGraph

    with contextlib.redirect_stdout(io.StringIO()):
        graph = BipartiteGraph(biadjacency=a)
        return graph, graph.get_rows_projection(method="poisson", threads_num=THREADS, progress_bar=False)


def run_twomode(a):
    return tm.backbone(tm.Bipartite.from_matrix(a), "left", threads=THREADS)


def compare_with_bicm():
    a = generate_planted_partition()
    run_bicm(generate_planted_partition(100, 300, 2_000, 5))  # it compiles on first use
    run_twomode(a)
    peer_time, (graph, neighbors) = measure_best_time(partial(run_bicm, a), repeats=2, budget=10)
    twomode_time, b = measure_best_time(partial(run_twomode, a))

    # The Poisson mode approximates the tails, so the edges differ a little. The fitted model must not.
    rows, cols = DegreeClasses.from_degrees(a.sum(axis=1)), DegreeClasses.from_degrees(a.sum(axis=0))
    fitted = compute_edge_probabilities(rows, cols)[np.ix_(rows.node_classes, cols.node_classes)]
    np.testing.assert_allclose(fitted, graph.get_bicm_matrix(), atol=1e-6)
    peer_edges = {(min(u, v), max(u, v)) for u, others in neighbors.items() for v in others}
    twomode_edges = set(b.to_pandas()[["source", "target"]].itertuples(index=False, name=None))

    print_header("Graph", "bicm, Poisson", "twomode, exact", "Faster by", "Edges: bicm, twomode, both")
    counts = ", ".join(str(len(edges)) for edges in (peer_edges, twomode_edges, peer_edges & twomode_edges))
    print_row(
        "800 x 3,000, 30,000 edges",
        format_duration(peer_time),
        format_duration(twomode_time),
        f"{peer_time / twomode_time:.0f}x",
        counts,
    )


def compare_with_projection():
    g = graphs.load_gowalla()
    print_header("Gowalla", "Model", "Time", "Times `count`", "Edges", "Peak memory")
    for name, side in (("users", "left"), ("places", "right")):
        tm.project(g, side)
        projection_time, n_edges = measure_best_time(lambda side=side: tm.project(g, side).n_edges)
        print_row(name, "`count` projection", format_duration(projection_time), "1.0", f"{n_edges:,}", "")
        for model in ("sdsm", "hypergeometric", "disparity"):
            duration, b = measure_best_time(partial(tm.backbone, g, side, model), repeats=3)
            _, peak = measure_subprocess(
                f"{SUBPROCESS_SETUP}; tm.backbone(graphs.load_gowalla(), {side!r}, {model!r})"
            )
            print_row(
                name,
                model,
                format_duration(duration),
                f"{duration / projection_time:.1f}",
                f"{b.n_edges:,}",
                f"{peak / 1e6:.0f} MB",
            )


def benchmark_fdsm():
    run_fdsm = partial(tm.backbone, graphs.load_senate(), "left", "fdsm")
    run_fdsm(trials=100)
    duration, b = measure_best_time(partial(run_fdsm, trials=10_000), repeats=1)
    print_header("Graph", "Model", "Time", "Edges")
    print_row("Senate", "fdsm, 10,000 trials", format_duration(duration), f"{b.n_edges:,}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", tm.TwomodeWarning)
    print(f"{THREADS} threads")
    compare_with_bicm()
    compare_with_projection()
    benchmark_fdsm()
