"""Fit and then recommend to everyone, beside similaripy; and the time to serve one request.

python -m benchmarks.recommend [--top-k K] [--latency] [part of a graph's name]...
"""

import argparse
import time
from statistics import geometric_mean

import numpy as np
from scipy import sparse
lazy import similaripy

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import THREADS, format_duration, measure_best_time, print_header, print_row

LIST_LENGTH = 10
GRAPHS = {
    "Gowalla": graphs.load_gowalla,
    "Retail customers": lambda: graphs.load_online_retail("CustomerID"),
    "Retail invoices": graphs.load_online_retail,
    "MovieTweetings": graphs.load_movietweetings,
    "generated": lambda: tm.datasets.random(100_000, 50_000, 1_500_000, skew=0.5),
}


def run_twomode(a, k):
    g = tm.Bipartite.from_matrix(a)
    return tm.Recommender(g, measure="cosine", top_k=k, normalize=False, threads=THREADS).recommend(
        n=LIST_LENGTH
    )


def rank_with_similaripy(a, similarity):
    return similaripy.dot_product(
        a, similarity, k=LIST_LENGTH, filter_cols=a, verbose=False, num_threads=THREADS
    )


def run_similaripy(a, k):
    # similaripy counts an item as its own neighbor.
    similarity = similaripy.cosine(a.T, k=k + 1, verbose=False, format_output="csr", num_threads=THREADS)
    return similarity, rank_with_similaripy(a, similarity)


def assert_results_match(a, k, recommendations, similarity):
    """Libraries break ties at the k-th neighbor differently, so the two steps are compared one by one."""
    twomode_similarity = tm.project(tm.Bipartite.from_matrix(a), "right", "cosine", top_k=k).to_scipy()
    assert np.allclose(twomode_similarity.sum(1) + (a.getnnz(0) > 0), np.ravel(similarity.sum(1)), rtol=1e-4)
    totals = np.bincount(recommendations["user"], recommendations["score"], a.shape[0])
    assert np.allclose(totals, np.ravel(rank_with_similaripy(a, twomode_similarity).sum(1)), rtol=1e-4)


def benchmark_fit_and_recommend(names, k):
    print_header(f"Fit and top {LIST_LENGTH}, k = {k}", "twomode", "similaripy", "ratio")
    ratios = []
    for name in names:
        a = sparse.csr_matrix(GRAPHS[name]().reweight("binary").to_scipy(), dtype=np.float32)
        run_twomode(a, k)
        twomode_time, recommendations = measure_best_time(lambda a=a: run_twomode(a, k), budget=2)
        peer_time, (similarity, _) = measure_best_time(lambda a=a: run_similaripy(a, k), budget=2)
        assert_results_match(a, k, recommendations, similarity)
        ratios.append(peer_time / twomode_time)
        print_row(name, format_duration(twomode_time), format_duration(peer_time), f"{ratios[-1]:.1f}x")
    print_row("geometric mean", "", "", f"{geometric_mean(ratios):.1f}x")


def build_long_history_graph(item_count=60_000, history_length=500, user_count=1_000):
    """The worst case for memory access: every item has 200 neighbors, spread evenly over the catalog."""
    rng = np.random.default_rng(0)
    items = np.concatenate([rng.choice(item_count, history_length, replace=False) for _ in range(user_count)])
    users = np.repeat(np.arange(user_count), history_length)
    return tm.Bipartite.from_matrix(sparse.csr_array((np.ones(len(items)), (users, items))))


def measure_latency(r, requests, **rules):
    times = []
    for request in requests:
        start = time.perf_counter()
        r.recommend_list(**request, **rules)
        times.append(time.perf_counter() - start)
    return " / ".join(f"{value * 1000:.2f}" for value in np.percentile(times[10:], [50, 99]))


def benchmark_latency():
    retail = tm.read(
        graphs.get_data_path("online_retail/transactions.csv.gz"),
        left="CustomerID",
        right="StockCode",
        time="InvoiceDate",
    )
    models = {
        "Online Retail, item": (retail, {"method": "item"}),
        "Online Retail, hybrid": (retail, {}),
        "Online Retail, hybrid, hops=0": (retail, {"params": {"hops": 0}}),
        "60,000 items, histories of 500, item": (build_long_history_graph(), {}),
    }
    print_header("Median / 99th percentile, ms", "user", "basket", "user, rules", "user, rules and reasons")
    for name, (g, settings) in models.items():
        rng = np.random.default_rng(0)
        item_ids, rows = g.ids("right"), rng.choice(g.shape[0], 200, replace=False)
        attributes = {"aisle": rng.integers(50, size=len(item_ids)), "price": rng.random(len(item_ids))}
        r = tm.Recommender(g.with_attributes("right", {"id": item_ids, **attributes}, "id"), **settings)
        users = [{"user": user} for user in g.ids("left")[rows].tolist()]
        histories = (g.biadjacency.indices[g.biadjacency.get_row_slice(row)] for row in rows)
        baskets = [{"items": item_ids[history].tolist()} for history in histories]
        rules = {"where": {"price": {"<": 0.8}}, "max_per": {"aisle": 2}, "exclude": item_ids[:5].tolist()}
        for request in users[:5]:
            expected = r.recommend([request["user"], users[-1]["user"]], **rules)
            expected = expected["item"][expected["user"] == request["user"]].tolist()
            assert [entry["item"] for entry in r.recommend_list(**request, **rules)] == expected
        print_row(
            name,
            measure_latency(r, users),
            measure_latency(r, baskets),
            measure_latency(r, users, **rules),
            measure_latency(r, users, **rules, reasons=True),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=[""])
    parser.add_argument("--top-k", type=int, default=50)
    parser.add_argument("--latency", action="store_true", help="Time single requests instead.")
    options = parser.parse_args()
    tm.compile_kernels()
    print(f"{THREADS} threads")
    if options.latency:
        benchmark_latency()
        return
    benchmark_fit_and_recommend(
        [name for name in GRAPHS if any(pattern in name for pattern in options.graphs)], options.top_k
    )


if __name__ == "__main__":
    main()
