"""Merge the nodes of one side by the `mapping` of `Bipartite.merge_nodes`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
lazy import pandas as pd

from twomode.errors import InputError, UnknownIdError
from twomode.graph.attributes import AttributeTable, convert_to_frame, count_ids
from twomode.graph.build import build_biadjacency
from twomode.graph.encoding import encode
from twomode.graph.events import Events
from twomode.graph.ids import to_id_index
from twomode.graph.nodes import Nodes
from twomode.runtime import Ints, choose_wording, emit_warning, suggest_matches
from twomode.sparse import Csr, remap_codes

type NodeMapping = str | AttributeTable


def merge_side(
    left: Nodes,
    right: Nodes,
    matrix: Csr,
    events: Events | None,
    is_left: bool,
    mapping: NodeMapping,
    duplicates: str,
) -> tuple[Nodes, Nodes, Csr, Events | None]:
    """Merge the nodes of one side, and return both sides, the new biadjacency matrix and its rows."""
    merged, group_indices = group_nodes(left if is_left else right, mapping)
    left, right = (merged, right) if is_left else (left, merged)

    def remap_pairs(rows: Ints, cols: Ints) -> tuple[Ints, Ints]:
        return (
            (remap_codes(rows, group_indices), cols) if is_left else (rows, remap_codes(cols, group_indices))
        )

    pairs = remap_pairs(matrix.get_entry_rows(), matrix.indices)
    matrix = build_biadjacency(left, right, *pairs, matrix.weights, duplicates)
    if events is not None:
        rows, cols = remap_pairs(events.left_indices, events.right_indices)
        has_unique_pairs = len(events) == events.matrix.nnz
        is_associative = events.duplicates == duplicates != "mean"
        events = replace(events, left=left, right=right, left_indices=rows, right_indices=cols, matrix=matrix)
        if has_unique_pairs or is_associative:
            events = replace(events, duplicates=duplicates)
        else:
            events = events.assign_pair_weights()
    return left, right, matrix, events


def tabulate_mapping(nodes: Nodes, mapping: AttributeTable) -> Nodes:
    """Return the old ids, with the new ids as their one attribute. Ids that `nodes` lacks are included."""
    old_ids, new_ids = _split_mapping(nodes, mapping)
    targets = _drop_missing(new_ids.set_axis(old_ids))
    targets = targets[~targets.index.duplicated() & targets.index.notna()]
    return Nodes(nodes.name, to_id_index(targets.index), targets.to_frame("id"))


def group_nodes(nodes: Nodes, mapping: NodeMapping) -> tuple[Nodes, Ints]:
    """Return the merged nodes, and the index among them of each original node."""
    targets = _get_attribute(nodes, mapping) if isinstance(mapping, str) else _align_mapping(nodes, mapping)
    labels = nodes.ids.to_numpy(object, copy=True)
    labels[targets.index] = targets.to_numpy(object)
    index = to_id_index(labels)
    if index.dtype == object and any(isinstance(label, str) for label in labels):
        index = index.astype(str)  # as in `tm.read`, ids of mixed types become text
    ids, group_indices = encode(index)
    return Nodes(nodes.name, ids, _merge_attributes(nodes, ids, group_indices)), group_indices


def _get_attribute(nodes: Nodes, name: str) -> pd.Series:
    """Return the attribute's values that are present, indexed by node index."""
    attributes = pd.DataFrame() if nodes.attributes is None else nodes.attributes
    if name not in attributes.columns:
        raise InputError(
            f"mapping={name!r} is not an attribute of {nodes.name}."
            f"{suggest_matches(name, attributes.columns)} "
            f"Attributes: {', '.join(map(repr, attributes.columns)) or 'none'}. "
            f"Add it with {choose_wording('with_attributes', '--left-attributes or --right-attributes')}."
        )
    targets = _drop_missing(attributes[name].reset_index(drop=True))
    unmapped = nodes.ids.delete(targets.index.to_numpy()).astype(str)
    # Product 4 and aisle 4 are unrelated, whereas equal names denote the same thing.
    if len(collisions := unmapped[unmapped.str.isdecimal() & unmapped.isin(targets.astype(str))]):
        raise InputError(
            f"{nodes.name} {collisions[0]} has no {name!r}, and its id equals another node's {name!r}. "
            f"Give it a value, or remove it with {choose_wording('select_nodes', '--drop-nodes')}."
        )
    if len(unmapped):
        emit_warning(
            f"{len(unmapped):,} of {len(nodes):,} {nodes.name} nodes, such as {unmapped[0]!r}, "
            f"have no {name!r} and keep their ids."
        )
    return targets


