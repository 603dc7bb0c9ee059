"""Layouts, the field's own formats, typed sources and attributes."""

import io
import json
import sys
import uuid

import duckdb
import networkx as nx
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import twomode as tm
from twomode.io import join_attributes

pytestmark = pytest.mark.filterwarnings("error")

NUMBERED = {("1", "1"): 2, ("1", "2"): 1, ("2", "1"): 3}
FRAME = pd.DataFrame({"user": [9007199254740993, 7, 7], "item": ["007", " 7", "NA "], "n": [1.5, 2, 3]})
TYPED = {(9007199254740993, "007"): 1.5, (7, "7"): 2}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("out.konect", "% bip posweighted\n% 3 2 2\n1 1 2 \n1 2 1 \n2 1 3 \n"),
        ("snap.txt", "# Nodes: 4, Edges: 3\n# From\tTo\tWeight\n1\t1\t2\n1\t2\t1\n2\t1\t3\n"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n%\n2 2 3\n1 1 2\n1 2 1\n2 1 3\n"),
        ("aligned.txt", "  1   1  2\n  1   2  1\n# more\n\n  2   1  3\n"),
        ("ratings.dat", "1::1::2::978300760\n1::2::1::978300761\n2::1::3::978300762\n"),
        ("nx.edgelist", "1 1 {'weight': 2, 'a': 'b, c'}\n1 2 {}\n2 1 {'weight': 3.0}\n"),
        ("r.txt", '"user" "item" "n"\n"1" "1" 2\n"1" "2" 1\n"2" "1" 3\n'),
    ],
)
def test_edge_lists(save_file, get_edge_weights, name, text):
    assert get_edge_weights(tm.read(save_file(text, name), weight=False)) == dict.fromkeys(NUMBERED, 1)
    assert get_edge_weights(tm.read(save_file(text, name), weight=3)) == NUMBERED


@pytest.mark.parametrize("write", [nx.write_edgelist, nx.bipartite.write_edgelist])
def test_networkx_edge_lists(tmp_path, get_edge_weights, write):
    graph = nx.bipartite.complete_bipartite_graph(["ann", "bo"], ["tea", "jam"])
    write(graph, tmp_path / "g.txt")
    assert set(get_edge_weights(tm.read(tmp_path / "g.txt"))) == set(graph.edges)


@pytest.mark.parametrize("head", [",01,02,03", "plant,01,02,03", "01,02,03", "Counts\n,01,02,03"])
def test_matrix(save_file, get_edge_weights, head):
    graph = tm.read(save_file(f"{head}\nrose,2,,0\nlily,0,0,0\niris,1,3,0\n"), layout="matrix")
    assert get_edge_weights(graph) == {("rose", "01"): 2, ("iris", "01"): 1, ("iris", "02"): 3}
    assert graph.shape == (3, 3)


def test_pivot_table_totals_are_not_nodes(save_file, get_edge_weights):
    graph = tm.read(save_file(",a,b,Total\nr,1,2,3\ns,0,4,4\nGrand Total,1,6,7\n"), layout="matrix")
    assert (get_edge_weights(graph), graph.shape) == ({("r", "a"): 1, ("r", "b"): 2, ("s", "b"): 4}, (2, 2))
    assert tm.read(save_file(",a,b\nShell,1,2\nTotal,1,5\n"), layout="matrix").shape == (2, 2)


def test_matrix_error_locates_invalid_cell(save_file):
    with pytest.raises(tm.InputError, match="line 3, column 'b': the weight 'x'"):
        tm.read(save_file(",a,b\nr,1,0\ns,0,x\n"), layout="matrix")


def test_matrix_from_a_dataframe(get_edge_weights, tmp_path):
    wide = pd.DataFrame({"a": [1, 0], "b": [None, 2.5]}, ["r", "s"])
    wide.to_parquet(tmp_path / "wide.parquet")
    for source in (wide, wide.reset_index(), tmp_path / "wide.parquet"):
        assert get_edge_weights(tm.read(source, layout="matrix")) == {("r", "a"): 1, ("s", "b"): 2.5}


