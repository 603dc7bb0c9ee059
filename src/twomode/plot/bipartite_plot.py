"""Two-column drawings of bipartite graphs."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from twomode.display import escape_control_characters
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes
from twomode.plot import canvas
from twomode.plot.markers import apply_sizing, draw_markers
from twomode.plot.palettes import parse_palette
from twomode.plot.scene import (
    COLORMAP_NAME,
    MAX_EDGES,
    PALETTE,
    NodeLimit,
    NodeValues,
    Sizing,
    check_label,
    choose_colors,
    extract_dense_block,
    format_short_number,
    format_width_note,
    get_line_styles,
    get_short_labels,
    minimize_crossings,
    normalize_weights,
    resolve_bipartite_values,
    select_bipartite_subgraph,
    select_strongest_edges,
    truncate_middle,
)
from twomode.runtime import Floats, Ints, check_count

_NODE_LIMIT = NodeLimit(threshold=50, subset_size=25)
_SPARSIFY_THRESHOLD, _MAX_WEIGHT_LABELS = 200, 60
_LINE_HEIGHT, _CAPTION_HEIGHT, _HEADING_HEIGHT = 11, 30, 40  # in points
_WEIGHT_FONT_SIZE = 7
_KEY_WIDTH = 2  # in inches


def bipartite[Value: Hashable](
    g: Bipartite,
    *,
    ax: Axes | None = None,
    color: NodeValues | None = None,
    size: str | pd.Series | None = None,
    label: str | bool = True,
    palette: Mapping[Value, str] | None = None,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    title: str | None = None,
) -> Axes:
    """Draw a graph as two columns of nodes, ordered to reduce edge crossings.

    Parameters
    ----------
    g : Bipartite
        The graph.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw in. By default, a new figure is created.
    color : str, Series or Communities, optional
        A node attribute, a Series indexed by the ids of one side, the result of `tm.detect_communities`, or
        "community" to detect them. Nodes without a value are gray. By default, each side has one color.
    size : str or Series, optional
        A numeric node attribute or Series, to which the marker areas are scaled.
    label : str or bool
        The attribute that names the nodes, "id", or False for no labels. By default, a name attribute
        if there is one.
    palette : mapping, optional
        Colors for the values of `color`, such as `{"D": "navy"}`.
    max_nodes : int, optional
        The limit for each side. By default, all of up to 50 nodes are drawn, and 25 of a larger side.
    max_edges : int, optional
        The maximum number of edges to draw. By default, as many as remain readable.
    title : str, optional
        The title. By default there is none.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    InputError
        If `g` is not a graph, or a parameter is invalid.

    References
    ----------
    Sugiyama, Tagawa and Toda (1981). Methods for visual understanding of hierarchical system structures.
    IEEE Transactions on Systems, Man, and Cybernetics 11(2).

    Examples
    --------
    >>> import twomode as tm
    >>> ax = tm.plot.bipartite(tm.datasets.shoppers())
    """
    if not isinstance(g, Bipartite):
        raise InputError(
            f"g must be a Bipartite graph, got {type(g).__name__}. Draw a projection with tm.plot.network."
        )
    check_label(label, g.left, g.right)
    check_count("max_edges", max_edges)
    node_limit = _NODE_LIMIT
    if ax is not None:
        line_count = max(
            2, int((canvas.get_size_in_points(ax)[1] - _CAPTION_HEIGHT - _HEADING_HEIGHT) / _LINE_HEIGHT) + 1
        )
        node_limit = NodeLimit(min(node_limit.threshold, line_count), min(node_limit.subset_size, line_count))
    left, right, weights, notes = _select_nodes_and_edges(g, node_limit, max_nodes, max_edges)
    left_order, right_order = minimize_crossings(weights)
    weights = weights[np.ix_(left_order, right_order)]
    columns = [
        get_short_labels(g.left, left[left_order], label),
        get_short_labels(g.right, right[right_order], label),
    ]

    nodes, indices = (
        Nodes("node", pd.RangeIndex(sum(g.shape))),
        np.r_[left[left_order], len(g.left) + right[right_order]],
    )
    colors = None if color is None else resolve_bipartite_values("color", color, g)
    coloring = choose_colors(
        nodes, indices, colors, parse_palette(palette), indices[:0], colormaps[COLORMAP_NAME]
    )
    if color is None:
        side_colors = np.repeat(PALETTE[:2], weights.shape).tolist()
        coloring = replace(
            coloring,
            styles=[
                style._replace(color=side_color)
                for style, side_color in zip(coloring.styles, side_colors, strict=True)
            ],
        )
    sizing = (
        None
        if size is None
        else Sizing.from_values(resolve_bipartite_values("size", size, g), nodes, indices)
    )

    max_column_length = max(weights.shape)
    font_size = 10 if max_column_length <= 15 and ax is None else 8
    label_widths = np.array(
        [canvas.estimate_max_width(texts, font_size) * bool(label) + 16 for texts in columns]
    )
    ax = canvas.prepare_axes(
        ax,
        4.6 + label_widths.sum() / 72 + _KEY_WIDTH * (color is not None or size is not None),
        np.clip(1.2 + 0.42 * max_column_length, 2.5, 7) + 0.16 * np.clip(max_column_length - 35, 0, 100),
    )
    canvas.hide_frame(ax)
    # The keys come before the layout, which reserves space for them.
    y_coordinates = [np.linspace(0, 1, n) if n > 1 else np.full(n, 0.5) for n in weights.shape]
    column_height = canvas.apply_layout(ax)[1] - _CAPTION_HEIGHT - _HEADING_HEIGHT
    side_diameters = np.clip(0.7 * column_height / np.maximum(np.array(weights.shape) - 1, 1), 2, 12)
    diameters = np.repeat(side_diameters, weights.shape)
    if sizing is not None:
        diameters, notes = apply_sizing(ax, sizing, side_diameters.min()), [*notes, sizing.note]
    xy = np.c_[np.repeat([0, 1], weights.shape), np.concatenate(y_coordinates)]
    draw_markers(ax, coloring, xy, diameters)
    width, height = canvas.apply_layout(ax) - (0, _CAPTION_HEIGHT)  # reserve space for the caption
    if label_widths.sum() > 0.7 * width:  # in narrow Axes, truncate labels to leave space for the edges
        max_length = max(
            6, int(max(map(len, columns[0] + columns[1]), default=0) * 0.6 * width / label_widths.sum())
        )
        columns = [[truncate_middle(text, max_length) for text in texts] for texts in columns]
        label_widths = np.array(
            [canvas.estimate_max_width(texts, font_size) * bool(label) + 16 for texts in columns]
        )
    span = np.array(
        [max(width - 1.1 * label_widths.sum(), width / 10), max(height - _HEADING_HEIGHT, height / 2)]
    )
    ax.set(
        xlim=(-1.1 * label_widths[0] / span[0], 1 + 1.1 * label_widths[1] / span[0]),
        ylim=(1 + 10 / span[1], -30 / span[1]),
    )
    for x, (texts, ys, nodes) in enumerate(zip(columns, y_coordinates, (g.left, g.right), strict=True)):
        pitch = span[1] / max(len(ys) - 1, 1)
        heading_color = PALETTE[x] if color is None else canvas.MUTED_COLOR
        heading = canvas.make_text_style(font_size + 1, heading_color, ha="center", fontweight="bold")
        ax.annotate(
            truncate_middle(escape_control_characters(nodes.name), 24),
            (x, 0),
            (0, 14),
            textcoords="offset points",
            **heading,
        )
        step = int(np.ceil((font_size + 1.5) / pitch))
        x_offset, align = (10, "left") if x else (-10, "right")
        style = canvas.make_text_style(font_size, ha=align, xytext=(x_offset, 0), textcoords="offset points")
        for text, y in list(zip(texts, ys, strict=True))[::step] if label else ():
            canvas.draw_text(ax, x, y, text, **style)
        if label and step > 1:
            notes.append(f"One {nodes.name} in {step} is labeled.")

    rows, cols = np.nonzero(~np.isnan(weights))
    values = weights[rows, cols]
    _draw_edges(ax, y_coordinates[0][rows], y_coordinates[1][cols], values)
    if len(values) <= _MAX_WEIGHT_LABELS and (values != 1).any():
        _draw_weight_labels(ax, y_coordinates[0][rows], y_coordinates[1][cols], values, span)
    return canvas.add_title_and_caption(
        ax, "" if title is None else title, [*notes, coloring.note, format_width_note(values, "weight")]
    )


def _select_nodes_and_edges(
    g: Bipartite, node_limit: NodeLimit, max_nodes: int | None, max_edges: int | None
) -> tuple[Ints, Ints, Floats, list[str]]:
    """Return the left and right node indices, the dense weights to draw, and caption notes."""
    node_limit = node_limit.apply_max_nodes(max_nodes)
    while True:
        left, right, note = select_bipartite_subgraph(g, node_limit)
        weights = extract_dense_block(g.biadjacency, left, right)
        values = weights[~np.isnan(weights)]
        edge_limit = min(max_edges or 2 * sum(weights.shape), MAX_EDGES)
        if len(values) <= edge_limit or (max_edges is None and len(values) <= _SPARSIFY_THRESHOLD):
            return left, right, weights, [note]
        is_uniform = np.ptp(values) == 0
        if not is_uniform or max_nodes is not None or max_edges is not None:
            break
        # All weights are equal, so drop nodes instead of edges.
        node_limit = NodeLimit(reduced_count := int(0.8 * max(weights.shape)), reduced_count)
    kind = "a sample of each node's" if is_uniform else "each node's strongest"
    sparsified = np.where(select_strongest_edges(weights, edge_limit), weights, np.nan)
    return (
        left,
        right,
        sparsified,
        [note, f"Drawn: {kind} edges, {(~np.isnan(sparsified)).sum():,} of the {len(values):,} here."],
    )


def _draw_edges(ax: Axes, starts: Floats, ends: Floats, values: Floats) -> None:
    normalized_weights, width_scale = (
        normalize_weights(values),
        np.clip(np.sqrt(50 / max(len(values), 1)), 0.5, 1),
    )
    rgba = to_rgba_array(["#6b7580"] * len(values))
    rgba[:, 3] = 0.5 + 0.25 * normalized_weights
    lines = [[(0, start), (1, end)] for start, end in zip(starts, ends, strict=True)]
    widths = 0.3 + width_scale * (0.5 + 2.8 * normalized_weights)
    ax.add_collection(
        LineCollection(lines, linewidths=widths, colors=rgba, linestyles=get_line_styles(values)),
        autolim=False,
    )


def _draw_weight_labels(ax: Axes, starts: Floats, ends: Floats, values: Floats, span: Floats) -> None:
    """Label each edge with its weight where it is farthest from other edges; skip it if there is no space."""
    fractions = np.linspace(0.08, 0.92, 43)
    heights = (starts[:, None] + (ends - starts)[:, None] * fractions) * span[1]
    background = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
    style = canvas.make_text_style(_WEIGHT_FONT_SIZE, bbox=background)
    placed_labels: list[tuple[float, float, float]] = []
    for edge in np.argsort(-np.abs(values), kind="stable"):
        text = format_short_number(values[edge])
        half_width = canvas.estimate_max_width([text], _WEIGHT_FONT_SIZE) / 2 + 2
        clearance = np.abs(np.delete(heights, edge, axis=0) - heights[edge]).min(0, initial=12)
        for x, y, other_half_width in placed_labels:
            near = (np.abs(fractions * span[0] - x) < half_width + other_half_width) & (
                np.abs(heights[edge] - y) < _LINE_HEIGHT
            )
            clearance[near] = 0
        best = int(np.argmax(clearance - np.abs(fractions - 0.2)))
        if clearance[best] >= 4:
            canvas.draw_text(ax, fractions[best], heights[edge, best] / span[1], text, **style)
            placed_labels.append((fractions[best] * span[0], heights[edge, best], half_width))
