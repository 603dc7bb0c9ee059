"""Apply recorded steps to a graph whose rows have changed, and erase nodes from a graph's lineage."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from twomode.graph.batches import compute_digest, conform_ids, unite_nodes
from twomode.graph.bipartite import (
    Bipartite,
    add_attributes,
    apply_row_filter,
    get_rows,
    record_step,
    split_lineage,
)
from twomode.graph.build import build_biadjacency
from twomode.graph.ids import to_id_index, to_id_list
from twomode.graph.lineage import Step
from twomode.graph.merging import group_nodes
from twomode.graph.nodes import Nodes
from twomode.graph.side_names import is_left_side
from twomode.sparse import count_column_entries


def replay_steps(g: Bipartite, steps: Iterable[Step]) -> Bipartite:
    """Apply `steps` in order. Unlike a direct call, a step may match no node or no row."""
    for step in steps:
        g = _replay_step(g, step)
    return g


def add_isolated_nodes(g: Bipartite, side: str, ids: pd.Index) -> Bipartite:
    """Return `g` with a node without edges for each of `ids` that `side` lacks."""
    is_left, known = is_left_side(g.sides, side), g._get_nodes(side)
    nodes, indices, _ = unite_nodes(known, Nodes(known.name, conform_ids(known, ids)))
    rows, cols, matrix = g.biadjacency.get_entry_rows(), g.biadjacency.indices, g.biadjacency
    left, right = (nodes, g.right) if is_left else (g.left, nodes)
    pairs = (indices[rows], cols) if is_left else (rows, indices[cols])
    matrix = build_biadjacency(left, right, *pairs, matrix.weights, "sum")
    result = replace(g, left=left, right=right, biadjacency=matrix)
    return record_step(g, result, Step("add_isolated_nodes", {"side": side}, Nodes(side, ids.unique())))


def erase_left_nodes(g: Bipartite, ids: object) -> Bipartite:
    """Return the graph that the same steps give without the rows of these left nodes.

    Nothing of the nodes remains in its lineage. A right node that had no other neighbor is removed too.
    """
    base, steps = split_lineage(g)
    is_left = sum(step.name == "swap_sides" for step in steps) % 2 == 0
    nodes = base.left if is_left else base.right
    # A node that a filter hides is still stored, so it can be named too.
    requested = to_id_index(to_id_list(ids))
    hidden_indices = nodes.find_indices(requested)
    is_hidden = (hidden_indices >= 0) & (g.left.find_indices(requested) < 0)
    erased = g.left.ids.take(g.left.get_indices(requested[~is_hidden]))
    erased = _add_merged_ids(base, steps, erased.append(nodes.ids.take(hidden_indices[is_hidden])))

    oriented = base if is_left else _transpose(base)
    keep_mask = ~oriented.left.ids.isin(erased)
    remaining = oriented._keep_nodes(True, keep_mask)
    was_isolated = count_column_entries(oriented.biadjacency) == 0
    remaining = remaining._keep_nodes(False, was_isolated | (count_column_entries(remaining.biadjacency) > 0))
    kept = remaining if is_left else _transpose(remaining)
    base = replace(_pin_digest(base), left=kept.left, right=kept.right, biadjacency=kept.biadjacency)

    def erase_from_step(graph: Bipartite, step: Step, is_left: bool) -> Step:
        if step.table is None or is_left_side(graph.sides, step.arguments["side"]) != is_left:
            return step
        return step.erase_ids(erased)

    untimed_rows = None if base.origin.untimed_rows is None else get_rows(base)
    row_filters = tuple(erase_from_step(base, step, is_left) for step in base.origin.row_filters)
    origin = replace(base.origin, row_filters=row_filters, untimed_rows=untimed_rows)
    g = replace(base, source_events=base.events, origin=origin)
    for step in steps:
        g = _replay_step(g, erase_from_step(g, step, is_left))
        is_left ^= step.name == "swap_sides"
    return g


def _pin_digest(base: Bipartite) -> Bipartite:
    """Record the digest of the first batch, which cannot be computed once rows are erased."""
    digests = base.origin.batch_digests or (compute_digest(base),)
    return replace(base, origin=replace(base.origin, batch_digests=digests))


def _transpose(g: Bipartite) -> Bipartite:
    return Bipartite(g.right, g.left, g.transpose)


def _add_merged_ids(base: Bipartite, steps: tuple[Step, ...], ids: pd.Index) -> pd.Index:
    """Return the `ids` of final left nodes, with the ids that `steps` merge into them."""
    if not any(step.name == "merge_nodes" for step in steps):
        return ids
    is_left, g, merges = sum(step.name == "swap_sides" for step in steps) % 2 == 0, base, []
    for step in steps:
        if step.name == "merge_nodes" and is_left_side(g.sides, step.arguments["side"]) == is_left:
            nodes = g.left if is_left else g.right
            merged, group_indices = group_nodes(nodes, _get_mapping(nodes, step))
            merges.append((nodes.ids, merged.ids.take(group_indices)))
        g = _replay_step(g, step)
        is_left ^= step.name == "swap_sides"
    for old_ids, new_ids in reversed(merges):
        ids = ids.append(old_ids[new_ids.isin(ids)])
    return ids


def _get_mapping(nodes: Nodes, step: Step) -> str | pd.Series:
    if step.table is None or step.table.attributes is None:
        return str(step.arguments["mapping"])
    mapping = step.table.attributes.iloc[:, 0]
    return mapping if (nodes.match_indices(step.table.ids) >= 0).any() else mapping[:0]


def _replay_step(g: Bipartite, step: Step) -> Bipartite:
    arguments, table = dict(step.arguments), step.table
    match step.name:
        case "select_nodes" | "select_window":
            return apply_row_filter(g, step)
        case "add_isolated_nodes" if table is not None:
            return add_isolated_nodes(g, arguments["side"], table.ids)
        case "with_attributes" if table is not None and table.attributes is not None:
            current = (
                g.attributes(arguments["side"]).reindex(columns=table.attributes.columns).dropna(how="all")
            )
            is_known = g._get_nodes(arguments["side"]).match_indices(table.ids) >= 0
            frame = pd.concat([table.attributes[is_known], *([current] if len(current) else [])])
            result = add_attributes(g, arguments["side"], frame)
        case "merge_nodes":
            mapping = _get_mapping(g._get_nodes(arguments["side"]), step)
            result = g.merge_nodes(arguments["side"], mapping, duplicates=arguments["duplicates"])
        case _:
            result = getattr(g, step.name)(**arguments)
    return record_step(g, result, step)
