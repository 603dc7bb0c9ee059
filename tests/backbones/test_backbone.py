"""`tm.backbone` against a dense reference, published figures, and graphs whose truth is known."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

import twomode as tm
from twomode.backbones import degree_classes
from twomode.backbones.bicm import DegreeClasses, compute_edge_probabilities

pytestmark = pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning", "error::RuntimeWarning")

MODELS = ["sdsm", "fdsm", "hypergeometric", "disparity"]
CORRECTIONS = ["fdr", "holm", "bonferroni", "none"]


def make_planted_graph(n=30, m=300, inside=0.5, outside=0.03, seed=0):
    same = np.arange(n)[:, None] % 3 == np.arange(m) % 3
    return (np.random.default_rng(seed).random((n, m)) < np.where(same, inside, outside)).astype(int)


def compute_probability_matrix(a):
    rows, cols = DegreeClasses.from_degrees(a.sum(axis=1)), DegreeClasses.from_degrees(a.sum(axis=0))
    return compute_edge_probabilities(rows, cols)[np.ix_(rows.node_classes, cols.node_classes)]


def adjust_p_values(p, correction):
    if correction == "fdr":
        return stats.false_discovery_control(p)
    if correction == "holm":
        steps = p * (p >= p[:, None]).sum(axis=1)
        return np.minimum([steps[p <= value].max() for value in p], 1)
    return np.minimum(p * len(p), 1) if correction == "bonferroni" else p


def select_significant(table, alpha, correction, family, signed=False):
    """The significant rows of a table of all pairs, in which `shares` marks the projection's edges."""
    table = table[table["shares"]] if family == "sharing" else table
    table = table.assign(
        q_value=adjust_p_values(table["p_value"].to_numpy(), correction) if len(table) else 0.0
    )
    return table[(table["q_value"] <= alpha) & (table["shares"] | signed)]


def compute_reference_pairs(a, model, signed):
    """The p-value of every pair of rows. Empty rows and columns are not part of the null model."""
    p, rows = compute_probability_matrix(a)[:, a.any(axis=0)], []
    a = a[:, a.any(axis=0)]
    for u, v in itertools.combinations(np.flatnonzero(a.any(axis=1)), 2):
        if model == "sdsm":
            masses = np.ones(1)
            for probability in p[u] * p[v]:
                masses = np.convolve(masses, [1 - probability, probability])
        else:
            masses = stats.hypergeom.pmf(np.arange(a.shape[1] + 1), a.shape[1], a[u].sum(), a[v].sum())
        k = a[u] @ a[v]
        upper, lower = masses[k:].sum(), masses[: k + 1].sum()
        value = min(2 * min(upper, lower) if signed else upper, 1.0)
        rows.append((u, v, k, value, -1 if lower < upper else 1, k > 0))
    return pd.DataFrame(rows, columns=["source", "target", "weight", "p_value", "sign", "shares"]).astype(
        {"shares": bool}
    )


def assert_same(b, reference):
    table = b.to_pandas()
    np.testing.assert_allclose(table.to_numpy(float), reference[table.columns].to_numpy(float), rtol=1e-9)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("model", ["sdsm", "hypergeometric"])
def test_every_option_matches_a_dense_reference(model, signed, monkeypatch):
    monkeypatch.setattr(degree_classes, "_CELL_BATCH_SIZE", 40)
    a = make_planted_graph(24, 90, outside=0.02)
    a[5] = 0
    pairs = compute_reference_pairs(a, model, signed)
    for correction, family in itertools.product(CORRECTIONS, ["all", "sharing"]):
        options = {"alpha": 0.2, "correction": correction, "family": family, "signed": signed}
        b = tm.backbone(tm.Bipartite.from_matrix(a.T), "right", model, **options)
        assert b.n_edges and b.n_edges_before == pairs["shares"].sum()
        assert_same(b, select_significant(pairs, **options))


@given(
    arrays(
        np.int64, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=7), elements=st.integers(0, 1)
    ),
    st.sampled_from(["sdsm", "hypergeometric"]),
    st.sampled_from(CORRECTIONS),
    st.booleans(),
)
def test_tiny_graphs_with_empty_and_full_rows_match_the_reference(a, model, correction, signed):
    options = {"alpha": 0.777, "correction": correction, "family": "all", "signed": signed}
    b = tm.backbone(tm.Bipartite.from_matrix(a), "left", model, **options)
    assert_same(b, select_significant(compute_reference_pairs(a, model, signed), **options))


