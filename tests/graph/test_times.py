"""Windows and decay, against pandas, and their interaction with the other steps."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "user": RNG.choice(list("abcdef"), 60),
        "item": RNG.choice(list("uvwxyz"), 60),
        "weight": RNG.integers(1, 6, 60),
        "day": RNG.integers(30, size=60),
    }
)


def get_edges(g):
    return {(left, right): weight for left, right, weight in g.to_pandas().itertuples(index=False)}


def read_rows(*rows, **options):
    return tm.read(pd.DataFrame(rows, columns=ROWS.columns), time="day", **options)


@pytest.mark.parametrize("duplicates", ["sum", "max", "mean"])
def test_windows_and_decay_match_pandas(duplicates):
    g = tm.read(ROWS, time="day", duplicates=duplicates)
    expected = tm.read(ROWS[ROWS.day.between(10, 12)], duplicates=duplicates)
    assert get_edges(g.select_window(10, 13)) == get_edges(expected)
    assert g.select_window(10, 13).shape == expected.shape
    decayed = ROWS.weight * 0.5 ** ((40 - ROWS.day) / 7)
    expected = decayed.groupby([ROWS.user, ROWS.item]).agg(duplicates).to_dict()
    assert get_edges(g.decay_weights(7, now=40)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "transform",
    [
        lambda g: g.select_nodes("user", ["a", "c"]),
        lambda g: g.select_nodes("item", "v", invert=True).swap_sides(),
        lambda g: g.merge_nodes("item", {"u": "z", "v": "z"}),
        lambda g: g.filter("item", min_degree=5),
        lambda g: g.with_attributes("user", {"age": {"a": 3}}),
        lambda g: pickle.loads(pickle.dumps(g.select_nodes("user", ["b"]))),
    ],
)
def test_times_survive_transformations(transform):
    g = tm.read(ROWS, time="day")
    assert_frame_equal(
        transform(g).decay_weights(5, now=30).to_pandas(), transform(g.decay_weights(5, now=30)).to_pandas()
    )


def test_returns_never_change_a_sign():
    g = read_rows(("a", "x", 4, 0), ("a", "x", -1, 3), ("a", "y", 1, 0), ("a", "y", -1, 3), ("b", "y", -2, 2))
    assert get_edges(g.decay_weights(1)) == {("a", "x"): 3 / 8, ("b", "y"): -1}
    assert get_edges(g.reweight("binary").decay_weights(1)) == {("a", "x"): 1 / 8}


def test_a_reweighted_pair_keeps_its_weight():
    g = read_rows(("a", "x", 4, 0), ("a", "x", 2, 2), ("b", "x", 1, 3)).reweight("binary")
    assert get_edges(g.select_window(end=1)) == {("a", "x"): 1}
    assert get_edges(g.decay_weights(1)) == {("a", "x"): 0.5, ("b", "x"): 1}


def test_decay_keeps_every_edge():
    assert read_rows(("a", "x", 1, 0), ("b", "x", 1, 10**6)).decay_weights(1).n_edges == 2


@pytest.mark.parametrize("half_life", ["2d", "48 hours", datetime.timedelta(2), np.timedelta64(2, "D")])
@pytest.mark.parametrize("times", [("2024-01-01", "2024-01-03"), (1704067200, 1704240000)])
def test_dates_and_unix_times_take_durations(times, half_life):
    g = read_rows(("a", "x", 1, times[0]), ("b", "x", 1, times[1]))
    assert get_edges(g.decay_weights(half_life)) == {("a", "x"): 0.5, ("b", "x"): 1}
    assert get_edges(g.select_window(datetime.date(2024, 1, 3))) == {("b", "x"): 1}


def test_bounds_are_in_the_zone_of_the_graph():
    rows = ("a", "x", 1, "2024-01-01T14:00Z"), ("b", "x", 1, "2024-01-01T16:00Z")
    assert get_edges(read_rows(*rows, timezone="Asia/Tokyo").select_window("2024-01-02")) == {("b", "x"): 1}


@pytest.mark.parametrize(
    ("time", "call", "message"),
    [
        ("2024-01-01", lambda g: g.decay_weights(30), "with a unit"),
        ("2024-01-01", lambda g: g.decay_weights("3m"), "with a unit"),
        ("2024-01-01", lambda g: g.decay_weights("0d"), "positive"),
        ("2024-01-01", lambda g: g.decay_weights("1d", now="2023-01-01"), "precedes"),
        ("2024-01-01", lambda g: g.select_window("01/02/2024"), "year-month-day"),
        ("2024-01-01", lambda g: g.select_window("2023-01-01T00:00Z"), "has a time zone"),
        ("2024-01-01", lambda g: g.select_window(end="2024-01-01"), "holds no rows"),
        (3, lambda g: g.decay_weights("30d"), "plain numbers"),
        (3, lambda g: g.select_window("2024-01-01"), "plain numbers"),
        (3, lambda g: tm.datasets.toy().decay_weights(1), "time=COLUMN"),
    ],
)
def test_invalid_arguments_are_rejected(time, call, message):
    with pytest.raises(tm.InputError, match=message):
        call(read_rows(("a", "x", 1, time)))


def test_center_makes_low_ratings_negative():
    g = tm.Bipartite.from_edges([("a", "x", 10), ("a", "y", 0), ("b", "x", 8)])
    assert get_edges(g.reweight("center")) == pytest.approx(
        {("a", "x"): 10 - 16 / 3, ("a", "y"): -16 / 3, ("b", "x"): 1}
    )
    with pytest.raises(tm.InputError, match="ratings that differ"):
        tm.datasets.toy().reweight("center")
