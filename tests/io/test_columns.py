"""Choosing the id and weight columns of a table, and rejecting other layouts."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import twomode as tm
from twomode.runtime import use_flags

pytestmark = pytest.mark.filterwarnings("error")

WEIGHTED = {("a", "x"): 5, ("a", "y"): 1, ("b", "x"): 3}
UNWEIGHTED = dict.fromkeys(WEIGHTED, 1)
FRAME = pd.DataFrame({"plant": ["a", "a", "b"], "visitor": ["x", "y", "x"], "n": [5, 1, 3]})


@pytest.mark.parametrize("name", ["weight", "Weight", " WEIGHT"])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [0, 2, 1]])
def test_column_named_weight_is_the_default(save_file, get_edge_weights, name, order):
    frame = FRAME.rename(columns={"n": name}).iloc[:, order]
    for source in (frame, save_file(frame.to_csv(index=False))):
        assert get_edge_weights(tm.read(source)) == WEIGHTED
        graph = tm.read(source, weight=False)
        assert (get_edge_weights(graph), graph.unused_numeric_columns) == (UNWEIGHTED, ())


@pytest.mark.parametrize("sides", [("user", "item"), ("weight", "item"), ("user", "Weight")])
def test_to_pandas_round_trip_keeps_weights(get_edge_weights, sides):
    graph = tm.read(FRAME.set_axis([*sides, "n"], axis=1), left=1, right=2, weight="n")
    assert get_edge_weights(tm.read(graph.to_pandas())) == WEIGHTED


def test_weight_column_with_another_role_is_not_the_default(get_edge_weights):
    assert get_edge_weights(tm.read({"person": ["a"], "weight": [70]})) == {("a", 70): 1}
    frame = FRAME.rename(columns={"n": "weight"})
    assert get_edge_weights(tm.read(frame, right_attributes="weight")) == UNWEIGHTED


def test_invalid_default_weight_names_the_option(save_file):
    with pytest.raises(tm.InputError, match=r"line 2: the weight 'heavy'.*weight=False"):
        tm.read(save_file("user,item,weight\na,x,heavy\n"))


def test_files_with_and_without_weights_are_rejected(save_file):
    paths = [save_file("user,item,weight\na,x,2\n", "1.csv"), save_file("user,item\nb,x\n", "2.csv")]
    with pytest.raises(tm.InputError, match=r"1\.csv has a weight column, but .*2\.csv has none"):
        tm.read(paths)
    assert tm.read(paths, weight=False).n_edges == 2


def test_weight_false_ignores_matrix_cells(save_file, get_edge_weights):
    assert (
        get_edge_weights(tm.read(save_file(",x,y\na,5,1\nb,3,0\n"), layout="matrix", weight=False))
        == UNWEIGHTED
    )


@pytest.mark.parametrize(
    ("text", "keyword", "flag"),
    [
        ("user,item,weight\nann,tea,heavy\n", "weight=False", "--no-weight"),
        ("plant,bee,fly,ant\nrose,0,2,1\nlily,3,0,0\n", "layout='matrix'", "--layout matrix"),
    ],
)
def test_error_names_option_in_callers_terms(save_file, text, keyword, flag):
    with pytest.raises(tm.InputError, match=keyword) as python_error:
        tm.read(save_file(text))
    assert flag not in str(python_error.value)
    flags = {"layout": "--layout", "weight=False": "--no-weight"}
    with use_flags(flags), pytest.raises(tm.InputError, match=flag) as command_error:
        tm.read(save_file(text))
    assert keyword not in str(command_error.value)


def test_account_counts_zero_weights():
    assert "2 edges; 1 pair of weight 0" in tm.read(FRAME.assign(weight=[1, 0, 2])).account


def test_unused_numeric_columns_are_recorded(save_file):
    path = save_file(FRAME.assign(note="seen", price=[0.5, None, 2]).to_csv())
    assert tm.read(path).unused_numeric_columns == ("n", "price")
    assert tm.read(path, right_attributes="price").unused_numeric_columns == ("n",)
    assert tm.read(path, weight="n").unused_numeric_columns == ()


@pytest.mark.parametrize("kind", [pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal128(20, 4)])
def test_decimal_weight_is_correctly_rounded(get_edge_weights, kind):
    table = pa.table({"u": ["a"], "v": ["x"], "weight": pa.array([Decimal("0.35")], kind)})
    assert get_edge_weights(tm.read(table)) == {("a", "x"): 0.35}


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "X", "...1", "index"])
@pytest.mark.parametrize("options", [{}, {"weight": "n"}, {"left": "plant"}, {"right": "visitor"}])
def test_saved_index_is_never_a_side(save_file, name, options):
    frame = FRAME.set_axis([1, 2, 7]).rename_axis(name)
    for source in (save_file(frame.to_csv()), frame.reset_index(names=[name])):
        graph = tm.read(source, header=True, **options)
        assert (graph.sides, graph.shape) == (("plant", "visitor"), (2, 2))
        assert "skipped the saved index in column 1" in graph.account


def test_index_saved_twice_is_skipped(save_file):
    assert tm.read(save_file(pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv())).sides == ("plant", "visitor")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",item\n0,x\n1,y\n", {"right": "item"}),
        (",item,n\n0,x,2\n1,y,3\n", {"weight": "n"}),
        (",item,shop\nann,x,s\nbo,y,s\n", {"right": "item"}),
    ],
)
def test_ambiguous_unnamed_column_needs_left(save_file, text, options):
    with pytest.raises(tm.InputError, match=r"saved index.*left=1"):
        tm.read(save_file(text), **options)
    assert tm.read(save_file(text), left=1, **options).shape == (2, 2)


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("rye,oil,fig\noil,ham,\nfig,,\nrye,ham,oil\n", "baskets"),
        ("4,7,9,12\n7,9,,\n12,,,\n9,4,7,\n", "baskets"),
        ("rye,oil,fig\n1,0,1\n1,1,0\n0,1,0\n", "one-hot"),
        ("rye,oil,fig\nTrue,False,True\nTrue,True,False\n", "one-hot"),
        ("id,rye,oil,fig\n1,True,False,True\n2,True,True,False\n", "wide matrix"),
        ("who,golf,judo,polo\nAnn,x,,x\nBo,,x,\n", "wide matrix"),
        ("0 1 1\n1 1 0\n0 0 1\n", "binary matrix"),
        ("9 0 2 4\n3 6 0 1\n0 8 5 0\n", "without row labels"),
        ("0.5 0.1 0.7\n0.2 0.9 0.4\n", "without row labels"),
    ],
)
def test_error_suggests_detected_layout(save_file, text, layout):
    path = save_file(text, "in.txt")
    with pytest.raises(tm.InputError, match=f"{layout}.*layout="):
        tm.read(path)
    assert tm.read(path, left=1, right=2, header=False).n_edges


@pytest.mark.parametrize(
    "text",
    [
        "0 0 1\n0 1 1\n1 0 1\n",
        "0 0 5 881250949\n0 1 0 881250950\n1 0 3 881250951\n",
        "1,2,\n1,3,2\n2,3,1\n",
        "who,what,note\nann,tea,gift\nann,jam,\nbo,tea,\n",
        "user,item,clicked\n0,0,1\n0,1,0\n1,0,1\n",
    ],
)
def test_edge_list_is_not_mistaken_for_another_layout(save_file, text):
    assert tm.read(save_file(text, "in.txt"), header=text[0].isalpha()).n_edges == 3


@pytest.mark.parametrize("layout", ["baskets", "adjacency"])
def test_leading_item_count_is_not_an_id(save_file, get_edge_weights, layout):
    graph = tm.read(save_file("2 7 8\n1 7\n2 8 9\n", "in.dat"), layout=layout)
    assert set(get_edge_weights(graph)) == {(1, "7"), (1, "8"), (2, "7"), (3, "8"), (3, "9")}


def test_reversed_rows_are_reported_and_can_be_oriented(save_file, get_edge_weights):
    path = save_file("Source,Target,Weight\na,x,5\ny,a,1\nb,x,3\n")
    with pytest.warns(tm.TwomodeWarning, match="layout='undirected'"):
        tm.read(path)
    assert get_edge_weights(tm.read(path, layout="undirected")) == WEIGHTED


def test_one_mode_edge_list_is_not_undirected_bipartite(save_file):
    path = save_file("source,target\na,b\nb,c\nc,a\n")
    assert tm.read(path).shape == (3, 3)
    with pytest.raises(tm.InputError, match="odd length"):
        tm.read(path, layout="undirected")


@pytest.mark.parametrize("seed", range(10))
def test_undirected_layout_restores_a_minority_of_reversed_rows(get_edge_weights, seed):
    rng = np.random.default_rng(seed)
    pairs = [(f"u{u}", f"i{i}") for u in range(8) for i in range(6) if not u * i or rng.random() < 0.4]
    reversed_rows = set(rng.choice(len(pairs), len(pairs) // 3, replace=False))
    rows = [pair[::-1] if index in reversed_rows else pair for index, pair in enumerate(pairs)]
    frames = [pd.DataFrame(batch, columns=["from", "to"]) for batch in (rows[:5], rows[5:])]
    assert set(get_edge_weights(tm.read(frames, layout="undirected"))) == set(pairs)


def test_open_file_is_protected_from_overwriting(save_file):
    path = save_file("user,item\na,x\nb,x\n")
    with path.open("rb") as stream:
        graph = tm.read(stream)
    with pytest.raises(tm.InputError, match="is an input"):
        tm.project(graph, onto="user").write(path)
