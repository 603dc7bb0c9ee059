"""Measures written as Python functions, for what the formula language cannot express."""

import math
import numbers
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import repeat
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.engine import NodeStats
from twomode.errors import FormulaError
from twomode.formula import WEIGHT_NAMES
from twomode.graph import Side, check_weights_read
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr


class GlobalStats(NamedTuple):
    """Statistics of the whole graph, which cannot be derived from one Spark block."""

    common_neighbors: NodeStats
    n_nodes: int
    n_other: int


class Pair:
    """The argument of a Python measure: two nodes and their shared neighbors, named as in formulas.

    Attributes
    ----------
    u, v : hashable
        The ids of the source and the target.
    shared : int
        The number of shared neighbors.
    deg_u, deg_v : int
        The degree of each node.
    strength_u, strength_v : float
        The sum of each node's edge weights.
    norm_u, norm_v : float
        The Euclidean norm of each node's edge weights.
    n_nodes, n_other : int
        The number of nodes with edges on the projected side and on the other side.
    z : numpy.ndarray
        The ids of the shared neighbors.
    w_u, w_v : numpy.ndarray
        The weight of the edge from `u`, and from `v`, to each shared neighbor.
    deg_z, strength_z : numpy.ndarray
        The degree and the strength of each shared neighbor.

    Examples
    --------
    >>> import twomode as tm
    >>> def score_rarest(pair):
    ...     return 1 / pair.deg_z.min()
    >>> tm.project(tm.datasets.shoppers(), "customer", score_rarest, symmetric=True).neighbors("Ava", n=1)
      target  weight
    0   Alex     0.2
    """

    __slots__ = ("_arrays", "_entries", "_nodes", "_u", "_v")

    def __init__(
        self, node_values: _NodeValues, arrays: _CommonNeighborArrays, u: int, v: int, entries: slice
    ) -> None:
        self._nodes, self._arrays, self._u, self._v, self._entries = node_values, arrays, u, v, entries

    u = property(lambda self: self._nodes["ids"][self._u])
    v = property(lambda self: self._nodes["ids"][self._v])
    deg_u = property(lambda self: self._nodes["lengths"][self._u])
    deg_v = property(lambda self: self._nodes["lengths"][self._v])
    strength_u = property(lambda self: self._nodes["strength"][self._u])
    strength_v = property(lambda self: self._nodes["strength"][self._v])
    norm_u = property(lambda self: self._nodes["norm"][self._u])
    norm_v = property(lambda self: self._nodes["norm"][self._v])
    n_nodes = property(lambda self: self._arrays.global_stats.n_nodes)
    n_other = property(lambda self: self._arrays.global_stats.n_other)
    shared = property(lambda self: self._entries.stop - self._entries.start)
    z = property(lambda self: self._arrays["z"][self._entries])
    w_u = property(lambda self: self._arrays["w_u"][self._entries])
    w_v = property(lambda self: self._arrays["w_v"][self._entries])
    deg_z = property(lambda self: self._arrays["deg_z"][self._entries])
    strength_z = property(lambda self: self._arrays["strength_z"][self._entries])

    def __repr__(self) -> str:
        return f"<Pair: {self.u!r} and {self.v!r}, {self.shared:,} shared>"


class _NodeValues(dict[str, list[Any]]):
    """Lists of ids and statistics for the nodes at `node_indices`, each computed on first access."""

    def __init__(self, side: Side, node_indices: Ints) -> None:
        self.side, self.node_indices = side, node_indices

    def __missing__(self, name: str) -> list[Any]:
        if name in ("strength", "norm"):
            check_weights_read(self.side.graph, f"pair.{name}_u or pair.{name}_v")
        values = self.side.nodes.ids if name == "ids" else getattr(self.side.matrix, name)
        self[name] = values.take(self.node_indices).tolist()
        return self[name]