@pytest.mark.parametrize("model", ["sdsm", "hypergeometric"])
def test_p_values_match_enumeration_of_graphs(model):
    a = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 1, 0], [0, 1, 0, 0, 1]])
    graphs = np.reshape(list(itertools.product([0, 1], repeat=a.size)), (-1, *a.shape))
    if model == "sdsm":
        edge_probabilities = np.where(
            graphs, compute_probability_matrix(a), 1 - compute_probability_matrix(a)
        ).prod(axis=(1, 2))
    else:
        edge_probabilities = (graphs.sum(axis=2) == a.sum(axis=1)).all(axis=1)
    exact = np.average(graphs @ graphs.mT >= a @ a.T, axis=0, weights=edge_probabilities)
    b = tm.backbone(tm.Bipartite.from_matrix(a), "left", model, alpha=1, correction="none")
    np.testing.assert_allclose(b.columns["p_value"], exact[np.triu_indices(3, 1)], rtol=1e-10)


@pytest.mark.parametrize("measure", ["count", "dot", "weighted_newman", "shared - 1"])
def test_disparity_matches_a_dense_reference(measure):
    g = tm.datasets.random(40, 200, 500, weighted=True, skew=0.9)
    p = tm.project(g, "left", measure)
    w, linked = p.to_scipy().toarray(), tm.project(g, "left").to_scipy().toarray() > 0
    ends = [
        (1 - w / np.maximum(w.sum(axis, keepdims=True), 1e-300)) ** (linked.sum(axis, keepdims=True) - 1.0)
        for axis in (0, 1)
    ]
    u, v = np.nonzero(~np.eye(40, dtype=bool)) if p.directed else np.triu_indices(40, 1)
    columns = {"weight": w, "p_value": np.minimum(*ends), "shares": linked}
    pairs = pd.DataFrame({"source": u, "target": v} | {key: x[u, v] for key, x in columns.items()})
    for options in itertools.product([0.05, 0.9, 1], CORRECTIONS, ["all", "sharing"]):
        options = dict(zip(["alpha", "correction", "family"], options, strict=True))
        b = tm.backbone(g, "left", "disparity", measure=measure, **options)
        assert b.directed == p.directed
        assert_same(b, select_significant(pairs, **options))


@pytest.mark.parametrize(
    ("model", "alpha", "n_edges"),
    [("sdsm", 0.05, 850), ("hypergeometric", 0.05, 4_769), ("disparity", 0.2, 827)],
)
def test_senate_backbone_matches_published_values(data, model, alpha, n_edges):
    g = tm.Bipartite.from_edges(pd.read_csv(data / "senate108/edges.csv").to_numpy().tolist())
    b = tm.backbone(g, "left", model, alpha=alpha, correction="none")
    assert (b.n_edges_before, b.n_edges) == (4_950, n_edges)


@pytest.mark.parametrize("model", ["sdsm", "fdsm", "hypergeometric"])
def test_false_positives_stay_within_alpha(model):
    rng = np.random.default_rng(0)
    # The hypergeometric model takes the other side's nodes to be alike.
    odds = rng.lognormal(-1, 0.7, (30, 1)) * rng.lognormal(0, model != "hypergeometric", 100)
    graphs = [tm.Bipartite.from_matrix(rng.random(odds.shape) < odds / (1 + odds)) for _ in range(20)]
    options = {"trials": 99} if model == "fdsm" else {}
    for signed in (False, True):
        actual = [tm.backbone(g, "left", model, correction="none", signed=signed, **options) for g in graphs]
        assert 0 < np.mean([b.n_edges / b.n_tests for b in actual]) <= 0.05
    assert np.mean([tm.backbone(g, "left", model, **options).n_edges > 0 for g in graphs]) <= 0.05


@pytest.mark.parametrize("model", ["sdsm", "fdsm", "hypergeometric"])
def test_planted_groups_are_recovered(model):
    g = tm.Bipartite.from_matrix(make_planted_graph(inside=0.7, outside=0.01))
    table = tm.backbone(g, "left", model).to_pandas()
    assert len(table) == 3 * 45 and (table["source"] % 3 == table["target"] % 3).all()
    table = tm.backbone(g, "left", model, signed=True).to_pandas()
    assert len(table) == 435 and (table["weight"] == 0).any()
    assert np.array_equal(table["sign"] > 0, table["source"] % 3 == table["target"] % 3)


def test_a_p_value_equal_to_alpha_passes():
    g = tm.Bipartite.from_matrix(np.eye(20)[[0, *range(20)]])
    b = tm.backbone(g, "left", "hypergeometric", family="sharing")
    assert b.columns["q_value"] == pytest.approx([0.05])


