"""The `via` column of a projection: the common neighbors of each edge."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from twomode.graph import Nodes
from twomode.interop import pause_garbage_collector, rows_to_lists, to_object_array
from twomode.runtime import Ints
from twomode.sparse import Csr


@dataclass(frozen=True, eq=False)
class Via:
    """A list column with NumPy's `take` and `tolist`. Row `i` holds edge `i`'s indices into `nodes`."""

    nodes: Nodes
    matrix: Csr

    def take(self, edge_indices: Ints) -> Via:
        return Via(self.nodes, self.matrix.take(edge_indices))

    def tolist(self) -> list[list[Hashable]]:
        ids, matrix = self.nodes.ids, self.matrix
        if matrix.nnz < len(ids):  # convert only the ids in use
            ids, matrix = (
                ids.take(matrix.indices),
                Csr(matrix.indptr, np.arange(matrix.nnz), None, matrix.nnz),
            )
        with pause_garbage_collector():
            return rows_to_lists(to_object_array(ids.tolist()), matrix)
