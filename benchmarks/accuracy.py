"""The accuracy of each method: on later rows, on Gowalla's published split, and on random held-out edges.

python -m benchmarks.accuracy [timed | gowalla | hybrid | others]
"""

import sys
import time
import warnings

import pandas as pd

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import THREADS, format_duration, print_header, print_row

# Recall@20 and NDCG@20 on the same split.
PUBLISHED = {
    "ItemCF (BARS leaderboard)": (0.1570, 0.1214),
    "EASE (BARS leaderboard)": (0.1765, 0.1467),
    "LightGCN (BARS leaderboard)": (0.1820, 0.1547),
    "GF-CF (BARS leaderboard)": (0.1849, 0.1518),
    "ChebyCF (its README)": (0.1941, 0.1616),
}
MODELS = {
    "popular": lambda g: tm.Recommender(g, "popular"),
    "user": lambda g: tm.Recommender(g, "user"),
    "item, cosine": lambda g: tm.Recommender(g, measure="cosine"),
    "item (the default)": tm.Recommender,
    "multihop": lambda g: tm.Recommender(g, "multihop"),
    "hybrid": lambda g: tm.Recommender(g, "hybrid"),
}
OTHER_DATASETS = {
    "Retail customers": lambda: graphs.load_online_retail("CustomerID"),
    "MovieTweetings": graphs.load_movietweetings,
    "Groceries": graphs.load_groceries,
}


def split_online_retail():
    rows = pd.read_csv(graphs.get_data_path("online_retail/transactions.csv.gz"), engine="pyarrow")
    rows = rows[(rows["Quantity"] > 0) & rows["CustomerID"].notna()]
    g = tm.read(rows, left="CustomerID", right="StockCode", time="InvoiceDate", weight=False)
    return tm.split(g, cutoff="2011-10-01")


def split_movietweetings():
    path = graphs.get_data_path("movietweetings/ratings.dat")
    rows = pd.read_csv(
        path, sep="::", names=["user", "film", "rating", "time"], dtype={"film": str}, engine="python"
    )
    return tm.split(tm.read(rows, left="user", right="film", time="time", weight=False), cutoff="2013-07-31")


TIMED_MODELS = {
    "popular, 7-day half-life": lambda g: tm.Recommender(g.decay_weights("7d"), "popular"),
    "item": lambda g: tm.Recommender(g, "item"),
    "multihop": lambda g: tm.Recommender(g, "multihop"),
    "multihop, 60-day half-life": lambda g: tm.Recommender(g.decay_weights("60d"), "multihop"),
    "hybrid (the default)": tm.Recommender,
}


def benchmark_timed_datasets():
    warnings.filterwarnings("ignore", ".*are also training edges", tm.TwomodeWarning)
    retail, films = (
        (train, test.select_nodes("left", test.left.ids.intersection(train.left.ids)))
        for train, test in (split_online_retail(), split_movietweetings())
    )
    print_header("NDCG@10", "Retail, new items", "Retail, with repeats", "MovieTweetings", "Fit on Retail")
    for name, fit in TIMED_MODELS.items():
        start = time.perf_counter()
        r = fit(retail[0])
        duration = time.perf_counter() - start
        cases = (r, retail[1], True), (r, retail[1], False), (fit(films[0]), films[1], True)
        ndcg = [tm.evaluate(model, test, n=10, exclude_seen=is_new)["ndcg"] for model, test, is_new in cases]
        print_row(name, *(f"{value:.4f}" for value in ndcg), format_duration(duration))


def benchmark_gowalla(models=MODELS):
    train, test = graphs.load_gowalla("train"), graphs.load_gowalla("test")
    print_header("Gowalla", "Recall@20", "NDCG@20", "Fit", "Evaluate")
    for name, metrics in PUBLISHED.items():
        print_row(name, *(f"{metric:.4f}" for metric in metrics), "", "")
    for name, fit in models.items():
        start = time.perf_counter()
        r = fit(train)
        fitted = time.perf_counter()
        metrics = tm.evaluate(r, test, n=20)
        print_row(
            name,
            f"{metrics['recall']:.4f}",
            f"{metrics['ndcg']:.4f}",
            format_duration(fitted - start),
            format_duration(time.perf_counter() - fitted),
        )


def benchmark_other_datasets():
    splits = [tm.split(graph(), test=0.2, seed=1) for graph in OTHER_DATASETS.values()]
    print_header("Recall@20", *OTHER_DATASETS)
    for name, fit in MODELS.items():
        print_row(name, *(f"{tm.evaluate(fit(train), test, n=20)['recall']:.4f}" for train, test in splits))


if __name__ == "__main__":
    print(f"{THREADS} threads")
    benchmarks = {
        "timed": benchmark_timed_datasets,
        "gowalla": benchmark_gowalla,
        "hybrid": lambda: benchmark_gowalla({"hybrid, tuned": lambda g: tm.tune(g, "hybrid")}),
        "others": benchmark_other_datasets,
    }
    for name, benchmark in benchmarks.items():
        if name in sys.argv or len(sys.argv) == 1:
            benchmark()
