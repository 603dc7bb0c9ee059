"""Every export holds the same edges, and none shares memory that a user could change."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.projection import result, to_edge_batches
from twomode.runtime import memory

OPTIONS = [
    {},
    {"measure": "shared - 1", "self_loops": True},  # with zero weights
    {"measure": "confidence"},
    {"measure": "shared - 1", "top_k": 3, "self_loops": True},
    {"measure": "pmi", "nodes": ["n03", "n11"]},
    {"min_shared": 99},
]


@pytest.fixture(params=OPTIONS, ids=str)
def p(request):
    cells = np.random.default_rng(0).random((25, 18)) < 0.15
    cells[7] = False
    g = tm.Bipartite.from_matrix(cells, [f"n{i:02}" for i in range(25)])
    return tm.project(g, "left", **request.param)


@pytest.fixture
def shoppers():
    return tm.datasets.shoppers()


def weights(p):
    return {(u, v): w for u, v, w in p.to_pandas()[["source", "target", "weight"]].itertuples(index=False)}


def get_bidirectional_weights(p):
    return weights(p) | ({} if p.directed else {(v, u): w for (u, v), w in weights(p).items()})


def add_edge_columns(p):
    order = np.arange(p.n_edges)
    return replace(p, columns={"p_value": order / 1000, "sign": (order % 2).astype(np.int8)})


def test_scipy_stores_every_edge_in_order(p):
    matrix = p.to_scipy()
    cells = matrix.tocoo()
    assert {
        (p.ids[i], p.ids[j]): w for i, j, w in zip(*cells.coords, cells.data, strict=True)
    } == get_bidirectional_weights(p)
    assert (matrix.format, matrix.nnz, matrix.shape) == ("csr", len(get_bidirectional_weights(p)), (25, 25))
    assert (np.diff(cells.row * 25 + cells.col) > 0).all()


def test_networkx_equals_a_graph_built_edge_by_edge(p):
    p = add_edge_columns(p)
    graph = p.to_networkx()
    plain = nx.from_pandas_edgelist(p.to_pandas(), edge_attr=True, create_using=type(graph))
    plain.add_nodes_from(p.ids)
    assert nx.utils.graphs_equal(graph, plain)
    assert (graph.is_directed(), list(graph)) == (p.directed, list(p.ids))
    for u, v, data in graph.edges(data=True):
        assert data is (graph.pred if p.directed else graph.adj)[v][u]
        assert list(map(type, data.values())) == [float, float, int]


def test_to_igraph_preserves_edges(p):
    p = add_edge_columns(p)
    graph = p.to_igraph()
    names = graph.vs["name"]
    assert (names, graph.is_directed()) == (list(p.ids), p.directed)
    assert {(names[e.source], names[e.target]): e["weight"] for e in graph.es} == weights(p)
    assert [edge["p_value"] for edge in graph.es] == p.columns["p_value"].tolist()


@pytest.mark.extras
def test_to_pyg_includes_edge_columns(p):
    p = add_edge_columns(p)
    data, graph = p.to_pyg(), p.to_networkx()
    edges = [graph[p.ids[u]][p.ids[v]] for u, v in data.edge_index.T.tolist()]
    assert len(edges) == len(get_bidirectional_weights(p))
    for name in p.columns:
        assert data[name].tolist() == [edge[name] for edge in edges]


def test_arrow_equals_pandas_across_batches(p, monkeypatch):
    monkeypatch.setattr(result, "_EDGE_BATCH_SIZE", 7)
    p = add_edge_columns(p)
    pd.testing.assert_frame_equal(p.to_arrow().to_pandas(), p.to_pandas())


@pytest.mark.parametrize(("how", "combine"), [("max", max), ("min", min), ("mean", np.mean)])
def test_symmetrize_merges_both_directions(p, how, combine):
    actual = {}
    for pair, weight in weights(p).items():
        actual.setdefault(tuple(sorted(pair)), []).append(weight)
    undirected = p.symmetrize(how)
    assert list(weights(undirected).items()) == [(pair, combine(actual[pair])) for pair in sorted(actual)]
    assert not undirected.directed


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("top_k", [2, 150, None])
def test_triangle_extraction_and_expansion_equal_dense_matrices(configure, compiled, top_k):
    configure(backend="numba" if compiled else "numpy")
    g = tm.datasets.random(900, 60, 4_000, weighted=True)
    p = tm.project(g, "left", "sum(w_u) / deg_v", top_k=top_k, self_loops=True)
    dense, matrix = p.to_scipy().toarray(), p.symmetrize().to_scipy()
    assert matrix.has_canonical_format
    assert np.array_equal(matrix.toarray(), np.maximum(dense, dense.T))
    assert np.array_equal(dense, p.matrix.to_scipy().toarray())
    numbered = replace(p, columns={"own": p.matrix.values}).symmetrize("min").to_pandas()
    assert numbered["own"].equals(numbered["weight"])


@pytest.mark.parametrize("how", ["max", "min"])
def test_symmetrize_takes_columns_from_selected_edge(shoppers, how):
    p = tm.project(shoppers, "customer", "affinity")
    table = replace(p, columns={"twice": 2 * p.matrix.values}).symmetrize(how).to_pandas()
    assert (table["twice"] == 2 * table["weight"]).all()


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", pd.read_csv),
        ("out.tsv.gz", lambda path: pd.read_csv(path, sep="\t")),
        ("out.parquet", pd.read_parquet),
        ("out.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
    ],
)
def test_table_formats_round_trip(p, name, read, tmp_path):
    p = add_edge_columns(p)
    p.write(tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), p.to_pandas(), check_dtype=False)


@pytest.mark.parametrize(("name", "read"), [("out.graphml", nx.read_graphml), ("out.gexf", nx.read_gexf)])
def test_network_formats_round_trip_with_attributes(shoppers, name, read, tmp_path):
    people = shoppers.left.with_attributes(pd.DataFrame({"age": [31]}, ["Ava"]))
    p = add_edge_columns(tm.project(replace(shoppers, left=people), "customer", "jaccard", via=True))
    p.write(tmp_path / name)
    graph = read(tmp_path / name)
    edge = graph.edges["Ava", "Sophia"]
    assert (graph.number_of_edges(), graph.nodes["Ava"]["age"], edge["weight"]) == (45, 31, 0.75)
    assert json.loads(edge["via"]) == ["Bookstores", "Clothing", "Coffee Shops"]
    assert edge["p_value"] == p.neighbors("Ava")["p_value"][0]


def test_writer_batch_dictionary_contains_only_used_ids(shoppers):
    p = tm.project(shoppers, "customer", nodes=["Ava"], top_k=2)
    batch = to_edge_batches(p, for_writer=True).read_next_batch()
    assert [batch[end].dictionary.to_pylist() for end in (0, 1)] == [["Ava"], ["Alex", "Emma"]]


def test_igraph_keeps_ids_beside_an_attribute_called_name(shoppers):
    people = shoppers.left.with_attributes(pd.DataFrame({"name": ["Ava Li"]}, ["Ava"]))
    graph = tm.project(replace(shoppers, left=people), "customer").to_igraph()
    assert (graph.vs.find("Ava")["name_"], graph.vs.find("Alex")["name_"]) == ("Ava Li", None)


def test_write_rejects_input_path_and_unknown_suffix(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text("customer,store\nAva,Books\nAlex,Books\n")
    p = tm.project(tm.read(path), "customer", top_k=1).symmetrize()
    with pytest.raises(tm.InputError, match="is an input"):
        p.write(path)
    with pytest.raises(tm.InputError, match=r"\.parquet.*\.graphml"):
        p.write(tmp_path / "out.docx")
    assert [file.read_text()[:8] for file in tmp_path.iterdir()] == ["customer"]


@pytest.mark.parametrize("ids", [[1, "a"], [2**60 + 1, 0.5], [("a", 1), ("b", 2)]])
def test_ids_of_mixed_types_are_never_altered(ids, tmp_path):
    p = tm.project(tm.Bipartite.from_edges([(node, "z") for node in ids]), "left")
    assert set(p.to_networkx()) == set(p.to_pandas().iloc[0, :2]) == set(ids)
    with pytest.raises(tm.InputError, match="share a type"):
        p.to_arrow()
    p.write(tmp_path / "out.parquet")
    assert set(pd.read_parquet(tmp_path / "out.parquet").iloc[0, :2]) == set(map(str, ids))


@pytest.mark.parametrize("options", [{}, {"top_k": 3}, {"measure": "confidence"}])
@pytest.mark.parametrize("g", [tm.datasets.shoppers(), tm.Bipartite.from_matrix(np.ones((4, 3)))])
def test_exports_do_not_share_memory_with_projection(g, options):
    p = add_edge_columns(tm.project(g, "left", via=True, **options))
    before, matrix_before = p.to_arrow().to_pydict(), p.to_scipy().toarray()
    for table in (p.to_pandas(), p.neighbors(p.ids[0]), p.to_arrow().to_pandas()):
        table.loc[:, ["weight", "p_value"]] = -1.0
        table.loc[:, "target"] = p.ids[0]
    p.to_pandas()["via"][0].clear()
    matrix = p.to_scipy()
    matrix.data[:], matrix.indices[:], matrix.indptr[:] = -1, 0, 0
    for *_, data in p.to_networkx(multigraph=False).edges(data=True):
        data["via"].clear()
    assert p.to_arrow().to_pydict() == before
    assert (p.to_scipy().toarray() == matrix_before).all()


def test_export_exceeding_memory_raises(shoppers, monkeypatch):
    monkeypatch.setattr(memory, "MEMORY_CHECK_THRESHOLD", 0)
    monkeypatch.setattr(memory, "get_free_memory", lambda: 100)
    p = tm.project(shoppers, "customer")
    exports = p.to_pandas, p.to_arrow, p.to_scipy, p.to_networkx, p.to_igraph
    for export in (*exports, lambda: tm.project(shoppers, "customer", via=True)):
        with pytest.raises(tm.TooLargeError, match="100 bytes of memory"):
            export()


@pytest.mark.parametrize("measure", ["1 / (shared - 2)", lambda pair: 1 / (pair.shared - 2)])
@pytest.mark.parametrize("consume", [list, lambda reader: reader.read_all()])
def test_errors_from_batches_keep_their_type(shoppers, measure, consume):
    with pytest.raises(tm.FormulaError, match=r"the pair \('Alex', 'Emma'\)"):
        consume(tm.project_batches(shoppers, "customer", measure))


def test_text_and_html_representations(shoppers):
    p = tm.project(shoppers, "customer", "jaccard")
    assert repr(p) == "<Projection: 10 customer, 45 undirected edges, jaccard>"
    assert str(p).splitlines()[3].split() == ["Alex", "Ava", "0.6"]
    assert str(p).endswith("35 more rows")
    marked_up = tm.project(tm.Bipartite.from_edges([("<b>", 1), ("\x1b[2J", 1)]), "left")
    assert "&lt;b&gt;" in marked_up._repr_html_()
    assert "\x1b" not in str(marked_up)