@pytest.mark.parametrize("model", ["sdsm", "hypergeometric", "disparity"])
def test_memory_is_independent_of_the_test_count(model):
    def measure_peak_memory(n):
        a = np.random.default_rng(0).random((n, 12)) < 0.4
        tracemalloc.start()
        tm.backbone(tm.Bipartite.from_matrix(a), "left", model, threads=1)
        max_value = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return max_value

    measure_peak_memory(3_000)  # loads the kernels
    assert measure_peak_memory(6_000) < 1.5 * measure_peak_memory(3_000)


@pytest.mark.parametrize("model", ["sdsm", "disparity"])
def test_threads_do_not_change_the_result(model):
    g = tm.datasets.random(1_500, 800, 20_000)
    options = {"measure": "jaccard"} if model == "disparity" else {"signed": True}
    one, three = (tm.backbone(g, "left", model, correction="none", threads=n, **options) for n in (1, 3))
    assert one.n_edges and one.to_pandas().equals(three.to_pandas())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "a", [np.zeros((0, 0)), np.zeros((3, 0)), np.zeros((3, 2)), np.ones((1, 4)), np.eye(3)]
)
def test_backbone_handles_graphs_without_pairs(model, a):
    with pytest.warns(tm.TwomodeWarning, match="No two nodes of left share"):
        b = tm.backbone(tm.Bipartite.from_matrix(a), "left", model, signed=model != "disparity")
    assert len(b.ids) == len(a) and b.to_pandas().empty and "0 edges" in b.describe()


def test_empty_backbone_reports_the_cause():
    g = tm.datasets.shoppers()
    with pytest.warns(tm.TwomodeWarning, match="above alpha even without a correction"):
        tm.backbone(g, "customer")
    with pytest.warns(tm.TwomodeWarning, match=r"smallest p-value is 0\.0333.*needs 0\.00111"):
        assert "needs 0.00111" in tm.backbone(g, "customer", "hypergeometric").describe()


def test_the_result_is_a_projection_that_describes_itself():
    b = tm.backbone(
        tm.Bipartite.from_matrix(make_planted_graph(inside=0.7)), "left", alpha=0.01, correction="holm"
    )
    assert isinstance(b, tm.Projection) and isinstance(b, tm.Backbone) and b.why_empty() == ""
    assert list(b.neighbors(3).columns) == ["target", "weight", "p_value", "q_value"]
    assert b.to_networkx().number_of_edges() == b.n_edges
    for words in ("SDSM", "alpha = 0.01", "Holm", "all 435 pairs", "432 edges", f"{b.n_edges} were kept"):
        assert words in b.describe() and words in b._repr_html_() and words in " ".join(str(b).split())
    assert "sdsm at alpha 0.01, correction holm" in repr(b)


@pytest.mark.parametrize("model", MODELS)
def test_backbone_over_the_memory_limit_raises(model, monkeypatch):
    monkeypatch.setattr("twomode.runtime.memory.MEMORY_CHECK_THRESHOLD", 0)
    monkeypatch.setattr("twomode.runtime.memory.get_free_memory", lambda: 100)
    with pytest.raises(tm.TooLargeError, match="45 edges"):
        tm.backbone(tm.datasets.shoppers(), "customer", model, alpha=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "sdms"}, "Did you mean 'sdsm'"),
        ({"alpha": 5}, "alpha must be above 0"),
        ({"alpha": 0}, "alpha must be above 0"),
        ({"alpha": None}, "alpha must be above 0"),
        ({"alpha": "0.05"}, "alpha must be a finite number"),
        ({"correction": "bh"}, "correction must be one of"),
        ({"family": "some"}, "family must be one of"),
        ({"measure": "jaccard"}, "use model='disparity'"),
        ({"trials": 100}, "runs no trials"),
        ({"model": "fdsm", "trials": 0}, "trials must be"),
        ({"model": "fdsm", "seed": -1}, "seed must be"),
        ({"model": "fdsm", "seed": None}, "seed must be"),
        ({"model": "disparity", "signed": True}, "no signed form"),
        ({"model": "disparity", "measure": "pmi"}, "pmi gives -.* for the pair"),
    ],
)
def test_backbone_rejects_invalid_options(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.backbone(tm.datasets.shoppers(), "customer", **options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_disparity_is_unchanged_where_strengths_would_overflow():
    g, options = tm.datasets.shoppers(), {"alpha": 0.3, "correction": "none"}
    expected = tm.backbone(g, "customer", "disparity", **options).to_pandas()
    actual = tm.backbone(g, "customer", "disparity", measure="shared * 2 ** 1021", **options).to_pandas()
    assert len(expected) > 0
    assert actual["p_value"].tolist() == expected["p_value"].tolist()
