"""Behavior shared by all plot functions."""

import pickle
import warnings

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import twomode as tm

PLOTS = {
    "bipartite": lambda g, **options: tm.plot.bipartite(g, **options),
    "network": lambda g, **options: tm.plot.network(tm.project(g, "left", "jaccard"), **options),
    "arrows": lambda g, **options: tm.plot.network(tm.project(g, "left", "pmi", top_k=2), **options),
    "side": lambda g, **options: tm.plot.network(g, onto="left", **options),
    "matrix": lambda g, **options: tm.plot.heatmap(g, **options),
    "heatmap": lambda g, **options: tm.plot.heatmap(tm.project(g, "left"), **options),
    "scores": lambda g, **options: tm.plot.heatmap(tm.Recommender(g), **options),
    "embedding": lambda g, **options: tm.plot.embedding(tm.embed(g, "left"), **options),
}
pytestmark = [
    pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


@pytest.fixture(params=PLOTS)
def draw(request):
    return PLOTS[request.param]


@pytest.fixture(scope="module")
def large_graph():
    edges = tm.datasets.random(1_200, 400, 5_000, weighted=True).to_pandas().itertuples(index=False)
    return tm.Bipartite.from_edges(
        [(f"{u} CUSTOMER WITH A LONG NAME", f"{v} ITEM WITH A LONG NAME", w) for u, v, w in edges]
    )


def test_small_graph_is_complete_and_fully_labeled(draw, shoppers, check_texts, get_caption):
    ax = draw(shoppers)
    assert set(shoppers.ids("customer")) <= set(check_texts(ax))
    assert "Showing" not in get_caption(ax)


def test_caption_reports_omitted_nodes(draw, large_graph, check_texts, get_caption):
    ax = draw(large_graph)
    assert len(check_texts(ax)) > 15
    assert f"of {len(large_graph.left):,}" in get_caption(ax)


def test_plot_fits_small_axes(draw, large_graph, check_texts):
    figure, (other, ax) = plt.subplots(1, 2, figsize=(8, 4))
    assert draw(large_graph, ax=ax, title="Mine") is ax
    assert "Mine" in check_texts(ax)
    assert not other.has_data() and plt.get_fignums() == [figure.number]


def test_dollar_signs_are_not_mathtext(draw, check_texts):
    people = [r"$\nosuch{$", "$5 or $6", "_hidden"]
    g = tm.Bipartite.from_edges([(p, "$^$") for p in people] + [(people[0], "b")], left="$_$", right=r"$\x$")
    assert set(people) <= set(check_texts(draw(g, title=r"$\bad$")))


def test_name_attribute_replaces_ids(draw, check_texts):
    table = pd.DataFrame(
        {"code": ["P1", "P2", "P3", "P3"], "shop": ["a", "a", "a", "b"], "what": ["Tea", "Jam", "Ink", "Ink"]}
    )
    g = tm.read(table, left_attributes=["what"])
    assert {"Tea", "Jam", "Ink"} <= set(check_texts(draw(g)))
    assert {"P1", "P2", "P3"} <= set(check_texts(draw(g, label="id")))
    assert not {"P1", "Tea"} & set(check_texts(draw(g, label=False)))
    with pytest.raises(tm.InputError, match="Did you mean 'what'"):
        draw(g, label="wat")


@pytest.mark.parametrize(
    "matrix",
    [
        [[1]],
        [[1, 0], [0, 1]],
        [[0, 0], [0, 0]],
        [[2, 2], [2, 2]],
        [[-1, 3], [2, -5], [0, 0]],
        [[1e-9, 1e12], [1, 1]],
    ],
    ids=["one edge", "nothing shared", "no edges", "uniform", "negative", "extreme"],
)
def test_degenerate_graph_draws_or_raises_input_error(draw, matrix, check_texts):
    try:
        ax = draw(tm.Bipartite.from_matrix(pd.DataFrame(matrix)))
    except tm.InputError as error:
        assert "nothing to" in str(error) or "needs weights" in str(error)
    else:
        assert "0" in check_texts(ax)


def test_invalid_arguments_raise(draw, shoppers):
    with pytest.raises(tm.InputError, match="at most 1,000"):
        draw(shoppers, max_nodes=5_000)
    with pytest.raises(tm.InputError, match="one Matplotlib Axes"):
        draw(shoppers, ax="left")


@pytest.mark.parametrize("name", ["bipartite", "network", "heatmap", "embedding"])
def test_unsupported_type_raises(name):
    with pytest.raises(tm.InputError, match="got str"):
        getattr(tm.plot, name)("visits.csv")


@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".svg", b"<?xml"), (".pdf", b"%PDF")])
def test_save_is_deterministic(shoppers, tmp_path, suffix, start):
    paths = [tmp_path / f"{n}{suffix}" for n in range(2)]
    for path in paths:
        tm.plot.save(tm.plot.network(shoppers, onto="customer"), path)
    assert paths[0].read_bytes().startswith(start)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_missing_glyphs_emit_one_warning(tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        g = tm.Bipartite.from_edges([("\U00013000", "a"), ("\U00013001", "a")])
        tm.plot.save(tm.plot.network(g, onto="left"), tmp_path / "a.png")
    assert [warning.category for warning in caught] == [tm.TwomodeWarning]


def test_subplots_do_not_overlap(shoppers):
    figure, grid = plt.subplots(2, 2, figsize=(10, 8))
    for name, ax in zip(("bipartite", "side", "matrix", "embedding"), grid.flat, strict=True):
        PLOTS[name](shoppers, ax=ax)
    figure.draw_without_rendering()
    boxes = [ax.get_tightbbox() for ax in grid.flat]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4


def test_numeric_title_and_none_label_are_accepted(draw, shoppers, check_texts):
    texts = check_texts(draw(shoppers, title=2024, label=None))
    assert "2024" in texts and "Ava" not in texts


def test_plot_is_picklable(draw, shoppers, check_texts):
    ax = draw(shoppers)
    assert check_texts(ax) == check_texts(pickle.loads(pickle.dumps(ax)))


@pytest.mark.parametrize("dpi", [None, 10, 5_000])
def test_invalid_dpi_raises(shoppers, tmp_path, dpi):
    with pytest.raises(tm.InputError, match="dpi"):
        tm.plot.save(tm.plot.bipartite(shoppers), tmp_path / "a.png", dpi=dpi)


def test_undecodable_title_bytes_are_replaced(draw, shoppers, check_texts):
    assert "caf?" in check_texts(draw(shoppers, title="caf\udce9"))
