"""Sample first-order and second-order (node2vec) random walks on a weighted adjacency matrix."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from twomode.engine.backends.numba.arrays import to_kernel_array
from twomode.engine.backends.numba.kernels.biased_walk import ALIAS_RESOLUTION, extend_walks
from twomode.engine.dispatch import get_compiled, register_warm_up, should_use_jit
from twomode.runtime import Floats, Ints, map_ordered, progress_bar
from twomode.sparse import Csr, for_each_chunk, lengths_to_indptr

_MAX_CHUNK_WALK_COUNT = 2**13
_MAX_CHUNK_STEP_COUNT = 2**20
_PYTHON_STEPS_PER_SECOND = 5e5


class WalkBiases(NamedTuple):
    """The factors of an edge's weight, by the distance from the walk's previous node to the edge's target."""

    return_bias: float  # distance 0
    neighbor_bias: float  # distance 1
    outward_bias: float  # distance 2


def sample_walks(
    adjacency: Csr,
    start_nodes: Ints,
    walk_length: int,
    biases: WalkBiases,
    *,
    stride: int,
    index_offset: int,
    seed: int,
    threads: int,
    progress: bool | None,
) -> Ints:
    """Return an int32 array with one row of `walk_length` node indices for each of `start_nodes`.

    A row lists every `stride`-th node of its walk, minus `index_offset`, and is padded with -1 after a dead
    end. `adjacency` has sorted rows and positive weights. The result does not depend on `threads`.
    """
    step_count = stride * (walk_length - 1) + 1
    result = np.empty((len(start_nodes), walk_length), np.int32)
    if not len(result):
        return result
    extend = _prepare_sampler(adjacency, biases, len(start_nodes) * step_count, threads)
    chunk_size = max(1, min(_MAX_CHUNK_WALK_COUNT, _MAX_CHUNK_STEP_COUNT // step_count))

    def sample_chunk(start: int) -> int:
        chunk = slice(start, start + chunk_size)
        walks = np.empty((step_count, len(start_nodes[chunk])), np.int32)
        walks[0] = start_nodes[chunk]
        # Each chunk has its own random stream, so the assignment of chunks to threads changes nothing.
        extend(np.random.Generator(np.random.SFC64([seed, 1, start])), walks)
        listed = walks[::stride]
        result[chunk] = (np.maximum(listed - index_offset, -1) if index_offset else listed).T
        return len(walks[0])

    with progress_bar("Walking", len(start_nodes), progress) as advance:
        for walk_count in map_ordered(sample_chunk, range(0, len(start_nodes), chunk_size), threads):
            advance(walk_count)
    return result


def _prepare_sampler(
    adjacency: Csr, biases: WalkBiases, total_step_count: int, threads: int
) -> Callable[[np.random.Generator, Ints], None]:
    """Return a function that fills an array of the shape (steps, walks) from its first row."""
    probabilities, alias_table = build_alias_table(adjacency, threads)
    if len(set(biases)) == 1:
        return partial(_extend_first_order, adjacency, alias_table)
    uses_jit = should_use_jit("biased_walk", total_step_count / _PYTHON_STEPS_PER_SECOND)
    extend = get_compiled(extend_walks) if uses_jit else extend_walks
    arrays = to_kernel_array(adjacency.indptr, np.int64), to_kernel_array(adjacency.indices, np.int32)
    return partial(extend, *arrays, probabilities, alias_table, *biases)


def _extend_first_order(adjacency: Csr, alias_table: Ints, rng: np.random.Generator, walks: Ints) -> None:
    """Sample unbiased walks. Each step is vectorized over the walks, so it needs no kernel."""
    active_walks: Ints | slice = np.s_[:]
    nodes = walks[0]
    walks[1:] = -1
    for step in walks[1:]:
        entries = adjacency.indptr.take(nodes)
        degrees = adjacency.indptr[1:].take(nodes) - entries
        if not degrees.all():
            nonempty = np.flatnonzero(degrees)
            active_walks, entries, degrees = (
                np.arange(len(step))[active_walks][nonempty],
                entries[nonempty],
                degrees[nonempty],
            )
        variates = rng.random(len(degrees))
        variates *= degrees
        offsets = variates.astype(np.int64)
        entries += offsets
        if len(alias_table):
            table_rows = alias_table.take(entries, axis=0)
            variates -= offsets
            nodes = table_rows[:, 1] + (variates * ALIAS_RESOLUTION >= table_rows[:, 0]) * (
                table_rows[:, 2] - table_rows[:, 1]
            )
        else:
            nodes = adjacency.indices.take(entries)
        step[active_walks] = nodes


def build_alias_table(adjacency: Csr, threads: int) -> tuple[Floats, Ints]:
    """Return each edge's transition probability and Walker's alias table. Both are empty without weights.

    The table has a row (threshold, node, alias) for each edge. To sample, choose one of a node's table rows
    and an integer below `ALIAS_RESOLUTION`: the result is `node` below `threshold`, and otherwise `alias`.
    """
    size = 0 if adjacency.weights is None else adjacency.nnz
    probabilities, alias_table = np.empty(size), np.empty((size, 3), np.int32)

    def fill_chunk(chunk: Csr, entries: slice) -> None:
        lengths, table, nonempty = chunk.lengths, alias_table[entries], chunk.lengths > 0
        np.divide(chunk.values, np.repeat(chunk.strength, lengths), out=probabilities[entries])
        # Integer masses sum exactly to each row's capacity, so no alias crosses into the next row.
        masses = (probabilities[entries] * np.repeat(lengths * float(ALIAS_RESOLUTION), lengths)).astype(
            np.int64
        )
        masses[chunk.indptr[:-1][nonempty]] += (lengths * ALIAS_RESOLUTION - chunk.sum_rows(masses))[nonempty]
        # Overfull entries fill the underfull ones in order. One that thereby becomes underfull is filled by
        # the next overfull entry.
        underfull, overfull = (
            np.flatnonzero(masses < ALIAS_RESOLUTION),
            np.flatnonzero(masses >= ALIAS_RESOLUTION),
        )
        deficits = lengths_to_indptr(ALIAS_RESOLUTION - masses.take(underfull))
        surpluses = np.cumsum(masses.take(overfull) - ALIAS_RESOLUTION)
        filled_counts = np.searchsorted(deficits, surpluses)
        aliases = chunk.indices.take(overfull)
        masses[overfull] = ALIAS_RESOLUTION + surpluses - deficits.take(filled_counts)
        table[:, 0], table[:, 1] = masses.clip(0), chunk.indices
        table[underfull, 2] = np.repeat(aliases, np.diff(filled_counts, prepend=0))
        table[overfull, 2] = np.roll(aliases, -1)

    if size:
        for_each_chunk(adjacency, fill_chunk, threads)
    return probabilities, alias_table


@register_warm_up("biased_walk")
def _warm_up() -> None:
    graph = np.array([0, 1]), np.zeros(1, np.int32), np.empty(0), np.empty((0, 3), np.int32)
    get_compiled(extend_walks)(*graph, 1.0, 1.0, 1.0, np.random.default_rng(0), np.zeros((1, 1), np.int32))
