"""Top-k under weighted formulas, against the fastest peer's weighted cosine, from a SciPy matrix.

python -m benchmarks.weighted [top-k] [hubs] [--graphs PATTERN] [--seed N] [--scale FACTOR]
"""

import argparse
import re
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy import sparse

import twomode as tm
from benchmarks.graphs import WEIGHTED_MATRICES
from benchmarks.harness import THREADS, format_duration, measure_best_time, print_header, print_row
from benchmarks.project import TOP_K, assert_same_top_k

MEASURES = ("weighted_cosine", "weighted_jaccard", "affinity", "adamic_adar", "newman")
USER_FORMULA = "sum(sqrt(w_u * w_v)) / sqrt(strength_u * strength_v)"


def project_matrix(a, measure, **options):
    with tm.config_context(backend="numba"):
        return tm.project(tm.Bipartite.from_matrix(a), "left", measure, threads=THREADS, **options)


def time_twomode(a, measure, **options):
    return measure_best_time(partial(project_matrix, a, measure, **options), repeats=3, budget=2)


def get_peers(a):
    """Return functions that compute each row's top k by weighted cosine, in single precision."""
    import similaripy
    from sparse_dot_topn import sp_matmul_topn

    a = sparse.csr_matrix(a, dtype=np.float32)

    def run_sparse_dot_topn():
        rows = similaripy.normalize(a, norm="l2")
        return sp_matmul_topn(rows, rows.T.tocsr(), TOP_K, n_threads=THREADS)

    return {
        "similaripy": lambda: similaripy.cosine(a, k=TOP_K, verbose=False, num_threads=THREADS),
        "sparse_dot_topn": run_sparse_dot_topn,
    }


def benchmark_top_k(arguments):
    print_header(f"top-{TOP_K}", "edges", "fastest peer", "its time", *MEASURES, "a user's formula")
    ratios = []
    for name, make_matrix in WEIGHTED_MATRICES.items():
        if not re.search(arguments.graphs, name):
            continue
        a = make_matrix(seed=arguments.seed, scale=arguments.scale)
        expected = project_matrix(a, "weighted_cosine", top_k=TOP_K, self_loops=True)
        times = {}
        for peer, function in get_peers(a).items():
            times[peer], result = measure_best_time(function, repeats=3, budget=2)
            assert_same_top_k(expected, result)
        fastest = min(times, key=times.get)
        durations = [time_twomode(a, measure, top_k=TOP_K)[0] for measure in (*MEASURES, USER_FORMULA)]
        ratios.append([times[fastest] / duration for duration in durations])
        print_row(
            name, f"{a.nnz:,}", fastest, format_duration(times[fastest]), *map("{:.1f}x".format, ratios[-1])
        )
    print_row(
        "geometric mean",
        "",
        "",
        "",
        *(f"{geometric_mean(column):.1f}x" for column in zip(*ratios, strict=True)),
    )


def make_hub_matrix(row_count, seed, odd_weight=1.0, spread=0.0):
    """Return rows with three rare items each, some of degree 1, and three hubs of half of the rows each.

    The weights are small integers, times a log-normal factor whose sigma is `spread`.
    """
    rng = np.random.default_rng(seed)
    items = tm.datasets.random(row_count, row_count, 3 * row_count, skew=0.2, weighted=True, seed=seed)
    hubs = (rng.random((row_count, 3)) < 0.5) * rng.geometric(0.6, (row_count, 3))
    a = sparse.hstack([items.to_scipy(), sparse.csr_array(hubs)], format="csr", dtype=np.float64)
    a.data *= rng.lognormal(0, spread, a.nnz)
    a.data[np.flatnonzero(a.indices == row_count)[0]] = odd_weight
    return a


def benchmark_hubs(arguments):
    print_header("top-10 through three hubs", "20,000 nodes", "200,000 nodes", "ratio")
    cases = {measure: (measure, {}, 1) for measure in MEASURES} | {
        "weighted_cosine, a zero weight": ("weighted_cosine", {"odd_weight": 0.0}, 1),
        "weighted_cosine, a negative weight": ("weighted_cosine", {"odd_weight": -2.0}, 1),
        "weighted_cosine, real weights": ("weighted_cosine", {"spread": 0.7}, 1),
        "weighted_jaccard, real weights": ("weighted_jaccard", {"spread": 0.7}, 1),
        "adamic_adar, min_shared=2": ("adamic_adar", {}, 2),
    }
    for name, (measure, options, min_shared) in cases.items():
        matrices = (make_hub_matrix(size, arguments.seed, **options) for size in (20_000, 200_000))
        small, large = (time_twomode(a, measure, top_k=10, min_shared=min_shared)[0] for a in matrices)
        print_row(name, format_duration(small), format_duration(large), f"{large / small:.0f}")


if __name__ == "__main__":
    parts = {"top-k": benchmark_top_k, "hubs": benchmark_hubs}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--graphs", default="")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tm.compile_kernels()
    for part in arguments.parts:
        parts[part](arguments)
