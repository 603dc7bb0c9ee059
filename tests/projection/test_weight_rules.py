"""Zero and negative weights, isolated nodes, unused columns and thresholds, in every local interface."""

import json
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm

pytestmark = pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")

MEASURES = list(tm.measures()["name"])
SIGNED_MEASURES = ["dot", "weight_sum", "weight_min", "weighted_cosine", "weighted_newman", "affinity"]
SIZE_FORMULA = "shared * n_nodes + n_other * 1000"
RETURNS = [
    *[("ann", "tea", 2), ("ann", "jam", 1), ("bob", "tea", 1), ("bob", "jam", 4), ("bob", "pot", 1)],
    *[("eve", "tea", 3), ("eve", "tea", -3), ("joe", "jam", -1), ("joe", "pot", 1), ("joe", "cup", 1)],
    *[("ann", "pot", 1), ("ann", "pot", -1)],
]


@pytest.fixture(scope="module")
def matrix():
    """Signed weights. Row 0 and column 0 have only zeros, and row 5 and column 5 have no positive weight."""
    weights = np.random.default_rng(0).choice([0, 0, 0, -2, -1, 1, 1, 2, 3], (14, 18))
    weights[0] = weights[:, 0] = 0
    weights[5], weights[:, 5] = -abs(weights[5]), -abs(weights[:, 5])
    return weights


def build_graph(matrix, keep_mask=True):
    """The cells in `keep_mask` as a long table, in which a node exists only if it has a row."""
    cells = np.argwhere(np.broadcast_to(keep_mask, matrix.shape)).tolist()
    return tm.Bipartite.from_edges([(row, column, matrix[row, column]) for row, column in cells])


def get_pairs(g, measure, **options):
    table = tm.project(g, "left", measure, **options).to_pandas()
    return {(edge.source, edge.target): edge.weight for edge in table.itertuples()}


@pytest.mark.parametrize("measure", [*MEASURES, SIZE_FORMULA])
def test_projection_equals_that_of_the_usable_edges(matrix, measure):
    usable = build_graph(matrix, matrix != 0 if measure in SIGNED_MEASURES else matrix > 0)
    expected = get_pairs(usable, measure)
    assert expected
    assert get_pairs(build_graph(matrix), measure) == expected
    assert get_pairs(tm.Bipartite.from_matrix(matrix), measure) == expected


def test_signed_measures_equal_matrix_products(matrix):
    products, norms = matrix @ matrix.T, np.linalg.norm(matrix, axis=1)
    cosines = get_pairs(build_graph(matrix), "weighted_cosine")
    assert min(cosines.values()) < 0
    assert cosines == pytest.approx({(u, v): products[u, v] / norms[u] / norms[v] for u, v in cosines})


def test_refunds_and_returned_purchases_make_no_neighbors():
    g = tm.Bipartite.from_edges(RETURNS)
    assert get_pairs(g, "count") == {("ann", "bob"): 2, ("bob", "joe"): 1}
    assert tm.project(g, "left", via=True).neighbors("joe")["via"].tolist() == [["pot"]]
    assert get_pairs(g, "weighted_cosine")["ann", "joe"] == pytest.approx(-1 / np.sqrt(5 * 3))
    assert tm.explain(g, "ann", "joe", "left").value is None


def test_weighted_jaccard_is_finite_where_signed_strengths_cancel():
    g = tm.Bipartite.from_edges([("a", "x", 1), ("a", "y", -1), ("b", "x", 1)])
    assert get_pairs(g, "weighted_jaccard") == {("a", "b"): 1}


@pytest.mark.parametrize("measure", ["lift", "weighted_cosine", SIZE_FORMULA])
def test_interfaces_agree(matrix, measure):
    g = build_graph(matrix)
    projection = tm.project(g, "left", measure)
    assert tm.project_batches(g, "left", measure).read_all() == projection.to_arrow()
    assert tm.estimate(g, "left", measure).edges == projection.n_edges
    expected = projection.neighbors(1).set_index("target")["weight"].to_dict()
    assert tm.compare(g, 1, "left", measure, n=None).set_index("target")[measure].to_dict() == expected
    for target, weight in expected.items():
        assert tm.explain(g, 1, target, "left", measure).value == weight


def test_explanation_shows_the_number_of_nodes_with_edges():
    assert tm.explain(tm.Bipartite.from_edges(RETURNS), "ann", "bob", "left", "n_nodes").terms == {
        "n_nodes": 3
    }


