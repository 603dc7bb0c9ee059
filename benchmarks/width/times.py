"""Graphs with times, and updates of graphs and models. An update adds 1% of the rows."""

import numpy as np
import pandas as pd

import twomode as tm
from benchmarks.width import baselines
from benchmarks.width.baselines import is_same_graph
from benchmarks.width.case import Case, make_cases

HALF_LIFE, CUTOFF = pd.Timedelta(days=30), pd.Timestamp("2024-10-01")


def decay_weights(timed_table, a, entry_indices):
    """Each row's entry of the matrix is given, so this does not encode the ids."""
    times = timed_table["time"]
    weights = timed_table["stars"] * np.exp2((times - times.max()) / HALF_LIFE)
    return type(a)((np.bincount(entry_indices, weights), a.indices, a.indptr), a.shape)


def update_model_file(model, new_rows, directory):
    return tm.update_model(model.copy(directory / "updated.twomode"), new_rows)


TITLE = "Times and updates"
CASES = [
    Case(
        "`read` CSV with times",
        lambda timed_csv: tm.read(timed_csv, weight="stars", time="time"),
        "pandas",
        lambda timed_csv: baselines.read_csv(timed_csv),
        is_same_graph,
        size_divisor=4,
    ),
    Case(
        "`g.decay_weights`",
        lambda timed_g: timed_g.decay_weights(HALF_LIFE),
        "pandas",
        decay_weights,
        baselines.is_same_matrix,
        size_divisor=4,
    ),
    Case(
        "`g.select_window`",
        lambda timed_g: timed_g.select_window(end=CUTOFF),
        "pandas",
        lambda timed_table: baselines.encode_table(timed_table[timed_table["time"] < CUTOFF]),
        is_same_graph,
        size_divisor=4,
    ),
    Case(
        "`g.add_edges`",
        lambda g, new_rows: g.add_edges(new_rows),
        "pandas",
        lambda table, new_rows: baselines.encode_table(pd.concat([table, new_rows])),
        is_same_graph,
        size_divisor=4,
    ),
    *make_cases(
        {
            "`g.add_edges`, with times": lambda timed_g, new_rows: timed_g.add_edges(
                new_rows.assign(time=pd.Timestamp("2025-01-01"))
            ),
            "`split`, by time": lambda timed_g: tm.split(timed_g),
            "`r.add_edges`": lambda r, new_rows: r.add_edges(new_rows),
            "`r.remove_users`": lambda r, user: r.remove_users(user),
            "`r.add_items`": lambda r, catalog: r.add_items(catalog),
            "`update_model`": update_model_file,
        },
        size_divisor=4,
    ),
]
