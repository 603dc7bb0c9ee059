"""Undirected edge lists, in which either column may hold a node of either side."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from twomode.errors import InputError
from twomode.graph import to_pandas_index
from twomode.interop import is_string_type
from twomode.io.arrays import concatenate_columns
from twomode.io.edges.ids import encode_ids
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.table import normalize_name
from twomode.runtime import Bools, Ints, emit_warning, format_option

_ENDPOINT_NAMES = (("source", "target"), ("from", "to"), ("node1", "node2"), ("v1", "v2"))
_SAMPLE_ROWS = 20_000


def orient_edges(parts: list[RawEdges]) -> list[RawEdges]:
    """Swap the ids of the rows that list the right node first, across all `parts`."""
    ids, sources, targets = _encode_endpoints(parts)
    valid = np.flatnonzero((sources >= 0) & (targets >= 0))
    flipped = np.zeros(len(sources), np.bool_)
    flipped[valid], in_odd_cycle = _find_flipped(sources[valid], targets[valid], len(ids))
    if in_odd_cycle.any():
        node = ids[[sources[valid][in_odd_cycle][0]]].tolist()[0]
        raise InputError(
            f"{format_option('layout', 'undirected')} requires a bipartite graph, but the component of "
            f"{node!r} has a cycle of odd length. If the two columns are the two sides, pass "
            f"{format_option('layout', 'edges')}."
        )
    masks = np.split(flipped, np.cumsum([len(part.ids[0]) for part in parts[:-1]], dtype=np.int64))
    oriented = []
    for part, mask in zip(parts, masks, strict=True):
        both, indices = concatenate_columns(part.ids), np.arange(len(mask))
        columns = [both.take(indices + len(mask) * is_second) for is_second in (mask, ~mask)]
        message = [f"swapped the ids in {mask.sum():,} of the rows"] if mask.any() else []
        oriented.append(replace(part, ids=columns, messages=[*part.messages, *message]))
    return oriented


def warn_if_undirected(edges: RawEdges) -> None:
    """Warn if the first rows of a source-target table are a bipartite graph with some rows reversed."""
    if edges.table is None or tuple(map(normalize_name, edges.names)) not in _ENDPOINT_NAMES:
        return
    sample = [concatenate_columns([column[:_SAMPLE_ROWS]]) for column in edges.ids]
    if not all(map(is_string_type, sample)):
        return
    shared = sample[0].filter(pc.is_in(sample[0], sample[1].cast(sample[0].type).combine_chunks()))
    shared = shared.filter(pc.match_substring_regex(shared, r"\pL"))  # both sides may be numbered from 1
    if not len(shared):
        return
    ids, sources, targets = _encode_endpoints([replace(edges, ids=sample)])
    valid = (sources >= 0) & (targets >= 0)
    flipped, in_odd_cycle = _find_flipped(sources[valid], targets[valid], len(ids))
    if flipped.any() and not in_odd_cycle.any():
        emit_warning(
            f"{shared[0].as_py()!r} is in both id columns of {edges.table.name}, and was read as two nodes. "
            f"If the rows list their ids in either order, pass {format_option('layout', 'undirected')}."
        )


def _encode_endpoints(parts: list[RawEdges]) -> tuple[pd.Index, Ints, Ints]:
    """Return one set of ids for both columns, and each column's indices into it."""
    columns: list[pa.ChunkedArray] = [
        concatenate_columns([part.ids[side]]) for side in (0, 1) for part in parts
    ]
    ids, indices, _ = encode_ids(columns)
    return to_pandas_index(ids), indices[: len(indices) // 2], indices[len(indices) // 2 :]


def _find_flipped(sources: Ints, targets: Ints, node_count: int) -> tuple[Bools, Bools]:
    """Masks of the edges that oppose most edges of their component, and of those in a non-bipartite one."""
    # In the bipartite double cover, each bipartite component splits in two, one for each 2-coloring.
    endpoints = np.append(sources, targets), np.append(targets, sources).astype(np.int64) + node_count
    cover = coo_array((np.ones(2 * len(sources), np.bool_), endpoints), shape=(2 * node_count,) * 2)
    component_count, labels = connected_components(cover, directed=False)
    forward, backward = labels[sources], labels[targets]
    scores = np.bincount(forward, minlength=component_count).astype(np.float64)
    colorings, first_rows = np.unique(forward, return_index=True)
    scores[colorings] += 1 / (first_rows + 2)  # the first row breaks a tie
    return scores[forward] < scores[backward], forward == backward
