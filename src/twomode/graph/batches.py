"""Append a batch of rows to a graph, and detect a batch that the graph already holds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twomode.errors import InputError
from twomode.graph.bipartite import Bipartite, build_graph, get_rows
from twomode.graph.encoding import encode
from twomode.graph.events import Events
from twomode.graph.ids import normalize_id_text, to_id_index
from twomode.graph.nodes import Nodes
from twomode.graph.time_axis import TimeAxis
from twomode.runtime import Ints, format_option
from twomode.sparse import remap_codes


def conform_batch(g: Bipartite, batch: Bipartite, name: str) -> Bipartite:
    """Return `batch` with its ids in the type and the spelling of `g`. `name` denotes it in errors."""
    kinds = [_describe_times(None if graph.events is None else graph.events.axis) for graph in (g, batch)]
    if kinds[0] != kinds[1]:
        raise InputError(
            f"{name} has {kinds[1]}, but the graph has {kinds[0]}. Check the {format_option('time')} and "
            f"{format_option('timezone')} options."
        )
    ignore_case = bool(g.origin.read_options.get("ignore_case"))
    (left, left_indices), (right, right_indices) = (
        unite_nodes(
            known.take(np.arange(0)), replace(new, id_values=conform_ids(known, new.ids, ignore_case))
        )[::2]
        for known, new in ((g.left, batch.left), (g.right, batch.right))
    )
    return _merge_rows(batch, left, right, [(get_rows(batch), left_indices, right_indices)])


def append_batch(g: Bipartite, batch: Bipartite) -> Bipartite:
    """Return the graph of the rows of `g` followed by those of the conformed `batch`."""
    left, old_left, new_left = unite_nodes(g.left, batch.left)
    right, old_right, new_right = unite_nodes(g.right, batch.right)
    parts = [(get_rows(g), old_left, old_right), (get_rows(batch), new_left, new_right)]
    return replace(_merge_rows(g, left, right, parts), sources=(*g.sources, *batch.sources))


def conform_ids(nodes: Nodes, ids: pd.Index, ignore_case: bool = False) -> pd.Index:
    """Convert `ids` from another source, where 7 may be "7" or "7.0", to the form of `nodes.ids`."""
    indices = nodes.match_indices(ids)
    if nodes.ids.dtype == "str":
        has_float_text = len(nodes) and nodes.ids.str.endswith(".0").all()
        is_text = ids.dtype == "str" and (has_float_text or not ids.str.endswith(".0").all())
        ids = ids if is_text else normalize_id_text(ids)
        if ignore_case:
            spellings = {text.casefold(): index for index, text in enumerate(nodes.ids.tolist())}
            indices = np.where(indices < 0, [spellings.get(text.casefold(), -1) for text in ids], indices)
    elif nodes.ids.dtype.kind in "iuf" and ids.dtype != object:
        text = normalize_id_text(ids)
        if text.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
            ids = text.astype(np.int64).astype(nodes.ids.dtype if nodes.ids.dtype.kind == "f" else np.int64)
    labels = ids.to_numpy(object, copy=True)
    labels[indices >= 0] = nodes.ids.take(indices[indices >= 0].astype(np.int64)).to_numpy(object)
    if nodes.ids.dtype.kind in "iuf" and ids.dtype == "str":
        return to_id_index(labels).astype(str)
    return to_id_index(labels) if len(labels) else nodes.ids[:0]


def unite_nodes(old: Nodes, new: Nodes) -> tuple[Nodes, Ints, Ints]:
    """Return the union, and the index in it of each old and each new node. Old attribute values win."""
    is_mixed = len(new) and old.ids.dtype.kind in "iuf" and new.ids.dtype == "str"
    old_ids = old.ids.astype(str) if is_mixed else old.ids  # as in `tm.read`, ids of mixed types become text
    ids, indices = encode(old_ids.append(new.ids) if len(old) else new.ids)
    old_indices, new_indices = indices[: len(old)], indices[len(old) :]
    frames = [
        nodes.attributes.set_axis(ids.take(node_indices))
        for nodes, node_indices in ((old, old_indices), (new, new_indices))
        if nodes.attributes is not None and len(nodes)
    ]
    united = Nodes(old.name, ids)
    return united.with_attributes(pd.concat(frames)) if frames else united, old_indices, new_indices


def compute_digest(g: Bipartite) -> str:
    """Return a digest of the rows that does not depend on their order."""
    hashes = _hash_rows(g)
    return f"{len(hashes)}-{int(hashes.sum()):016x}"


def count_repeated_rows(g: Bipartite, batch: Bipartite) -> int:
    """Count the rows of `batch` that `g` holds with the same ids, weight and time.

    Return 0 without times, or if they are a minority of the rows in the period of `g`, and so coincidences.
    """
    if not g.events or not batch.events or batch.events.times.min() > g.events.times.max():
        return 0
    repeated_count = int(pd.Index(_hash_rows(batch)).isin(_hash_rows(g)).sum())
    times, known_times = batch.events.times, g.events.times
    in_period_count = np.count_nonzero((times >= known_times.min()) & (times <= known_times.max()))
    return repeated_count if 2 * repeated_count > in_period_count else 0


def _hash_rows(g: Bipartite) -> NDArray[np.uint64]:
    rows = get_rows(g)
    hashes = pd.util.hash_array(rows.values + 0.0)
    for nodes, indices in ((g.left, rows.left_indices), (g.right, rows.right_indices)):
        id_hashes = pd.util.hash_array(nodes.ids.astype(str).to_numpy(object), categorize=False)
        hashes = pd.util.hash_array(hashes ^ id_hashes[indices])
    return np.asarray(pd.util.hash_array(hashes ^ rows.times.view(np.uint64)))


def _merge_rows(g: Bipartite, left: Nodes, right: Nodes, parts: list[tuple[Events, Ints, Ints]]) -> Bipartite:
    """Return `g` with other rows. Each part has rows, and the new index of their left and right nodes."""
    is_weighted = any(rows.weights is not None for rows, _, _ in parts)
    merged = build_graph(
        left,
        right,
        np.concatenate([remap_codes(rows.left_indices, indices) for rows, indices, _ in parts]),
        np.concatenate([remap_codes(rows.right_indices, indices) for rows, _, indices in parts]),
        np.concatenate([rows.values for rows, _, _ in parts]) if is_weighted else None,
        parts[0][0].duplicates,
        None if g.events is None else (np.concatenate([rows.times for rows, _, _ in parts]), g.events.axis),
    )
    return replace(
        g,
        left=left,
        right=right,
        biadjacency=merged.biadjacency,
        source_events=merged.source_events,
        origin=replace(g.origin, untimed_rows=merged.origin.untimed_rows),
        derivation=None,
    )


def _describe_times(axis: TimeAxis | None) -> str:
    if axis is None or not axis.is_datetime:
        return "no times" if axis is None else "plain numbers as times"
    return f"dates {'without' if axis.timezone is None else 'with'} a time zone"
