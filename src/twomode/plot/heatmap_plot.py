"""Heatmaps of projections, graphs, recommendation scores and matrices."""

from collections.abc import Mapping
from typing import cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize, SymLogNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from twomode.display import escape_control_characters
from twomode.errors import InputError
from twomode.plot import canvas
from twomode.plot.heatmap_data import HeatmapData, HeatmapSource, build_heatmap_data, sort_by_nestedness
from twomode.plot.markers import draw_colorbar
from twomode.plot.scene import (
    MAX_NODES,
    PALETTE,
    NodeLimit,
    check_label,
    format_short_number,
    get_short_labels,
    is_skewed,
    truncate_middle,
)
from twomode.plot.tick_labels import label_axes
from twomode.runtime import Floats, check_choice

_NODE_LIMITS = {
    "clustered": NodeLimit(threshold=120, subset_size=50),
    "nested": NodeLimit(threshold=MAX_NODES, subset_size=100),
}
_LIGHTEST_COLORS = {"clustered": 0.08, "nested": 0.3}  # nestedness is about presence, so weak edges must show
_VALUE_FONT_SIZE = 7
_UNIT_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def heatmap(
    source: HeatmapSource,
    *,
    ax: Axes | None = None,
    order: str = "clustered",
    label: str | bool = True,
    max_nodes: int | None = None,
    title: str | None = None,
    onto: str | None = None,
    measure: str | None = None,
    params: Mapping[str, float] | None = None,
) -> Axes:
    """Draw a matrix, with its rows and columns reordered to reveal blocks. Missing edges are white.

    Parameters
    ----------
    source : Projection, Bipartite, Recommender, DataFrame or matrix
        The values to draw. A DataFrame may be a matrix or a table from `recommend`.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw in. By default, a new figure is created.
    order : {"clustered", "nested"}
        "clustered" puts similar rows and columns together. "nested" sorts both by descending degree, so that
        a nested matrix fills the upper left triangle, and draws up to 1,000 nodes on each axis.
    label : str or bool
        The attribute that names the nodes, "id", or False for no labels. By default, a name attribute
        if there is one.
    max_nodes : int, optional
        The limit for each axis. By default, all of up to 120 nodes are drawn, and 50 of a larger side.
    title : str, optional
        Replaces the default title. An empty string gives no title.
    onto : str, optional
        For a graph, draw its projection onto this side instead of its biadjacency matrix.
    measure : str, optional
        With `onto`, a measure name or formula. The default is "jaccard".
    params : mapping, optional
        Values for the parameters of `measure`.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    InputError
        If `source` has an unsupported type or no values, or a parameter is invalid.

    Examples
    --------
    >>> import twomode as tm
    >>> ax = tm.plot.heatmap(tm.project(tm.datasets.toy(), onto="y"))
    """
    check_choice("order", order, _NODE_LIMITS)
    data = build_heatmap_data(source, _NODE_LIMITS[order].apply_max_nodes(max_nodes), onto, measure, params)
    if order == "nested":
        data = sort_by_nestedness(data)
    check_label(label, *dict.fromkeys([data.row_nodes, data.col_nodes]))
    if data.values.size == 0:
        raise InputError("There is nothing to draw: the matrix has no rows or no columns with a value.")
    n_rows, n_cols = data.values.shape
    max_label_length = 36 if ax is None else int(np.clip(canvas.get_size_in_points(ax).min() / 14, 12, 36))
    texts = [
        get_short_labels(data.col_nodes, data.cols, label, max_label_length),
        get_short_labels(data.row_nodes, data.rows, label, max_label_length),
    ]
    max_dimension = max(n_rows, n_cols)
    font_size = 9 if max_dimension <= 20 else 7 if max_dimension <= 60 else 6
    bottom_margin, left_margin = (
        canvas.estimate_max_width(labels, font_size) * bool(label) for labels in texts
    )
    cell_size = np.clip(330 / max_dimension, font_size + 2.7, 42)
    plot_size = np.clip(np.array([n_cols, n_rows]) * cell_size, (220, 60), 980)
    ax = canvas.prepare_axes(
        ax, (plot_size[0] + left_margin + 115) / 72, (plot_size[1] + bottom_margin + 95) / 72
    )

    scale = _choose_color_scale(data.values, _LIGHTEST_COLORS[order])
    ax.imshow(
        data.values, cmap=scale.cmap, norm=cast(Normalize, scale.norm), aspect="auto", interpolation="none"
    )
    ax.grid(False)
    canvas.hide_frame(ax)
    notes = [data.note]
    if np.nanmax(data.values, initial=-np.inf) > np.nanmin(data.values, initial=np.inf):
        colorbar = draw_colorbar(ax, scale, data.value_name)
        colorbar.formatter = FuncFormatter(_format_tick)
        if type(scale.norm) is Normalize:
            colorbar.locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=not np.nansum(data.values % 1))
    if np.isnan(data.values).all():
        notes.append("There are no links to draw.")
    ax.set_xlabel(
        truncate_middle(escape_control_characters(data.col_nodes.name), 40),
        **canvas.make_text_style(9, canvas.MUTED_COLOR),
    )
    ax.set_ylabel(
        truncate_middle(escape_control_characters(data.row_nodes.name), 40),
        **canvas.make_text_style(9, canvas.MUTED_COLOR),
    )

    title = data.title if title is None else title
    if label:
        label_axes(ax, texts, font_size, title, notes)
    else:
        canvas.add_title_and_caption(ax, title, notes)
    _annotate_cells(ax, data, scale, canvas.get_size_in_points(ax) / (n_cols, n_rows))
    return ax


