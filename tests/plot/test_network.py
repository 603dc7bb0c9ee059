from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from scipy.spatial.distance import cdist

import twomode as tm
from twomode.community import label_communities
from twomode.plot.arrows import Arrows
from twomode.plot.scene.edge_selection import select_strongest_edges
from twomode.plot.scene.node_limits import NodeLimit
from twomode.plot.scene.subgraphs import select_subgraph


def get_node_coordinates(ax):
    return {text.get_text(): tuple(text.xy) for text in ax.texts if text.get_gid() != "caption"}


def get_edge_widths(ax):
    """Return the line width of each drawn pair."""
    (drawn,) = [c for c in ax.collections if isinstance(c, LineCollection)]
    names_by_xy = {xy: name for name, xy in get_node_coordinates(ax).items()}
    return {
        frozenset(names_by_xy[tuple(end)] for end in ends): width
        for ends, width in zip(drawn.get_segments(), drawn.get_linewidths(), strict=True)
    }


def get_node_colors(ax):
    names_by_xy = {xy: name for name, xy in get_node_coordinates(ax).items()}
    markers = [c for c in ax.collections if isinstance(c, PathCollection)]
    return {
        names_by_xy[tuple(xy)]: to_hex(rgba)
        for c in markers
        for xy, rgba in zip(c.get_offsets(), c.get_facecolors(), strict=True)
    }


def add_left_attributes(g, **columns):
    return replace(g, left=g.left.with_attributes(pd.DataFrame(columns, index=g.left.ids)))


def test_widths_follow_weights(shoppers):
    p = tm.project(shoppers, "customer", "jaccard")
    widths, table = get_edge_widths(tm.plot.network(p)), p.to_pandas()
    drawn = [widths[frozenset(pair)] for pair in zip(table["source"], table["target"], strict=True)]
    assert len(widths) == 45
    assert np.corrcoef(drawn, table["weight"])[0, 1] == pytest.approx(1)


def test_arrows_point_from_source_to_target(shoppers):
    p = tm.project(shoppers, "customer", "affinity", top_k=2)
    ax = tm.plot.network(p)
    ax.figure.draw_without_rendering()
    names, xy = zip(*get_node_coordinates(ax).items(), strict=True)
    (drawn,) = [c for c in ax.collections if isinstance(c, Arrows)]
    tails, tips = (
        [path.vertices[0] for path in collection.get_paths()] for collection in (drawn, drawn.heads)
    )
    arrows = set(zip(*(np.array(names)[cdist(ends, xy).argmin(1)] for ends in (tails, tips)), strict=True))
    assert arrows == set(p.to_pandas()[["source", "target"]].itertuples(index=False, name=None))


def test_seed_determines_layout(shoppers):
    one, same, other = (
        get_node_coordinates(tm.plot.network(shoppers, onto="customer", seed=seed)) for seed in (1, 1, 2)
    )
    assert one == same != other


def test_communities_have_distinct_colors():
    colors = get_node_colors(tm.plot.network(tm.project(tm.datasets.toy(), "y")))
    assert colors["y1"] == colors["y2"] == colors["y4"] != colors["y3"] == colors["y5"] == colors["y6"]


def test_modularity_matches_networkx():
    modularities, networkx_modularities = [], []
    for seed in range(8):
        graph = nx.planted_partition_graph(6, 15, 0.3, 0.04, seed=seed)
        communities = label_communities(nx.to_numpy_array(graph, range(90)), seed)
        assert (np.diff(np.bincount(communities)) <= 0).all()
        modularities.append(
            nx.community.modularity(graph, [set(np.flatnonzero(communities == m)) for m in set(communities)])
        )
        networkx_modularities.append(
            nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=seed))
        )
    assert np.mean(modularities) > np.mean(networkx_modularities) - 0.005


def test_color_by_attribute(shoppers, check_texts):
    g = add_left_attributes(
        shoppers, tier=["$a$"] * 5 + ["_b"] * 4 + [None], age=[str(20 + n) for n in range(10)]
    )
    ax = tm.plot.network(g, onto="customer", color="Tier", palette={"_b": "navy"})
    assert {"$a$", "_b", "not given"} <= set(check_texts(ax))
    assert [get_node_colors(ax)[name] for name in ("Alex", "Liam", "Sophia")] == [
        "#0072b2",
        "#000080",
        "#b4b9bf",
    ]
    ax = tm.plot.network(g, onto="customer", color="age")
    assert ax.child_axes[0].get_ylim() == (20, 29)
    with pytest.raises(tm.InputError, match="Did you mean 'tier'"):
        tm.plot.network(g, onto="customer", color="teir")


def test_non_name_attribute_does_not_replace_ids(shoppers):
    g = add_left_attributes(shoppers, city=[f"Town {letter}" for letter in "ABCDEFGHIJ"])
    assert "Ava" in get_node_coordinates(tm.plot.network(g, onto="customer"))


def test_duplicate_names_include_ids():
    g = add_left_attributes(tm.Bipartite.from_edges([("a", "z"), ("b", "z")]), name=["Tea", "Tea"])
    assert set(get_node_coordinates(tm.plot.network(g, onto="left", label="name"))) == {"Tea (a)", "Tea (b)"}


