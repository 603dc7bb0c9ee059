"""Plots and the report, compared with NetworkX, Matplotlib and scikit-learn."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

import twomode as tm
from benchmarks.width import plot_baselines
from benchmarks.width.case import Case, make_cases


def draw_and_save(draw, directory, *inputs):
    ax = Figure().subplots()
    result = draw(*inputs, ax=ax)
    ax.figure.savefig(directory / "picture.png")
    return result


def has_same_nodes(ax, names):
    """At least 90% of the nodes must match, because ties are broken differently."""
    return len({text.get_text() for text in ax.texts} & set(names)) >= 0.9 * len(names)


def has_same_cell_sum(ax, values):
    return np.isclose(ax.images[0].get_array().sum(), values.sum(), rtol=0.1)


TITLE = "Pictures"
CASES = [
    Case(
        "`plot.bipartite`",
        lambda g, directory: draw_and_save(tm.plot.bipartite, directory, g),
        "NetworkX",
        lambda a, users, items, directory: draw_and_save(
            plot_baselines.draw_bipartite, directory, a, users, items
        ),
        has_same_nodes,
    ),
    Case(
        "`plot.network`",
        lambda p, directory: draw_and_save(tm.plot.network, directory, p),
        "NetworkX",
        lambda similar, users, directory: draw_and_save(
            plot_baselines.draw_network, directory, similar, users
        ),
        has_same_nodes,
    ),
    Case(
        "`plot.heatmap`",
        lambda p, directory: draw_and_save(tm.plot.heatmap, directory, p),
        "Matplotlib, SciPy",
        lambda similar, users, directory: draw_and_save(
            plot_baselines.draw_heatmap, directory, similar, users
        ),
        has_same_cell_sum,
    ),
    Case(
        "`plot.embedding`",
        lambda e, directory: draw_and_save(tm.plot.embedding, directory, e),
        "scikit-learn",
        lambda e, directory: draw_and_save(
            plot_baselines.draw_embedding, directory, e.vectors, e.degrees, e.ids
        ),
        has_same_nodes,
        size_divisor=10,  # making the embedding is what takes long
    ),
    *make_cases(
        {
            "`plot.heatmap`, nested, and `plot.save`": lambda g, directory: tm.plot.save(
                tm.plot.heatmap(g, ax=Figure().subplots(), order="nested"), directory / "nested.png"
            ),
            "`plot.network`, spanning tree": lambda p, directory: draw_and_save(
                partial(tm.plot.network, spanning_tree=True), directory, p
            ),
        },
        size_divisor=10,
    ),
    Case("`report`", lambda g, directory: tm.report(g, directory / "report.html"), size_divisor=40),
]
