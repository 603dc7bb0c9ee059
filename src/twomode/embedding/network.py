"""The input of embeddings and walks: the positive edges of a bipartite graph or of a projection."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, check_positive_weights, format_pair, get_side
from twomode.linalg import SparseMatrix
from twomode.projection import Projection, build_adjacency
from twomode.runtime import Ints, format_option
from twomode.sparse import Csr


@dataclass(frozen=True, eq=False)
class Network:
    """Edges with weights in (0, 1]. In a bipartite graph, the left side's node indices come first."""

    sides: tuple[Nodes, ...]  # one for a projection, two for a graph
    matrices: tuple[Csr, ...]  # one row for each node of each side
    onto: int = 0
    directed: bool = False
    inputs: tuple[Path, ...] = ()  # the files that it was read from

    @property
    def is_bipartite(self) -> bool:
        return len(self.sides) == 2

    def __len__(self) -> int:
        return sum(map(len, self.sides))

    def get_node_slice(self, side: int) -> slice:
        """Return the range of one side's indices among all the nodes."""
        start = len(self.sides[0]) if side else 0
        return slice(start, start + len(self.sides[side]))

    @cached_property
    def adjacency(self) -> Csr:
        """The square adjacency matrix of all the nodes, with sorted rows."""
        if not self.is_bipartite:
            return self.matrices[0]
        left, right = self.matrices
        return Csr(
            np.concatenate([left.indptr, right.indptr[1:] + left.nnz]),
            np.concatenate([left.indices + np.int32(left.n_rows), right.indices]),
            None if left.weights is None else np.concatenate([left.weights, right.values]),
            len(self),
        )

    @cached_property
    def degrees(self) -> Ints:
        """Each node's number of edges, incoming ones included."""
        out_degrees = np.concatenate([matrix.lengths for matrix in self.matrices])
        return (
            out_degrees + np.bincount(self.matrices[0].indices, minlength=len(self))
            if self.directed
            else out_degrees
        )

    @cached_property
    def components(self) -> Ints:
        # In a symmetric matrix, the strong components equal the weak ones and need no transpose.
        connection: Literal["weak", "strong"] = "weak" if self.directed else "strong"
        return np.asarray(connected_components(self.adjacency.to_scipy(copy=False), connection=connection)[1])

    def hash_ids(self, side: int) -> Ints:
        """Return a hash of each id of one side, which is the same in every process."""
        return pd.util.hash_pandas_object(self.sides[side].ids, categorize=False).to_numpy()

    def to_undirected_matrix(self) -> SparseMatrix:
        """Return a projection's SciPy matrix, with the mean of each pair's two directions."""
        matrix = self.matrices[0].to_scipy(copy=False)
        return (matrix + matrix.T) / 2 if self.directed else matrix


def build_network(source: Bipartite | Projection, onto: str | None, purpose: str) -> Network:
    """Validate and convert a user's graph or projection. `purpose` names the operation in errors."""
    if isinstance(source, Bipartite):
        side = 0 if onto is None or get_side(source, onto).is_left else 1
        check_positive_weights(source, purpose, allow_zero=True)
        matrices = _normalize_weights(source.biadjacency), _normalize_weights(source.transpose)
        return Network((source.left, source.right), matrices, side, inputs=source.sources)
    if not isinstance(source, Projection):
        raise InputError(
            f"Expected a Bipartite graph or a projection, not {type(source).__name__}. "
            "Make one with tm.read(...) or tm.project(...)."
        )
    if "sign" in source.columns:  # a signed backbone's negative edges link nodes that avoid each other
        positive_edges = source.matrix.filter_entries(np.asarray(source.columns["sign"], np.int8) > 0)
        source = Projection(
            source.nodes, positive_edges, source.directed, source.measure, inputs=source.inputs
        )
    nodes, edges = source.nodes, source.matrix
    if onto is not None and str(onto).strip().casefold() != nodes.name.strip().casefold():
        raise InputError(
            f"{format_option('onto', onto)} does not apply: this projection is already onto {nodes.name!r}."
        )
    for edge in np.flatnonzero(edges.values < 0)[:1]:
        pair = format_pair(nodes, nodes, edges.get_entry_rows()[edge], edges.indices[edge])
        raise InputError(
            f"The edge {pair} weighs {edges.values[edge]:g}, but {purpose} needs weights of 0 or more. "
            f"Project with {format_option('min_weight', 0)}, or use a measure that is never negative."
        )
    return Network(
        (nodes,),
        (_normalize_weights(build_adjacency(source)),),
        directed=source.directed,
        inputs=source.inputs,
    )


def _normalize_weights(matrix: Csr) -> Csr:
    """Divide the weights by their maximum, so that no sum overflows, and drop the zeros."""
    if matrix.weights is None:
        return matrix
    scaled = matrix.with_weights(matrix.weights / (matrix.weights.max(initial=0) or 1))
    if not scaled.values.all():
        scaled = scaled.filter_entries(scaled.values > 0)
    return scaled.with_weights(None) if (scaled.values == 1).all() else scaled