def test_matrix_rejects_list_cells():
    with pytest.raises(tm.InputError, match="'b' holds lists"):
        tm.read(pd.DataFrame({"name": ["r"], "a": [1], "b": [[1, 2]]}), layout="matrix")


def test_bins_and_periods_are_text():
    binned = pd.DataFrame({"age": pd.cut([1, 9, 9], [0, 5, 10]), "item": ["x", "x", "y"]})
    assert tm.read(binned).degrees("age").to_dict() == {"(0, 5]": 1, "(5, 10]": 2}
    binned["item"] = pd.period_range("2024-05", periods=3, freq="M")
    assert list(tm.read(binned).ids("item")) == ["2024-05", "2024-06", "2024-07"]


def test_baskets(save_file, get_edge_weights):
    first, second = (
        save_file('whole milk ,"nuts, salted",\n\nwhole milk\n', "1.csv"),
        save_file("rye bread\n", "2.csv"),
    )
    graph = tm.read([first, second], layout="baskets")
    assert set(get_edge_weights(graph)) == {
        (1, "whole milk"),
        (1, "nuts, salted"),
        (2, "whole milk"),
        (3, "rye bread"),
    }
    assert graph.sides == ("basket", "item")
    assert tm.read(save_file("1 2 3\n2\n", "fimi.dat"), layout="baskets").shape == (2, 3)


def test_adjacency_keeps_isolated_node(save_file, get_edge_weights):
    graph = tm.read(
        save_file("# users\na x y\nb\nc x\n", "g.txt"), layout="adjacency", left="user", right="item"
    )
    assert set(get_edge_weights(graph)) == {("a", "x"), ("a", "y"), ("c", "x")}
    assert list(graph.ids("user")) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"item": "category", "user": "Int64"}),
        lambda frame: frame.set_index(["user", "item"])["n"],
        lambda frame: frame.to_dict("list"),
        pa.table,
        lambda frame: pa.table(frame).to_reader(),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"item": pl.Categorical}).lazy(),
        lambda frame: duckdb.from_df(frame),
        lambda frame: duckdb.connect().register("t", frame).execute("SELECT * FROM t"),
    ],
)
def test_dataframes_keep_their_types(get_edge_weights, convert, recwarn):
    assert get_edge_weights(tm.read(convert(FRAME), weight="n", missing="NA")) == TYPED


def test_typed_files(tmp_path, get_edge_weights):
    FRAME.to_parquet(tmp_path / "t.parquet")
    FRAME.to_json(tmp_path / "t.jsonl.gz", orient="records", lines=True)
    for name in ("t.parquet", "t.jsonl.gz"):
        assert get_edge_weights(tm.read(tmp_path / name, weight="n", missing="NA")) == TYPED


def test_numbered_columns_are_not_mistaken_for_positions(get_edge_weights):
    frame = pd.DataFrame([[uuid.UUID(int=1), 2, 3]])
    with pytest.raises(tm.InputError, match="name as text"):
        tm.read(frame, weight=2)
    assert get_edge_weights(tm.read(frame, weight="2")) == {(str(uuid.UUID(int=1)), 2): 3}


def test_invalid_typed_weight_is_reported_as_number():
    with pytest.raises(tm.InputError, match="row 1: the weight inf is not a finite"):
        tm.read({"u": ["a"], "v": ["b"], "w": [float("inf")]}, weight="w")


def test_null_typed_ids_are_skipped(get_edge_weights):
    frame = pd.DataFrame({"u": pd.array([2**53 + 1, None, 1], "Int64"), "v": [1.0, 2.0, float("nan")]})
    assert get_edge_weights(tm.read(frame)) == {(2**53 + 1, 1.0): 1}


