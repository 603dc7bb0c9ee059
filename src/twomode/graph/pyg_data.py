"""PyTorch Geometric's containers, with an `ids` property that follows any selection of nodes.

PyTorch Geometric can filter only numeric node attributes, and ids may be text. So each node stores the
integer `id_code`, and `ids` looks it up in `id_table`. Importing this module imports PyTorch.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from weakref import ref

import pandas as pd
import torch
import torch_geometric.data
from torch_geometric.data.storage import NodeStorage as BaseNodeStorage


@dataclass(eq=False, repr=False)
class IdTable:
    """All the ids of a node type. It is not a sequence, which would be taken for a node attribute."""

    ids: pd.Index
    _cache: tuple[ref[Any], list[Any]] | None = None

    def decode(self, codes: Any) -> list[Any]:
        """Return the ids of `codes`. The last result is cached, for `data.ids[i]` in a loop."""
        cache = self._cache
        if cache is None or cache[0]() is not codes:
            cache = self._cache = ref(codes), self.ids.take(codes.cpu().numpy()).tolist()
        return cache[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return IdTable, (self.ids,)

    def __repr__(self) -> str:
        return f"IdTable({len(self.ids)})"


def encode_ids(ids: pd.Index) -> dict[str, Any]:
    """Return the node attributes that `ids` is computed from."""
    return {"id_code": torch.arange(len(ids)), "id_table": IdTable(ids)}


def _get_ids(store: Any) -> Any:
    """The ids of the nodes, as a list. A `Batch` of several graphs has one list for each graph."""
    if "ids" in store:  # assigned by the user
        return store["ids"]
    tables, codes = store.id_table, store.id_code
    if isinstance(tables, IdTable):
        return tables.decode(codes)
    ranges = pairwise(store.ptr.tolist())
    return [table.decode(codes[start:stop]) for table, (start, stop) in zip(tables, ranges, strict=True)]


class Data(torch_geometric.data.Data):  # type: ignore[misc]
    ids = property(_get_ids)


class NodeStorage(BaseNodeStorage):  # type: ignore[misc]
    ids = property(_get_ids)


class HeteroData(torch_geometric.data.HeteroData):  # type: ignore[misc]
    def get_node_store(self, key: str) -> Any:
        if key not in self._node_store_dict:
            self._node_store_dict[key] = NodeStorage(_parent=self, _key=key)
        return self._node_store_dict[key]
