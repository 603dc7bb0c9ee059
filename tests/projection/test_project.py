import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networkx.algorithms import bipartite
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import twomode as tm
from twomode.projection import projector


def test_shoppers_reference_values(expected):
    g, values = tm.datasets.shoppers(), expected["shoppers"]
    assert tm.project(g, "customer", "binary").n_edges == values["customer_pairs"]
    for measure, from_ava in values["from_Ava"].items():
        actual = tm.project(g, "customer", measure).neighbors("Ava")
        assert dict(actual.to_numpy()) == pytest.approx(from_ava, abs=1e-6)
    to_ava = tm.project(g, "customer", "affinity").to_pandas().query("target == 'Ava'")
    assert dict(to_ava[["source", "weight"]].to_numpy()) == pytest.approx(
        values["to_Ava"]["affinity"], abs=1e-6
    )


def test_toy_reference_values(expected):
    g, values = tm.datasets.toy(), expected["toy"]
    for measure, side in [("count", "x"), ("count", "y"), ("overlap", "x")]:
        actual = tm.project(g, side, measure, self_loops=True).to_scipy().toarray()
        assert actual.tolist() == values[f"{measure}_{side}_with_self"]
        assert g.degrees(side).tolist() == values[f"degrees_{side}"]
    _, parts = connected_components(tm.project(g, "y").to_scipy())
    assert [g.ids("y")[parts == part].tolist() for part in (0, 1)] == values["y_components"]


def test_senate_counts(data):
    p = tm.project(tm.read(data / "senate108/edges.csv"), "senator")
    assert p.n_edges == 4_950
    assert [name.split()[1] for name in p.ids[:4]] == ["Akaka,", "Alexander,", "Allard,", "Allen,"]
    counts = p.to_scipy()
    assert (counts[0, 2], counts[0, 3], counts[2, 3]) == (14, 38, 41)


def test_world_trade_proximity(data):
    g = tm.read(data / "world_trade/exports.csv", weight="value").reweight("rca").filter(min_weight=1)
    p = tm.project(g, "product", "proximity")
    assert (g.n_edges, p.n_edges) == (31_951, 304_681)
    published = pd.read_csv(data / "world_trade/proximity_product.csv.gz", index_col=0)
    assert published.columns.tolist() == p.ids.tolist()
    assert np.allclose(p.to_scipy().toarray() + np.eye(785), published, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("measure", "reference_result"),
    [
        ("count", bipartite.weighted_projected_graph),
        ("newman", bipartite.collaboration_weighted_projected_graph),
        ("jaccard", bipartite.overlap_weighted_projected_graph),
    ],
)
def test_agrees_with_networkx(measure, reference_result):
    women = nx.davis_southern_women_graph()
    reference = reference_result(women, women.graph["top"])
    actual = tm.project(tm.Bipartite.from_networkx(women), "left", measure).to_networkx()
    assert actual.number_of_edges() == reference.number_of_edges()
    assert all(actual[u][v]["weight"] == pytest.approx(w) for u, v, w in reference.edges(data="weight"))


def test_matrix_types_agree_and_the_callers_matrix_is_untouched():
    dense = np.random.default_rng(0).random((30, 400)) < 0.7
    wide = sparse.csr_array(dense.astype(np.int8))
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for matrix in (dense, sparse.csc_matrix(dense), dense.astype(np.int8), wide):
        before = matrix.copy()
        counts = tm.project(tm.Bipartite.from_matrix(matrix), "left", self_loops=True).to_scipy()
        assert np.array_equal(counts.toarray(), dense.astype(int) @ dense.T)
        assert (matrix != before).sum() == 0
        assert matrix.dtype == before.dtype


@pytest.mark.parametrize("edges", [[], [("a", "x"), ("b", "y")]])
@pytest.mark.parametrize("top_k", [None, 3])
def test_no_common_neighbors_gives_empty_table(edges, top_k):
    g = tm.Bipartite.from_edges(edges)
    table = tm.project(g, "left", "jaccard", top_k=top_k).to_pandas()
    assert (len(table), table.columns.tolist()) == (0, ["source", "target", "weight"])
    assert tm.project_batches(g, "left", top_k=top_k).read_all().num_rows == 0


