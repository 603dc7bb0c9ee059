"""Random splits and splits by time."""

import datetime

import numpy as np
import pandas as pd
import pytest

import twomode as tm

GRAPH = tm.datasets.random(400, 90, 3_000, weighted=True)
SALES = [("a", "x", 1), ("a", "x", 2), ("b", "y", 4), ("a", "x", 8), ("c", "z", 16)]


def get_edge_triples(g):
    return set(g.to_pandas().itertuples(index=False, name=None))


def sales(times):
    return pd.DataFrame(SALES, columns=["who", "what", "many"]).assign(when=times).iloc[[3, 0, 4, 2, 1]]


def test_split_partitions_the_edges():
    train, test = tm.split(GRAPH, test=0.2)
    assert get_edge_triples(train) | get_edge_triples(test) == get_edge_triples(
        GRAPH
    ) and not get_edge_triples(train) & get_edge_triples(test)
    assert train.shape == test.shape == GRAPH.shape and train.sides == GRAPH.sides


@pytest.mark.parametrize("fraction", [0.1, 0.2, 0.5])
def test_split_holds_out_the_fraction_and_keeps_one_edge(fraction):
    train, test = tm.split(GRAPH, test=fraction)
    degrees = GRAPH.degrees("left")
    assert (np.abs(test.degrees("left") - fraction * degrees) < 1).all()
    assert (train.degrees("left")[degrees > 0] > 0).all()
    assert test.n_edges / GRAPH.n_edges == pytest.approx(fraction, abs=0.01)


def test_integer_test_size_is_a_count_per_user():
    test = tm.split(GRAPH, test=2)[1]
    assert (test.degrees("left") == (GRAPH.degrees("left") - 1).clip(0, 2)).all()


