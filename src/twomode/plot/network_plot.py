"""Node-link diagrams of one-mode networks."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from twomode.errors import InputError
from twomode.graph import Bipartite
from twomode.plot import canvas
from twomode.plot.arrows import Arrows
from twomode.plot.markers import apply_sizing, draw_markers
from twomode.plot.palettes import parse_palette
from twomode.plot.point_labels import label_points
from twomode.plot.scene import (
    COLORMAP_NAME,
    COMMUNITY,
    MAX_NODES,
    NodeLimit,
    NodeValues,
    Scene,
    Sizing,
    build_scene,
    check_label,
    check_series_side,
    get_line_styles,
    get_short_labels,
    normalize_weights,
    select_subgraph,
    truncate_middle,
)
from twomode.projection import Projection
from twomode.runtime import Floats, check_number, format_option

_NODE_LIMIT, _FOCUS_NODE_LIMIT = (
    NodeLimit(threshold=250, subset_size=100),
    NodeLimit(threshold=31, subset_size=21),
)
_TREE_NODE_LIMIT = NodeLimit(threshold=MAX_NODES, subset_size=MAX_NODES)
_EDGE_COLOR = "#56606b"


def network[Value: Hashable](
    p: Projection | Bipartite,
    *,
    ax: Axes | None = None,
    color: NodeValues | None = COMMUNITY,
    size: str | pd.Series | None = None,
    focus: Hashable | None = None,
    label: str | bool = True,
    palette: Mapping[Value, str] | None = None,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    spanning_tree: bool = False,
    strong_weight: float | None = None,
    seed: int = 0,
    title: str | None = None,
    onto: str | None = None,
    measure: str | None = None,
    params: Mapping[str, float] | None = None,
) -> Axes:
    """Draw a projection or a backbone. For a large network, the caption states what is omitted.

    Parameters
    ----------
    p : Projection, Backbone or Bipartite
        The network. A graph requires `onto`, and only the nodes that are drawn are projected.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw in. By default, a new figure is created.
    color : str, Series, Communities or None
        A node attribute, a Series indexed by id such as a ranking, the result of `tm.detect_communities`,
        "community" to detect communities in what is drawn, or None for a single color.
    size : str or Series, optional
        A numeric node attribute or Series, to which the marker areas are scaled.
    focus : hashable, optional
        Draw only this node and its strongest neighbors.
    label : str or bool
        The attribute that names the nodes, "id", or False for no labels. By default, a name attribute
        if there is one.
    palette : mapping, optional
        Colors for values of the `color` attribute, such as `{"D": "navy"}`.
    max_nodes : int, optional
        By default, all of up to 250 nodes are drawn, and 100 of a larger network.
    max_edges : int, optional
        The maximum number of edges to draw. By default, as many as remain readable. A node with edges
        always keeps one, even beyond this number.
    spanning_tree : bool
        Draw up to 1,000 nodes with a maximum spanning tree and the strongest other edges, as in the
        product space. By default, there are two edges for each node.
    strong_weight : float, optional
        With `spanning_tree`, add to the tree the edges of at least this weight.
    seed : int
        The seed of the layout and of community detection.
    title : str, optional
        Replaces the default title. An empty string gives no title.
    onto : str, optional
        For a graph, the side to draw.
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
        If `p` is a graph and `onto` is missing, or a parameter is invalid.
    UnknownIdError
        If `focus` is not a node.

    References
    ----------
    Gansner, Koren and North (2004). Graph drawing by stress majorization. Graph Drawing.

    Hidalgo, Klinger, Barabási and Hausmann (2007). The product space conditions the development of nations.
    Science 317, 482.

    Examples
    --------
    >>> import twomode as tm
    >>> p = tm.project(tm.datasets.shoppers(), onto="customer", measure="jaccard")
    >>> tm.plot.network(p, focus="Ava").get_title()
    'Neighbors of Ava by jaccard'
    """
    focused = focus is not None
    check_number("strong_weight", strong_weight)
    if strong_weight is not None and not spanning_tree:
        raise InputError(f"{format_option('strong_weight')} requires {format_option('spanning_tree', True)}.")
    if focused and spanning_tree:
        raise InputError(f"{format_option('focus')} and {format_option('spanning_tree')} cannot be combined.")
    subgraph = select_subgraph(
        p,
        (
            _FOCUS_NODE_LIMIT if focused else _TREE_NODE_LIMIT if spanning_tree else _NODE_LIMIT
        ).apply_max_nodes(max_nodes),
        onto,
        measure,
        params,
        focus,
    )
    check_label(label, subgraph.nodes)
    sides = p.sides if isinstance(p, Bipartite) else [p.other_side]
    check_series_side(subgraph.nodes, sides, color=color, size=size)
    sizing = None if size is None else Sizing.from_values(size, subgraph.nodes, subgraph.node_indices)
    node_count = len(subgraph.node_indices)
    texts = get_short_labels(subgraph.nodes, subgraph.node_indices, label)
    inches = (
        6.4 if node_count <= 15 and max(map(len, texts), default=0) <= 16 else 8.5 if node_count <= 50 else 10
    )
    axes_size = np.array([inches, 0.66 * inches]) * 72 if ax is None else canvas.get_size_in_points(ax)
    font_size = 10 if node_count <= 15 and axes_size[0] > 340 else 8 if node_count <= 50 else 7
    label_width = (
        min(canvas.estimate_max_width(texts, font_size) * (1 if focused else 0.6), axes_size[0] / 4)
        if label
        else 0
    )
    margin = np.array([label_width + 14, 24])
    plot_size = np.maximum(axes_size - 2 * margin, axes_size / 3)
    aspect_ratio = float(plot_size[0] / plot_size[1])
    scene = build_scene(
        subgraph,
        aspect_ratio,
        colormaps[COLORMAP_NAME],
        focused=focused,
        color=color,
        palette=parse_palette(palette),
        max_edges=max_edges,
        spanning_tree=spanning_tree,
        strong_weight=strong_weight,
        seed=seed,
    )

    ax = canvas.prepare_axes(ax, inches, 0.74 * inches)
    canvas.hide_frame(ax)
    x_pad, y_pad = margin / plot_size[1]
    ax.set(xlim=(-x_pad, aspect_ratio + x_pad), ylim=(-y_pad, 1 + y_pad))
    max_diameter = np.clip(0.3 * np.sqrt(plot_size.prod() / max(node_count, 1)), 4, 17)
    diameters = max_diameter * (0.6 + 0.4 * np.sqrt(scene.relative_strengths))
    notes = scene.notes
    if sizing is not None:
        diameters, notes = apply_sizing(ax, sizing, max_diameter), [*notes, sizing.note]
    _draw_edges(ax, scene, diameters, subgraph.directed, focused)
    draw_markers(ax, scene.coloring, scene.xy, diameters)
    if label and node_count:
        label_order = scene.label_order
        ordered_labels = [texts[n] for n in label_order]
        # A label over an arrowhead would hide the edge's direction.
        tails, tips = (
            scene.xy[indices if subgraph.directed else []] for indices in (scene.sources, scene.targets)
        )
        directions = (tails - tips) / np.linalg.norm(tails - tips, axis=1, keepdims=True).clip(1e-9)
        heads = tips + directions * max_diameter / plot_size[1]
        notes = [
            *notes,
            label_points(ax, scene.xy[label_order], diameters[label_order], ordered_labels, font_size, heads),
        ]
    if title is None:
        title = (
            f"Neighbors of {texts[0]} by {truncate_middle(subgraph.measure, 60)}"
            if focused
            else subgraph.title
        )
    return canvas.add_title_and_caption(ax, title, notes)


def _draw_edges(ax: Axes, scene: Scene, diameters: Floats, directed: bool, focused: bool) -> None:
    sources, targets, normalized_weights = scene.sources, scene.targets, normalize_weights(scene.weights)
    width_scale = np.clip(np.sqrt(60 / max(len(normalized_weights), 1)), 0.45, 1)
    widths = 0.35 + width_scale * (0.55 + (2 if directed else 3.2) * normalized_weights)
    styles = scene.coloring.styles
    edge_colors = [
        styles[u].color if styles[u] == styles[v] else _EDGE_COLOR
        for u, v in zip(sources, targets, strict=True)
    ]
    opacity = (0.4 + 0.4 * normalized_weights) if directed else (0.3 + 0.4 * normalized_weights)
    degrees = np.bincount(np.r_[sources, targets], minlength=len(styles))
    # Reduce the opacity in dense regions.
    opacity *= np.clip(9 / np.minimum(degrees[sources], degrees[targets]), 0.33, 1)
    if focused:
        opacity = np.where((sources == 0) | (targets == 0), 0.75, 0.16)
    # Fade negative edges, unless a node has no other edge and would look isolated.
    allied_nodes = np.r_[sources[scene.weights >= 0], targets[scene.weights >= 0]]
    is_faded = (scene.weights < 0) & np.isin(sources, allied_nodes) & np.isin(targets, allied_nodes)
    opacity = np.where(is_faded, opacity * width_scale**1.5, opacity)
    rgba = to_rgba_array(edge_colors)
    rgba[:, 3] = opacity
    style: dict[str, Any] = {
        "colors": rgba,
        "linewidths": widths,
        "linestyles": get_line_styles(scene.weights),
    }
    pairs = np.c_[sources, targets]
    if directed:
        gaps, heads = diameters[pairs] / 2 + (0, 1), 1.6 + 2 * width_scale + 2 * widths
        ax.add_collection(Arrows(scene.xy[pairs], gaps, heads, **style), autolim=False)
    else:
        ax.add_collection(LineCollection(list(scene.xy[pairs]), **style), autolim=False)
