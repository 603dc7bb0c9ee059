"""Modularity against NetworkX, exhaustive search and published values."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import twomode as tm


def make_planted_graph(group_count=4, size=15, seed=0, weighted=False):
    rng = np.random.default_rng(seed)
    groups = np.arange(group_count * size) // size
    matrix = rng.random((len(groups), len(groups))) < np.where(groups[:, None] == groups, 0.6, 0.02)
    return tm.Bipartite.from_matrix(matrix * (rng.integers(1, 5, matrix.shape) if weighted else 1)), groups


def compute_barber_modularity(matrix, left, right, resolution=1):
    expected = np.outer(matrix.sum(1), matrix.sum(0)) / matrix.sum()
    return ((matrix - resolution * expected) * np.equal.outer(left, right)).sum() / matrix.sum()


def get_all_labels(c):
    return np.concatenate([c.get_labels(side) for side in c.sides])


def generate_partitions(count):
    if count == 0:
        yield []
        return
    for labels in generate_partitions(count - 1):
        for label in range(max(labels, default=-1) + 2):
            yield [*labels, label]


@pytest.mark.parametrize("seed", range(5))
def test_tiny_graphs_reach_the_exhaustive_optimum(seed):
    matrix = np.random.default_rng(seed).integers(0, 4, (3, 4))
    optimum = max(compute_barber_modularity(matrix, p[:3], p[3:]) for p in generate_partitions(7))
    assert tm.detect_communities(tm.Bipartite.from_matrix(matrix)).modularity == pytest.approx(optimum)


@pytest.mark.parametrize("resolution", [0.5, 1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_communities_are_connected_and_numbered_by_size(resolution, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 9, (60, 80)) * (rng.random((60, 80)) < 0.03)
    c = tm.detect_communities(tm.Bipartite.from_matrix(matrix), resolution, seed=seed, restarts=2)
    labels = get_all_labels(c)
    graph = nx.bipartite.from_biadjacency_matrix(c.network.to_scipy())
    assert set(np.flatnonzero(labels == -1)) == set(nx.isolates(graph))
    assert all(nx.is_connected(graph.subgraph(np.flatnonzero(labels == n))) for n in range(c.n_communities))
    assert (np.diff(np.bincount(labels[labels >= 0])) <= 0).all()
    assert c.modularity == pytest.approx(
        compute_barber_modularity(matrix, labels[:60], labels[60:], resolution)
    )


@pytest.mark.parametrize("n_communities", [None, 4])
def test_planted_groups_are_recovered(n_communities):
    g, groups = make_planted_graph(weighted=True)
    for network, expected in (g, np.r_[groups, groups]), (tm.project(g, "left", "jaccard", top_k=5), groups):
        c = tm.detect_communities(network, n_communities=n_communities, restarts=4)
        np.testing.assert_array_equal(get_all_labels(c), expected)


def test_southern_women():
    graph = nx.davis_southern_women_graph()
    g = tm.Bipartite.from_networkx(graph, graph.graph["top"])
    assert tm.detect_communities(g).modularity == pytest.approx(0.345537, abs=1e-6)


def test_best_known_modularity_of_food_webs(data):
    for web in pd.read_csv(data / "webs/expected.csv").itertuples():
        counts = pd.read_csv(data / f"webs/{web.web}.csv", index_col=0)
        for matrix, expected in (
            (counts.clip(upper=1), web.modularity_binary),
            (counts, web.modularity_weighted),
        ):
            assert tm.detect_communities(tm.Bipartite.from_matrix(matrix)).modularity > expected - 1e-5, (
                web.web
            )


def test_projection_modularity_equals_networkx():
    p = tm.project(make_planted_graph(seed=1)[0], "right", "cosine")
    c = tm.detect_communities(p, resolution=1.3)
    groups = [set(group.index) for _, group in c.get_labels().groupby(c.get_labels())]
    assert c.modularity == pytest.approx(nx.community.modularity(p.to_networkx(), groups, resolution=1.3))


@pytest.mark.parametrize("n_communities", [None, 2])
def test_signed_backbone_separates_opponents(n_communities):
    edges = [(u, z) for u in range(12) for z in range(40) if u // 6 == z // 20]
    b = tm.backbone(tm.Bipartite.from_edges(edges), "left", signed=True)
    c = tm.detect_communities(b, n_communities=n_communities)
    assert (b.to_pandas()["sign"] == -1).sum() == 36
    assert c.get_labels().tolist() == [0] * 6 + [1] * 6
    assert c.modularity == pytest.approx(0.5)  # (30 * 0.5 - 36 * -0.5) / 66


def test_result_does_not_depend_on_threads_or_backend():
    g, results = tm.datasets.random(700, 600, 5_200), []
    for backend, threads in ("numpy", 1), ("numba", 1), ("numba", 3):
        with tm.config_context(backend=backend):
            results.append(get_all_labels(tm.detect_communities(g, restarts=2, seed=7, threads=threads)))
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])


@pytest.mark.parametrize("count", [1, 3, 8, 25])
def test_n_communities_gives_comparable_sizes(count):
    g = tm.datasets.random(400, 200, 3_000, skew=0.8)
    summary = tm.detect_communities(g, n_communities=count).get_summary()
    assert len(summary) == count
    for side in g.sides:
        sizes = summary[f"{side} count"]
        assert sizes.between(0.5 * sizes.mean(), 1.5 * sizes.mean()).all()


def test_complete_graph_is_one_community_that_can_be_split():
    g = tm.Bipartite.from_matrix(np.ones((6, 3)))
    assert tm.detect_communities(g).n_communities == 1
    assert tm.detect_communities(g, n_communities=6).get_summary()["left count"].tolist() == [1] * 6


@pytest.mark.parametrize("scale", [1e-300, 1e308])
def test_extreme_and_negative_weights(scale):
    edges = [("a", "x", scale), ("b", "y", scale), ("a", "y", -scale), ("c", "x", -scale)]
    c = tm.detect_communities(tm.Bipartite.from_edges(edges))
    assert c.get_labels("left").to_dict() == {"a": 0, "b": 1, "c": -1}
    assert c.modularity == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"resolution": 0}, "resolution must be positive"),
        ({"resolution": np.nan}, "resolution"),
        ({"n_communities": 0}, "n_communities"),
        ({"n_communities": 11}, "more than 10 nodes"),
        ({"n_communities": 2, "resolution": 2}, "only one"),
        ({"restarts": 0}, "restarts"),
        ({"g": pd.DataFrame()}, "not DataFrame"),
        ({"g": tm.Bipartite.from_matrix(np.zeros((2, 2)))}, "no edges"),
    ],
)
def test_invalid_arguments(keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.detect_communities(**{"g": tm.datasets.shoppers(), **keywords})