class _CommonNeighborArrays(dict[str, NDArray[Any]]):
    """Arrays over the concatenated common neighbors of many pairs, each computed on first access."""

    def __init__(
        self,
        side: Side,
        sources: Ints,
        targets: Ints,
        common_neighbors: Csr,
        global_stats: GlobalStats | None,
    ) -> None:
        self.side, self.endpoints, self.common_neighbors = (
            side,
            {"w_u": sources, "w_v": targets},
            common_neighbors,
        )
        self.global_stats = global_stats or GlobalStats(
            side.other.matrix, side.active_count, side.other.active_count
        )

    def __missing__(self, name: str) -> NDArray[Any]:
        other, z = self.side.other, self.common_neighbors.indices
        if name in WEIGHT_NAMES:
            check_weights_read(self.side.graph, f"pair.{name}")
        if name == "z":
            distinct, inverse = np.unique(z, return_inverse=True)
            self[name] = other.nodes.ids.take(distinct).to_numpy()[inverse]
        elif name not in self.endpoints:
            self[name] = getattr(self.global_stats.common_neighbors, name[:-2])[z]
        elif self.side.matrix.weights is None:
            self[name] = np.ones(len(z))
        else:
            distinct, inverse = np.unique(self.endpoints[name], return_inverse=True)
            matrix, column_count = self.side.matrix.take(distinct), np.int64(len(other.nodes))
            entry_keys = matrix.get_entry_rows() * column_count + matrix.indices
            self[name] = matrix.values[
                np.searchsorted(
                    entry_keys, np.repeat(inverse * column_count, self.common_neighbors.lengths) + z
                )
            ]
        return self[name]


type Measure = str | Callable[[Pair], float]


def _iter_pairs(
    side: Side, sources: Ints, targets: Ints, common_neighbors: Csr, global_stats: GlobalStats | None = None
) -> Iterator[Pair]:
    """Yield a `Pair` for each source and target index. `common_neighbors` has one row for each pair."""
    distinct, inverse = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    node_values, arrays = (
        _NodeValues(side, distinct),
        _CommonNeighborArrays(side, sources, targets, common_neighbors, global_stats),
    )
    source_offsets, target_offsets, indptr = (
        inverse[: len(sources)].tolist(),
        inverse[len(sources) :].tolist(),
        common_neighbors.indptr.tolist(),
    )
    return map(
        Pair,
        repeat(node_values),
        repeat(arrays),
        source_offsets,
        target_offsets,
        map(slice, indptr, indptr[1:], strict=False),
    )


@dataclass(frozen=True)
class FunctionMeasure:
    """Wraps a user's function to validate its results, and to name the pair in its errors."""

    call: Callable[[Pair], float]
    is_signed: ClassVar[bool] = True  # it may read weights

    @classmethod
    def from_callable(
        cls, call: Callable[[Pair], float], params: Mapping[str, float] | None
    ) -> FunctionMeasure:
        if params:
            raise FormulaError("params cannot be combined with a function as measure. Use functools.partial.")
        return cls(call)

    @property
    def label(self) -> str:
        call = getattr(self.call, "func", self.call)  # a partial has the name of what it wraps
        return str(getattr(call, "__name__", type(call).__name__))

    def __str__(self) -> str:
        return self.label

    def score_pairs(
        self,
        side: Side,
        sources: Ints,
        targets: Ints,
        common_neighbors: Csr,
        global_stats: GlobalStats | None = None,
    ) -> Floats:
        """Call the function for each pair of `_iter_pairs`."""
        call, values = self.call, []
        for pair in _iter_pairs(side, sources, targets, common_neighbors, global_stats):
            try:
                value = call(pair)
            except Exception as error:
                raise self._make_error(pair, f"raises {type(error).__name__} ({error})", "") from error
            if type(value) is not float or not math.isfinite(value):
                value = self._to_finite_float(pair, value)
            values.append(value)
        return np.array(values, np.float64)

    def _to_finite_float(self, pair: Pair, value: object) -> float:
        if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
            value = value.item()
        if isinstance(value, int | float | numbers.Real | Decimal):
            with suppress(OverflowError, ValueError):
                if math.isfinite(value):
                    return float(value)
        raise self._make_error(pair, f"gives {reprlib.repr(value)}", " It must return one finite number.")

    def _make_error(self, pair: Pair, problem: str, advice: str) -> FormulaError:
        return FormulaError(f"The measure {self} {problem} for the pair {(pair.u, pair.v)!r}.{advice}")