def _align_mapping(nodes: Nodes, mapping: AttributeTable) -> pd.Series:
    """Return the new id of each node that `mapping` lists, indexed by node index."""
    old_ids, new_ids = _split_mapping(nodes, mapping)
    indices = nodes.match_indices(old_ids)
    if len(indices) and (indices < 0).all():
        raise UnknownIdError(
            f"No id in mapping is a {nodes.name}: mapping starts with {old_ids[:1].tolist()}, "
            f"and the graph with {nodes.ids[:1].tolist()}."
        )
    targets = _drop_missing(new_ids.set_axis(indices)[indices >= 0])
    pairs = pd.DataFrame({"node": targets.index, "target": encode(targets)[1]}).drop_duplicates()
    if len(conflicts := pairs["node"][pairs["node"].duplicated()]):
        node = conflicts.iloc[0]
        raise InputError(
            f"mapping gives {nodes.name} {nodes.ids[[node]].tolist()[0]!r} more than one new id: "
            f"{targets.loc[node].unique().tolist()}."
        )
    return targets.iloc[pairs.index]


def _split_mapping(nodes: Nodes, mapping: AttributeTable) -> tuple[pd.Index, pd.Series]:
    """Return the old ids and the new ids."""
    if isinstance(mapping, Mapping):
        return to_id_index(list(mapping)), pd.Series(to_id_index(list(mapping.values())))
    table = convert_to_frame(mapping, "mapping")
    if table.shape[1] == 1:
        return to_id_index(table.index), table.iloc[:, 0]
    if table.shape[1] != 2:
        raise InputError(
            f"mapping must have 2 columns, the old id and the new id, got {list(table.columns)}. To merge by "
            "one column of a wider table, add the table as attributes and pass that column's name."
        )
    first, second = table.iloc[:, 0], table.iloc[:, 1]
    # In a table of synonyms both columns hold ids, so only a many-to-one relation can reverse the order.
    first_count = count_ids(nodes, first)
    is_reversed = (
        first_count < len(nodes)
        and count_ids(nodes, second) > first_count
        and (second.is_unique or not first_count)
    )
    return (to_id_index(second), first) if is_reversed else (to_id_index(first), second)


def _drop_missing(targets: pd.Series) -> pd.Series:
    """Drop null and blank values. Whole numbers that nulls had turned into floats become integers."""
    if targets.dtype == object and not all(map(pd.api.types.is_hashable, targets)):
        raise InputError("mapping must give each node one hashable id, such as text or a number, not a list.")
    targets = targets[targets.notna() & (targets.astype(str).str.strip() != "")]
    return targets.convert_dtypes() if targets.dtype.kind == "f" else targets


def _merge_attributes(nodes: Nodes, ids: pd.Index, group_indices: Ints) -> pd.DataFrame | None:
    """Keep the values of the member whose id survives, or else those on which all members agree."""
    if nodes.attributes is None:
        return None
    attributes = nodes.attributes.set_axis(group_indices)
    is_unanimous = attributes.astype(str).groupby(level=0).nunique() == 1
    shared = attributes.groupby(level=0).first().where(is_unanimous)
    survivors = attributes[np.asarray(ids.take(group_indices) == nodes.ids)].reindex(shared.index)
    merged = survivors.where(survivors.notna(), shared).dropna(axis="columns", how="all")
    return None if merged.columns.empty else merged.set_axis(ids)