@pytest.mark.parametrize("projected", [True, False])
def test_focus_keeps_strongest_neighbors(shoppers, get_caption, projected):
    source, options = (
        (tm.project(shoppers, "customer", "jaccard"), {}) if projected else (shoppers, {"onto": "customer"})
    )
    ax = tm.plot.network(source, focus="Ava", max_nodes=4, **options)
    assert set(get_node_coordinates(ax)) == {"Ava", "Sophia", "Alex", "Emma"}
    assert "strongest 3 of its 9" in get_caption(ax)
    with pytest.raises(tm.UnknownIdError, match="Did you mean 'Ava'"):
        tm.plot.network(source, focus="Avva", **options)


def test_focus_on_isolated_node(get_caption):
    ax = tm.plot.network(tm.Bipartite.from_matrix(np.eye(3)), onto="left", focus=0)
    assert list(get_node_coordinates(ax)) == ["0"] and "no links" in get_caption(ax)


def test_sparsification_keeps_strongest_edge_of_each_node(get_caption):
    p = tm.project(tm.datasets.random(60, 30, 900, weighted=True), "left", "weighted_cosine")
    ax = tm.plot.network(p)
    drawn = get_edge_widths(ax)
    assert len(drawn) == 180 and f"180 of the {p.n_edges:,}" in get_caption(ax)
    assert all(frozenset({str(u), str(p.neighbors(u, 1)["target"][0])}) in drawn for u in p.ids)


def test_sparsifying_equal_weights_creates_no_hub():
    keep_mask = select_strongest_edges(np.where(np.eye(50), np.nan, 1), 150, symmetric=True)
    assert keep_mask.sum() == 300 and 3 <= keep_mask.sum(1).min() <= keep_mask.sum(1).max() <= 12


@pytest.mark.parametrize("measure", ["newman", "affinity", "pmi"])
def test_subgraph_weights_match_full_projection(measure):
    g = tm.datasets.random(80, 40, 500, weighted=True)
    subgraph, projection = (
        select_subgraph(g, NodeLimit(10, 10), "left", measure),
        tm.project(g, "left", measure),
    )
    assert sorted(g.degrees("left").iloc[subgraph.node_indices]) == sorted(g.degrees("left"))[-10:]
    assert subgraph.directed == projection.directed
    expected = projection.to_scipy().toarray()[np.ix_(subgraph.node_indices, subgraph.node_indices)]
    np.testing.assert_allclose(np.nan_to_num(subgraph.weights), expected)


def test_labels_are_repositioned_after_resize(check_texts):
    ax = tm.plot.network(tm.datasets.random(150, 60, 700), onto="left")
    before = len(check_texts(ax))
    ax.figure.set_size_inches(5, 3.5)
    assert 5 < len(check_texts(ax)) < before


@pytest.fixture
def senate(data):
    return tm.read(data / "senate108/edges.csv", left_attributes=[data / "senate108/senators.csv"])


@pytest.mark.parametrize("kind", ["backbone", "embedding"])
def test_senate_parties_are_separated(senate, check_texts, kind):
    if kind == "backbone":
        ax = tm.plot.network(tm.backbone(senate, "senator", correction="none"), color="party")
        assert len(get_edge_widths(ax)) == 850
    else:
        ax = tm.plot.embedding(tm.embed(senate, "senator"), color="party")
    assert {"D", "R", "I"} <= set(check_texts(ax))
    (markers,) = [c for c in ax.collections if isinstance(c, PathCollection)]
    xy, party = (
        np.asarray(markers.get_offsets()),
        np.array([to_hex(rgba) for rgba in markers.get_facecolors()]),
    )
    nearest = cdist(xy, xy).argsort(1)[:, 1:6]
    assert (party[nearest] == party[:, None]).mean() > 0.75


def test_negative_backbone_edges_are_dashed(senate, get_caption):
    b = tm.backbone(senate, "senator", signed=True)
    ax = tm.plot.network(b)
    dashed = [dashes is not None for _, dashes in ax.collections[0].get_linestyles()]
    assert sum(dashed) == (b.to_pandas()["sign"] < 0).sum() > 0
    assert "Dashed: negative" in get_caption(ax)


def test_rounding_error_does_not_make_network_directed():
    rows = [[0, 1, 0, 0, 0, 1], [0, 1, 1, 1, 1, 1], [0, 0, 1, 0, 1, 1], [1, 1, 1, 0, 1, 1]]
    g = tm.Bipartite.from_matrix(np.array(rows))
    formula = "log(shared * n_other) - log(deg_u) - log(deg_v)"
    assert not tm.project(g, "left", formula).directed
    ax = tm.plot.network(g, onto="left", measure=formula)
    assert [type(drawn) for drawn in ax.collections] == [LineCollection, PathCollection]


@pytest.mark.parametrize(
    ("palette", "message"),
    [(["navy"], "for each value"), ({0: "navy"}, "color="), ({0: "nvay"}, "got 'nvay'")],
)
def test_invalid_palette_raises(shoppers, palette, message):
    with pytest.raises(tm.InputError, match=message):
        tm.plot.network(shoppers, onto="customer", palette=palette)
