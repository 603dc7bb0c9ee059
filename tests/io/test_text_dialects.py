"""Quoting, comments, titles, declared weights and archives in delimited text."""

import csv
import gzip
import io
import zipfile

import networkx as nx
import pytest

import twomode as tm
from twomode.io.input_files import BLOCK_SIZE
from twomode.io.text.quoting import has_irregular_quotes

pytestmark = pytest.mark.filterwarnings("error")

VISITS = {("oak", "moth"): 4, ("oak", "ant"): 1, ("elm", "moth"): 2}
VISITS_CSV = "tree,insect,weight\noak,moth,4\noak,ant,1\nelm,moth,2\n"


@pytest.mark.parametrize("sep", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("quote", ['"', ""])
def test_r_write_table_with_row_names(save_file, get_edge_weights, sep, quote):
    text = "'tree' 'insect' 'n'\n'1' 'oak' 'moth' 4\n'2' 'oak' 'ant' 1\n'3' 'elm' 'moth' 2\n"
    path = save_file(text.replace(" ", sep).replace("'", quote), "in.csv" if quote else "in.txt")
    assert get_edge_weights(tm.read(path, weight="n")) == VISITS
    assert tm.read(path).sides == ("tree", "insect")


@pytest.mark.parametrize("sep", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("title", ['on "lean" cafés; a study', '5"', '"a", b', '"Go"', 'a\\b "c"\nd'])
def test_backslash_escaped_quotes(save_file, get_edge_weights, sep, title):
    rows = [("paper", "title"), ("p1", title), ("p2", "Bees")]
    text = "".join(sep.join('"{}"'.format(cell.replace('"', '\\"')) for cell in row) + "\n" for row in rows)
    assert set(get_edge_weights(tm.read(save_file(text)))) == set(rows[1:])


@pytest.mark.parametrize("item", ["C:\\tmp\\", 'a\\"b', "a\rb", "a\r\nb", "a\nb", 'a" ,b', '" \nb'])
def test_quoted_id_is_unchanged(save_file, get_edge_weights, item):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([("user", "item"), ("a", item), ("b", "x")])
    assert set(get_edge_weights(tm.read(save_file(text.getvalue())))) == {("a", item), ("b", "x")}


def test_literal_quotes_do_not_affect_other_cells(save_file, get_edge_weights):
    graph = tm.read(save_file('user,item\n"Li, Ann","Heroes" (1977)\n'))
    assert set(get_edge_weights(graph)) == {("Li, Ann", '"Heroes" (1977)')}


@pytest.mark.parametrize("header", ["PT\tAU\tTI\tUT", "type\tauthor\ttitle\tid"])
@pytest.mark.parametrize("last_title", ['Nails of 2"', "Nails", '"Nails'])
def test_tsv_with_an_open_quote_keeps_every_row(save_file, get_edge_weights, header, last_title):
    titles = {"W1": '"Moss on walls', "W2": "Ferns", "W3": last_title}
    text = header + "\n" + "".join(f"J\tLi, A\t{title}\t{key}\n" for key, title in titles.items())
    assert set(get_edge_weights(tm.read(save_file(text, "in.txt"), left=4, right=3))) == set(titles.items())


def test_literal_quote_and_multiline_cells_across_blocks(save_file, get_edge_weights):
    note = "\n".join(["x" * 50] * 40)
    row_count = 2 * BLOCK_SIZE // len(note)
    text = 'user,item,note\na,12" pipe,\n' + "".join(f'u{n},tap,"{note}"\n' for n in range(row_count))
    expected = {("a", '12" pipe'), *((f"u{n}", "tap") for n in range(row_count))}
    assert set(get_edge_weights(tm.read(save_file(text)))) == expected


def test_backslash_escapes_in_multiline_cells_across_blocks(save_file):
    note = "\n".join(['say \\"hi\\" ' * 5] * 40)
    row_count = 2 * BLOCK_SIZE // len(note)
    text = "user,item,note\n" + "".join(f'u{n},tap,"{note}"\n' for n in range(row_count))
    assert tm.read(save_file(text)).shape == (row_count, 1)


def test_long_cell_leaves_the_csv_field_size_limit_unchanged(save_file):
    limit = csv.field_size_limit()
    assert tm.read(save_file(f'user,item,note\na,b,"{"x" * 2 * limit}\ny"\n')).n_edges == 1
    assert csv.field_size_limit() == limit


def test_first_row_that_ends_in_column_names_is_data(save_file):
    assert tm.read(save_file("Red Hat Group,The Bee Movie\nAlex,The Bee Movie\n")).n_edges == 2
    with pytest.warns(tm.TwomodeWarning, match="Red Hat Group.*header=False"):
        tm.read(save_file("Red Hat Group,The Bee Movie\nAlex,Up\n"))


def test_leading_hash_line_is_a_row_or_a_counted_comment(save_file):
    assert tm.read(save_file("# of Pets,ann\nAge,ann\n"), header=False).n_edges == 2
    assert tm.read(save_file("# of Pets,name\n2,ann\n"), left="# of Pets").n_edges == 1
    assert "skipped 1 comment line" in tm.read(save_file("# of Pets,bo\nAge,ann\n"), header=False).account
    with pytest.warns(tm.TwomodeWarning, match="1 comment line"):
        tm.read(save_file("# 2 pencil,ink\ntea,jam\n"), layout="baskets")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("out.a", "% bip posweighted\n% 2 2 1\n1 1 5 1300000000\n2 1 3 1300000001\n", [5, 3]),
        ("out.a", "% bip unweighted\n1\t1\n2\t1\n", [1, 1]),
        ("out.a", "% bip positive\n1\t1\n2\t1\n", [1, 1]),
        ("a.txt", "# From\tTo\tWeight\n1\t1\t5\n2\t1\t3\n", [5, 3]),
        ("a.txt", "# From\tTo\tTime\n1\t1\t5\n2\t1\t3\n", [1, 1]),
        ("a.weighted.edgelist", "1 1 5.0\n2 1 3.0\n", [5, 3]),
    ],
)
def test_declared_weights(save_file, get_edge_weights, name, text, expected):
    assert list(get_edge_weights(tm.read(save_file(text, name))).values()) == expected
    assert list(get_edge_weights(tm.read(save_file(text, name), weight=False)).values()) == [1, 1]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkx_edge_data(tmp_path, get_edge_weights, delimiter):
    graph = nx.DiGraph([(*pair, {"kind": "a, b", "weight": weight}) for pair, weight in VISITS.items()])
    nx.write_edgelist(graph, tmp_path / "g.txt", delimiter=delimiter)
    assert get_edge_weights(tm.read(tmp_path / "g.txt")) == VISITS


