"""Spread chunks of work over threads.

Kernels, Arrow and NumPy release the GIL, and each call has a pool of its own, so concurrent calls and forks
are safe. Chunks of about 100 ms keep progress moving and Ctrl-C prompt. Longer work polls a flag.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from itertools import chain, islice, pairwise

import numpy as np

from twomode.runtime.array_types import Floats, Ints
from twomode.runtime.resources import get_thread_count

_MAX_DEFAULT_THREADS = 8  # each holds items in memory, and reading and writing gain little past this

_NEVER_CANCELLED = np.zeros(1, np.uint8)
_cancellation_flag: ContextVar[Ints] = ContextVar("twomode_cancellation_flag", default=_NEVER_CANCELLED)


def partition_by_cost(costs: Floats) -> list[tuple[int, int]]:
    """Return consecutive `(start, stop)` ranges whose costs each sum to about 1."""
    if not len(costs):
        return []
    cumulative_costs = np.cumsum(costs)
    stops = np.searchsorted(cumulative_costs, np.arange(1, cumulative_costs[-1])) + 1
    return list(pairwise(np.unique([0, *stops, len(costs)]).tolist()))


def get_cancellation_flag() -> Ints:
    """Return a one-element array that becomes 1 when the enclosing `map_ordered` is abandoned."""
    return _cancellation_flag.get()


def raise_if_cancelled() -> None:
    """Raise `CancelledError` in a worker whose result nobody will read."""
    if _cancellation_flag.get()[0]:
        raise CancelledError


def map_ordered[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int | None = None,
    *,
    blocking: bool = False,
) -> Iterator[Result]:
    """Like `map`, on threads, in the caller's context and a few results ahead of the consumer.

    One item, or one thread, runs on the calling thread. Pass `blocking=True` if `function` may run a long
    kernel: the calling thread then only waits, so that it can handle a signal and cancel the kernel.
    """
    iterator = iter(items)
    first = list(islice(iterator, 2))
    threads = 1 if len(first) < 2 else threads or min(get_thread_count(), _MAX_DEFAULT_THREADS)
    items = chain(iter(first), iterator)
    del first  # or two items would stay in memory to the end

    def run_task(item: Item) -> Result:
        raise_if_cancelled()
        return function(item)

    if threads == 1 and not blocking:
        yield from map(run_task, items)
        return
    # A nested map shares the outermost flag, since only the outermost consumer receives an interrupt.
    context, own_flag = copy_context(), np.zeros(1, np.uint8)
    if get_cancellation_flag() is _NEVER_CANCELLED:
        context.run(_cancellation_flag.set, own_flag)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="twomode")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(context.copy().run, run_task, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        own_flag[0] = 1
        pool.shutdown(cancel_futures=True)
