"""Text files as people save them."""

import csv
import gzip
import io
import re
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import twomode as tm
from twomode.graph import get_side

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "customer,store,visits\nAva,Books,7\nAlex,Books,4\nAva,Café,1.5\n"
EDGES = {("Ava", "Books"): 7, ("Alex", "Books"): 4, ("Ava", "Café"): 1.5}
MULTI_BLOCK_ROWS = "".join(f"u{n},i{n % 7},1\n" for n in range(300_000))  # more than one block

SAME_AS_CLEAN = {
    "semicolon": CLEAN.replace(",", ";"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "tab": CLEAN.replace(",", "\t"),
    "pipe": CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "bare separators": ",,\n" + CLEAN.replace("\n", "\n,,\n,\n"),
    "title": "Visits in May\n\n" + CLEAN,
    "padded title": "Visits in May,,\n,,\n" + CLEAN,
    "column groups": "Details,,Values\n" + CLEAN,
    "metadata": "Report,Visits\nExported,2024-05-01\n" + CLEAN,
    "comments": "# made by a script, today\n" + CLEAN + "# the end\n",
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": re.sub("[^,\n]+", r'"\g<0>"', CLEAN),
    "quoted and spaced": re.sub("[^,\n]+", r' "\g<0>" ', CLEAN),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "header case": CLEAN.replace("customer,store,visits", " Customer,STORE ,Visits"),
    "trailing separator": CLEAN.replace("7\n", "7,\n"),
    "repeated header": CLEAN.replace("Alex", "customer,store,visits\nAlex"),
    "total row": CLEAN + "Total,,12.5\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
@pytest.mark.parametrize(
    "columns", [{"weight": 3}, {"left": "customer", "right": "store", "weight": "visits"}]
)
def test_dialect_variants_give_same_graph(save_file, get_edge_weights, name, columns):
    graph = tm.read(save_file(SAME_AS_CLEAN[name]), **columns)
    assert (get_edge_weights(graph), graph.shape) == (EDGES, (2, 2))
    assert get_side(graph, "customer").is_left


@pytest.mark.parametrize(
    "text",
    ["1,1\n1,2\n2,1\n", "u1,i1\nu1,i2\nu2,i1\n", "Ava,Tea\nAva,Jam\nBo,Tea\n", "#a,Tea\n#a,Jam\n#b,Tea\n"],
)
def test_first_row_of_data_is_not_lost(save_file, text):
    graph = tm.read(save_file(text))
    assert (graph.shape, graph.n_edges, graph.sides) == ((2, 2), 3, ("left", "right"))


def test_inferred_header_warns(save_file):
    path = save_file("Ava,Tea\nBo,Jam\nCy,Oil\n")
    with pytest.warns(tm.TwomodeWarning, match="Ava, Tea.*header=False"):
        assert "header=False" in tm.read(path).account
    assert tm.read(path, header=False).n_edges == 3
    assert tm.read(path, header=True).sides == ("Ava", "Tea")


@pytest.mark.parametrize("text", ["A7,5\n1,2\n", "Ava,Tea\nBo,7up\n", "Ava,Rock Group\nBo,Choir\n"])
def test_uncertain_header_is_in_the_account(save_file, text, recwarn):
    assert "header=False" in tm.read(save_file(text)).account


def test_no_break_space_is_a_space(save_file):
    assert list(tm.read(save_file("user,item\nAva Li,a\nAva\u00a0Li,b\n")).ids("user")) == ["Ava Li"]


def test_empty_column_is_not_a_side(save_file):
    assert tm.read(save_file(",user,,item\n,a,,x\n,b,,x\n")).sides == ("user", "item")


@pytest.mark.parametrize("above", ["", MULTI_BLOCK_ROWS], ids=["top", "deep"])
@pytest.mark.parametrize("item", ['"Heroes" (1977)', '5" nail', 'the "best" tea'])
def test_quotes_within_a_value_are_preserved(save_file, above, item):
    assert item in tm.read(save_file(f"user,item,n\n{above}a,{item},1\nb,{item},1\n")).ids("item")


@pytest.mark.parametrize(("text", "item"), [("1,a;b\n2,c;d\n", "a;b"), ("1;7,5\n2;8,5\n", "7,5")])
def test_second_separator_within_values(save_file, text, item):
    assert tm.read(save_file(text)).ids("right")[0] == item


def test_ids_are_text(save_file):
    ids = ["007", "7", "7.0", "9007199254740993"]
    assert list(tm.read(save_file("user,item\n" + "".join(f"{n},x\n" for n in ids))).ids("user")) == ids


def test_missing_value_markers_as_ids(save_file, get_edge_weights):
    path = save_file("user,item\nNA,a\nnull,a\nb,none\nb,a\n")
    with pytest.warns(tm.TwomodeWarning, match="3 rows.*missing="):
        assert tm.read(path).n_edges == 4
    graph = tm.read(path, missing=["NA", "null", "none"])
    assert (get_edge_weights(graph), graph.shape) == ({("b", "a"): 1}, (1, 1))
    assert "skipped 3 rows" in graph.account


def test_row_that_is_skipped_as_missing_needs_no_weight(save_file, get_edge_weights):
    path = save_file("user,item,n\nx,y,1\nNA,y,NA\nx, NA,\n")
    assert get_edge_weights(tm.read(path, weight="n", missing="NA")) == {("x", "y"): 1}
    with pytest.raises(tm.InputError, match="line 3: the weight 'NA'"):
        tm.read(path, weight="n")


def test_blank_ids_are_counted_and_never_nodes(save_file):
    graph = tm.read(save_file('user,item,n\n,a,1\nb, ,\n"",c,2\nd,e,3\n'), weight="n")
    assert graph.shape == (1, 1)
    assert "skipped 3 rows with a blank id" in graph.account


@pytest.mark.parametrize(
    ("sep", "cell", "decimal", "value"),
    [
        (";", "7,5", None, 7.5),
        (";", "7.5", None, 7.5),
        (";", "1.200,5", None, 1200.5),
        (";", "1,200", ",", 1.2),
        (";", "1.200", ",", 1200),
        (",", '"1,200"', ".", 1200),
        (",", "1.200", None, 1.2),
        (",", " \u22121e3", None, -1000),
        (";", "1,200", None, None),
        (";", "1.200", None, None),
        (",", '"1,200"', None, None),
        (",", '"7,5"', ".", None),
        (";", "7.5", ",", None),
        (",", "7,5", None, None),
    ],
)
def test_weight_is_parsed_or_rejected(save_file, get_edge_weights, sep, cell, decimal, value):
    path = save_file(f"user,item,n\na,b,2\nc,d,{{}}\n".replace(",", sep).format(cell))  # noqa: F541
    if value is None:
        with pytest.raises(tm.InputError, match=r"line 3.*decimal"):
            tm.read(path, weight="n", decimal=decimal)
    else:
        assert get_edge_weights(tm.read(path, weight="n", decimal=decimal)) == {
            ("a", "b"): 2,
            ("c", "d"): value,
        }


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,b,", "blank"),
        ("a,b,n/a", "'n/a'"),
        ("a,b,inf", "'inf'"),
        ("a,b,nan", "'nan'"),
        ("a,b,1,2", "found 4: 'a,b,1,2'"),
        ("a,b", "found 2"),
        ('a,"b,1\nc,d,1', "quote"),
        ('a,b,"1\nc,d,"1"', "quote"),
    ],
)
@pytest.mark.parametrize("above", ["", '\n"x\ny",z,1\n', MULTI_BLOCK_ROWS], ids=["top", "uneven", "deep"])
def test_invalid_row_error_reports_its_line(save_file, row, message, above):
    path = save_file(f"user,item,n\ne,f,1\n{above}{row}\ng,h,1\n")
    with pytest.raises(tm.InputError, match=rf"in\.csv, line {above.count(chr(10)) + 3:,}: .*{message}"):
        tm.read(path, weight="n")


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
@pytest.mark.parametrize(
    ("row", "message"), [("a,b,x", "'x'"), ("a,b", "found 2"), ("Zo\xeb,b,1", "encoding option")]
)
def test_error_line_number_with_any_line_ending(save_file, ending, row, message):
    text = f"Sales\n\nuser,item,n\n{MULTI_BLOCK_ROWS}{row}\n".replace("\n", ending)
    with pytest.raises(tm.InputError, match=f"line 300,004: .*{message}"):
        tm.read(save_file(text.encode("cp1252")), weight="n")


