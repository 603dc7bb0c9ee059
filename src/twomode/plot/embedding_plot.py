"""Scatter plots of embeddings."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from twomode.community import label_communities
from twomode.embedding import Embedding
from twomode.errors import InputError
from twomode.linalg import compute_pca, compute_tsne
from twomode.plot import canvas
from twomode.plot.markers import apply_sizing, draw_markers
from twomode.plot.palettes import parse_palette
from twomode.plot.point_labels import label_points
from twomode.plot.scene import (
    COLORMAP_NAME,
    COMMUNITY,
    MAX_NODES,
    NodeLimit,
    NodeValues,
    Sizing,
    check_label,
    check_series_side,
    choose_colors,
    format_most_active_note,
    get_short_labels,
    interleave_communities,
)
from twomode.runtime import Floats, check_choice, check_count
from twomode.sparse import select_top_k

_NODE_LIMIT = NodeLimit(threshold=MAX_NODES, subset_size=500)
_MAX_PCA_NODES = 50
_NEIGHBOR_COUNT = 8


def embedding[Value: Hashable](
    e: Embedding,
    *,
    ax: Axes | None = None,
    color: NodeValues | None = COMMUNITY,
    size: str | pd.Series | None = None,
    label: str | bool = True,
    palette: Mapping[Value, str] | None = None,
    reduce: str | None = None,
    max_nodes: int | None = None,
    seed: int = 0,
    title: str | None = None,
) -> Axes:
    """Draw an embedding as a labeled scatter plot, in which similar nodes are close together.

    Parameters
    ----------
    e : Embedding
        The result of `tm.embed`.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw in. By default, a new figure is created.
    color : str, Series, Communities or None
        A node attribute, a Series indexed by id such as a ranking, the result of `tm.detect_communities`,
        "community" to detect communities in what is drawn, or None for a single color.
    size : str or Series, optional
        A numeric node attribute or Series, to which the marker areas are scaled.
    label : str or bool
        The attribute that names the nodes, "id", or False for no labels. By default, a name attribute
        if there is one.
    palette : mapping, optional
        Colors for values of the `color` attribute, such as `{"D": "navy"}`.
    reduce : {"pca", "tsne"}, optional
        The reduction to two dimensions. By default, PCA for up to 50 nodes and t-SNE for more.
    max_nodes : int, optional
        By default, all of up to 1,000 nodes are drawn, and the 500 most active of more.
    seed : int
        The seed of t-SNE and of community detection.
    title : str, optional
        Replaces the default title. An empty string gives no title.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that contain the plot.

    Raises
    ------
    InputError
        If every vector is zero, or a parameter is invalid.

    References
    ----------
    van der Maaten and Hinton (2008). Visualizing data using t-SNE. Journal of Machine Learning Research 9.

    Examples
    --------
    >>> import twomode as tm
    >>> ax = tm.plot.embedding(tm.embed(tm.datasets.shoppers(), onto="customer"))
    """
    if not isinstance(e, Embedding):
        raise InputError(f"e must be an Embedding, got {type(e).__name__}. Make one with tm.embed(...).")
    check_label(label, e.nodes)
    check_series_side(e.nodes, [] if e.other is None else [e.other.nodes.name], color=color, size=size)
    check_count("seed", seed, 0)
    norms = np.sqrt(np.vecdot(e.vectors, e.vectors))
    nonzero_count = int((norms > 0).sum())
    if nonzero_count == 0:
        raise InputError(f"There is nothing to draw: no {e.nodes.name} has an edge, so all vectors are 0.")
    node_indices = select_top_k(
        np.where(norms > 0, e.degrees, -1),
        _NODE_LIMIT.apply_max_nodes(max_nodes).get_drawn_count(nonzero_count),
    )
    node_count = len(node_indices)
    sizing = None if size is None else Sizing.from_values(size, e.nodes, node_indices)
    notes = [format_most_active_note(node_indices, e.nodes)]
    if node_count == nonzero_count < len(norms):
        notes = [f"Left out: {len(norms) - nonzero_count:,} of {len(norms):,} nodes, which have no vector."]
    vectors = e.vectors[node_indices].astype(float)
    unit_vectors = vectors / norms[node_indices, None]  # compare directions, as `similar` does
    if reduce is None:
        reduce = "pca" if node_count <= _MAX_PCA_NODES or vectors.shape[1] <= 2 else "tsne"
    check_choice("reduce", reduce, ("pca", "tsne"))
    if reduce == "pca":
        xy, variance_ratios = compute_pca(vectors if vectors.shape[1] <= 2 else unit_vectors)
        notes.append(
            f"The first two principal components, "
            f"with {variance_ratios[0]:.0%} and {variance_ratios[1]:.0%} of the variance."
        )
    else:
        xy = compute_tsne(unit_vectors, seed)
        notes.append("t-SNE: near points are similar, and long distances mean little.")
    communities = label_communities(_build_knn_graph(unit_vectors), seed)
    coloring = choose_colors(
        e.nodes, node_indices, color, parse_palette(palette), communities, colormaps[COLORMAP_NAME]
    )

    inches = 6.4 if node_count <= 20 else 10
    ax = canvas.prepare_axes(ax, inches, 0.74 * inches)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_color("#d1d9e0")
    axes_size = canvas.get_size_in_points(ax)
    texts, font_size = (
        get_short_labels(e.nodes, node_indices, label),
        7 if node_count > 20 else 10 if axes_size[0] > 340 else 8,
    )
    margin = np.minimum(
        [
            0.6 * canvas.estimate_max_width(texts[:_MAX_PCA_NODES], font_size) * bool(label) + 16,
            4 * font_size,
        ],
        axes_size / 5,
    )
    # Use one scale for both axes, so that a component with no variance is not stretched.
    half_extent = axes_size / 2 * ((np.ptp(xy, axis=0) / (axes_size - 2 * margin)).max() or 1)
    center = (xy.min(0) + xy.max(0)) / 2
    x_range, y_range = zip(center - half_extent, center + half_extent, strict=True)
    ax.set(xlim=x_range, ylim=y_range)
    diameters = np.full(node_count, np.clip(0.2 * np.sqrt(axes_size.prod() / node_count), 6, 11))
    if sizing is not None:
        diameters = apply_sizing(ax, sizing, diameters[0])
        notes.append(sizing.note)
    draw_markers(ax, coloring, xy, diameters)
    notes.append(coloring.note)
    if label:
        label_order = interleave_communities(communities, np.arange(node_count))
        notes.append(
            label_points(
                ax, xy[label_order], diameters[label_order], [texts[n] for n in label_order], font_size
            )
        )
    return canvas.add_title_and_caption(ax, f"{e.nodes.name} embedding" if title is None else title, notes)


def _build_knn_graph(unit_vectors: Floats) -> Floats:
    """Return the symmetric k-nearest-neighbor matrix of `unit_vectors`, weighted by cosine similarity."""
    cosines = (unit_vectors @ unit_vectors.T).round(12)
    np.fill_diagonal(cosines, 0)
    thresholds = np.sort(cosines, axis=1)[:, -min(_NEIGHBOR_COUNT, len(unit_vectors))]
    adjacency = np.where(cosines >= np.maximum(thresholds, 1e-6)[:, None], cosines, 0)
    return np.asarray(np.maximum(adjacency, adjacency.T))
