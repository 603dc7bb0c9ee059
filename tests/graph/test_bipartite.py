"""The graph against plain dictionaries and dense NumPy."""

import math
import re
import statistics
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import twomode as tm
from twomode.graph import Bipartite, Nodes, build_graph, coordinates

triples = st.lists(
    st.tuples(st.sampled_from("abcde"), st.integers(0, 4), st.floats(0.125, 9)), min_size=1, max_size=30
)


def get_edges(graph):
    return {(u, v): w for u, v, w in graph.to_pandas().itertuples(index=False)}


@given(triples, st.sampled_from([("sum", math.fsum), ("max", max), ("mean", statistics.fmean)]), st.randoms())
def test_duplicates_merge_independently_of_order(rows, rule, random):
    grouped = defaultdict(list)
    for u, v, weight in rows:
        grouped[u, v].append(weight)
    graph = Bipartite.from_edges(rows, duplicates=rule[0])
    assert get_edges(graph) == pytest.approx({pair: rule[1](weights) for pair, weights in grouped.items()})
    shuffled = pd.DataFrame(random.sample(rows, len(rows)), columns=["left", "right", "w"])
    assert tm.read(shuffled, weight="w", duplicates=rule[0]).to_pandas().equals(graph.to_pandas())


def test_sides_have_their_own_ids():
    graph = Bipartite.from_edges([(7, 7), (7, 8)], left="customer", right="store")
    assert (graph.shape, graph.degrees("Customer ").to_dict()) == ((1, 2), {7: 2})
    with pytest.raises(tm.InputError, match=r"side='stor' is not a side\. Did you mean 'store'"):
        graph.ids("stor")


def test_ids_that_do_not_sort_keep_their_order():
    assert list(Bipartite.from_edges([("b", 0), (1, 0), (("a", 2), 0)]).ids("left")) == ["b", 1, ("a", 2)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "x"), ("a", "x")], r"\('a', 'x'\) is listed more than once"),
        (["ax"], r"edges\[0\] must be"),
        ([("a", None)], "has a missing id"),
        ([("a", "x", "heavy")], "not a number"),
        ([("a", "x", math.inf)], "finite"),
    ],
)
def test_from_edges_rejects_invalid_edges(rows, message):
    with pytest.raises(tm.InputError, match=message):
        Bipartite.from_edges(rows, duplicates="error")


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, sparse.coo_matrix, sparse.csc_array])
@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.int64])
def test_from_matrix_sorts_ids(convert, dtype):
    matrix = convert(np.array([[0, 2, 0], [3, 1, 0], [0, 0, 0]], dtype))
    graph = Bipartite.from_matrix(matrix, ["c", "a", "b"], ["z", "y", "x"])
    assert (get_edges(graph), graph.shape) == ({("c", "y"): 2, ("a", "z"): 3, ("a", "y"): 1}, (3, 3))
    assert sparse.coo_array(matrix).toarray().tolist() == [[0, 2, 0], [3, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
def test_from_matrix_shares_no_memory(dtype):
    repeated = sparse.csr_array((np.array([100, 0, 100], dtype), [1, 0, 1], [0, 3]), (1, 2))
    assert get_edges(Bipartite.from_matrix(repeated)) == {(0, 1): 200}
    assert (repeated.data.tolist(), repeated.indices.tolist()) == ([100, 0, 100], [1, 0, 1])
    matrix = sparse.csr_array(np.array([[0, 2], [3, 0]], dtype))
    graph = Bipartite.from_matrix(matrix)
    matrix.data[:], matrix.indices[:], matrix.indptr[:] = 9, 0, 0
    assert get_edges(graph) == {(0, 1): 2, (1, 0): 3}


def test_a_graph_cannot_be_changed_through_its_exports():
    graph = Bipartite.from_edges([("a", "x", 2)]).with_attributes("left", {"age": {"a": 3}})
    graph.to_scipy().data[:] = 9
    table = graph.to_pandas()
    table.loc[0] = "b", "y", 9
    table = graph.attributes("left")
    table.loc["a", "age"] = 9
    assert (get_edges(graph), graph.left.to_records()) == ({("a", "x"): 2}, [{"age": 3}])


@given(triples, st.integers(0, 1), st.integers(0, 3), st.integers(1, 4), st.floats(0, 9))
def test_filter_matches_reference(rows, side, low, high, min_weight):
    graph = Bipartite.from_edges(rows)
    kept_edges = {pair: weight for pair, weight in get_edges(graph).items() if weight >= min_weight}
    degrees = Counter(pair[side] for pair in kept_edges)
    kept = [node for node in graph.ids(graph.sides[side]) if low <= degrees[node] <= high]
    filtered = graph.filter(graph.sides[side], low, high, min_weight)
    assert get_edges(filtered) == {pair: weight for pair, weight in kept_edges.items() if pair[side] in kept}
    assert list(filtered.ids(graph.sides[side])) == kept
    assert filtered.shape[1 - side] == graph.shape[1 - side]


@given(triples)
def test_reweight_matches_dense_formulas(rows):
    graph = Bipartite.from_edges(rows)
    a = graph.to_scipy().toarray()
    totals, degrees, n = a.sum(1, keepdims=True), (a > 0).sum(0), len(a)
    idf = np.log(1 + (n - degrees + 0.5) / (degrees + 0.5))
    expected = {
        "binary": a > 0,
        "log": np.log(1 + a),
        "share": a / totals,
        "tfidf": a * np.log(n / degrees),
        "bm25": idf * a * 2.2 / (a + 1.2 * (0.25 + 0.75 * totals / totals.mean())),
        "rca": (a / totals) / (a.sum(0) / a.sum()),
    }
    for scheme, weights in expected.items():
        assert graph.reweight(scheme).biadjacency.nnz == graph.n_edges
        np.testing.assert_allclose(graph.reweight(scheme).to_scipy().toarray(), weights)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"age": [0, 30], "id": [2, 1]}),
        pd.DataFrame({"age": [0, 30], "id": ["2", " 1"]}),
        pd.DataFrame({"age": [30, 0, 7]}, pd.Index([1, 2, 9], name="id")),
        pd.Series({1: 30, 2: 0}, name="age"),
        {"age": {1: 30, 2: 0}},
    ],
)
def test_attributes_follow_their_nodes(table):
    graph = Bipartite.from_edges([(0, "x"), (1, "x"), (1, "y"), (2, "x")]).with_attributes("left", table)
    assert graph.left.to_records() == [{}, {"age": 30}, {"age": 0}]
    assert graph.filter("left", min_degree=2).attributes("left")["age"].to_dict() == {1: 30}


