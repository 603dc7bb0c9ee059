"""Selection of the subgraph to draw from a one-mode network."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from twomode.backbones import Backbone
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, Side, get_side
from twomode.plot.scene.labels import truncate_middle
from twomode.plot.scene.node_limits import NodeLimit, format_most_active_note
from twomode.plot.scene.submatrices import extract_dense_block, take_columns
from twomode.projection import Projection, project
from twomode.runtime import Floats, Ints, format_option
from twomode.sparse import select_top_k

SIGN_MEASURE = "sign"  # the measure of a signed backbone
_EDGE_BATCH_SIZE = 8_000_000
_NEIGHBORS_PER_SEED = 4


@dataclass(frozen=True)
class Subgraph:
    """An induced subgraph of a one-mode network, with a dense weight matrix."""

    nodes: Nodes  # the whole side
    node_indices: Ints  # the focus node, if any, is first
    weights: Floats  # from row to column; NaN where there is no edge
    directed: bool
    measure: str
    note: str
    title: str


def select_subgraph(
    source: Projection | Bipartite,
    node_limit: NodeLimit,
    onto: str | None = None,
    measure: str | None = None,
    params: Mapping[str, float] | None = None,
    focus: Hashable | None = None,
    min_shared: int = 1,
) -> Subgraph:
    """Select a projection's strongest nodes, a side's most active nodes, or the neighborhood of `focus`."""
    if isinstance(source, Bipartite):
        if onto is None:
            left, right = source.sides
            raise InputError(
                f"A side is required to draw a graph as a network: {format_option('onto', left)} "
                f"or {format_option('onto', right)}."
            )
        run_projection = partial(
            project, source, onto, measure or "jaccard", params=params, min_shared=min_shared
        )
        return _project_subgraph(get_side(source, onto), node_limit, run_projection, focus)
    if not isinstance(source, Projection):
        raise InputError(
            f"p must be a Projection, a Backbone or a Bipartite graph, got {type(source).__name__}."
        )
    if onto is not None or measure is not None or params is not None:
        raise InputError("onto, measure and params cannot be combined with a Projection.")
    ranked = source
    if isinstance(source, Backbone) and source.signed:  # allies precede opponents, whatever their measure
        ranked = replace(
            source,
            matrix=source.matrix.with_weights(source.matrix.values * np.asarray(source.columns["sign"])),
        )
    node_indices, note = (
        _select_strongest_nodes(ranked, node_limit)
        if focus is None
        else _select_neighborhood(ranked, focus, node_limit)
    )
    matrix, measure, title = source.matrix, source.measure, _format_title(source.nodes, source.measure)
    if isinstance(source, Backbone):
        test = f"{source.model}, alpha {source.alpha:g}, correction: {source.correction}"
        title = f"{source.nodes.name} backbone ({test})"
        if source.signed:  # otherwise a negative edge would look like a weak positive one
            matrix, measure = matrix.with_weights(np.asarray(source.columns["sign"], float)), SIGN_MEASURE
    weights = extract_dense_block(matrix, node_indices, node_indices)
    weights = weights if source.directed else np.fmax(weights, weights.T)
    return Subgraph(source.nodes, node_indices, weights, source.directed, measure, note, title)


def _format_title(nodes: Nodes, measure: str) -> str:
    return f"{nodes.name} network by {truncate_middle(measure, 60)}"


def _project_subgraph(
    side: Side, node_limit: NodeLimit, run_projection: Callable[..., Projection], focus: Hashable | None
) -> Subgraph:
    """Select nodes of `side`, and project only their rows."""
    nodes = side.nodes

    def project_rows(sources: Ints) -> Projection:
        return run_projection(nodes=nodes.ids.take(sources))

    if focus is None:
        node_indices = np.sort(select_top_k(side.matrix.deg, node_limit.get_drawn_count(len(nodes))))
        note = format_most_active_note(node_indices, nodes)
    else:
        node_indices, note = _select_neighborhood(project_rows(nodes.get_indices([focus])), focus, node_limit)
    weights, partners, measure = _project_block(project_rows, node_indices, len(nodes))
    if focus is None and not np.isin(partners[partners >= 0], node_indices).all():
        order = np.argsort(-side.matrix.deg[node_indices], kind="stable")
        node_indices = _add_partners(node_indices[order], partners[order])
        weights, _, _ = _project_block(project_rows, node_indices, len(nodes))
        note = (
            f"Showing {len(node_indices):,} of {len(nodes):,} nodes: the most active, each with a neighbor."
        )
    # A symmetric formula may round differently in the two directions; near 0 the relative error is large.
    tolerance = 1e-13 * np.nanmax(np.abs(weights), initial=0)
    directed = not np.allclose(weights, weights.T, rtol=1e-9, atol=tolerance, equal_nan=True)
    return Subgraph(nodes, node_indices, weights, directed, measure, note, _format_title(nodes, measure))


def _project_block(
    project_rows: Callable[[Ints], Projection], node_indices: Ints, node_count: int
) -> tuple[Floats, Ints, str]:
    """Return the weights among `node_indices`, each node's partner, and the measure's name.

    A partner is the strongest neighbor, among `node_indices` if possible, or -1 if there is no neighbor.
    """
    weights, partners = np.empty((len(node_indices), len(node_indices))), np.full(len(node_indices), -1)
    batch_size = max(1, _EDGE_BATCH_SIZE // max(node_count, 1))
    for start in range(0, max(len(node_indices), 1), batch_size):
        sources = node_indices[start : start + batch_size]
        batch = project_rows(sources)
        weights[start : start + batch_size] = extract_dense_block(batch.matrix, sources, node_indices)
        for row, source in enumerate(sources, start):
            entries = batch.matrix.get_row_slice(source)
            if not np.isnan(weights[row]).all():
                partners[row] = node_indices[np.nanargmax(weights[row])]
            elif entries.stop > entries.start:
                partners[row] = batch.matrix.indices[entries][batch.matrix.values[entries].argmax()]
    return weights, partners, batch.measure


def _add_partners(node_indices: Ints, partners: Ints) -> Ints:
    """Select as many nodes as `node_indices` has, in its order, each together with its partner."""
    selected: set[int] = set()
    for node, partner in zip(node_indices.tolist(), partners.tolist(), strict=True):
        if len(extended := selected | {node, partner} - {-1}) <= len(node_indices):
            selected = extended
    return np.array(sorted(selected))


def _select_strongest_nodes(p: Projection, node_limit: NodeLimit) -> tuple[Ints, str]:
    """Return the indices of the nodes of highest total weight and their neighbors, and a caption note."""
    matrix, node_count = p.matrix, len(p.nodes)
    if node_count <= node_limit.threshold:
        return np.arange(node_count), ""
    has_edges = matrix.lengths > 0
    has_edges[matrix.indices] = True
    if has_edges.sum() <= node_limit.threshold:
        note = f"Left out: {node_count - has_edges.sum():,} of {node_count:,} nodes, which have no links."
        return np.flatnonzero(has_edges), note
    positive = values if (values := matrix.values).min() >= 0 else values.clip(0)
    totals = matrix.sum_rows(positive)
    np.add.at(totals, matrix.indices, positive)
    seeds = select_top_k(np.where(has_edges, totals, -1), node_limit.subset_size)
    # The strongest nodes need not be adjacent, so add the nearest neighbors of each.
    selected: dict[int, None] = {}
    for seed, neighbors in zip(seeds.tolist(), _rank_neighbors(p, seeds), strict=True):
        if len(selected) < node_limit.subset_size - 1:
            selected.update(dict.fromkeys([seed, *neighbors[:_NEIGHBORS_PER_SEED].tolist()]))
    node_indices = np.sort(list(selected)[: node_limit.subset_size])
    return node_indices, (
        f"Showing {len(node_indices):,} of {node_count:,} nodes: those of highest total weight, "
        f"with their closest neighbors. The whole network has {p.n_edges:,} links."
    )


def _select_neighborhood(p: Projection, focus: Hashable, node_limit: NodeLimit) -> tuple[Ints, str]:
    """Return the indices of `focus` and its strongest neighbors, and a caption note."""
    center = p.nodes.get_indices([focus])
    (neighbors,) = _rank_neighbors(p, center)
    selected = neighbors[: node_limit.get_drawn_count(len(neighbors) + 1) - 1]
    note = f"Showing the strongest {len(selected):,} of its {len(neighbors):,} neighbors."
    return np.r_[center, selected], note if len(selected) < len(neighbors) else ""


def _rank_neighbors(p: Projection, node_indices: Ints) -> list[Ints]:
    """Return each node's in- and out-neighbors, by descending weight."""
    outgoing, incoming = p.matrix.take(node_indices), take_columns(p.matrix, node_indices).transpose()
    rankings = []
    for row, node_index in enumerate(node_indices):
        neighbors = np.concatenate(
            [matrix.indices[matrix.get_row_slice(row)] for matrix in (outgoing, incoming)]
        )
        weights = np.concatenate(
            [matrix.values[matrix.get_row_slice(row)] for matrix in (outgoing, incoming)]
        )
        ranked = neighbors[np.lexsort((neighbors, -weights))]
        ranked = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
        rankings.append(ranked[ranked != node_index])
    return rankings
