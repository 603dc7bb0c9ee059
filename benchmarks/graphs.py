"""The graphs that the benchmarks share. The public ones are found through TWOMODE_DATA."""

import os
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse

import twomode as tm


def get_data_path(name):
    if not os.environ.get("TWOMODE_DATA"):
        sys.exit("Set TWOMODE_DATA to the directory of public data sets; docs/benchmarks.md describes it.")
    return Path(os.environ["TWOMODE_DATA"]) / name


@cache
def load_gowalla(split="train"):
    return tm.read(get_data_path(f"gowalla/{split}.txt.gz"), layout="adjacency")


@cache
def load_online_retail(left="InvoiceNo"):
    return tm.read(get_data_path("online_retail/transactions.csv.gz"), left=left, right="StockCode")


@cache
def load_movietweetings():
    return tm.read(get_data_path("movietweetings/ratings.dat"))


@cache
def load_senate():
    return tm.read(get_data_path("senate108/edges.csv"))


@cache
def load_groceries():
    return tm.read(get_data_path("groceries/groceries.csv"), layout="baskets")


def with_hub(g, share=0.5, seed=0):
    """The graph plus one right node that is linked to `share` of the left nodes."""
    hub = np.random.default_rng(seed).random((g.shape[0], 1)) < share
    return tm.Bipartite.from_matrix(sparse.hstack([g.to_scipy(), sparse.csr_array(hub)], format="csr"))


def _to_binary_matrix(g, side="left"):
    matrix = g.reweight("binary").to_scipy().astype(np.float32)
    return sparse.csr_array(matrix if side == "left" else matrix.T)


# Each gives a 0/1 CSR matrix whose rows are the nodes to compare.
MATRICES = {
    "Gowalla users": lambda: _to_binary_matrix(load_gowalla()),
    "Gowalla places": lambda: _to_binary_matrix(load_gowalla(), "right"),
    "Retail invoices": lambda: _to_binary_matrix(load_online_retail()),
    "Retail products": lambda: _to_binary_matrix(load_online_retail(), "right"),
    "MovieTweetings users": lambda: _to_binary_matrix(load_movietweetings()),
    "MovieTweetings films": lambda: _to_binary_matrix(load_movietweetings(), "right"),
    "dense": lambda: _to_binary_matrix(tm.datasets.random(3_000, 2_000, 600_000, skew=0.1)),
    "very sparse": lambda: _to_binary_matrix(tm.datasets.random(500_000, 500_000, 1_500_000, skew=0.3)),
    "hub-heavy": lambda: _to_binary_matrix(with_hub(tm.datasets.random(30_000, 5_000, 200_000, skew=0.5))),
}


def _make_weighted(row_count, column_count, edge_count, skews, weights, hub_shares=(), *, seed, scale):
    """Return a matrix with log-normal row degrees and Zipf-Mandelbrot column degrees.

    `skews` holds the sigma of the rows and the exponent of the columns. `scale` multiplies the edge count.
    """
    rng = np.random.default_rng(seed)
    shape = int(row_count * scale**0.5), int(column_count * scale**0.5)
    row_shares = rng.lognormal(0, skews[0], shape[0])
    column_shares = rng.permutation((np.arange(shape[1]) + 10.0) ** -skews[1])
    rows, columns = (
        rng.choice(len(shares), int(edge_count * scale), p=shares / shares.sum())
        for shares in (row_shares, column_shares)
    )
    cells = [rows * shape[1] + columns]
    for share in hub_shares:
        cells.append(np.flatnonzero(rng.random(shape[0]) < share) * shape[1] + rng.integers(shape[1]))
    rows, columns = np.divmod(np.unique(np.concatenate(cells)), shape[1])
    rows = np.unique(rows, return_inverse=True)[1]  # similaripy fails on a last row that is empty
    shape = rows[-1] + 1, shape[1]
    if weights == "quantity":
        values = rng.geometric(0.6, len(rows))
    elif weights == "rating":
        values = rng.choice([1, 2, 3, 4, 5], len(rows), p=[0.06, 0.11, 0.26, 0.35, 0.22])
    else:  # a price for each product, times a quantity
        prices = rng.lognormal(1, 0.8, max(shape))[rows if weights == "row spend" else columns]
        values = (prices * rng.lognormal(0.3, 0.7, len(rows))).round(2) + 0.01
    return sparse.csr_array(
        (values.astype(np.float64), (rows.astype(np.int32), columns.astype(np.int32))), shape
    )


# Each takes `seed` and `scale`, and gives a weighted CSR matrix whose rows are the nodes to compare.
WEIGHTED_MATRICES = {
    "products by households": partial(_make_weighted, 40_000, 2_500, 1_000_000, (1.5, 0.5), "row spend"),
    "baskets by products": partial(_make_weighted, 120_000, 50_000, 1_200_000, (1.0, 0.7), "spend"),
    "hub-heavy baskets": partial(
        _make_weighted, 80_000, 20_000, 650_000, (0.7, 0.9), "quantity", (0.3, 0.15, 0.1)
    ),
    "users by films": partial(_make_weighted, 30_000, 10_000, 1_200_000, (1.0, 0.9), "rating"),
    "films by users": partial(_make_weighted, 15_000, 60_000, 2_000_000, (1.5, 0.5), "rating"),
    "dense": partial(_make_weighted, 6_000, 3_700, 1_200_000, (0.9, 0.7), "rating"),
    "very sparse": partial(_make_weighted, 400_000, 300_000, 1_500_000, (0.6, 0.45), "quantity"),
}
