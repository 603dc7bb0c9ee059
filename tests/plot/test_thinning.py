"""Thinning keeps connected nodes connected; spanning trees; the nested order."""

import networkx as nx
import numpy as np
import pytest

import twomode as tm
from twomode.plot.scene import NodeLimit, build_scene, select_bipartite_subgraph, select_subgraph
from twomode.plot.scene.edge_selection import select_network_edges, select_tree_edges


def make_weights(seed, symmetric=True, low=0.0):
    rng = np.random.default_rng(seed)
    weights = np.where(rng.random((40, 40)) < 0.15, rng.uniform(low, 1, (40, 40)), np.nan)
    np.fill_diagonal(weights, np.nan)
    return np.fmax(weights, weights.T) if symmetric else weights


def find_covered_nodes(mask):
    return (mask.any(0) | mask.any(1)).tolist()


@pytest.mark.parametrize("max_edges", [1, 30, 100])
@pytest.mark.parametrize("symmetric", [True, False])
def test_every_node_keeps_an_edge_and_an_ally(max_edges, symmetric):
    for seed in range(10):
        weights = make_weights(seed, symmetric, low=-5)
        mask = select_network_edges(weights, max_edges, np.zeros((40, 40), bool), symmetric)
        assert find_covered_nodes(mask) == find_covered_nodes(~np.isnan(weights))
        assert find_covered_nodes(mask & (weights > 0)) == find_covered_nodes(weights > 0)


def test_tree_equals_networkx_plus_strong_edges():
    weights = make_weights(0)
    tree = nx.maximum_spanning_tree(nx.from_numpy_array(np.nan_to_num(weights)))
    expected = (nx.to_numpy_array(tree, range(40)) > 0) | (weights >= 0.7)
    np.testing.assert_array_equal(select_tree_edges(weights, 1_000, 0.7, True), expected)
    assert select_tree_edges(weights, 80, None, True).sum() == 2 * 80


def test_tree_plot_draws_every_node(get_caption):
    p = tm.project(tm.datasets.random(260, 40, 3_000, skew=0), "left", "jaccard")
    caption = get_caption(tm.plot.network(p, spanning_tree=True, label=False))
    assert "maximum spanning tree and the strongest links, 520 of" in caption


def test_node_selection_leaves_no_connected_node_alone():
    # Each hub is adjacent only to its own leaves.
    edges = [(f"hub{n}", f"{n}/{m}") for n in range(9) for m in range(4)]
    g = tm.Bipartite.from_edges(edges + [(f"leaf{item}", item) for _, item in edges])
    subgraph = select_subgraph(g, NodeLimit(8, 8), "left")
    assert len(subgraph.weights) == 8 and all(find_covered_nodes(~np.isnan(subgraph.weights)))
    left, right, _ = select_bipartite_subgraph(g, NodeLimit(8, 8))
    block = g.to_scipy().toarray()[np.ix_(left, right)]
    assert block.any(0).all() and block.any(1).all()


def test_senators_keep_their_allies(data):
    b = tm.backbone(tm.read(data / "senate108/edges.csv"), "senator", signed=True, correction="none")
    subgraph = select_subgraph(b, NodeLimit(250, 100))
    scene = build_scene(subgraph, 1.5, lambda values: values)
    allied = np.r_[scene.sources[scene.weights > 0], scene.targets[scene.weights > 0]]
    assert set(allied) == set(np.flatnonzero((subgraph.weights > 0).any(0)))
    assert (scene.weights < 0).any()


def test_nested_order_restores_a_triangle():
    triangle = np.triu(np.ones((7, 7)))[:, ::-1]
    rng = np.random.default_rng(0)
    ax = tm.plot.heatmap(
        tm.Bipartite.from_matrix(triangle[rng.permutation(7)][:, rng.permutation(7)]), order="nested"
    )
    np.testing.assert_array_equal(ax.images[0].get_array().filled(0), triangle)
    with pytest.raises(tm.InputError, match="nested"):
        tm.plot.heatmap(triangle, order="nestd")
