"""Node order and values in the bipartite plot, the heatmap and the embedding plot."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from scipy.spatial.distance import cdist

import twomode as tm
from twomode.linalg.dimension_reduction import compute_pca, compute_tsne
from twomode.plot.scene.ordering import count_crossings


def count_crossings_naively(edges):
    return sum((a - c) * (b - d) < 0 for (a, b), (c, d) in itertools.combinations(edges, 2))


def get_drawn_edges(ax):
    (drawn,) = [c for c in ax.collections if isinstance(c, LineCollection)]
    return [(start[1], end[1]) for start, end in drawn.get_segments()]


def get_heatmap_cells(ax):
    rows, cols = ([t.get_text() for t in ticks] for ticks in (ax.get_yticklabels(), ax.get_xticklabels()))
    values = ax.images[0].get_array()
    return (
        rows,
        cols,
        {
            (rows[r], cols[c]): values[r, c]
            for r, c in zip(*np.nonzero(~np.ma.getmaskarray(values)), strict=True)
        },
    )


@pytest.mark.parametrize("seed", range(3))
def test_count_crossings_matches_reference(seed):
    biadjacency = np.random.default_rng(seed).random((7, 9)) < 0.3
    assert count_crossings(biadjacency.astype(float)) == count_crossings_naively(np.argwhere(biadjacency))


def test_shuffled_path_has_no_crossings():
    rng = np.random.default_rng(0)
    chain = (np.eye(15) + np.eye(15, k=1))[rng.permutation(15)][:, rng.permutation(15)]
    edges = get_drawn_edges(tm.plot.bipartite(tm.Bipartite.from_matrix(chain)))
    assert len(edges) == 29 and count_crossings_naively(edges) == 0


def test_bipartite_reduces_crossings_and_labels_weights(shoppers, check_texts):
    ax = tm.plot.bipartite(shoppers)
    assert count_crossings_naively(get_drawn_edges(ax)) < 0.6 * count_crossings_naively(
        np.argwhere(shoppers.to_scipy().toarray())
    )
    weight_labels = sorted(float(text) for text in check_texts(ax) if text.isdigit())
    assert weight_labels == sorted(shoppers.to_pandas()["weight"])


def test_uniform_weights_drop_nodes_instead_of_edges(get_caption):
    ax = tm.plot.bipartite(tm.Bipartite.from_matrix(np.ones((40, 40))))
    edges = get_drawn_edges(ax)
    count = len({start for start, _ in edges})
    assert len(edges) == count**2 <= 200 and f"{count} of 40 left" in get_caption(ax)


def test_heatmap_orders_toy_items_in_two_blocks():
    rows, cols, values = get_heatmap_cells(tm.plot.heatmap(tm.project(tm.datasets.toy(), "y")))
    assert rows == cols
    assert {"y1", "y2", "y4"} in (set(rows[:3]), set(rows[3:]))
    assert values["y3", "y5"] == values["y5", "y3"] == 2 and ("y1", "y3") not in values


@pytest.mark.parametrize("seed", range(3))
def test_heatmap_recovers_planted_blocks(seed):
    rng = np.random.default_rng(seed)
    left, right = rng.integers(3, size=30), rng.integers(3, size=40)
    matrix = rng.random((30, 40)) < np.where(left[:, None] == right, 0.85, 0.02)
    rows, cols, _ = get_heatmap_cells(tm.plot.heatmap(matrix))
    row_groups, column_groups = (
        [key for key, _ in itertools.groupby(groups[list(map(int, names))])]
        for groups, names in ((left, rows), (right, cols))
    )
    assert len(row_groups) == 3 and row_groups == column_groups


def test_heatmap_cells_equal_edge_weights(shoppers):
    assert get_heatmap_cells(tm.plot.heatmap(shoppers))[2] == {
        (u, v): w for u, v, w in shoppers.to_pandas().itertuples(index=False)
    }


def test_heatmap_accepts_recommender_table_and_score_matrix():
    model = tm.Recommender(tm.datasets.toy(), "user", "overlap")
    table = model.recommend()
    recommended = dict(zip(zip(table["user"], table["item"], strict=True), table["score"], strict=True))
    all_scores = get_heatmap_cells(tm.plot.heatmap(model))[2]
    assert get_heatmap_cells(tm.plot.heatmap(table))[2] == recommended
    assert recommended.items() < all_scores.items()
    assert sorted(get_heatmap_cells(tm.plot.heatmap(model.scores()))[2].values()) == sorted(
        all_scores.values()
    )


def test_heatmap_rejects_onto_for_matrix():
    with pytest.raises(tm.InputError, match="to be a graph, got ndarray"):
        tm.plot.heatmap(np.eye(2), onto="left")


def test_heatmap_draws_zero_weights():
    g = tm.Bipartite.from_edges([("a", "x"), ("b", "x")])
    assert get_heatmap_cells(tm.plot.heatmap(tm.project(g, "left", "pmi")))[2] == {
        ("a", "b"): 0,
        ("b", "a"): 0,
    }


def test_pca_preserves_planar_distances():
    rng = np.random.default_rng(0)
    flat = rng.normal(size=(20, 2))
    xy, variance_ratios = compute_pca(flat @ np.linalg.qr(rng.normal(size=(6, 2)))[0].T)
    np.testing.assert_allclose(cdist(xy, xy), cdist(flat, flat), atol=1e-9)
    assert variance_ratios.sum() == pytest.approx(1)


def test_tsne_preserves_high_dimensional_clusters():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(10), 12)
    xy = compute_tsne(np.eye(10)[cluster] + rng.normal(scale=0.1, size=(120, 10)), seed=0)
    assert (cluster[cdist(xy, xy).argsort(1)[:, 1:6]] == cluster[:, None]).mean() > 0.98


@pytest.mark.parametrize("height", [3, 4.8, 6])
def test_bipartite_limits_nodes_to_axes_height(height, check_texts, get_caption):
    ax = tm.plot.bipartite(tm.datasets.random(200, 100, 900), ax=plt.subplots(figsize=(6.4, height))[1])
    assert "labeled" not in get_caption(ax)
    check_texts(ax)


def test_caption_is_empty_when_all_edges_are_drawn(get_caption):
    ax = tm.plot.bipartite(tm.Bipartite.from_matrix(np.ones((2, 101))), max_nodes=101, label=False)
    assert len(get_drawn_edges(ax)) == 202 and get_caption(ax) == ""


def test_heatmap_treats_nan_as_missing_edge(shoppers):
    edges = shoppers.to_pandas()
    table = edges.pivot(index="customer", columns="store", values="weight")
    assert get_heatmap_cells(tm.plot.heatmap(table))[2] == {
        (u, v): w for u, v, w in edges.itertuples(index=False)
    }
    assert get_heatmap_cells(tm.plot.heatmap(np.array([[1, np.nan]])))[2] == {("0", "0"): 1}