def test_html_preview_escapes_text():
    graph = Bipartite.from_edges([("<b>", n) for n in range(10)], left="<i>")
    page = graph.with_attributes("right", {"name": {0: "<script>"}})._repr_html_()
    assert "&lt;script&gt;" in page
    assert "2 more rows" in page
    assert not any(tag in page for tag in ("<i>", "<script>", "><b><"))
    assert repr(graph) == "<Bipartite: 1 <i> x 10 right, 10 edges>"


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4))), st.sampled_from([1, 30_000]))
def test_unweighted_pairs_are_counted(pairs, spread):
    pairs = [(u * spread, v * spread) for u, v in pairs]
    left, right = Nodes("u", pd.RangeIndex(3 * spread + 1)), Nodes("v", pd.RangeIndex(4 * spread + 1))
    rows, cols = np.array(pairs, np.int32).reshape(-1, 2).T
    assert get_edges(build_graph(left, right, rows, cols)) == Counter(pairs)
    assert get_edges(build_graph(left, right, rows, cols, duplicates="max")) == dict.fromkeys(pairs, 1)


@pytest.mark.parametrize("col_bits", [2, 20, 31])
@pytest.mark.parametrize("key_bits", [63, 0])
@pytest.mark.parametrize("weighted", [False, True])
def test_compress_coordinates_handles_chunks_and_key_overflow(monkeypatch, col_bits, key_bits, weighted):
    for name, value in {"CACHE_BATCH_SIZE": 8, "_SORT_CHUNK_SIZE": 20, "_KEY_BITS": key_bits}.items():
        monkeypatch.setattr(coordinates, name, value)
    random = np.random.default_rng(0)
    rows, cols = random.integers(5, size=301) * 2, random.integers(1 << col_bits, size=301)
    weights, expected = random.random(301) if weighted else np.ones(301), defaultdict(list)
    for row, col, weight in sorted(zip(rows, cols, weights, strict=True)):
        expected[row, col].append(weight)
    merged = coordinates.compress_coordinates(
        rows, cols, weights if weighted else None, (11, 1 << col_bits), "sum"
    )
    assert list(zip(merged.get_entry_rows(), merged.indices, strict=True)) == list(expected)
    assert merged.values.tolist() == [sum(duplicates) for duplicates in expected.values()]


def test_binary_search_and_dict_lookup_agree():
    nodes = Nodes("user", pd.Index([f"u{n:05}" for n in range(20_000)]))
    assert nodes.find_indices(["u00000", "u19999"]).tolist() == [0, 19_999]
    for n in range(0, 20_000, 300):
        assert nodes.get_index(f"u{n:05}") == n
    assert Nodes("user", nodes.ids[::-1]).get_index("u00007") == 19_992
    assert Nodes("user", nodes.ids).find_indices(["v"]).tolist() == [-1]
    for _ in range(20):
        assert nodes.find_indices(["u00007", "nobody", "u19999"]).tolist() == [7, -1, 19_999]
    assert nodes.find_indices(nodes.ids[::-1]).tolist() == list(range(19_999, -1, -1))
    assert nodes.find_indices(pd.Index(["u00003", None, "x"])).tolist() == [3, -1, -1]


@pytest.mark.parametrize("n_edges", [0, 300, 30_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_right_side_is_the_transpose(n_edges, weighted):
    g = tm.datasets.random(400, 300, n_edges, weighted=weighted)
    transpose = g.transpose.to_scipy()
    assert transpose.has_canonical_format
    assert np.array_equal(transpose.toarray(), g.to_scipy().toarray().T)
    assert (g.transpose.indptr.dtype, g.transpose.indices.dtype) == (np.int64, np.int32)


def test_html_preview_allows_a_side_named_weight():
    graph = Bipartite.from_edges([("a", "x", 7)], left="weight").with_attributes(
        "left", {"weight": {"a": 60}}
    )
    cells = re.findall(r">([^<]+)</t[hd]>", graph._repr_html_())
    assert cells == ["weight", "weight", "right", "weight", "a", "60", "x", "7"]