@pytest.mark.parametrize(
    ("name", "message"), [("a.parquet", "as Parquet"), ("a.xlsx", "as a workbook"), ("a.jsonl", "line 1")]
)
def test_content_that_mismatches_suffix_is_rejected(save_file, name, message):
    with pytest.raises(tm.InputError, match=message):
        tm.read(save_file("user,item\na,b\n", name))


def test_workbook(tmp_path, get_edge_weights):
    book, path = openpyxl.Workbook(), tmp_path / "b.xlsx"
    sheet = book.create_sheet("May")
    for row in [["Sales"], [], ["user", "item", "n", "m"], [7, "007", 1.5, 1], [8, 7, 2, "n/a"]]:
        sheet.append([None, *row])
    sheet.append([None, None, "tea", 3, 1])
    sheet.merge_cells("B5:B6")
    book.save(path)
    assert get_edge_weights(tm.read(path, sheet="may", weight="n")) == {
        (7, "007"): 1.5,
        (8, "7"): 2,
        (8, "tea"): 3,
    }
    with pytest.raises(tm.InputError, match="row 5: the weight 'n/a'"):
        tm.read(path, sheet=2, weight="m")
    with pytest.raises(tm.InputError, match="sheets are: 'Sheet', 'May'"):
        tm.read(path, sheet="June")


def test_examples(get_edge_weights):
    assert get_edge_weights(tm.read("example:shoppers")) == get_edge_weights(tm.datasets.shoppers())
    assert get_edge_weights(tm.read("example:toy")) == get_edge_weights(tm.datasets.toy())


def test_attribute_column_uses_most_frequent_value(save_file):
    path = save_file("user,item,name\na,1,damaged\nb,1,Tea \nc,1,Tea\nc,2,\n,1,damaged\n,1,damaged\n")
    assert tm.read(path, right_attributes="Name").right.to_records() == [{"name": "Tea"}, {}]


def test_attributes_from_separate_table(save_file):
    sales, names = (
        save_file("user,item\n17850.0,7\n12.0,007\n"),
        save_file("name;code\nTea;007\nJam;7\n", "names.csv"),
    )
    people = pd.DataFrame({"age": [30], "user": [17850]})
    graph = tm.read(sales, left_attributes=people, right_attributes=names)
    assert graph.attributes("item")["name"].to_dict() == {"007": "Tea", "7": "Jam"}
    assert graph.left.to_records() == [{}, {"age": 30}]
    assert set(graph.sources) == {sales, names}
    with pytest.raises(tm.InputError, match=r"names\.csv: No column.*ids of user"):
        join_attributes(graph, "user", names)


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ('{"w": 2, "b": "x", "a": "2024-01-02", "c": [1]}', {("2024-01-02", "x"): 2}),
        ('  {"a": 7, "b": "x", "w": "2"} ', {("7", "x"): 2}),
        ('{"a": null, "b": "x", "w": 2}', {}),
        ("null", "line 10,002: expected one JSON object"),
        ('{"a": "u", "b": "x", "w": 1}{"a": "v", "b": "x", "w": 1}', "line 10,002: expected one JSON object"),
        ('{"a": "u", "b": "x"}', "line 10,002: the weight is blank"),
    ],
)
def test_json_line_with_different_types_in_later_block(save_file, get_edge_weights, last, expected):
    path = save_file('{"a": "2024-01-01", "b": "y", "w": 0.5}\n' * 10_000 + f"\n{last}\n", "in.jsonl")
    if isinstance(expected, str):
        with pytest.raises(tm.InputError, match=expected):
            tm.read(path, weight="w")
    else:
        assert get_edge_weights(tm.read(path, weight="w")) == {("2024-01-01", "y"): 5_000} | expected


@pytest.mark.parametrize("form", ["{}\n{}\n", "[{}, {}]"])
def test_json_key_missing_from_first_record_keeps_its_index(save_file, get_edge_weights, form):
    text = form.format('{"item": "tea", "n": 1}', '{"user": "Bo", "item": "jam", "n": 2}')
    assert get_edge_weights(tm.read(save_file(text, "in.json"))) == {("Bo", "jam"): 1}


