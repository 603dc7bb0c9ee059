"""Choose a broadcast or a block count, and query the parallelism that Spark provides."""

import math
import re

lazy from pyspark import SparkConf, TaskContext
lazy from pyspark.sql import DataFrame

from twomode.errors import InputError, TooLargeError
from twomode.runtime import check_count, format_option

DEFAULT_TASK_MEMORY = 2**30
MAX_BLOCKS = 2_000
_MIN_MEMORY = 2**20
_MIN_BLOCKS = 3  # with fewer, one task would hold the whole graph
_BYTES_PER_EDGE = 64  # of both blocks of a task, without the ids; benchmarks/spark.py reports the real peak
# A broadcast matrix, its transpose and a task's rows, at 4 bytes an index and 8 a weight or a term.
_BROADCAST_BYTES_PER_EDGE = {False: 12, True: 48}
_MIN_TASK_EDGE_COUNT = 1e6  # scoring fewer takes less time than starting a task
_MIN_TASKS_PER_SLOT = 8
_MAX_FRAGMENT_MEMORY = 2**27  # a fragment is one row, which the JVM copies several times


def check_sizing(blocks: int | None, memory: int) -> None:
    check_count("blocks", blocks)
    check_count("memory", memory, _MIN_MEMORY, required=True)
    if blocks is not None and blocks > MAX_BLOCKS:
        raise InputError(
            f"{format_option('blocks')} must be at most {MAX_BLOCKS:,}, got {blocks:,}. "
            "The number of pairs of blocks grows quadratically."
        )


def choose_block_count(n_edges: float, id_bytes: float, memory: int, slots: int) -> int:
    """Return enough blocks that two fit in `memory`, and that each of the `slots` gets a few tasks.

    >>> choose_block_count(n_edges=1e9, id_bytes=16, memory=4 * 2**30, slots=100)
    38
    """
    required_blocks = math.ceil(2 * n_edges * (_BYTES_PER_EDGE + id_bytes) / memory)
    if required_blocks > MAX_BLOCKS:
        raise TooLargeError(
            f"{n_edges:,.0f} edges need {required_blocks:,} blocks at {memory:,} bytes a task, "
            f"and the limit is {MAX_BLOCKS:,}. Increase memory."
        )
    return max(required_blocks, math.ceil(2 * math.sqrt(slots)), _MIN_BLOCKS)


def choose_task_count(copied_edge_count: float, n_blocks: int, slots: int) -> int:
    """Return the maximum number of tasks for the pairs of blocks, so that small pairs share a task.

    >>> choose_task_count(copied_edge_count=4e6, n_blocks=30, slots=2)
    30
    """
    return max(math.ceil(copied_edge_count / _MIN_TASK_EDGE_COUNT), n_blocks, _MIN_TASKS_PER_SLOT * slots)


def get_collect_limit(conf: SparkConf) -> float:
    """Return the bytes that the driver may collect: a quarter of its heap, and at most its result limit."""
    heap_bytes = _parse_size(conf.get("spark.driver.memory", "1g"), "m")
    return min(heap_bytes / 4, _parse_size(conf.get("spark.driver.maxResultSize", "1g"), "b") or math.inf)


def _parse_size(setting: str, default_unit: str) -> int:
    """Return the bytes in one of Spark's size settings.

    >>> _parse_size("2g", "m"), _parse_size("512MB", "b"), _parse_size("1", "m")
    (2147483648, 536870912, 1048576)
    """
    number, unit = re.findall(r"(\d+)([bkmgtp]?)", setting.lower())[0]
    return int(number) << 10 * "bkmgtp".index(unit or default_unit)


def fits_in_broadcast(
    row_count: float, id_bytes: float, is_weighted: bool, memory: int, collect_limit: float
) -> bool:
    """Return whether the driver can collect `row_count` edges, and a task can hold them in `memory`."""
    collected_bytes = row_count * (id_bytes + (12 if is_weighted else 4))  # if no id repeats
    task_bytes = row_count * _BROADCAST_BYTES_PER_EDGE[is_weighted]
    return collected_bytes <= collect_limit and task_bytes <= memory


def choose_fragment_size(id_bytes: float, memory: int) -> int:
    """Return the number of edges that a task can convert to a block in `memory`."""
    return int(min(memory, _MAX_FRAGMENT_MEMORY) / (_BYTES_PER_EDGE + id_bytes))


def get_task_slots(frame: DataFrame) -> int:
    """Return how many tasks can run at once, or 1 for Spark Connect, which does not report it."""
    context = getattr(frame.sparkSession, "sparkContext", None)
    return 1 if context is None else int(context.defaultParallelism)


def get_task_threads() -> int:
    """Return the number of cores that Spark assigned to the running task."""
    context = TaskContext.get()
    return 1 if context is None else max(1, int(context.cpus()))