def test_seed_determines_the_split():
    table = GRAPH.to_pandas()
    one, shuffled = (
        tm.split(rows, seed=5, weight="weight")[1] for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert (
        get_edge_triples(one)
        == get_edge_triples(shuffled)
        != get_edge_triples(tm.split(table, seed=6, weight="weight")[1])
    )


def test_any_edge_may_be_held_out():
    g = tm.Bipartite.from_matrix(np.ones((2_000, 5)))
    assert tm.split(g)[1].degrees("right").between(330, 470).all()


@pytest.mark.parametrize(
    "times",
    [
        [8, 9, 10, 11, 100],
        ["8", "9", "10", "11.5", "100"],
        ["2023-12-31", "2024-01-02", "2024-01-02 09:00", "2024-01-02T10:00:00", "2024-02-01"],
        [
            "2024-01-01T09:00+09:00",
            "2024-01-01T08:00+07:00",
            "2024-01-01T07:00+05:00",
            "2024-01-01T03:00Z",
            "2024-01-01T01:00-05:00",
        ],
        ["30/01/2024", "31/01/2024", "01/02/2024", "02/02/2024", "01/03/2024"],
        ["12/1/2010 8:26", "12/9/2010 8:26", "12/13/2010 9:00", "1/4/2011 10:00", "2/1/2011 7:00"],
        ["30.01.2024", "31.01.2024", "01.02.2024", "02.02.2024", "01.03.2024"],
        ["30 Jan 2024", "31 Jan 2024", "1 Feb 2024", "2 Feb 2024", "1 Apr 2024"],
        pd.date_range("2024-01-01", periods=5),
        pd.date_range("2024-01-01", periods=5, tz="Asia/Tokyo"),
        [datetime.date(2024, 1, day) for day in range(1, 6)],
    ],
)
def test_split_by_time_holds_out_the_latest_rows(times, tmp_path):
    sales(times).to_csv(tmp_path / "sales.csv", index=False)
    for source in (sales(times), tmp_path / "sales.csv"):
        train, test = tm.split(source, test=0.4, time="when", weight="many")
        assert get_edge_triples(train) == {("a", "x", 3), ("b", "y", 4)}
        assert get_edge_triples(test) == {("a", "x", 8), ("c", "z", 16)}
        assert train.shape == (2, 2)


def test_cutoff_is_the_first_test_timestamp():
    table = sales(pd.date_range("2024-01-01", periods=5))
    for cutoff in (pd.Timestamp("2024-01-02 12:00"), "2024-01-03", datetime.date(2024, 1, 3)):
        train, _ = tm.split(table, time="when", cutoff=cutoff, weight="many", duplicates="max")
        assert get_edge_triples(train) == {("a", "x", 2)}
    assert "Split at 2024-01-03: 2 rows before, 3 from then on" in train.account


def test_rows_with_equal_timestamps_stay_together():
    train, _ = tm.split(sales([1, 1, 2, 2, 2]), test=0.2, time="when")
    assert get_edge_triples(train) == {("a", "x", 2)}


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        (GRAPH, {"test": 0}, "between 0 and 1"),
        (GRAPH, {"test": 1.0}, "between 0 and 1"),
        (GRAPH, {"test": "0.2"}, "between 0 and 1"),
        (GRAPH, {"seed": None}, "seed must be"),
        (GRAPH, {"time": "when"}, "Pass the file or dataframe"),
        (GRAPH, {"cutoff": 3}, "needs the column"),
        (sales(range(5)), {"time": "whem"}, "when"),
        (sales(range(5)), {"time": "when", "test": 2}, "between 0 and 1, got"),
        (sales(range(5)), {"time": "when", "cutoff": 9}, "no rows to test on.*from 0 to 4"),
        (sales(range(5)), {"time": "when", "cutoff": "2024-01-01"}, "give a number"),
        (sales(1), {"time": "when"}, "two different times"),
        (sales([1, 2, None, 4, 5]), {"time": "when"}, "blank"),
        (sales(["1", "2", "soon", "4", "5"]), {"time": "when"}, "'soon'"),
        (sales([f"0{day}/02/2024" for day in range(1, 6)]), {"time": "when"}, "day or its month first"),
    ],
)
def test_split_rejects_invalid_arguments(source, keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.split(source, **keywords)


def test_validation_splits_the_training_rows_again():
    # Only the last date shows that the day comes first.
    days = ["01/02/2024", "02/01/2024", "03/01/2024", "13/02/2024"]
    table = pd.DataFrame({"user": "a", "item": list("wxyz"), "day": days})
    train, test, parts = tm.split(table, 0.25, time="day", validation=0.3)
    assert ["".join(g.ids("item")) for g in (train, test, *parts)] == ["wxy", "z", "xy", "w"]
    train, test, (fit, held_out) = tm.split(table, 1, validation=1)
    assert (fit.to_scipy() + held_out.to_scipy() != train.to_scipy()).nnz == 0 and held_out.n_edges == 1


def get_test_items(times, **options):
    table = pd.DataFrame({"user": list("aabb"), "item": list("wxyz"), "when": times})
    return tm.split(table, 0.25, time="when", **options)[1].ids("item").tolist()


@pytest.mark.parametrize("kind", [str, float])
@pytest.mark.parametrize("times", ["01.2023 02.2023 01.2024 12.2023", "01022023 15022023 01012024 31122023"])
def test_numbers_that_end_in_a_year_are_rejected(times, kind):
    with pytest.raises(tm.InputError, match="year last"):
        get_test_items(list(map(kind, times.split())))


@pytest.mark.parametrize("times", [[2001, 2002, 2020, 2003], [12001, 12002, 12020, 12003], [0.2, 0.3, 9, 1]])
def test_other_numbers_are_times(times):
    assert get_test_items(times) == ["y"]


@pytest.mark.parametrize("kind", [str, "datetime64[us, Asia/Tokyo]"])
@pytest.mark.parametrize("cutoff", ["2024-01-03", "2024-01-02T15:00Z"])
def test_a_cutoff_is_in_the_columns_time_zone(kind, cutoff):
    times = pd.to_datetime(["2024-01-01 00:00", "2024-01-02 00:00", "2024-01-03 01:00", "2024-01-02 23:00"])
    assert get_test_items(times.tz_localize("Asia/Tokyo").astype(kind), cutoff=cutoff) == ["y"]


def test_a_split_does_not_depend_on_its_chunks(monkeypatch):
    g = tm.datasets.random(50, 400, 3_000)
    full_graph = tm.split(g)[1].to_pandas()
    monkeypatch.setattr("twomode.sparse.chunking.CACHE_BATCH_SIZE", 25)
    assert tm.split(g)[1].to_pandas().equals(full_graph)


def test_several_time_zones_are_compared_in_utc():
    times = ["2024-01-01T10:00+09:00", "2024-01-01T05:00Z", "2024-01-01T04:00-05:00", "2024-01-01T06:00Z"]
    assert get_test_items(times) == get_test_items(times, cutoff="2024-01-01 07:00") == ["y"]


def test_a_graph_with_times_is_split_by_time_unless_shuffled():
    g = tm.read(sales(range(5)), time="when", weight="many")
    for keywords in ({"test": 0.4}, {"cutoff": 3}, {"cutoff": 3, "time": "when"}):
        train, test = tm.split(g, **keywords)
        assert (train.period, test.period) == ((0, 2), (3, 4))
    timed = tm.read(GRAPH.to_pandas().assign(when=range(GRAPH.n_edges)), weight="weight", time="when")
    untimed = tm.read(GRAPH.to_pandas(), weight="weight")
    assert get_edge_triples(tm.split(timed, shuffle=True)[1]) == get_edge_triples(tm.split(untimed)[1])
