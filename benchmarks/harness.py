"""Timing, peak memory measurement and Markdown output, shared by all benchmarks."""

import gc
import os
import pickle
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from twomode.runtime import get_thread_count

THREADS = get_thread_count()

_excluded_seconds = 0.0


def read_clock():
    """Return `time.perf_counter()`, less the overhead of every `call_peer` so far."""
    return time.perf_counter() - _excluded_seconds


def call_peer(name, *arguments):
    """Call a function of peers.py in the interpreter that TWOMODE_PEER_PYTHON names.

    `read_clock` advances only by the duration that the function measured in that process.
    """
    global _excluded_seconds
    start = time.perf_counter()
    process = _start_peer_process()
    pickle.dump((name, arguments), process.stdin)
    process.stdin.flush()
    result, duration = pickle.load(process.stdout)
    _excluded_seconds += time.perf_counter() - start - duration
    return result


@cache
def _start_peer_process():
    interpreter = os.environ.get("TWOMODE_PEER_PYTHON")
    if not interpreter:
        sys.exit("Set TWOMODE_PEER_PYTHON to a Python interpreter with fastnode2vec and python-graphblas.")
    command = [interpreter, "-P", Path(__file__).with_name("peers.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def measure_best_time(function, repeats=5, budget=3.0):
    """Return the minimum time of up to `repeats` calls of `function`, and its last result.

    Repetition stops after `budget` seconds. The caller must warm up any JIT compilation.
    """
    times = []
    while len(times) < repeats and sum(times) < budget:
        result = None
        gc.collect()
        start = read_clock()
        result = function()
        times.append(read_clock() - start)
    return min(times), result


def measure_alternately(functions, repeats):
    """Return each function's minimum time. They take turns, so that a slow period affects all of them."""
    rounds = [[measure_best_time(function, 1)[0] for function in functions] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def measure_subprocess(code):
    """Run Python `code` in a new process; return its wall time and peak resident bytes. Linux only."""
    # VmHWM starts afresh at exec, while ru_maxrss inherits the parent's size.
    print_peak_memory = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", code + print_peak_memory], check=True, stdout=subprocess.PIPE, text=True
    )
    return time.perf_counter() - start, int(process.stdout.split()[-1]) * 1024


def format_duration(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def print_header(*titles):
    """Start a Markdown table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
