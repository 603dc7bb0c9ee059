"""Zero and negative edges, selection, merging and transposition, against dense NumPy and pandas."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import twomode as tm
from twomode.graph import Bipartite
from twomode.graph.weighting import SCHEMES

shapes = array_shapes(min_dims=2, max_dims=2, max_side=5)
count_matrices = arrays(np.int8, shapes, elements=st.integers(0, 3))
signed_matrices = arrays(np.int8, shapes, elements=st.integers(-2, 3))


def build_from_long_table(matrix):
    return Bipartite.from_edges([(row, col, weight) for (row, col), weight in np.ndenumerate(matrix)])


def get_edges(graph):
    return {(u, v): weight for u, v, weight in graph.to_pandas().itertuples(index=False)}


@given(signed_matrices)
def test_long_table_equals_its_matrix(matrix):
    graph, expected = build_from_long_table(matrix), Bipartite.from_matrix(matrix)
    assert (graph.summary, graph._repr_html_()) == (expected.summary, expected._repr_html_())
    assert graph.n_edges == graph.to_scipy().nnz == np.count_nonzero(matrix)
    assert graph.to_networkx().number_of_edges() == graph.n_edges
    assert get_edges(graph) == get_edges(expected)
    assert graph.biadjacency.nnz == matrix.size


@given(signed_matrices, st.integers(0, 3))
def test_only_positive_edges_count_as_neighbors(matrix, min_degree):
    graph = build_from_long_table(matrix)
    for side, axis in (("left", 1), ("right", 0)):
        degrees = (matrix > 0).sum(axis)
        assert graph.degrees(side).tolist() == degrees.tolist()
        assert list(graph.filter(side, min_degree).ids(side)) == list(np.flatnonzero(degrees >= min_degree))
    assert np.array_equal(graph.reweight("binary").to_scipy().toarray(), matrix > 0)


@given(count_matrices, st.sampled_from(sorted(SCHEMES.keys() - {"center"})))
def test_reweighting_ignores_zero_pairs_and_isolated_nodes(matrix, scheme):
    edges = [(row, col, weight) for (row, col), weight in np.ndenumerate(matrix) if weight]
    reweighted = build_from_long_table(matrix).reweight(scheme)
    assert get_edges(reweighted) == pytest.approx(get_edges(Bipartite.from_edges(edges).reweight(scheme)))
    assert reweighted.biadjacency.nnz == matrix.size


def test_refund_cancels_despite_rounding():
    rows = [("a", "x", 0.1), ("a", "x", 0.2), ("a", "x", -0.3), ("b", "x", 1e-300), ("c", "x", 1e12 + 1)]
    assert get_edges(Bipartite.from_edges([*rows, ("c", "x", -1e12)])) == {("b", "x"): 1e-300, ("c", "x"): 1}


def test_min_weight_keeps_rca_of_exactly_one():
    graph = Bipartite.from_matrix(np.outer(*np.random.default_rng(0).random((2, 6)))).reweight("rca")
    assert graph.to_scipy().data.min() < 1
    assert (graph.filter(min_weight=1).n_edges, graph.filter(min_weight=1 + 1e-9).n_edges) == (36, 0)


@pytest.mark.parametrize("step", [lambda g: g.filter(min_weight=2), lambda g: g.reweight("rca")])
def test_steps_that_read_weights_report_an_unused_column(step):
    table = pd.DataFrame({"user": ["a", "b"], "item": ["x", "x"], "quantity": [2, 5]})
    with pytest.raises(tm.InputError, match="column 'quantity'"):
        step(tm.read(table).filter("item", min_degree=1).swap_sides())
    for graph in (tm.read(table, weight=False), tm.read(table).reweight("binary")):
        assert step(graph).shape == (2, 1)


def test_masked_cells_are_not_edges():
    matrix = np.ma.masked_invalid([[1.0, np.nan], [2.0, 9.0]])
    matrix[1, 1] = np.ma.masked
    assert get_edges(Bipartite.from_matrix(matrix)) == {(0, 0): 1, (1, 0): 2}


@pytest.mark.parametrize(
    "edges", [pd.DataFrame({"Weight": [3], "u": [1], "v": [2], "year": [2020]}), Counter({(1, 2): 3})]
)
def test_from_edges_uses_declared_weights(edges):
    assert get_edges(Bipartite.from_edges(edges)) == {(1, 2): 3}


@given(signed_matrices, st.sets(st.integers(0, 6)), st.booleans(), st.integers(0, 1))
def test_select_nodes_equals_indexing(matrix, ids, invert, axis):
    graph = Bipartite.from_matrix(matrix)
    selected = graph.select_nodes(graph.sides[axis], ids, invert=invert, ignore_unknown=True)
    expected = [index for index in range(matrix.shape[axis]) if (index in ids) != invert]
    assert list(selected.ids(graph.sides[axis])) == expected
    assert np.array_equal(selected.to_scipy().toarray(), matrix.take(np.array(expected, int), axis))


def test_select_nodes_rejects_unknown_ids_and_masks():
    graph = tm.datasets.shoppers()
    with pytest.raises(tm.UnknownIdError, match="Did you mean 'Ava'"):
        graph.select_nodes("customer", ["Avaa"])
    with pytest.raises(tm.InputError, match="Boolean mask"):
        graph.select_nodes("customer", graph.degrees("customer") > 3)


@given(signed_matrices, st.lists(st.integers(0, 6), min_size=1, max_size=5), st.booleans())
def test_merge_nodes_equals_groupby(matrix, targets, is_left):
    mapping = dict(enumerate(targets))
    graph = build_from_long_table(matrix if is_left else matrix.T)
    merged = graph.merge_nodes("left" if is_left else "right", mapping)
    merged = merged if is_left else merged.swap_sides()
    expected = pd.DataFrame(matrix).rename(index=mapping).groupby(level=0).sum()
    assert list(merged.ids("left")) == list(expected.index)
    assert np.array_equal(merged.to_scipy().toarray(), expected)


@pytest.fixture
def sales():
    graph = Bipartite.from_edges([("a", 1, 2), ("a", 2, 3), ("b", 3, 1)], right="item")
    attributes = {"kind": ["tea", "tea", "jam"], "aisle": [4, 4, 7], "price": [1.5, 2.5, 3.5]}
    return graph.with_attributes("item", pd.DataFrame({"item": [1, 2, 3], **attributes}))


@pytest.mark.parametrize(
    "mapping",
    [
        "kind",
        {1: "tea", 2: "tea", 3: "jam", 9: "oil"},
        pd.Series(["tea", "tea", "jam"], [1, 2, 3], dtype="category"),
        pd.DataFrame({"code": ["1", "2", "3", "3"], "kind": ["tea", "tea", "jam", "jam"]}),
        pd.DataFrame({"kind": ["tea", "tea", "jam"], "code": [1, 2, 3]}),
    ],
)
def test_merge_nodes_accepts_every_form_of_mapping(sales, mapping):
    merged = sales.merge_nodes("item", mapping)
    assert get_edges(merged) == {("a", "tea"): 5, ("b", "jam"): 1}
    assert merged.right.to_records() == [
        {"kind": "jam", "aisle": 7, "price": 3.5},
        {"kind": "tea", "aisle": 4},
    ]


def test_synonym_takes_the_surviving_nodes_attributes(sales):
    merged = sales.merge_nodes("item", pd.DataFrame({"variant": [1, 3], "item": [2, None]}), duplicates="max")
    assert get_edges(merged) == {("a", 2): 3, ("b", 3): 1}
    assert merged.ids("item").dtype.kind == "i"
    assert merged.attributes("item").loc[2, "price"] == 2.5


def test_nodes_without_the_attribute_keep_their_ids(sales):
    with pytest.warns(tm.TwomodeWarning, match="1 of 3 item nodes, such as '3'"):
        merged = sales.with_attributes("item", {"tag": {1: "hot", 2: "hot"}}).merge_nodes("item", "tag")
    assert list(merged.ids("item")) == ["3", "hot"]
    with pytest.raises(tm.InputError, match="item 3 has no 'tag'"):
        sales.with_attributes("item", {"tag": {1: 3, 2: 3}}).merge_nodes("item", "tag")


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("knd", "Did you mean 'kind'"),
        ({"x": "y"}, "No id in mapping"),
        ({1: ["x", "y"]}, "one hashable id"),
        (pd.DataFrame({"old": [1, 1], "new": ["x", "y"]}), "more than one new id"),
        (pd.DataFrame({"old": [1], "new": [2], "note": [3]}), "must have 2 columns"),
        (5, "mapping must be a dataframe"),
    ],
)
def test_merge_nodes_rejects_invalid_mappings(sales, mapping, message):
    with pytest.raises(tm.InputError, match=message):
        sales.merge_nodes("item", mapping)


def test_swap_sides_transposes(sales):
    swapped = sales.swap_sides()
    assert (swapped.sides, swapped.swap_sides().sides) == (("item", "right"), sales.sides)
    assert np.array_equal(swapped.to_scipy().toarray(), sales.to_scipy().toarray().T)
    assert swapped.attributes("left").equals(sales.attributes("item"))


@pytest.mark.parametrize("library", ["networkx", "multigraph", "igraph"])
def test_graph_constructors_choose_the_weight_attribute(library):
    def convert(attributes, **keywords):
        source = (nx.MultiGraph if library == "multigraph" else nx.Graph)([(0, 1, attributes)])
        if library != "igraph":
            return Bipartite.from_networkx(source, [0], **keywords)
        return Bipartite.from_igraph(
            pytest.importorskip("igraph").Graph.from_networkx(source), [0], **keywords
        )

    assert get_edges(convert({"Weight": 3})) == get_edges(convert({"n": 3}, weight="n")) == {(0, 1): 3}
    assert convert({"weight": 3, "n": 2}, weight=False).filter(min_weight=2).n_edges == 0
    with pytest.raises(tm.InputError, match="numeric column 'visits'"):
        convert({"visits": 3, "note": "x"}).filter(min_weight=2)
    with pytest.raises(tm.InputError, match="Did you mean 'visits'"):
        convert({"visits": 3}, weight="vists")