def test_function_gets_the_edges_of_a_signed_formula(matrix):
    g = build_graph(matrix)
    actual = get_pairs(g, lambda pair: pair.w_u @ pair.w_v * pair.n_other + pair.n_nodes, symmetric=True)
    assert actual == get_pairs(g, "sum(w_u * w_v) * n_other + n_nodes")


def test_compare_has_missing_values_where_only_negative_weights_link_a_pair():
    table = tm.compare(tm.Bipartite.from_edges(RETURNS), "ann", "left", ["count", "dot"])
    expected = {
        "target": ["bob", "joe"],
        "count": [2, np.nan],
        "count rank": pd.array([1, None]),
        "dot": [6.0, -1.0],
        "dot rank": [1, 2],
    }
    assert_frame_equal(table, pd.DataFrame(expected))


@pytest.mark.parametrize(
    "options",
    [
        {"model": "sdsm", "signed": True, "alpha": 0.5, "correction": "none"},
        {"model": "hypergeometric", "alpha": 1},
        {"model": "fdsm", "trials": 20, "alpha": 0.5, "correction": "none"},
        {"model": "disparity", "alpha": 1, "measure": "lift"},
    ],
    ids=lambda options: options["model"],
)
@pytest.mark.parametrize("onto", ["left", "right"])
def test_backbone_equals_that_of_the_positive_edges(matrix, options, onto):
    g = build_graph(matrix)
    actual, expected = (tm.backbone(one, onto, **options) for one in (g, build_graph(matrix, matrix > 0)))
    assert expected.n_edges
    assert_frame_equal(actual.to_pandas(), expected.to_pandas())
    assert actual.describe() == expected.describe()
    assert actual.ids.equals(g.ids(onto))


def test_lift_does_not_count_nodes_emptied_by_a_filter():
    g = tm.Bipartite.from_edges([("a", "x", 1), ("b", "x", 1), ("a", "y", 2), ("a", "z", 0.5)])
    assert get_pairs(g.filter(min_weight=1), "lift") == {("a", "b"): 1 * 2 / (2 * 1)}


def test_lift_on_online_retail_does_not_depend_on_how_returns_are_dropped(data):
    path = data / "online_retail" / "transactions.csv.gz"
    columns = {"left": "InvoiceNo", "right": "StockCode", "weight": "Quantity"}
    graphs = tm.read(path, **columns, drop_negative=True), tm.read(path, **columns).filter(min_weight=1)
    dropped, filtered = (tm.project(g, "StockCode", "lift", nodes=["22386"]).to_pandas() for g in graphs)
    assert_frame_equal(dropped, filtered)


@pytest.mark.parametrize("measure", ["weighted_cosine", lambda p: p.w_u @ p.w_v / (p.norm_u * p.norm_v)])
def test_min_weight_allows_for_rounding(measure):
    g = tm.Bipartite.from_matrix(np.array([[1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 1.0001]]) * 0.1)
    assert get_pairs(g, measure)[0, 1] < 1
    assert {frozenset(pair) for pair in get_pairs(g, measure, min_weight=1)} == {frozenset({0, 1})}
    assert get_pairs(g, measure, min_weight=1, top_k=2).keys() == {(0, 1), (1, 0)}


def test_min_weight_tolerance_is_relative():
    g = tm.Bipartite.from_edges([("a", "x"), ("b", "x")])
    assert get_pairs(g, "-0.1 - 0.2", min_weight=-0.3)
    assert not get_pairs(g, "1e-20", min_weight=2e-20)
    assert not get_pairs(g, "1e10", min_weight=10**10 + 1)


@pytest.fixture
def graph_with_unused_column():
    g = tm.datasets.shoppers().reweight("binary")
    return replace(g, unused_numeric_columns=("visits",))


@pytest.mark.parametrize(
    "call",
    [
        lambda g, _: tm.project(g, "left", "weighted_cosine"),
        lambda g, _: tm.project(g, "left", "sum(1 / strength_z)"),
        lambda g, _: tm.project(g, "left", lambda pair: pair.w_v.sum()),
        lambda g, _: tm.project(g, "left", lambda pair: pair.norm_u),
        lambda g, _: tm.project_batches(g, "left", "dot"),
        lambda g, _: tm.estimate(g, "left", "dot"),
        lambda g, _: tm.explain(g, "Ava", "Alex", "left", "dot"),
        lambda g, _: tm.compare(g, "Ava", "left", ["count", "dot"]),
        lambda g, _: tm.backbone(g, "left", "disparity", measure="dot"),
        lambda g, _: tm.Recommender(g, "item", "dot"),
        lambda g, _: tm.Recommender(g, "user", "dot"),
        lambda g, _: tm.Recommender(g, weighting="raw"),
        lambda g, path: tm.report(g, path / "report.html", measures="dot"),
    ],
)
def test_reading_weights_reports_the_unused_column(graph_with_unused_column, tmp_path, call):
    with pytest.raises(tm.InputError, match="weight='visits'"):
        call(graph_with_unused_column, tmp_path)