@pytest.mark.parametrize(
    "text",
    [
        "May baskets\n\ntea,jam\ntea\n",
        "Baskets, May 2024,\nShop 12,\n,\ntea,jam\ntea,\n",
        "Baskets sold in May\ntea,jam\ntea\n",
        "May baskets\n1 2\n1\n",
    ],
)
def test_title_above_baskets_is_skipped(save_file, text):
    with pytest.warns(tm.TwomodeWarning, match="title.*skip=0"):
        graph = tm.read(save_file(text), layout="baskets")
    assert (graph.shape, graph.n_edges) == ((2, 2), 3)


@pytest.mark.parametrize(
    ("text", "skip"),
    [("rye bread\ntea,jam\ntea\n", None), ("oat milk\n\ntea,oat milk\ntea\n", None), ("a b\n\nc,d\nc\n", 0)],
)
def test_first_basket_of_one_item_is_kept(save_file, text, skip):
    assert tm.read(save_file(text), layout="baskets", skip=skip).shape[0] == 3


@pytest.mark.parametrize("layout", ["matrix", "baskets"])
def test_escaped_formulas_are_restored(save_file, layout):
    assert "=a" in tm.read(save_file(",'=a,b\nr,1,0\n"), layout=layout, right="item").ids("item")


def create_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "members",
    [
        {"v.csv": VISITS_CSV},
        {"d/": "", "d/v.csv": VISITS_CSV, "d/README.txt": "x", "__MACOSX/d/._v.csv": "x"},
        {"v.csv.gz": gzip.compress(VISITS_CSV.encode())},
    ],
)
def test_zip_with_one_table(save_file, get_edge_weights, members):
    path = save_file(create_zip(members), "v.zip")
    assert (
        get_edge_weights(tm.read(path)) == get_edge_weights(tm.read(io.BytesIO(path.read_bytes()))) == VISITS
    )
    assert tm.read(path).sources == (path.resolve(),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (create_zip({"a.csv": VISITS_CSV, "b.csv": VISITS_CSV}), "has 2: 'a.csv', 'b.csv'"),
        (create_zip({}), "has 0"),
        (create_zip({"a.csv": VISITS_CSV})[:-30], "as a zip archive"),
    ],
    ids=["two tables", "empty", "truncated"],
)
def test_invalid_zip_is_an_error(save_file, content, message):
    with pytest.raises(tm.InputError, match=message):
        tm.read(save_file(content, "v.zip"))


