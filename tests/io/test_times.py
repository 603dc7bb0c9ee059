"""Reading and writing a column of times."""

import datetime

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm


def read_times(values, **options):
    table = {"when": values, "user": ["a"] * len(values), "item": ["x"] * len(values)}
    events = tm.read(table, time="when", **options).events
    return [events.axis.format_time(time) for time in events.times]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["2024-02-01", " 2024-03-31 18:05 "], {}, ["2024-02-01", "2024-03-31 18:05:00"]),
        (["2024/02/01", "2024/03/31"], {}, ["2024-02-01", "2024-03-31"]),
        (["01/02/2024", "31/03/2024 18:05"], {}, ["2024-02-01", "2024-03-31 18:05:00"]),
        (["2/1/24 12:00 AM", "3/31/24 6:05 PM"], {}, ["2024-02-01", "2024-03-31 18:05:00"]),
        (["01.02.2024"], {"dayfirst": True}, ["2024-02-01"]),
        (["01/02/2024"], {"dayfirst": False}, ["2024-01-02"]),
        (["01/01/2024", "02/02/2024"], {}, ["2024-01-01", "2024-02-02"]),
        (["1 May 2024", "31 March 2024"], {}, ["2024-05-01", "2024-03-31"]),
        (["01-Feb-24", "31-Mar-24"], {}, ["2024-02-01", "2024-03-31"]),
        ([20240201, 20240331], {}, ["2024-02-01", "2024-03-31"]),
        (["01022024", "31032024"], {"time_format": "%d%m%Y"}, ["2024-02-01", "2024-03-31"]),
        ([datetime.date(1900, 1, 1)], {}, ["1900-01-01"]),
        (["1", "10", "2"], {}, ["1", "10", "2"]),
        ([1.5, -2.0], {}, ["1.5", "-2"]),
        ([1706745600000], {"time_format": "unix"}, ["2024-02-01 00:00:00+00:00"]),
        (["2024-02-01T00:00:00+01:00"], {}, ["2024-02-01 00:00:00+01:00"]),
        (
            ["2024-02-01T01:00+01:00", "2024-02-01 02:00:00 UTC"],
            {},
            ["2024-02-01 00:00:00+00:00", "2024-02-01 02:00:00+00:00"],
        ),
        (
            ["2024-03-31 02:30", "2024-02-01T00:00Z"],
            {"timezone": "Europe/Paris"},
            ["2024-03-31 03:00:00+02:00", "2024-02-01 01:00:00+01:00"],
        ),
    ],
)
def test_times_are_parsed(values, options, expected):
    assert read_times(values, **options) == expected


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["01/02/2024", "03/02/2024"], {}, "'01/02/2024'.*dayfirst=True"),
        (["13/02/2024", "02/13/2024"], {}, "not a date or number like the rest"),
        (["2024-02-01", "2024-02-02", "soon"], {}, "'soon'"),
        (["1", "2", "inf"], {}, "not a date or number"),
        (["2024-02-01", " ", None], {}, "blank in 2 rows"),
        ([1.0, float("nan")], {}, "blank in 1 row"),
        ([31122023, 1012024], {}, "year last"),
        (["2024-02-01 10:00", "2024-02-01 10:00Z"], {}, "has a time zone.*has none"),
        (["2024-02-01"], {"timezone": "Mars/Olympus"}, "timezone must be"),
        ([1, 2], {"timezone": "UTC"}, "holds numbers"),
        (["2024-02-01"], {"time_format": "%d%m%Y"}, "does not match"),
        (["2024-02-01"], {"time_format": "%Q"}, "is invalid"),
        ([1e30], {"time_format": "unix"}, "not a Unix time"),
        ([[1], [2]], {}, "lists or records|unsupported type"),
    ],
)
def test_invalid_times_are_rejected(values, options, message):
    with pytest.raises(tm.InputError, match=message):
        read_times(values, **options)


def test_the_date_order_is_settled_across_files(save_file):
    files = [
        save_file(f"user,item,day\na,x,{day}\n", f"{day[:2]}.csv") for day in ("01/02/2024", "13/02/2024")
    ]
    assert tm.read(files, time="day").period[0] == pd.Timestamp("2024-02-01")


def test_skipped_rows_need_no_time(save_file):
    g = tm.read(save_file("user,item,day\na,x,2024-02-01\n,x,\nuser,item,day\n"), time="day")
    assert len(g.events) == 1


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".xlsx"])
@pytest.mark.parametrize(
    "times",
    [
        [3, 1, 2],
        ["2024-01-01", "2024-01-02", "2024-01-03"],
        ["2024-01-01 10:00:00.250", "2024-01-02", "2024-01-03"],
        pd.date_range("2024-01-01 10:00", periods=3, tz="Asia/Tokyo"),
    ],
)
def test_tables_keep_times(times, suffix, tmp_path):
    table = {"user": ["a", "a", "b"], "item": ["x", "x", "y"], "stars": [2, 4, 5], "when": times}
    g = tm.read(table, weight="stars", time="when", duplicates="max")
    assert g.weight_name == "stars"
    g.write(tmp_path / f"g{suffix}")
    copy = tm.read(tmp_path / f"g{suffix}", time="when")
    assert_frame_equal(copy.to_pandas(), g.to_pandas())
    assert copy.events.times.tolist() == g.events.times.tolist()
