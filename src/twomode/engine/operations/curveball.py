"""Sample the bipartite graphs that have given degrees, by the curveball algorithm (Strona et al., 2014)."""

import math
from collections.abc import Callable, Iterator
from queue import SimpleQueue

import numpy as np

from twomode.engine.backends.numba.arrays import to_kernel_csr
from twomode.engine.backends.numba.kernels.curveball import count_extremes, trade_rows
from twomode.engine.dispatch import get_compiled, register_warm_up, should_use_jit
from twomode.runtime import Ints, get_cancellation_flag, get_thread_count, map_ordered, raise_if_cancelled
from twomode.sparse import Csr

_ROUND_COUNT = 4  # on each side, in each step; every node trades once in a round
_CHAIN_COUNT = 16  # constant, so that the result does not depend on the thread count
_BURN_IN_STEP_COUNT = 8
_TASK_OPERATION_COUNT = 2e7
_PYTHON_OPERATIONS_PER_SECOND = 5e6


class CurveballChain:
    """A Markov chain that starts at `matrix`. Its samples do not depend on `uses_jit`."""

    def __init__(self, matrix: Csr, transpose: Csr, rng: np.random.Generator, uses_jit: bool) -> None:
        self._rng = rng
        self._rows, self._columns = (
            (side.indptr.astype(np.int64), side.indices.astype(np.int32)) for side in (matrix, transpose)
        )
        self._nonempty_rows, self._nonempty_columns = (np.flatnonzero(m.lengths) for m in (matrix, transpose))
        self._trade_rows = get_compiled(trade_rows) if uses_jit else trade_rows
        self._count_extremes = get_compiled(count_extremes) if uses_jit else count_extremes

    def get_matrix(self) -> Csr:
        """Return a copy of the current sample, with unsorted rows."""
        return Csr(self._rows[0], self._rows[1].copy(), None, len(self._columns[0]) - 1)

    def get_transpose(self) -> Csr:
        """Return a copy of the transpose of the current sample, with sorted rows."""
        return Csr(self._columns[0], self._columns[1].copy(), None, len(self._rows[0]) - 1)

    def shuffle_edges(self) -> None:
        """Take one step. A hub can swap only as many neighbors as its partner has, so both sides trade."""
        for side, other_side, nonempty in (
            (self._columns, self._rows, self._nonempty_columns),
            (self._rows, self._columns, self._nonempty_rows),
        ):
            uniforms = self._rng.random((_ROUND_COUNT, len(nonempty) + len(side[1]) // 2))
            self._trade_rows(*side, *other_side, nonempty, uniforms, get_cancellation_flag())
            raise_if_cancelled()

    def count_extremes(self, first_row: int, pairs: Csr, counts: Ints) -> None:
        """Add the current sample to `counts`, which is as in `count_null_extremes`."""
        indptr, targets, observed = to_kernel_csr(pairs, pairs.values)
        graph, cancelled = (*self._rows, *self._columns), get_cancellation_flag()
        self._count_extremes(*graph, int(first_row), indptr, targets, observed, cancelled, counts)
        raise_if_cancelled()


def sample_curveball(matrix: Csr, transpose: Csr, sample_count: int, seed: int) -> Iterator[Csr]:
    """Yield `sample_count` unweighted matrices with the row and column degrees of `matrix`."""
    step_count = _BURN_IN_STEP_COUNT + sample_count
    operation_count = 2 * _ROUND_COUNT * matrix.nnz * step_count
    uses_jit = should_use_jit("curveball", operation_count / _PYTHON_OPERATIONS_PER_SECOND)
    chain = CurveballChain(matrix, transpose, np.random.default_rng(seed), uses_jit)
    for step in range(step_count):
        chain.shuffle_edges()
        if step >= _BURN_IN_STEP_COUNT:
            yield chain.get_transpose().transpose()


type _Task = tuple[CurveballChain, range]  # a chain and its next steps; negative steps are burn-in


def count_null_extremes(
    matrix: Csr,
    transpose: Csr,
    first_row: int,
    pairs: Csr,
    *,
    trials: int,
    seed: int,
    threads: int | None,
    advance: Callable[[float], None],
) -> Ints:
    """Compare observed counts of common neighbors with those in `trials` graphs of the same degrees.

    Row `i` of `pairs` holds the observed counts between row `first_row + i` of `matrix` and later rows. The
    result has the shape (2, pairs.nnz): the number of trials whose count is at least the observed one, and
    the number whose count is at most that. `advance` receives finished trials times pairs. The sampled
    graphs depend only on `matrix` and `seed`.
    """
    path_count = float(transpose.deg @ transpose.deg) / 2
    operations_per_step = 2 * _ROUND_COUNT * matrix.nnz + path_count + pairs.nnz + 1
    uses_jit = should_use_jit("curveball", operations_per_step * trials / _PYTHON_OPERATIONS_PER_SECOND)
    rngs = np.random.default_rng(seed).spawn(min(_CHAIN_COUNT, trials))
    chains = [CurveballChain(matrix, transpose, rng, uses_jit) for rng in rngs]

    thread_count = min(get_thread_count(threads), len(chains)) if uses_jit else 1
    # One accumulator for each running task, so that finished and queued tasks hold no memory.
    accumulators: SimpleQueue[Ints] = SimpleQueue()
    for _ in range(thread_count):
        accumulators.put(np.zeros((2, pairs.nnz), np.int32))

    def run_task(task: _Task) -> int:
        chain, steps = task
        counts = accumulators.get()
        try:
            for step in steps:
                chain.shuffle_edges()
                if step >= 0:
                    chain.count_extremes(first_row, pairs, counts)
        finally:
            accumulators.put(counts)
        return sum(step >= 0 for step in steps)

    for tasks in _schedule_tasks(chains, trials, math.ceil(_TASK_OPERATION_COUNT / operations_per_step)):
        for trial_count in map_ordered(run_task, tasks, thread_count, blocking=uses_jit):
            advance(trial_count * pairs.nnz)
    total_counts = accumulators.get()
    while not accumulators.empty():
        total_counts += accumulators.get()
    return total_counts


def _schedule_tasks(chains: list[CurveballChain], trials: int, steps_per_task: int) -> Iterator[list[_Task]]:
    """Yield batches of short tasks. A batch has one task for each chain, so its tasks are independent."""
    step_counts = [len(range(index, trials, len(chains))) for index in range(len(chains))]
    for start in range(-_BURN_IN_STEP_COUNT, step_counts[0], steps_per_task):
        stops = (min(start + steps_per_task, step_count) for step_count in step_counts)
        yield [(chain, range(start, stop)) for chain, stop in zip(chains, stops, strict=True)]


@register_warm_up("curveball")
def _warm_up() -> None:
    matrix = Csr(np.array([0, 1]), np.zeros(1, np.int32), None, 1)
    chain = CurveballChain(matrix, matrix, np.random.default_rng(0), uses_jit=True)
    chain.shuffle_edges()
    chain.count_extremes(0, matrix, np.zeros((2, 1), np.int32))