@pytest.mark.parametrize(
    ("present", "absent"),
    [("x", ""), ("X", "-"), ("True", "False"), ("TRUE", "NA"), ("1", "nan"), ("yes", "no"), ("1", "#N/A")],
)
def test_matrix_marks_and_missing_cells(save_file, get_edge_weights, present, absent):
    graph = tm.read(save_file(f",a,b\nr,{present},{absent}\ns,{absent},{present}\n"), layout="matrix")
    assert get_edge_weights(graph) == {("r", "a"): 1, ("s", "b"): 1}


def test_matrix_account_counts_missing_cells(save_file):
    assert "skipped 2 missing cells" in tm.read(save_file(",a,b\nr,3,NA\ns,NA,2\n"), layout="matrix").account


@pytest.mark.parametrize("header", [None, False])
def test_unlabeled_matrix_is_numbered(save_file, get_edge_weights, header):
    graph = tm.read(save_file("0 2 0\n1 0 0\n0 0 3\n", "m.txt"), layout="matrix", header=header)
    assert get_edge_weights(graph) == {("1", "2"): 2, ("2", "1"): 1, ("3", "3"): 3}


def test_numeric_matrix_that_may_have_labels_warns(save_file, get_edge_weights):
    path = save_file("9,7,8\n5,2,0\n6,0,4\n")
    with pytest.warns(tm.TwomodeWarning, match="without labels.*header=True"):
        assert tm.read(path, layout="matrix").shape == (3, 3)
    assert get_edge_weights(tm.read(path, layout="matrix", header=True)) == {("5", "7"): 2, ("6", "8"): 4}
    assert tm.read(path, layout="matrix", header=False).shape == (3, 2)


@pytest.mark.parametrize("cells", ["1,0\n1,1\n0,1\n", "True,False\nTrue,True\nFalse,True\n", "x,\nx,x\n,x\n"])
def test_one_hot_table_as_a_matrix(save_file, get_edge_weights, cells):
    graph = tm.read(save_file("tea,jam\n" + cells), layout="matrix")
    assert set(get_edge_weights(graph)) == {("1", "tea"), ("2", "tea"), ("2", "jam"), ("3", "jam")}


@pytest.mark.parametrize("corner", ["", "user"])
def test_repeated_index_is_not_read_as_matrix_cells(save_file, corner):
    with pytest.raises(tm.InputError, match="distinct row labels"):
        tm.read(save_file(f"{corner},a,b\n0,1,0\n1,0,1\n0,1,1\n"), layout="matrix")


def test_matrix_of_counts_without_row_labels_warns(save_file):
    with pytest.warns(tm.TwomodeWarning, match="'bee'.*as cells"):
        assert tm.read(save_file("bee,fly\n0,2\n5,0\n0,1\n"), layout="matrix").shape == (3, 2)


def test_web_of_life_abundances_are_not_nodes(save_file, get_edge_weights):
    graph = tm.read(
        save_file('"",Abundance","a","b"\nAbundance",,8,9\n"r",5,3,0\n"s",6,0,2\n'), layout="matrix"
    )
    assert (get_edge_weights(graph), graph.shape) == ({("r", "a"): 3, ("s", "b"): 2}, (2, 2))


@pytest.mark.parametrize("quoted_count", [0, 3, 500])
@pytest.mark.parametrize(("last_line", "expected"), [('a,"b"', False), ('a,"b" c', True), ('a,"b\nc"', True)])
def test_irregular_quotes_are_found_among_few_or_many_quoted_lines(quoted_count, last_line, expected):
    text = "x,y\n" * 50 + '"x","y, ""z"""\r\nx,y\n' * quoted_count + last_line + "\n"
    assert has_irregular_quotes(text.encode(), ",") == expected