def test_id_column_stays_text_when_also_weight(save_file, get_edge_weights):
    assert get_edge_weights(tm.read(save_file("user,size\na,007\n"), right="size", weight="size")) == {
        ("a", "007"): 7
    }


def test_negative_weights(save_file, get_edge_weights):
    path = save_file("user,item,n\na,x,5\na,x,-2\nb,x,-1\n")
    graph = tm.read(path, weight="n")
    assert get_edge_weights(graph) == {("a", "x"): 3, ("b", "x"): -1}
    with pytest.raises(tm.InputError, match=r"\('b', 'x'\).*min_weight="):
        graph.reweight("log")
    assert get_edge_weights(tm.read(path, weight="n", drop_negative=True)) == {("a", "x"): 5}
    with pytest.raises(tm.InputError, match="weight option"):
        tm.read(path, drop_negative=True)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", "300,002"), ("utf-16", "1"), ("utf-16-le", "1")])
def test_other_encodings(save_file, encoding, line):
    path = save_file(f"user,item,n\n{MULTI_BLOCK_ROWS}Zoë,i1,1\n".encode(encoding))
    with pytest.raises(tm.InputError, match=f"line {line}: .*encoding option"):
        tm.read(path)
    assert "Zoë" in tm.read(path, encoding=encoding).ids("user")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n,,\n", {}, "is empty"),
        ("user,item\n", {}, "header.*no rows"),
        ("user,item\n,a\n", {}, "no rows with two ids"),
        ("Ava Li\nBo Yu\n", {}, "sep option"),
        ("plant,bee,fly,ant\nrose,0,2,1\nlily,3,0,0\n", {}, "layout='matrix'"),
        (CLEAN, {"left": "custmer"}, "Did you mean 'customer'.*'store', 'visits'"),
        (CLEAN, {"left": 0}, "start at 1"),
        (CLEAN, {"left": 1, "right": "customer"}, "left and right are both"),
        ("a,a,b\n1,2,3\n", {"left": "a"}, "position: 1 or 2"),
        (CLEAN, {"encoding": "klingon"}, "is not a known encoding"),
        (CLEAN, {"sheet": "May"}, "only to workbook"),
        (CLEAN, {"layout": "basket"}, "Did you mean 'baskets'"),
        (gzip.compress(MULTI_BLOCK_ROWS.encode())[:-900], {}, "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_reports_the_cause(save_file, content, options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.read(save_file(content), **options)


def test_unspecified_side_uses_the_first_unused_column(save_file):
    assert tm.read(save_file(CLEAN), left="store").sides == ("store", "customer")


def test_special_characters_in_names_are_literal(save_file, get_edge_weights):
    path = save_file('"a""; DROP TABLE t;--",[b]\n\'); --,*\n', name="it's [1]*.csv")
    assert get_edge_weights(tm.read(str(path), left='a"; DROP TABLE t;--', right="[b]")) == {
        ("'); --", "*"): 1
    }


def test_several_files(save_file, get_edge_weights, tmp_path):
    save_file("user,item\na,x\n", "1.csv"), save_file("Item;User\nx;a\ny;b\n", "2.csv")
    assert get_edge_weights(tm.read(tmp_path / "*.csv")) == {("a", "x"): 2, ("b", "y"): 1}
    with pytest.raises(tm.InputError, match=r"one header\. If .*left_attributes"):
        tm.read([tmp_path / "1.csv", save_file(CLEAN)])
    with pytest.raises(tm.InputError, match=r"no file.*Did you mean 'in.csv'"):
        tm.read(tmp_path / "inn.csv")


ids = st.text(' ab,;"\n\té#', min_size=1, max_size=5).map(str.strip).filter(bool)


@given(st.lists(st.tuples(ids, ids, st.integers(1, 5)), min_size=1), st.sampled_from(",;\t|"))
@example([(",\n;", ",", 1)], ";")
def test_reads_what_the_csv_module_writes(rows, sep):
    text, expected = io.StringIO(), Counter()
    csv.writer(text, delimiter=sep).writerows([("user", "item", "n"), *rows])
    for u, v, weight in rows:
        expected[u, v] += weight
    graph = tm.read(io.StringIO(text.getvalue()), weight="n", explode=False)
    assert {(u, v): w for u, v, w in graph.to_pandas().itertuples(index=False)} == dict(expected)


@pytest.mark.parametrize("name", ["Ava", '"Li, Ava"'])
def test_empty_lines_are_not_rows_but_keep_their_numbers(save_file, name):
    text = f"user,item,n\r\r\n{name},tea,1\r\r\nBo,jam,2\r\r\n"
    assert tm.read(save_file(text), weight="n").account == "Read 2 rows: 2 user x 2 item, 2 edges."
    with pytest.raises(tm.InputError, match="line 7: the weight 'x'"):
        tm.read(save_file(text + "Cy,tea,x"), weight="n")


def test_a_file_with_only_the_header_of_the_others_is_skipped(tmp_path):
    for name, text in {"1": "user,item\n", "2": "user,item\nAva,tea\n", "3": "item,user\n"}.items():
        (tmp_path / f"day{name}.csv").write_text(text)
    assert tm.read(tmp_path / "day*.csv").n_edges == 1
    (tmp_path / "day4.csv").write_text("Zoe,jam\n")
    with pytest.raises(tm.InputError, match="day4"):
        tm.read(tmp_path / "day*.csv", left="user")
