"""Association rules beside mlxtend. Run with `python -m benchmarks.rules`."""

from functools import partial

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori, association_rules, fpgrowth

import twomode as tm
from benchmarks.graphs import load_groceries, load_online_retail
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row

MEASURES = ["support", "confidence", "lift", "leverage", "conviction"]
MIN_CONFIDENCE = 0.1
CASES = [
    ("Groceries", load_groceries, 10, 2),
    ("Online Retail", load_online_retail, 260, 2),
    ("Groceries", load_groceries, 10, 4),
]


def mine_with_mlxtend(find_itemsets, baskets, min_count, max_length):
    itemsets = find_itemsets(baskets, min_support=(min_count - 0.5) / len(baskets), max_len=max_length)
    return association_rules(
        itemsets, len(baskets), min_threshold=MIN_CONFIDENCE - 1e-12, return_metrics=MEASURES
    )


def check_equal(g, table, peer_table):
    """Compare every rule that has one consequent; mlxtend also lists those with several."""
    peer_table, ids = peer_table[peer_table["consequents"].map(len) == 1], g.ids("right").tolist()
    peer_rows = {
        (frozenset(ids[index] for index in antecedent), ids[min(consequent)]): row
        for row, (antecedent, consequent) in enumerate(peer_table[["antecedents", "consequents"]].to_numpy())
    }
    rows = [
        peer_rows[frozenset(antecedent if isinstance(antecedent, tuple) else [antecedent]), consequent]
        for antecedent, consequent in table[["antecedent", "consequent"]].to_numpy()
    ]
    assert len(rows) == len(peer_rows)
    np.testing.assert_allclose(table[MEASURES], peer_table[MEASURES].iloc[rows], atol=1e-12)


def main():
    tm.set_config(backend="numba", threads=1)
    print_header("Data", "`min_count`", "`max_length`", "Rules", "twomode", "Apriori", "FP-growth", "Speedup")
    for name, load_graph, min_count, max_length in CASES:
        g = load_graph()
        baskets = pd.DataFrame(g.to_scipy().astype(bool).toarray())
        thresholds = {"min_count": min_count, "max_length": max_length}
        mine = partial(tm.mine_rules, g, "right", min_confidence=MIN_CONFIDENCE, **thresholds)
        mine()
        seconds, table = measure_best_time(mine)
        peer_seconds = []
        for find_itemsets in (partial(apriori, low_memory=True), fpgrowth):
            duration, peer_table = measure_best_time(
                partial(mine_with_mlxtend, find_itemsets, baskets, **thresholds), budget=1
            )
            check_equal(g, table, peer_table)
            peer_seconds.append(duration)
        durations = map(format_duration, (seconds, *peer_seconds))
        speedup = f"{min(peer_seconds) / seconds:.0f}x"
        print_row(name, min_count, max_length, f"{len(table):,}", *durations, speedup)


if __name__ == "__main__":
    main()
