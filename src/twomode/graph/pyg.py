"""Convert a bipartite graph to PyTorch Geometric's `HeteroData`, and build the tensors of any such export."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph.attributes import count_ids
from twomode.graph.ids import to_id_index
from twomode.graph.nodes import Nodes
from twomode.graph.side_names import is_left_side
from twomode.runtime import Ints, import_extra
from twomode.sparse import Csr
lazy from twomode.graph.pyg_data import HeteroData, encode_ids


def to_hetero_data(left: Nodes, right: Nodes, matrix: Csr, x: Any = None) -> HeteroData:
    """Build one node type for each side, and edge types `(left, "to", right)` and `(right, "rev_to", left)`.

    `x` is an embedding of the graph, which gives features to both sides, or a dict of features by side.
    """
    import_extra("torch_geometric.data", "pyg")
    data = HeteroData()
    if _is_embedding(x):
        x = {embedding.nodes.name: embedding for embedding in (x, x.other) if embedding is not None}
    elif not isinstance(x, Mapping | None):
        raise InputError(f"x must be an embedding or a dict of features by side, got {type(x).__name__}.")
    features = {
        left if is_left_side((left.name, right.name), side) else right: values
        for side, values in (x or {}).items()
    }
    for nodes in (left, right):
        data[nodes.name].update(build_node_fields(nodes, features.get(nodes)))
    edges = build_edge_fields(matrix)
    data[left.name, "to", right.name].update(edges)
    # NumPy asks for huge pages, and so copies several times faster than PyTorch's `flip` and `clone`.
    edge_index, weights = edges["edge_index"].numpy()[::-1].copy(), edges["edge_weight"].numpy().copy()
    as_tensor = import_extra("torch", "pyg").from_numpy
    data[right.name, "rev_to", left.name].update(
        {"edge_index": as_tensor(edge_index), "edge_weight": as_tensor(weights)}
    )
    return data


def build_node_fields(nodes: Nodes, x: Any) -> dict[str, Any]:
    """Return `num_nodes`, the attributes that `ids` is computed from, and `x` if there are features."""
    fields: dict[str, Any] = {"num_nodes": len(nodes), **encode_ids(nodes.ids)}
    if x is not None:
        fields["x"] = _build_feature_tensor(nodes, x)
    return fields


def build_edge_fields(matrix: Csr) -> dict[str, Any]:
    """Return `edge_index` and `edge_weight`, which share no memory with `matrix`."""
    torch = import_extra("torch", "pyg")
    try:
        with np.errstate(over="raise"):
            weights = (
                np.ones(matrix.nnz, np.float32)
                if matrix.weights is None
                else matrix.weights.astype(np.float32)
            )
    except FloatingPointError:
        raise InputError(
            "An edge weighs more than PyTorch's float32 can hold. Scale the weights down."
        ) from None
    edge_index = np.stack([matrix.get_entry_rows(), matrix.indices], dtype=np.int64)
    return {"edge_index": torch.from_numpy(edge_index), "edge_weight": torch.from_numpy(weights)}


def _is_embedding(x: Any) -> bool:
    # Embeddings are a layer above this one, so they are recognized by their attributes.
    return isinstance(getattr(x, "nodes", None), Nodes) and hasattr(x, "vectors")


def _build_feature_tensor(nodes: Nodes, x: Any) -> Any:
    torch = import_extra("torch", "pyg")
    if _is_embedding(x):
        if x.nodes.name != nodes.name:
            raise InputError(
                f"x embeds {x.nodes.name}, but these nodes are {nodes.name}. Embed onto={nodes.name!r}, "
                "or pass x.to_pandas() if the ids mean the same."
            )
        x = x.to_pandas()
    elif isinstance(x, pd.DataFrame) and list(x.columns).count(nodes.name) == 1:
        x = x.set_index(nodes.name)  # as `Embedding.write` saves it
    if isinstance(x, pd.DataFrame | pd.Series):
        _check_indexed_by_id(nodes, pd.DataFrame(x))
        x = x.take(_align_rows(nodes, to_id_index(x.index)))
    try:
        features = x.float() if torch.is_tensor(x) else torch.from_numpy(np.array(x, np.float32, order="C"))
    except (TypeError, ValueError) as error:
        raise InputError(f"x must be an embedding, or a table or array of numbers: {error}.") from None
    if features.ndim not in (1, 2) or len(features) != len(nodes):
        raise InputError(
            f"x has shape {tuple(features.shape)}, but needs one row for each of the "
            f"{len(nodes):,} {nodes.name} nodes, in the order of ids."
        )
    return features if features.ndim == 2 else features[:, None]


def _check_indexed_by_id(nodes: Nodes, x: pd.DataFrame) -> None:
    """Reject row numbers that could be mistaken for ids such as "0" and "10" and misalign features."""
    if x.index.name is not None or x.index.dtype.kind != "i":
        return
    rename_advice = f"x.rename_axis({nodes.name!r}) if its row numbers are the ids"
    for name, column in x.items() if x.shape[1] > 1 else ():
        if column.dtype.kind != "f" and count_ids(nodes, column) == len(nodes):
            raise InputError(
                f"The column {name!r} of x could hold the {nodes.name} ids. "
                f"Pass x.set_index({name!r}) if it does, or {rename_advice}."
            )
    if isinstance(x.index, pd.RangeIndex) and nodes.ids.dtype.kind not in "iuf":
        raise InputError(
            f"x has no column {nodes.name!r}, and is indexed by row number. Index it by id; or pass "
            f"x.to_numpy() if its rows are in the order of ids, or {rename_advice}."
        )


def _align_rows(nodes: Nodes, labels: pd.Index) -> Ints:
    """Return the index in `labels` of each node's id."""
    node_indices = nodes.match_indices(labels)
    counts = np.bincount(node_indices[node_indices >= 0], minlength=len(nodes))
    for node_index in np.flatnonzero(counts != 1)[:1]:
        raise InputError(
            f"x has {counts[node_index]} rows for the {nodes.name} {nodes.ids[[node_index]].tolist()[0]!r}. "
            "It needs exactly one for each node, indexed by id."
        )
    return np.argsort(node_indices)[len(node_indices) - len(nodes) :]
