"""Hide half of a country's customers in Online Retail, and find them from the other half.

python -m benchmarks.audiences
"""

import numpy as np
import pandas as pd

import twomode as tm
from benchmarks.graphs import get_data_path
from benchmarks.harness import print_header, print_row

AUDIENCE_SIZE, SPLIT_COUNT = 100, 10
# The method was chosen on Spain, Belgium, Switzerland, Portugal, Italy, Finland and Norway.
COUNTRIES = ("Germany", "France")


def measure_recall(g, customers, seed):
    """Return the recall and the median degree of the lookalikes, and then of the biggest buyers."""
    shuffled, degrees = np.random.default_rng(seed).permutation(customers), g.degrees("left")
    seeds, hidden = shuffled[::2], shuffled[1::2]
    lookalikes = tm.find_lookalikes(g, seeds, "left", AUDIENCE_SIZE)["target"]
    biggest_buyers = degrees.drop(seeds).nlargest(AUDIENCE_SIZE).index
    return [(np.isin(hidden, ids).mean(), degrees[ids].median()) for ids in (lookalikes, biggest_buyers)]


def main():
    path = get_data_path("online_retail/transactions.csv.gz")
    rows = pd.read_csv(path, dtype={"CustomerID": str, "InvoiceNo": str}).dropna(subset="CustomerID")
    rows = rows[rows["Quantity"] > 0]
    # Postage is an item that mostly foreign customers have, so it makes the task easier.
    variants = {"all": rows, "products only": rows[rows["StockCode"].str.match(r"\d")]}
    print_header("Country", "Items", "Lookalikes", "Biggest buyers")
    for name, variant in variants.items():
        g = tm.Bipartite.from_edges(zip(variant["CustomerID"], variant["StockCode"], strict=True))
        for country in COUNTRIES:
            customers = variant["CustomerID"][variant["Country"] == country].unique().tolist()
            means = np.mean([measure_recall(g, customers, seed) for seed in range(SPLIT_COUNT)], axis=0)
            print_row(country, name, *(f"{recall:.0%} ({degree:.0f})" for recall, degree in means))


if __name__ == "__main__":
    main()
