"""Measure the time and memory of one case on one input, and check its result against the baseline's."""

import ctypes
import gc
from functools import partial
from inspect import signature
from pathlib import Path

import pyarrow as pa

from benchmarks.harness import measure_best_time, read_clock
from benchmarks.width.case import TENFOLD
from benchmarks.width.commands import Process

_ROUND_LIMITS = 0.8, 0.1  # seconds; a round of repetitions runs if the faster side is under its limit


def read_status_bytes(field, status=None):
    return 1024 * int((status or Path("/proc/self/status").read_text()).split(f"{field}:")[1].split()[0])


def measure_first_run(function):
    """Return the time, the increase in peak memory, and the result of one call."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    before, start = read_status_bytes("VmRSS"), read_clock()
    result = function()
    duration, memory = read_clock() - start, read_status_bytes("VmHWM") - before
    if isinstance(result, Process):
        memory = read_status_bytes("VmHWM", result.status)
    return duration, memory, result


def measure_interleaved(functions, times):
    """Return each function's best time. Runs alternate, because the first pays for page faults."""
    times = list(times)
    for limit in _ROUND_LIMITS:
        for index, function in enumerate(functions):
            # A baseline of comparable speed repeats whenever twomode does.
            if min(times) < limit and times[index] < 3 * limit:
                times[index] = min(times[index], measure_best_time(function, repeats=10, budget=0.03)[0])
    return times


def bind_inputs(case, size, inputs):
    """Return twomode's function, and the baseline if it runs at `size`, with their arguments."""
    functions = [case.function, case.peer] if case.peer and size <= case.peer_max_size else [case.function]
    bound_functions = [
        partial(
            function, *(getattr(inputs, name) for name in case.input_names or signature(function).parameters)
        )
        for function in functions
    ]
    gc.freeze()  # the cached inputs must not slow the collector
    return bound_functions


def measure_case(case, size, inputs):
    """Return `time`, `memory` and, with a baseline, `peer_time`. The caller must warm up both functions."""
    functions = bind_inputs(case, size, inputs)
    times, memories, results = zip(*map(measure_first_run, functions), strict=True)
    if len(results) == 2 and size < TENFOLD:
        assert case.results_match(*results), "twomode's result differs from the baseline's."
    del results
    best_times = zip(("time", "peer_time"), measure_interleaved(functions, times), strict=False)
    return {"memory": memories[0], **dict(best_times)}