def _format_tick(value: float, _: int) -> str:
    return format_short_number(value)  # not a lambda, or the figure could not be pickled


def _choose_color_scale(values: Floats, lightest: float) -> ScalarMappable:
    present = values[~np.isnan(values)]
    if len(present) == 0 or np.ptp(present) == 0:
        return ScalarMappable(Normalize(0, 1), ListedColormap([PALETTE[0]]))
    max_magnitude = np.abs(present).max()
    if present.min() < 0:
        typical = np.median(np.abs(present[present != 0]))
        norm = (
            SymLogNorm(typical, vmin=-max_magnitude, vmax=max_magnitude)
            if is_skewed(np.abs(present))
            else Normalize(-max_magnitude, max_magnitude)
        )
        return ScalarMappable(norm, "coolwarm_r")  # a gray midpoint distinguishes zero from no edge
    # Omit the lightest colors, to distinguish a weak edge from no edge.
    colormap = ListedColormap(mpl.colormaps["YlGnBu"](np.linspace(lightest, 1, 256)))
    if is_skewed(present):
        return ScalarMappable(LogNorm(present[present > 0].min(), max_magnitude, clip=True), colormap)
    return ScalarMappable(
        Normalize(present.min() if present.min() > 0.6 * max_magnitude else 0, max_magnitude), colormap
    )


def _annotate_cells(ax: Axes, data: HeatmapData, scale: ScalarMappable, pitch: Floats) -> None:
    """Draw grid lines, cell values and markers for seen items, where the cells are large enough."""
    values = data.values
    if data.row_nodes is data.col_nodes:
        diagonal_cells = [n + _UNIT_SQUARE for n in np.flatnonzero(np.isnan(values.diagonal()))]
        ax.add_collection(PolyCollection(diagonal_cells, facecolors="#e1e4e8", linewidths=0), autolim=False)
    if pitch.min() >= 8:
        ax.vlines(np.arange(0.5, values.shape[1] - 1), -0.5, values.shape[0] - 0.5, "white", linewidth=0.6)
        ax.hlines(np.arange(0.5, values.shape[0] - 1), -0.5, values.shape[1] - 0.5, "white", linewidth=0.6)
    rgba = scale.to_rgba(np.ma.masked_invalid(values))
    is_dark = (rgba[..., :3] @ [0.3, 0.59, 0.11] < 0.5) & ~np.isnan(values)
    rows, cols = np.nonzero(~np.isnan(values))
    show_values = pitch.min() >= 16 and (values[rows, cols] != 1).any()
    texts = _format_values(values[rows, cols]) if show_values else []
    show_values = show_values and canvas.estimate_max_width(set(texts), _VALUE_FONT_SIZE) + 3 < pitch[0]
    for row, col, text in zip(rows.tolist(), cols.tolist(), texts, strict=True) if show_values else ():
        text_color = "white" if is_dark[row, col] else canvas.TEXT_COLOR
        canvas.draw_text(ax, col, row, text, **canvas.make_text_style(_VALUE_FONT_SIZE, text_color))
    if data.seen is not None:
        rows, cols = np.nonzero(data.seen)
        offset, marker_colors = 0.33 * show_values, np.where(is_dark[rows, cols], "white", canvas.TEXT_COLOR)
        ax.scatter(
            cols + offset,
            rows - offset,
            min(pitch.min() / 4, 3.5) ** 2,
            list(marker_colors),
            linewidths=0,
            zorder=3,
        )


def _format_values(values: Floats) -> list[str]:
    """Format the values, with a common number of decimals if their range allows it."""
    magnitudes = np.abs(values)
    if (
        (values % 1).any()
        and magnitudes.min(where=magnitudes > 0, initial=1) >= 0.005
        and magnitudes.max() < 100
    ):
        return [
            f"{value:.{3 if magnitudes.max() < 0.2 else 2 if magnitudes.max() < 10 else 1}f}"
            for value in values
        ]
    return [format_short_number(value) for value in values]
