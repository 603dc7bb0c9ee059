"""The coordinates, edges and colors of a network plot, independent of the renderer."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from twomode.community import label_communities
from twomode.plot.scene import colors, layout
from twomode.plot.scene.edge_selection import select_network_edges, select_tree_edges
from twomode.plot.scene.node_values import COMMUNITY, NodeValues
from twomode.plot.scene.ordering import interleave_communities
from twomode.plot.scene.subgraphs import SIGN_MEASURE, Subgraph
from twomode.plot.scene.weight_styles import format_width_note
from twomode.runtime import Floats, Ints, check_count

MAX_EDGES = 20_000
_TREE_EDGES_PER_NODE = 2  # the mean degree of 4 that Hidalgo et al. (2007) chose
_SPARSIFY_THRESHOLD, _SPARSIFY_THRESHOLD_PER_NODE, _KEPT_EDGES_PER_NODE = 1_500, 10, 3


@dataclass(frozen=True)
class Scene:
    xy: Floats  # in a box that is 1 high
    relative_strengths: Floats  # each node's total weight, from 0 to 1
    label_order: Ints  # node indices, by descending label priority
    sources: Ints  # the edges, weakest first
    targets: Ints
    weights: Floats
    coloring: colors.Coloring
    notes: list[str]


def build_scene(
    subgraph: Subgraph,
    aspect_ratio: float,
    colormap: colors.Colormap,
    *,
    focused: bool = False,
    color: NodeValues | None = COMMUNITY,
    palette: Mapping[Hashable, str] | None = None,
    max_edges: int | None = None,
    spanning_tree: bool = False,
    strong_weight: float | None = None,
    seed: int = 0,
) -> Scene:
    """Sparsify, color and lay out `subgraph` in a box `aspect_ratio` wide and 1 high."""
    check_count("seed", seed, 0)
    check_count("max_edges", max_edges)
    weights = subgraph.weights.copy()
    np.fill_diagonal(weights, np.nan)
    if spanning_tree:
        default_count = _TREE_EDGES_PER_NODE * len(weights) if strong_weight is None else MAX_EDGES
        edge_limit = min(max_edges or default_count, MAX_EDGES)
        keep_mask = select_tree_edges(weights, edge_limit, strong_weight, not subgraph.directed)
        drawn_weights = np.where(keep_mask, weights, np.nan)
    else:
        drawn_weights = _sparsify_edges(weights, subgraph, focused, max_edges)
    affinity = layout.compute_affinity(drawn_weights)
    communities = label_communities(affinity, seed)
    coloring = colors.choose_colors(
        subgraph.nodes, subgraph.node_indices, color, palette, communities, colormap
    )
    xy = (
        layout.compute_radial_layout(weights, aspect_ratio)
        if focused
        else layout.compute_stress_layout(affinity, communities, aspect_ratio, seed)
    )

    (sources, targets), (all_sources, _) = (
        _list_edges(drawn_weights, subgraph.directed),
        _list_edges(weights, subgraph.directed),
    )
    notes = [subgraph.note]
    if len(sources) < len(all_sources):
        selection = (
            "a maximum spanning tree and the strongest links"
            if spanning_tree
            else "a sample of each node's links"
            if subgraph.measure == SIGN_MEASURE
            else "each node's strongest links"
        )
        notes.append(f"Drawn: {selection}, {len(sources):,} of the {len(all_sources):,} here.")
    if len(all_sources) == 0:
        notes.append("There are no links to draw.")
    if not np.isnan(subgraph.weights.diagonal()).all():
        notes.append("Self loops are left out.")
    notes += [format_width_note(drawn_weights[sources, targets], subgraph.measure), coloring.note]
    strengths = affinity.sum(1)
    relative_strengths = strengths / strengths.max() if strengths.any() else strengths
    label_order = (
        np.arange(len(xy))
        if focused
        else interleave_communities(communities, np.argsort(-strengths, kind="stable"))
    )
    return Scene(
        xy,
        relative_strengths,
        label_order,
        sources,
        targets,
        drawn_weights[sources, targets],
        coloring,
        notes,
    )


def _sparsify_edges(weights: Floats, subgraph: Subgraph, focused: bool, max_edges: int | None) -> Floats:
    """Return `weights` with NaN for the edges not to draw. A focus node keeps all its edges."""
    directed = subgraph.directed
    node_count, edge_count = len(weights), len(_list_edges(weights, directed)[0])
    if max_edges is None:
        readable = edge_count <= min(
            _SPARSIFY_THRESHOLD, max(_SPARSIFY_THRESHOLD_PER_NODE * node_count, node_count**2 // 6)
        ) and not (focused and node_count > 10)
        max_edges = edge_count if readable else _KEPT_EDGES_PER_NODE * node_count
    if edge_count <= min(max_edges, MAX_EDGES):
        return weights
    focus_mask = np.zeros(weights.shape, bool)
    focus_mask[0] = focus_mask[:, 0] = focused
    required = focus_mask & ~np.isnan(weights)
    keep_mask = select_network_edges(weights, min(max_edges, MAX_EDGES), required, symmetric=not directed)
    return np.where(keep_mask, weights, np.nan)


def _list_edges(weights: Floats, directed: bool) -> tuple[Ints, Ints]:
    """Return the sources and targets of the edges, by ascending absolute weight."""
    present = ~np.isnan(weights)
    sources, targets = np.nonzero(present if directed else np.triu(present))
    order = np.argsort(np.abs(weights[sources, targets]), kind="stable")
    return sources[order], targets[order]