@pytest.mark.parametrize("indent", [None, 2])
def test_json_array(save_file, get_edge_weights, indent):
    text = pd.DataFrame({"a": ["Ava", "Bo"], "b": 7, "w": [1, 2.5]}).to_json(orient="records", indent=indent)
    assert get_edge_weights(tm.read(save_file(text, "in.json"), weight="w")) == {
        ("Ava", 7): 1,
        ("Bo", 7): 2.5,
    }
    for broken in (text[:-1], "[[1, 2]]", "[]"):
        with pytest.raises(tm.InputError, match="objects"):
            tm.read(save_file(broken, "in.json"))


def save_workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)  # which stores "#N/A" and the like as errors
    book.save(path)
    return path


def test_error_cell_is_rejected_as_weight(tmp_path):
    path = save_workbook(tmp_path / "e.xlsx", ["user", "item", "n"], ["a", "x", 1], ["b", "y", "#DIV/0!"])
    with pytest.raises(tm.InputError, match="row 3: the weight '#DIV/0!'"):
        tm.read(path, weight="n")
    with pytest.raises(tm.InputError, match=r"no sheet 2. Its sheets are: 'Sheet'.$"):
        tm.read(path, sheet=2)
    save_workbook(path, ["user", "x", "y"], ["a", 1, None], ["b", "#REF!", 2])
    with pytest.raises(tm.InputError, match="row 3, column 'x': the weight '#REF!'"):
        tm.read(path, layout="matrix")


def test_error_cell_in_id_column_is_blank_and_warns(tmp_path, get_edge_weights):
    path = save_workbook(tmp_path / "e.xlsx", ["user", "item", "n"], ["a", 7, 1.5], ["b", "#N/A", "#N/A"])
    with pytest.warns(tm.TwomodeWarning, match="1 error in the column 'item'.*#N/A in row 3") as caught:
        assert get_edge_weights(tm.read(path, weight="n")) == {("a", 7): 1.5}
    assert caught[0].filename == __file__
    save_workbook(path, ["tea", "#NAME?"], ["#N/A", "jam"])
    with pytest.warns(tm.TwomodeWarning, match=r"2 errors.*#NAME\? in row 1"):
        assert get_edge_weights(tm.read(path, layout="baskets")) == {(1, "tea"): 1, (2, "jam"): 1}


@pytest.mark.parametrize(
    "call",
    [
        lambda bad: tm.read(pd.DataFrame({"user": [bad, "b"], "item": "x"}, dtype=object)),
        lambda bad: tm.read(io.StringIO(f"user,item\n{bad},x")),
        lambda bad: tm.read(io.StringIO(json.dumps({"user": bad, "item": "x"}))),
        lambda bad: tm.Bipartite.from_edges([(bad, "x")]),
        lambda bad: tm.Bipartite.from_edges([(1, "x"), (bad, "x")]),
        lambda bad: tm.Bipartite.from_matrix([[1]], [bad]),
        lambda bad: tm.Bipartite.from_networkx(nx.Graph([(bad, "x")]), [bad]),
        lambda bad: tm.datasets.toy().with_attributes("left", {"age": {bad: 1}}),
        lambda bad: join_attributes(tm.datasets.toy(), "left", io.StringIO(f"id,age\n{bad},1")),
        lambda bad: tm.compare(tm.datasets.toy(), bad, "left"),
    ],
)
def test_lone_surrogate_is_reported(call):
    with pytest.raises(tm.InputError, match=r"Ava\\ud83d.* lone surrogate"):
        call("Ava\ud83d")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse the name")
def test_file_name_need_not_be_utf8(save_file, get_edge_weights):
    assert get_edge_weights(tm.read(save_file("user,item\na,x\n", "caf\udce9.csv"))) == {("a", "x"): 1}
