"""`tm.walks`: node2vec's biased random walks."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twomode.embedding.network import Network, build_network
from twomode.engine import WalkBiases, sample_walks
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, to_id_index
from twomode.projection import Projection
from twomode.runtime import Ints, check_count, check_memory, check_number, format_option, get_thread_count

_ID_BATCH_SIZE = 10_000
_MIN_BIAS, _MAX_BIAS = 1e-100, 1e100  # products of biases and probabilities must stay within float64


@dataclass(frozen=True)
class WalkOptions:
    """The validated options that `walks` describes."""

    walks_per_node: int = 10
    walk_length: int = 40
    p: float = 1.0
    q: float = 1.0

    def __post_init__(self) -> None:
        check_count("walks_per_node", self.walks_per_node, required=True)
        check_count("walk_length", self.walk_length, required=True)
        for name, bias in {"p": self.p, "q": self.q}.items():
            check_number(name, bias, required=True)
            if not _MIN_BIAS <= bias <= _MAX_BIAS:
                expected = f"between {_MIN_BIAS:g} and {_MAX_BIAS:g}" if bias > 0 else "a positive number"
                raise InputError(f"{format_option(name)} must be {expected}, got {bias!r}.")


@dataclass(frozen=True, eq=False, repr=False)
class Walks(Sequence[list[Hashable]]):
    """A sequence of walks, each a list of ids. Word2vec libraries take it as their corpus.

    Attributes
    ----------
    positions : numpy.ndarray
        The walks as the rows of an int32 array of indices into `ids`, padded with -1 after a dead end.
    """

    _sides: tuple[Nodes, ...]
    positions: Ints

    @cached_property
    def ids(self) -> pd.Index:
        """One side's ids, or both sides' as `(side, id)` pairs."""
        if len(self._sides) == 1:
            return self._sides[0].ids
        return to_id_index((side.name, node) for side in self._sides for node in side.ids.tolist())

    def __len__(self) -> int:
        return len(self.positions)

    @overload
    def __getitem__(self, index: int) -> list[Hashable]: ...
    @overload
    def __getitem__(self, index: slice) -> list[list[Hashable]]: ...
    def __getitem__(self, index: int | slice) -> list[Hashable] | list[list[Hashable]]:
        rows = self.positions[index]
        return self._to_id_lists(rows) if rows.ndim == 2 else self._to_id_lists(rows[None])[0]

    def __iter__(self) -> Iterator[list[Hashable]]:
        batch_size = max(1, _ID_BATCH_SIZE // self.positions.shape[1])
        for start in range(0, len(self), batch_size):
            yield from self._to_id_lists(self.positions[start : start + batch_size])

    def to_pandas(self) -> pd.DataFrame:
        """Return the walks as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each visit, with the columns `walk`, `step` and `node`.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.walks(tm.datasets.shoppers(), "customer", walks_per_node=1, walk_length=3).to_pandas().shape
        (30, 3)
        """
        walk, step = np.nonzero(self.positions >= 0)
        return pd.DataFrame({"walk": walk, "step": step, "node": self.ids.take(self.positions[walk, step])})

    def __repr__(self) -> str:
        return f"<Walks: {len(self):,} of up to {self.positions.shape[1]:,} nodes>"

    @cached_property
    def _labels(self) -> NDArray[np.object_]:
        return self.ids.to_numpy(object)

    def _to_id_lists(self, rows: Ints) -> list[list[Hashable]]:
        lists: list[list[Hashable]] = self._labels.take(rows).tolist()
        for walk_index in np.flatnonzero(rows[:, -1] < 0):
            del lists[walk_index][np.count_nonzero(rows[walk_index] >= 0) :]
        return lists


def walks(
    g: Bipartite | Projection,
    onto: str | None = None,
    *,
    walks_per_node: int = 10,
    walk_length: int = 40,
    p: float = 1.0,
    q: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Walks:
    """Sample random walks that follow edges in proportion to their weights.

    Parameters
    ----------
    g
        A projection or backbone, whose edges are followed in their direction, or a bipartite graph.
    onto
        For a graph, the side that walks start from and list; they pass through the other side without
        listing it. Without `onto`, they list both sides, as `(side, id)` pairs.
    walks_per_node
        The number of rounds. In each, every node starts one walk, in a shuffled order.
    walk_length
        The number of nodes in a walk. One that meets a dead end is shorter.
    p
        The return parameter: it divides the weight of the edge back to the previous node.
    q
        The in-out parameter: it divides the weight of an edge to a non-neighbor of the previous node.
    seed
        The same seed gives the same walks, for any number of threads.
    threads
        Defaults to the CPUs that the process may use.
    progress
        Show a progress bar. By default, long work shows one in a terminal or notebook.

    Returns
    -------
    Walks
        A sequence of lists of ids, which serves as a corpus for word2vec.

    Raises
    ------
    InputError
        If an option is invalid, or an edge has a negative weight.
    TooLargeError
        If the walks would not fit in memory.

    References
    ----------
    Grover and Leskovec (2016), node2vec: Scalable feature learning for networks.

    Examples
    --------
    >>> import twomode as tm
    >>> walks = tm.walks(tm.datasets.shoppers(), onto="customer", walks_per_node=2, walk_length=4)
    >>> len(walks), len(walks[0])
    (20, 4)
    """
    options = WalkOptions(walks_per_node, walk_length, p, q)
    check_count("seed", seed, 0, required=True)
    network = build_network(g, onto, "a walk")
    one_side = network.is_bipartite and onto is not None
    positions = sample_network_walks(network, options, seed, get_thread_count(threads), progress, one_side)
    return Walks((network.sides[network.onto],) if one_side else network.sides, positions)


def sample_network_walks(
    network: Network,
    options: WalkOptions,
    seed: int,
    threads: int,
    progress: bool | None,
    one_side: bool = False,
) -> Ints:
    """Return walks as rows of node indices: among all nodes, or with `one_side` within `network.onto`."""
    nodes = network.get_node_slice(network.onto) if one_side else slice(0, len(network))
    round_count, walk_length = int(options.walks_per_node), int(options.walk_length)
    walk_count = (nodes.stop - nodes.start) * round_count
    check_memory(
        4 * walk_count * (walk_length + 2),
        f"{walk_count:,} walks of {walk_length:,} nodes",
        f"Lower {format_option('walks_per_node')} or {format_option('walk_length')}.",
    )
    rounds = np.tile(np.arange(nodes.start, nodes.stop, dtype=np.int32), (round_count, 1))
    outward_bias = 1 / float(options.q)
    # A bipartite graph has no triangles, so `neighbor_bias` never applies; equal biases skip the edge search.
    biases = WalkBiases(1 / float(options.p), outward_bias if network.is_bipartite else 1.0, outward_bias)
    return sample_walks(
        network.adjacency,
        np.random.default_rng(seed).permuted(rounds, axis=1).ravel(),
        walk_length,
        biases,
        stride=2 if one_side else 1,
        index_offset=nodes.start,
        seed=seed,
        threads=threads,
        progress=progress,
    )
