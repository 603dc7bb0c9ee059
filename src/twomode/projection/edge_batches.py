"""Convert CSR blocks of edges to Arrow record batches."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pandas as pd

from twomode.errors import InputError
from twomode.graph import Nodes, get_attribute_columns
from twomode.interop import to_flat_arrow_array
from twomode.runtime import Ints
from twomode.sparse import Csr

ENDPOINT_COLUMNS = ("source", "target")
_FULL_DICTIONARY_THRESHOLD = 50  # references per id, above which unused ids are not worth removing

type EdgeColumn = NDArray[np.generic]  # one value for each edge


class EdgeBatchBuilder:
    """Builds record batches of one schema: endpoints, `weight`, `columns`, `via` and node attributes.

    With `for_writer`, ids of mixed types become strings, and string ids are dictionary-encoded (no copy).
    """

    def __init__(
        self,
        nodes: Nodes,
        via_nodes: Nodes | None = None,
        columns: Mapping[str, EdgeColumn] | None = None,
        *,
        for_writer: bool = False,
        attributes: bool = True,
    ) -> None:
        self._ids = to_arrow_ids(nodes, allow_strings=for_writer)
        self._via_ids = None if via_nodes is None else to_arrow_ids(via_nodes, allow_strings=for_writer)
        self._uses_dictionary = for_writer and pa.types.is_large_string(self._ids.type)
        id_type = pa.dictionary(pa.int32(), self._ids.type) if self._uses_dictionary else self._ids.type
        types = {"source": id_type, "target": id_type, "weight": pa.float64()}
        types |= {name: pa.array(column[:1]).type for name, column in (columns or {}).items()}
        if self._via_ids is not None:
            types["via"] = pa.large_list(self._via_ids.type)
        attribute_columns = get_attribute_columns("source", nodes).values() if attributes else ()
        self._attributes = [to_flat_arrow_array(values) for values in attribute_columns]
        for endpoint in ENDPOINT_COLUMNS if attributes else ():
            names = get_attribute_columns(endpoint, nodes)
            types |= {name: array.type for name, array in zip(names, self._attributes, strict=True)}
        self.schema = pa.schema(types)

    def build_batch(
        self, source_indices: Ints, block: Csr, via: Csr | None = None, *columns: EdgeColumn
    ) -> pa.RecordBatch:
        """Return the edges of `block`, whose rows belong to the nodes at `source_indices`."""
        endpoints = np.repeat(source_indices.astype(np.int32), block.lengths), block.indices
        arrays = [*map(self._take_ids, endpoints), block.values, *columns]
        if via is not None and self._via_ids is not None:
            arrays.append(pa.LargeListArray.from_arrays(via.indptr, self._via_ids.take(via.indices)))
        arrays += [array.take(indices) for indices in endpoints for array in self._attributes]
        return pa.record_batch(arrays, schema=self.schema)

    def _take_ids(self, indices: Ints) -> pa.Array:
        ids = self._ids
        if not self._uses_dictionary:
            return ids.take(indices)
        if len(indices) < _FULL_DICTIONARY_THRESHOLD * len(ids):  # Parquet stores it with each batch
            is_used = np.zeros(len(ids), np.bool_)
            is_used[indices] = True
            ids, indices = ids.filter(is_used), (np.cumsum(is_used, dtype=np.int32) - 1).take(indices)
        return pa.DictionaryArray.from_arrays(indices, ids, safe=False)


def to_arrow_ids(nodes: Nodes, *, allow_strings: bool) -> pa.Array:
    """Return the ids as one array. If no Arrow type holds them all, return strings or raise InputError."""
    if isinstance(nodes.id_values, pa.Array):
        return nodes.id_values
    index = nodes.ids
    if index.dtype != object or len(set(map(type, index))) <= 1:
        try:
            ids = pa.array(index)
            return ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids
        except pa.ArrowException, OverflowError:
            pass
    strings = pd.Index([str(node) for node in index])
    if allow_strings and strings.is_unique:
        return pa.array(strings.tolist(), pa.large_string())
    raise InputError(
        f"The ids of {nodes.name} do not share a type that a table column can hold. "
        "Use to_pandas() or to_networkx(), or convert the ids to distinct strings."
    )
