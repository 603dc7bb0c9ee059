"""Dataframes, Parquet, JSON and workbooks as other libraries save them."""

import io
import json
import subprocess
import sys
import uuid
from contextlib import suppress
from datetime import datetime, timedelta

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twomode as tm
from twomode.io.readers import json_lines

SALES = pd.DataFrame({"user": [0, 0, 1, 2], "item": ["a/b", "007", "007", "x y"], "n": [1.5, 2, 3, 4]})
EXPECTED = {(0, "a/b"): 1.5, (0, "007"): 2, (1, "007"): 3, (2, "x y"): 4}


def to_parquet(frame):
    return io.BytesIO(frame.to_parquet())


@pytest.mark.parametrize("convert", [lambda frame: frame, to_parquet, pa.table])
@pytest.mark.parametrize(
    "frame",
    [
        SALES.groupby(["user", "item"]).sum(),
        SALES.set_index("user"),
        SALES.groupby("user")[["item"]].first(),
        SALES.groupby("user").agg(item=("item", "first"), weight=("n", "sum")),
        SALES[["item"]].rename_axis("user"),
        SALES.rename_axis("row"),
        SALES.set_axis(pd.Index(list("pqrs"), name="order")),
        SALES.iloc[[3, 0, 1]],
    ],
)
def test_index_is_a_side_only_if_it_holds_ids(frame, convert):
    assert tm.read(convert(frame)).sides == ("user", "item")


@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet"])
@pytest.mark.parametrize("partition_columns", [["item"], ["user"], ["item", "user"]])
def test_partition_columns(tmp_path, get_edge_weights, pattern, partition_columns):
    SALES.to_parquet(tmp_path, partition_cols=partition_columns)
    graph = tm.read(tmp_path / pattern, weight="n")
    assert (graph.sides, get_edge_weights(graph)) == (("user", "item"), EXPECTED)


def test_partitions_without_pandas_metadata(tmp_path, get_edge_weights):
    duckdb.from_df(SALES).write_parquet(str(tmp_path / "sales"), partition_by=["item"])
    (tmp_path / "sales" / "_SUCCESS").touch()
    assert get_edge_weights(tm.read(tmp_path / "sales", weight="n")) == EXPECTED


def test_periods_in_a_new_process(tmp_path):
    months = pd.period_range("2024-05", periods=2, freq="M")
    pd.DataFrame({"user": "a", "month": months}).to_parquet(tmp_path / "p.parquet")
    script = "import twomode as tm; print(*tm.read('p.parquet').ids('month'))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"2024-05 2024-06\n"
    assert list(tm.read(tmp_path / "p.parquet").ids("month")) == ["2024-05", "2024-06"]


def test_polars_objects_and_wide_integers(get_edge_weights):
    key = uuid.UUID(int=7)
    frame = pl.DataFrame(
        [
            pl.Series("user", [key, None], pl.Object),
            pl.Series("item", [5, 6], pl.Int128),
            pl.Series("hash", [2**100, 1], pl.Int128),
        ]
    )
    assert get_edge_weights(tm.read(frame)) == {(str(key), 5): 1}
    assert get_edge_weights(tm.read(frame, right="hash")) == {(str(key), str(2**100)): 1}


def test_unused_infinite_timestamp(tmp_path, get_edge_weights):
    relation = duckdb.sql("SELECT 'a' AS u, 'x' AS v, 'infinity'::TIMESTAMP AS t, 'infinity'::DATE AS d")
    relation.write_parquet(str(tmp_path / "t.parquet"))
    for source in (relation, tmp_path / "t.parquet", relation.pl()):
        assert get_edge_weights(tm.read(source)) == {("a", "x"): 1}


def test_duckdb_types_as_ids_and_unused_duplicate_names(tmp_path, get_edge_weights):
    key, path = uuid.UUID(int=7), tmp_path / "t.parquet"
    relation = duckdb.sql(f"SELECT 'a' AS u, ['{key}'::UUID] AS keys, 'infinity'::DATE AS d")
    relation.write_parquet(str(path))
    assert get_edge_weights(tm.read(path)) == {("a", str(key)): 1}
    assert tm.read(path, right="d").n_edges == 1
    pq.write_table(pa.table([[1], [2], [3], [4]], ["u", "v", "c", "c"]), path)
    assert get_edge_weights(tm.read(path)) == {(1, 2): 1}