def test_top_3_is_a_prefix_of_top_10():
    g = tm.datasets.random(300, 100, 2_000)
    three, ten = (tm.project(g, "left", top_k=k).to_pandas() for k in (3, 10))
    assert three.equals(ten.groupby("source").head(3).reset_index(drop=True))


def test_result_is_independent_of_row_order_and_threads():
    rng = np.random.default_rng(0)
    edges = [(f"u{rng.integers(400)}", f"i{rng.integers(40)}", rng.random()) for _ in range(9_000)]
    first = tm.project(tm.Bipartite.from_edges(edges), "left", "weighted_cosine", threads=1).to_pandas()
    shuffled = tm.Bipartite.from_edges([edges[i] for i in rng.permutation(len(edges))])
    assert tm.project(shuffled, "left", "weighted_cosine", threads=3).to_pandas().equals(first)
    assert tm.project_batches(shuffled, "left", "weighted_cosine").read_pandas().equals(first)


def test_zero_and_negative_values_are_edges():
    p = tm.project(tm.datasets.shoppers(), "customer", "shared - 2")
    assert (p.n_edges, p.to_scipy().nnz) == (45, 90)
    assert set(p.to_pandas()["weight"]) == {-1, 0, 1}


def test_a_value_that_is_not_finite_names_the_pair_and_the_formula():
    with pytest.raises(tm.FormulaError, match=r"1 / \(shared - 3\) gives inf for the pair \('Alex', 'Ava'\)"):
        tm.project(tm.datasets.shoppers(), "customer", "1 / (shared - 3)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"onto": "custmer"}, "Did you mean 'customer'"),
        ({"top_k": 0}, "top_k"),
        ({"top_k": 2.5}, "top_k"),
        ({"min_weight": float("nan")}, "min_weight"),
        ({"threads": 0}, "threads"),
        ({"nodes": ["Avva"]}, "Did you mean 'Ava'"),
    ],
)
def test_invalid_option_error_names_the_parameter(options, message):
    with pytest.raises(tm.TwomodeError, match=message):
        tm.project(tm.datasets.shoppers(), **{"onto": "customer", **options})


def test_top_k_above_node_count_keeps_all_edges():
    assert tm.project(tm.datasets.shoppers(), "customer", top_k=10**30).n_edges == 90


def test_random_graphs_are_seeded_and_skewed():
    a, b, c = (tm.datasets.random(seed=seed) for seed in (1, 1, 2))
    assert a.to_pandas().equals(b.to_pandas())
    assert not a.to_pandas().equals(c.to_pandas())
    assert a.degrees("right").max() > 10 * a.degrees("right").median()
    assert tm.datasets.random(20, 30, 600, skew=2).n_edges == 600


@pytest.mark.parametrize("measure", ["jaccard", "newman", "affinity", "sum(w_v)", "1 / (deg_u - deg_v)"])
@pytest.mark.parametrize("self_loops", [False, True])
def test_row_deduplication_preserves_top_k(monkeypatch, measure, self_loops):
    cells = np.random.default_rng(0).choice([0, 0, 0, 1, 1.5], (300, 4))
    g = tm.Bipartite.from_matrix(np.c_[cells, np.arange(300) == 7])

    def get_result_or_error(paths):
        monkeypatch.setattr(projector, "_DEDUPLICATION_COST_IN_PATHS", paths)
        try:
            options = {"top_k": 6, "self_loops": self_loops, "min_weight": 0.01}
            whole = tm.project(g, "left", measure, **options).to_arrow()
            assert tm.project_batches(g, "left", measure, **options).read_all().equals(whole)
            return whole.to_pydict()
        except tm.FormulaError as error:
            return str(error)

    assert len(projector.find_duplicate_rows(g.biadjacency).representatives) < 100
    assert get_result_or_error(0) == get_result_or_error(np.inf)