def test_defaults_accept_an_unused_column(graph_with_unused_column, tmp_path):
    g = graph_with_unused_column
    assert get_pairs(g, lambda pair: pair.shared, symmetric=True) == get_pairs(g, "count")
    assert tm.report(g, tmp_path / "report.html").exists()
    for method in ("item", "user", "multihop", "popular"):
        assert len(tm.Recommender(g, **tm.Recommender(g, method).settings).recommend("Ava"))


@pytest.mark.parametrize(
    "settings",
    [{"method": "item"}, {"method": "user"}, {"method": "user", "measure": "lift"}, {"method": "multihop"}],
    ids=str,
)
def test_recommender_scores_ignore_returns_but_exclude_them_as_seen(matrix, settings):
    # A node with a stored 0 or a negative weight has seen the item.
    g, positive = build_graph(matrix, matrix != 3), build_graph(matrix, (matrix != 3) & (matrix > 0))
    model, reference = tm.Recommender(g, **settings), tm.Recommender(positive, **settings)
    columns = ["user", "item", "score"]
    expected = reference.recommend(n=None)
    expected = expected[matrix[expected["user"], expected["item"]] == 3].reset_index(drop=True)
    assert len(expected)
    assert_frame_equal(model.recommend(n=None)[columns], expected[columns])
    expected = reference.recommend_for({1: 2}, n=None).query("item not in (2, 3)").reset_index(drop=True)
    assert_frame_equal(model.recommend_for({1: 2, 2: 0, 3: -1}, n=None)[columns[1:]], expected[columns[1:]])


def test_older_model_file_keeps_its_lists(tmp_path):
    model = tm.Recommender(tm.Bipartite.from_edges(RETURNS), "user", "lift", normalize=False)
    model.save(tmp_path / "new.twomode")
    assert_frame_equal(tm.Recommender.load(tmp_path / "new.twomode").recommend(), model.recommend())
    assert model.recommend("eve").empty

    with (
        zipfile.ZipFile(tmp_path / "new.twomode") as new,
        zipfile.ZipFile(tmp_path / "old.twomode", "w") as old,
    ):
        for name in new.namelist():
            content = new.read(name)
            if name == "model.json":
                header = json.loads(content)
                del header["counts_all_pairs"]
                content = json.dumps(header)
            old.writestr(name, content)
    tm.Recommender.load(tmp_path / "old.twomode").save(tmp_path / "resaved.twomode")
    for name in ("old.twomode", "resaved.twomode"):
        table = tm.Recommender.load(tmp_path / name).recommend("eve")
        # Eve's returned tea gives her a lift of 1 * 4 / (1 * 3) with both Ann and Bob.
        assert dict(zip(table["item"], table["score"], strict=True)) == pytest.approx(
            {"jam": 8 / 3, "pot": 4 / 3}
        )


def test_split_by_time_keeps_returned_items_as_seen():
    rows = [("a", "x", 1, 1), ("b", "y", -1, 2), ("a", "y", 1, 3)]
    train, _ = tm.split(
        pd.DataFrame(rows, columns=["user", "item", "n", "day"]), weight="n", time="day", cutoff=3
    )
    assert train.shape == (2, 2)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (nx.bipartite.weighted_projected_graph, {"ratio": True}),
        (nx.bipartite.overlap_weighted_projected_graph, {}),
        (nx.bipartite.collaboration_weighted_projected_graph, {}),
    ],
)
def test_networkx_backend_counts_every_edge_and_node(function, options):
    network = nx.Graph()
    network.add_weighted_edges_from([("a", 1, 0), ("b", 1, -1), ("b", 2, 1), ("c", 2, 0)])
    network.add_node(3)
    actual = function(network, "abc", **options, backend="twomode")
    assert nx.utils.graphs_equal(actual, function(network, "abc", **options))
    assert actual.number_of_edges() == 2