def test_tuple_is_one_id_unless_exploded(get_edge_weights):
    frame = pd.DataFrame({"user": ["a"], "item": [(1, 2)]})
    assert set(get_edge_weights(tm.read(frame))) == {("a", "(1, 2)")}
    assert set(get_edge_weights(tm.read(frame, explode=";"))) == {("a", 1), ("a", 2)}


def test_page_checksums_are_verified(save_file):
    sink = io.BytesIO()
    table = pa.table({"user": ["a"], "item": ["x"], "n": [500.5]})
    pq.write_table(table, sink, compression="none", write_page_checksum=True, write_statistics=False)
    content = bytearray(sink.getvalue())
    content[content.index(table["n"].chunk(0).buffers()[1].to_pybytes()) + 7] ^= 1
    with pytest.raises(tm.InputError, match="checksum"):
        tm.read(save_file(content, "t.parquet"), weight="n")


def test_workbook_timestamps_that_start_at_midnight(tmp_path):
    times = [datetime(2024, 5, 1) + timedelta(minutes=10 * step) for step in range(3)]
    book = openpyxl.Workbook()
    for row in [("user", "item", "time"), *zip("abc", "xyz", times, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert tm.read(tmp_path / "t.xlsx", time="time").period == (times[0], times[-1])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.assign(tags=[{"x", "y"}, None, (), "x"]),
        to_parquet,
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"tags": pl.List(pl.Categorical)}),
        lambda frame: pa.table(
            frame.to_dict("list"), pa.schema({"id": "int8", "tags": pa.list_view(pa.utf8())})
        ),
        lambda frame: io.StringIO(frame.to_json(orient="records", lines=True)),
    ],
)
def test_list_columns_are_exploded(get_edge_weights, convert):
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "tags": [["x", "y"], None, [], ["x"]]})
    assert set(get_edge_weights(tm.read(convert(frame), explode=";"))) == {(1, "x"), (1, "y"), (4, "x")}


def test_json_lists_whose_type_changes_between_blocks(save_file, get_edge_weights):
    padding = "p" * (1 << 20)
    records = [{"id": n, "tags": tags, "text": padding} for n, tags in enumerate([[], [7], "x", ["y", 8]])]
    path = save_file("\n".join(map(json.dumps, records)), "in.jsonl")
    assert set(get_edge_weights(tm.read(path, explode=";"))) == {(1, "7"), (2, "x"), (3, "y"), (3, "8")}


def test_json_columns_follow_the_most_common_key_order(save_file):
    path = save_file('{"item": "x", "user": "a"}\n' + '{"user": "b", "item": "y"}\n' * 2, "in.jsonl")
    assert tm.read(path).sides == ("user", "item")


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('a1 .;"\ud83d\0', max_size=3),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.sampled_from("ab"), values),
    max_leaves=3,
)
JSON_RECORDS = st.fixed_dictionaries(
    {"user": JSON_VALUES, "item": JSON_VALUES}, optional={"weight": JSON_VALUES, "": JSON_VALUES}
)


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    records=st.lists(JSON_RECORDS, min_size=1, max_size=4),
    is_array=st.booleans(),
    mutation=st.none() | st.tuples(st.integers(0, 200), st.binary(max_size=2)),
    explode=st.sampled_from([None, ";", False]),
)
def test_json_fuzzing_raises_only_twomode_errors(records, is_array, mutation, explode):
    content = bytearray((json.dumps(records) if is_array else "\n".join(map(json.dumps, records))).encode())
    if mutation:
        index = mutation[0] % len(content)
        content[index : index + 1] = mutation[1]
    stream = io.BytesIO(content)
    stream.name = "in.json"
    with pytest.MonkeyPatch.context() as patch, suppress(tm.TwomodeError):
        patch.setattr(json_lines, "_HEAD_BYTES", 1)  # later lines then reach Arrow's parser
        assert isinstance(tm.read(stream, explode=explode), tm.Bipartite)
