"""Color and size from a Series, a ranking or communities."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.legend import Legend

import twomode as tm


@pytest.fixture
def ring():
    return tm.Bipartite.from_edges([(n, (n + step) % 30) for n in range(30) for step in (0, 1)])


def get_key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", [None, "community", "cluster_id"])
def test_integer_labels_get_a_legend_in_numeric_order(ring, name):
    labels = pd.Series(np.arange(30) % 12, name=name).sample(frac=1, random_state=0)
    assert get_key(tm.plot.network(ring, onto="left", color=labels)) == [str(n) for n in range(12)]


@pytest.mark.parametrize(
    "values", [pd.Series(np.arange(30) % 12, name="degree"), pd.Series(np.arange(30) / 7)]
)
def test_quantities_get_a_colorbar(ring, values):
    ax = tm.plot.network(ring, onto="left", color=values)
    assert ax.get_legend() is None and ax.child_axes[0].get_ylim() == (0, values.max())


def test_series_is_aligned_by_id_and_may_be_partial(shoppers):
    ax = tm.plot.network(shoppers, onto="customer", color=pd.Series({"Ava": "gold", "Nobody": "silver"}))
    assert get_key(ax) == ["gold", "not given"]


def test_communities_are_named_in_the_key(shoppers):
    c = tm.detect_communities(shoppers, n_communities=2)
    for ax in (
        tm.plot.network(shoppers, onto="customer", color=c, palette={1: "red"}),
        tm.plot.embedding(tm.embed(shoppers, "store"), color=c),
    ):
        for number, (text, name) in enumerate(zip(get_key(ax), c.get_summary()["name"], strict=True)):
            assert text.startswith(f"{number}: {name[:5]}")


def test_area_is_linear_in_size_and_has_a_key(ring):
    ax = tm.plot.network(
        ring, onto="left", color=None, size=pd.Series(np.arange(30.0) - 9, name="score")[::-1]
    )
    (markers,) = [item for item in ax.collections if isinstance(item, PathCollection)]
    steps = np.diff(markers.get_sizes())
    assert steps[0] > 0 and steps == pytest.approx(steps[0])
    (key,) = [item for item in ax.get_children() if isinstance(item, Legend)]
    assert [text.get_text() for text in (key.get_title(), *key.get_texts())] == ["score", "20", "5", "-9"]
    ax.figure.draw_without_rendering()
    assert key.get_window_extent().x1 <= ax.figure.bbox.x1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"color": pd.Series([1, 2])}, "No id in the index of color"),
        ({"color": [1, 2]}, "got list"),
        ({"color": pd.Series([1, 2], ["Ava", "Ava"])}, "more than one value"),
        ({"size": pd.Series({"Ava": "big"})}, "needs numbers"),
        ({"size": "age"}, "not an attribute"),
        ({"strong_weight": 0.5}, "requires spanning_tree"),
    ],
)
def test_invalid_values(shoppers, keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.plot.network(shoppers, onto="customer", **keywords)


def get_markers(ax):
    """Return the color and area of each node of a bipartite plot, by its label."""
    markers = {
        tuple(xy): (to_hex(color), area)
        for item in ax.collections
        if isinstance(item, PathCollection)
        for xy, color, area in zip(item.get_offsets(), item.get_facecolors(), item.get_sizes(), strict=True)
    }
    return {text.get_text(): markers[tuple(text.xy)] for text in ax.texts if text.get_text().isupper()}


def test_bipartite_plot_colors_and_sizes_both_sides():
    g = tm.Bipartite.from_edges([("A", "X"), ("B", "X"), ("A", "Y"), ("C", "Z")])
    markers = get_markers(tm.plot.bipartite(g, color=tm.detect_communities(g, 0.5), size=g.degrees("right")))
    colors, areas = ({node: marker[index] for node, marker in markers.items()} for index in (0, 1))
    assert colors["A"] == colors["B"] == colors["X"] == colors["Y"] != colors["C"] == colors["Z"]
    assert areas["X"] > areas["Y"] == areas["Z"] > areas["A"]
    ax = tm.plot.bipartite(
        g.with_attributes("right", {"kind": {"Z": "k"}}), color="kind", palette={"k": "red"}
    )
    assert get_key(ax) == ["k", "not given"] and get_markers(ax)["Z"][0] == "#ff0000"


def test_bipartite_plot_rejects_ids_of_either_side(ring):
    with pytest.raises(tm.InputError, match="on both sides"):
        tm.plot.bipartite(ring, size=pd.Series(np.arange(30)))


@pytest.mark.parametrize("parameter", ["color", "size"])
def test_series_of_the_other_side_is_rejected_although_the_ids_coincide(ring, parameter):
    for draw, source in [
        (lambda g, **keywords: tm.plot.network(g, onto="left", **keywords), ring),
        (tm.plot.network, tm.project(ring, "left", top_k=1).symmetrize()),
        (tm.plot.network, tm.backbone(ring, "left", alpha=1)),
        (tm.plot.embedding, tm.embed(ring, "left", dim=2)),
    ]:
        with pytest.raises(tm.InputError, match=f"{parameter} is indexed by the side 'right'"):
            draw(source, **{parameter: ring.degrees("right")})


def test_index_may_have_a_name_that_is_not_a_side(ring):
    labels = pd.Series(["odd", "even"] * 15).rename_axis("id")
    assert sorted(get_key(tm.plot.network(ring, onto="left", color=labels))) == ["even", "odd"]
