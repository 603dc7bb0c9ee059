"""Map ids to node indices by the method that is cheapest for the size of the query."""

from bisect import bisect_left
from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from twomode.graph.ids import to_id_list
from twomode.runtime import Ints

_INSERTIONS_PER_SEARCH = 500  # the cost of one binary search, in dict insertions
_SCAN_RATIO = 20  # a scan of all ids is faster than dict lookups for queries above 1/20 of their count


class IdLookup:
    """An index over unique ids. It builds a dict only once binary searches have cost as much."""

    def __init__(self, ids: pd.Index) -> None:
        self._ids = ids
        self._index_by_id: dict[Hashable, int] | None = None
        self._search_count = 0

    def find_indices(self, queries: object) -> Ints:
        """Return the index of each id, or -1 if it is unknown. An unhashable id raises TypeError."""
        ids = self._ids
        if isinstance(queries, pd.Index | pd.Series) and queries.dtype == ids.dtype != object:
            if ids.dtype != "str":
                return np.asarray(ids.get_indexer(pd.Index(queries)))
            if _SCAN_RATIO * len(queries) > len(ids):
                return np.array(pc.index_in(pa.array(queries), pa.array(ids)).fill_null(-1), np.int64)
        query_list = to_id_list(queries)
        if self._index_by_id is None:
            if (indices := self._search_sorted(query_list)) is not None:
                return np.array(indices, np.int64)
            self._index_by_id = dict(zip(ids.tolist(), range(len(ids)), strict=True))
        return np.array([self._index_by_id.get(query, -1) for query in query_list], np.int64)

    def _search_sorted(self, queries: list[Hashable]) -> list[int] | None:
        """Find string ids by binary search. Return None after a miss, or if a dict would be cheaper."""
        self._search_count += len(queries)
        if self._ids.dtype != "str" or self._search_count * _INSERTIONS_PER_SEARCH > len(self._ids):
            return None
        ids, indices = pa.array(self._ids.array), []
        for query in queries:
            if not isinstance(query, str):
                return None
            indices.append(bisect_left(ids, query, hi=len(ids) - 1, key=lambda scalar: scalar.as_py()))
            if ids[indices[-1]].as_py() != query:  # an unknown id, or the ids are not sorted
                return None
        return indices
