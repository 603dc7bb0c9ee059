"""The result of `tm.embed`: look up, compare, extend and save the vectors."""

import os
import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import TypeIs

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from twomode import io
from twomode.embedding.alignment import compute_rotation
from twomode.embedding.fold_in import FoldIn
from twomode.embedding.new_nodes import match_neighbors
from twomode.embedding.storage import StoredSide, load_sides, save_sides
from twomode.embedding.word2vec_text import WORD2VEC_SUFFIXES, write_word2vec
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, Side, check_weights_read, join_node_attributes, to_id_list
from twomode.linalg import SubspaceSolver, Vectors, normalize_vectors
from twomode.runtime import Ints, check_count, format_option, get_thread_count
from twomode.sparse import select_top_k

SUFFIXES = (*io.TABLE_SUFFIXES, *WORD2VEC_SUFFIXES)
_COSINE_TOLERANCE = 1e-4  # bounds the effect of the summation order on a cosine


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """A vector for each node of one side or of a projection, as `embed` returns.

    Attributes
    ----------
    vectors : numpy.ndarray
        One float32 row for each of `ids`. A row has length 1, or is zeros for an isolate.
    method : str
        The method that computed the vectors.
    degrees : numpy.ndarray
        Each node's number of edges in the embedded network.
    """

    nodes: Nodes
    vectors: Vectors
    method: str
    degrees: Ints
    inputs: tuple[Path, ...] = ()  # the graph's files, which `write` must not overwrite
    _other: Embedding | None = None  # its own `_other` is None
    _fold_in: FoldIn | None = None
    _side_alias: str | None = None  # "left" or "right", in a graph

    @property
    def ids(self) -> pd.Index:
        """The node ids, in the order of the rows of `vectors`."""
        return self.nodes.ids

    @property
    def dim(self) -> int:
        """The number of dimensions."""
        return int(self.vectors.shape[1])

    @property
    def dtype(self) -> np.dtype[np.float32]:
        """The type of `vectors`, which scikit-learn reads to keep them in single precision."""
        return self.vectors.dtype

    @property
    def isolates(self) -> pd.Index:
        """The ids that are linked to no other node, and so have only zeros."""
        return self.ids.take(self._isolate_indices)

    @cached_property
    def other(self) -> Embedding | None:
        """The graph's other side, in the same space. An embedding of a projection has none."""
        return None if self._other is None else replace(self._other, _other=replace(self, _other=None))

    def vector(self, node: Hashable | Iterable[Hashable]) -> Vectors:
        """Return the vector of one node, or of several.

        Parameters
        ----------
        node
            An id, or a list, array or column of ids.

        Returns
        -------
        numpy.ndarray
            A copy of the vector, or a matrix with one row for each id.

        Raises
        ------
        UnknownIdError
            If an id is not in the embedding.

        Examples
        --------
        >>> import twomode as tm
        >>> e = tm.embed(tm.datasets.shoppers(), onto="customer", dim=4)
        >>> e.vector("Ava").shape, e.vector(["Ava", "Alex"]).shape
        ((4,), (2, 4))
        """
        if _is_single_id(node):
            return np.array(self.vectors[self.nodes.get_index(node)])
        return self.vectors[self.nodes.get_indices(node)]

    def similar(
        self, node: Hashable | Iterable[Hashable], n: int | None = 10, *, among: str | None = None
    ) -> pd.DataFrame:
        """Find the nodes with the highest cosine similarity to a node, a group or a vector.

        Parameters
        ----------
        node
            An id; several ids, whose mean vector is searched; or a vector of `dim` floats.
        n
            The maximum number of results. None returns every node.
        among
            The side to search, by default that of `node`.

        Returns
        -------
        pandas.DataFrame
            The columns `target` and `similarity`, highest first; ties go to the smaller id. It omits
            isolates and the given ids, and is empty if the vector is zero.

        Raises
        ------
        UnknownIdError
            If `node` is not in the embedding.

        Examples
        --------
        >>> import twomode as tm
        >>> e = tm.embed(tm.datasets.toy(), onto="right")
        >>> sorted(e.similar("y1", n=2)["target"])
        ['y2', 'y4']
        """
        check_count("n", n)
        (vector, query_indices), searched = self._build_query(node), get_embedded_side(self, among, "among")
        approximate = searched.vectors @ vector
        approximate[searched._isolate_indices if vector.any() else np.s_[:]] = -np.inf
        if searched is self:
            approximate[query_indices] = -np.inf
        threshold = -1.0
        if n is not None and n < len(approximate):
            # The n-th highest cosine of a sample is a lower bound for the n-th highest of all.
            threshold = max(
                threshold, np.partition(approximate[:: isqrt(len(approximate) // n) // 4 + 1], -n)[-n]
            )
        candidates = np.flatnonzero(approximate >= threshold - _COSINE_TOLERANCE)
        # Unlike BLAS, einsum rounds equal rows equally, which keeps ties in the order of the ids.
        cosines = np.einsum("ij,j->i", searched.vectors.take(candidates, axis=0), vector).clip(-1, 1)
        top = select_top_k(cosines.astype(np.float64), n)
        columns = {
            "target": searched.ids.array.take(candidates[top]),
            "similarity": cosines[top].astype(np.float64),
        }
        table = pd.DataFrame(columns, copy=False)
        return join_node_attributes(table, {"target": searched.nodes})

    def to_pandas(self) -> pd.DataFrame:
        """Return the vectors as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each node, indexed by id, with the columns `dim_0`, `dim_1` and so on.

        Examples
        --------
        >>> import twomode as tm
        >>> e = tm.embed(tm.datasets.shoppers(), onto="customer", dim=4)
        >>> list(e.to_pandas().columns)
        ['dim_0', 'dim_1', 'dim_2', 'dim_3']
        """
        columns = [f"dim_{number}" for number in range(self.dim)]
        return pd.DataFrame(self.vectors, self.ids.rename(self.nodes.name), columns, copy=True)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save the ids and vectors to a file.

        Parameters
        ----------
        path
            The suffix selects a table with the ids in its first column (such as .parquet or .csv), or
            word2vec text (.txt, .vec, .w2v or .emb).

        Raises
        ------
        InputError
            If the suffix is unknown, `path` is an input file, or two ids would be equal in word2vec text.

        Examples
        --------
        >>> import twomode as tm
        >>> e = tm.embed(tm.datasets.shoppers(), onto="customer", dim=4)
        >>> e.write("vectors.parquet")  # doctest: +SKIP
        """
        if io.check_output_path(path, SUFFIXES, self.inputs) in WORD2VEC_SUFFIXES:
            write_word2vec(self.ids, self.vectors, path)
        else:
            io.write_table(self.to_pandas().reset_index(allow_duplicates=True), path)

    def embed_nodes(self, g: Bipartite, *, threads: int | None = None) -> Embedding:
        """Embed new nodes from their own edges, in this embedding's space.

        Parameters
        ----------
        g
            A graph with the same sides as the embedded one. Its weights must be prepared in the same way,
            and are ignored if the embedded graph had none.
        threads
            Defaults to the CPUs that the process may use.

        Returns
        -------
        Embedding
            One vector for each node of this side in `g`. Unknown neighbors are ignored, and a node with no
            known neighbor gets zeros; a warning counts both.

        Raises
        ------
        InputError
            If this is an embedding of a `Projection`, or `g` has no known neighbor, a negative weight, or
            an unread weight column although the embedded graph was weighted.

        Examples
        --------
        >>> import twomode as tm
        >>> e = tm.embed(tm.datasets.shoppers(), onto="customer")
        >>> rows = [("Zoe", "Bookstores"), ("Zoe", "Clothing")]
        >>> e.embed_nodes(tm.Bipartite.from_edges(rows, left="customer", right="store"))
        <Embedding: 1 customer x 10 dimensions, pmi>
        """
        if self._fold_in is None:
            raise InputError(
                "An embedding of a projection does not know the other side, so it cannot embed new nodes. "
                "Embed the graph instead, with measure= for the projection's measure."
            )
        nodes, edges = match_neighbors(g, self.nodes.name, self._fold_in.neighbors)
        if self._fold_in.weight_exponent:
            check_weights_read(g, "This embedding")
        nodes = replace(nodes, name=self.nodes.name)
        vectors = self._fold_in.embed_rows(
            edges, SubspaceSolver(get_thread_count(threads), 0, lambda _: None)
        )
        inputs = (*self.inputs, *g.sources)
        return replace(self, nodes=nodes, vectors=vectors, degrees=edges.lengths, inputs=inputs)

    def align_to(self, earlier: Embedding) -> Embedding:
        """Rotate this embedding so that its vectors come as close as possible to those of an earlier one.

        Segments and models that were fitted on `earlier` then apply to the result. Cosines do not change.

        Parameters
        ----------
        earlier
            An embedding of the same side with the same `dim`. The nodes of both determine the rotation.

        Returns
        -------
        Embedding
            The rotated embedding. `other` and `embed_nodes` are rotated with it.

        Raises
        ------
        InputError
            If the dimensions or the sides differ, or no node has a vector in both.

        References
        ----------
        Schönemann (1966), A generalized solution of the orthogonal Procrustes problem.

        Examples
        --------
        >>> import twomode as tm
        >>> g = tm.datasets.shoppers()
        >>> earlier = tm.embed(g, onto="customer")
        >>> tm.embed(g.add_edges([("Ava", "Bookstores", 1)]), onto="customer").align_to(earlier)
        <Embedding: 10 customer x 10 dimensions, pmi>
        """
        if not isinstance(earlier, Embedding):
            raise InputError(f"earlier must be an Embedding, got {type(earlier).__name__}.")
        if earlier.nodes.name != self.nodes.name and earlier._other is not None:
            earlier = earlier._other if earlier._other.nodes.name == self.nodes.name else earlier
        if self._other is not None and earlier.nodes.name == self._other.nodes.name:
            raise InputError(
                f"earlier is an embedding of {earlier.nodes.name}, but this one is of {self.nodes.name}. "
                "Align embeddings of the same side."
            )
        return self._rotate_space(compute_rotation(self.nodes, self.vectors, earlier.nodes, earlier.vectors))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole embedding to one file, which `Embedding.load` reads.

        Parameters
        ----------
        path
            The file appears only when it is complete, and never replaces a file that is not an embedding.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.embed(tm.datasets.shoppers(), onto="customer").save("customers.embedding")  # doctest: +SKIP
        """
        sides = [side for side in (self, self._other) if side is not None]
        stored = [StoredSide(s.nodes, s.vectors, s.degrees, s._fold_in, s._side_alias) for s in sides]
        save_sides(path, self.method, stored, self.inputs)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Embedding:
        """Read an embedding that `save` wrote. Nothing in the file is executed.

        Parameters
        ----------
        path
            The file.

        Returns
        -------
        Embedding
            The same vectors, attributes, `other` side and `embed_nodes` results as were saved.

        Raises
        ------
        InputError
            If the file is missing or damaged, or has a newer format version.

        Examples
        --------
        >>> import twomode as tm
        >>> e = tm.Embedding.load("customers.embedding")  # doctest: +SKIP
        """
        method, stored = load_sides(path)
        first, *rest = (
            cls(s.nodes, s.vectors, method, s.degrees, _fold_in=s.fold_in, _side_alias=s.alias)
            for s in stored
        )
        return replace(first, _other=next(iter(rest), None))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        """The vectors, so that NumPy and scikit-learn take an embedding as it is."""
        return np.array(self.vectors, dtype, copy=copy)

    def __repr__(self) -> str:
        isolates = f", {len(self.isolates):,} isolated" if len(self.isolates) else ""
        size = f"{len(self.nodes):,} {self.nodes.name} x {self.dim:,} dimensions"
        return f"<Embedding: {size}, {self.method}{isolates}>"

    @cached_property
    def _isolate_indices(self) -> Ints:
        return np.flatnonzero(np.einsum("ij,ij->i", self.vectors, self.vectors) == 0)

    def _build_query(self, query: Hashable | Iterable[Hashable]) -> tuple[Vectors, Ints]:
        """Return the unit vector to search for, and the indices of the nodes that define it."""
        if _is_single_id(query):
            indices = self.nodes.get_indices([query])
            return self.vectors[indices[0]], indices
        values = to_id_list(query)
        is_numeric = bool(values) and all(isinstance(value, float | np.floating) for value in values)
        if not is_numeric or (self.nodes.find_indices(values) >= 0).all():
            indices = self.nodes.get_indices(values)
            return normalize_vectors(self.vectors[indices].sum(axis=0, keepdims=True))[0], indices
        vector = np.array([values], np.float64)
        if len(values) != self.dim or not np.isfinite(vector).all():
            raise InputError(f"node must be ids or {self.dim} finite numbers, got {reprlib.repr(values)}.")
        vector /= np.abs(vector).max() or 1
        return normalize_vectors(vector.astype(np.float32))[0], np.empty(0, np.int64)

    def _rotate_space(self, rotation: Vectors) -> Embedding:
        return replace(
            self,
            vectors=self.vectors @ rotation,
            _other=self._other and self._other._rotate_space(rotation),
            _fold_in=self._fold_in and self._fold_in.rotate_space(rotation),
        )


def get_embedded_side(embedding: Embedding, name: str | None, option: str) -> Embedding:
    """Return `embedding` or its other side, by the value `name` of the parameter `option`."""
    if name is None or name == embedding.nodes.name:
        return embedding
    sides = [side for side in (embedding, embedding.other) if side is not None]
    # A side named "left" or "right" takes precedence over the alias.
    by_name = {side._side_alias: side for side in sides} | {
        side.nodes.name.casefold(): side for side in sides
    }
    if (side := by_name.get(str(name).strip().casefold())) is not None:
        return side
    names = " and ".join(repr(side.nodes.name) for side in sides)
    raise InputError(f"{format_option(option, name)} is not a side. This embedding holds {names}.")


def match_saved_side(space: Embedding, new: Side) -> tuple[Embedding, Bipartite]:
    """Return the side of `space` that `new` extends, and the graph of `new` with the side names of `space`.

    The sides are matched by name, or else by the ids of the neighbors.
    """
    sides = [(side, side._fold_in.neighbors) for side in (space, space.other) if side and side._fold_in]
    if not sides:  # `embed_nodes` reports this
        return space, new.graph
    name, neighbors = new.nodes.name, new.other.nodes
    if {name, neighbors.name} & {space.nodes.name, sides[0][1].name}:
        matches = [(s, known) for s, known in sides if s.nodes.name == name or known.name == neighbors.name]
    else:
        matches = [(s, known) for s, known in sides if (known.match_indices(neighbors.ids) >= 0).any()]
    if len(matches) != 1:
        raise InputError(
            f"{format_option('onto', name)} does not identify one side of the embedding, which holds "
            f"{' and '.join(repr(side.nodes.name) for side, _ in sides)}. Give the columns the same names."
        )
    side, known = matches[0]
    renamed = replace(new.nodes, name=side.nodes.name), replace(neighbors, name=known.name)
    left, right = renamed if new.is_left else renamed[::-1]
    return side, replace(new.graph, left=left, right=right)


def _is_single_id(node: object) -> TypeIs[Hashable]:
    return isinstance(node, Hashable) and not isinstance(node, range) and not getattr(node, "ndim", 0)
