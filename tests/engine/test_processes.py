"""Threads, forks, interrupts, resource limits, and the state of the caller's process."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import twomode as tm
from twomode.runtime import resources
from twomode.runtime.config import override_config

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_concurrent_calls_agree():
    g = tm.datasets.random(2_000, 500, 30_000)

    def project(threads):
        with override_config(strategy="block_max_pruning"):
            return tm.project(g, "left", "cosine", top_k=5, threads=threads).to_pandas()

    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(project, [1, 2, 3, 7]))
    assert all(table.equals(tables[0]) for table in tables)


@needs_fork
def test_forked_child_can_project(run_python):
    run_python("""
import os, twomode as tm
g = tm.datasets.random(5_000, 500, 100_000)
project = lambda: tm.project(g, "left", "cosine", top_k=5, threads=2).to_scipy().sum()
expected = project()
if not os.fork():
    os._exit(int(project() != expected))
assert os.wait()[1] == 0
""")


# Calls `on_compile`, on the compiling thread, at the first compiler pass.
COMPILE_HOOK = """
import os, signal, threading
from numba.core import event
from twomode.engine.dispatch import require_kernel

class Listener(event.Listener):
    has_fired = False
    def on_start(self, _):
        if not self.has_fired:
            self.has_fired = True
            on_compile()
    def on_end(self, _):
        pass

event.register("numba:run_pass", Listener())
"""


@needs_fork
def test_fork_during_compilation_does_not_hang_the_child(tmp_path, run_python):
    code = """
is_compiling = threading.Event()
on_compile = is_compiling.set
threading.Thread(target=require_kernel, args=["dense_product"]).start()
is_compiling.wait()
if not os.fork():
    signal.alarm(120)
    require_kernel("biased_walk")
    os._exit(0)
assert os.wait()[1] == 0
"""
    run_python(COMPILE_HOOK + code, NUMBA_CACHE_DIR=tmp_path)


@needs_signals
def test_interrupt_during_compilation_is_not_lost_in_a_finalizer(tmp_path, run_python):
    code = """
class Finalizer:
    def __del__(self):  # Python would discard a KeyboardInterrupt raised here
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        sum(range(100_000))

on_compile = Finalizer
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    require_kernel("dense_product")
except KeyboardInterrupt:
    print("interrupted")
require_kernel("dense_product")
"""
    assert run_python(COMPILE_HOOK + code, NUMBA_CACHE_DIR=tmp_path).stdout.strip() == "interrupted"


@needs_signals
@pytest.mark.parametrize(
    ("strategy", "measure", "threads"),
    [
        ("dense_accumulator", "weight_min", 2),
        ("scan_count", "strength_u / strength_v", 1),
        ("reference", "weight_min", 1),
    ],
)
def test_interrupt_stops_a_projection_through_a_hub(run_python, strategy, measure, threads):
    """The whole job has 4e12 paths, so it would take hours."""
    code = f"""
import logging, os, signal, threading, numpy as np, twomode as tm
from twomode.runtime.config import override_config
signal.signal(signal.SIGINT, signal.default_int_handler)
timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
logger = logging.getLogger("twomode.engine.strategy")
logger.setLevel(logging.DEBUG)
logger.addFilter(lambda record: record.args[1] == 2_000_000 and timer.start())
g = tm.Bipartite.from_matrix(np.arange(1.0, 2_000_001)[:, None])
try:
    with override_config(strategy={strategy!r}):
        tm.project(g, "left", {measure!r}, top_k=1, threads={threads})
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python(code).stdout.strip() == "interrupted"


@needs_signals
@pytest.mark.parametrize(
    ("kernel_name", "call"),
    [
        (
            "curveball",
            "count_null_extremes(matrix, transpose, 0, pairs, trials=1, seed=0, threads=1, advance=id)",
        ),
        ("polynomial_filter", "list(apply_polynomial_filter(operator, steps, signals, np.ones(1), max))"),
    ],
    ids=["curveball", "polynomial_filter"],
)
def test_interrupt_stops_a_long_kernel_call(run_python, kernel_name, call):
    """One kernel call has about 1e12 operations, and SIGALRM kills the process if it is not cancelled."""
    code = f"""
import os, signal, threading, numpy as np
from twomode.engine import HopOperator, apply_polynomial_filter, count_null_extremes
from twomode.engine.dispatch import require_kernel
from twomode.sparse import Csr
size = 1_000_000
matrix = Csr(np.arange(size + 1), np.zeros(size, np.int32), None, 1)
transpose, signals = matrix.transpose(), matrix.slice_rows(0, 2)
pairs = Csr(np.arange(size), np.arange(1, size, dtype=np.int32), None, size)
operator, steps = HopOperator(matrix, transpose, np.ones(size), np.zeros(1)), np.zeros((size, 2))
require_kernel({kernel_name!r})
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(180)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python(code).stdout.strip() == "interrupted"


def test_demo_does_not_import_numba(run_python):
    run_python(
        "import sys; from twomode.cli.commands.demo import demo; "
        "demo.callback(); assert 'numba' not in sys.modules"
    )


def test_library_leaves_the_process_state_unchanged(tmp_path, run_python):
    code = """
import csv, gc, locale, logging, os, random, signal, sys, threading, warnings
import matplotlib, matplotlib.pyplot, networkx, numba, numpy as np, pandas, pyarrow, threadpoolctl
import scipy.linalg, scipy.sparse.linalg, scipy.stats
from numba.core import event

def get_state():
    return {
        "csv": (csv.field_size_limit(), csv.list_dialects()),
        "environment": (dict(os.environ), os.getcwd(), locale.setlocale(locale.LC_ALL)),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "interpreter": (sys.getrecursionlimit(), list(sys.path), sys.excepthook, threading.active_count()),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "matplotlib": {key: value for key, value in matplotlib.rcParams.items() if key != "backend"},
        "numba": (numba.config.CACHE_DIR, sum(map(len, event._registered.values()))),
        "numpy": (np.geterr(), np.get_printoptions()),
        "random": (random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "threads": (pyarrow.cpu_count(), [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]),
        "warnings": (list(warnings.filters), warnings.showwarning),
    }

os.chdir(os.environ["OUTPUT_DIRECTORY"])
expected = get_state()
import twomode as tm
from twomode.runtime.config import set_config
set_config(backend="numba")
with open("edges.csv", "w") as file:
    file.write("user,item\\n" + "".join(f"u{i % 9000},item{i % 7}\\n" for i in range(30_000)))
tm.read("edges.csv")
g = tm.datasets.shoppers()
projection = tm.project(g, "customer", "cosine", top_k=3)
projection.to_networkx(), projection.write("network.graphml")
tm.embed(g, "customer", dim=2), tm.Recommender(g).recommend()
tm.plot.save(tm.plot.network(projection), "network.svg")
changed = [name for name, value in get_state().items() if value != expected[name]]
assert not changed, changed

namespace = {}  # a function without a module
exec("def increment(x): return x + 1", namespace)
assert numba.njit(namespace["increment"])(1) == 2
"""
    assert run_python(code, OUTPUT_DIRECTORY=tmp_path).stdout == ""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_default_to_the_allowed_cpus(run_python):
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    run_python(
        code + "from twomode.runtime.resources import get_thread_count; assert get_thread_count() == 1"
    )


@pytest.mark.parametrize(
    "files",
    [
        {
            "cpu.max": "50000 100000",
            "memory.max": "1000",
            "memory.current": "900",
            "memory.stat": "anon 600\nactive_file 100\ninactive_file 200",
        },
        {
            "cpu.cfs_quota_us": "50000",
            "cpu.cfs_period_us": "100000",
            "memory.limit_in_bytes": "1000",
            "memory.usage_in_bytes": "900",
            "memory.stat": "inactive_file 5\ntotal_active_file 100\ntotal_inactive_file 200",
        },
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_container_limits_include_other_processes_but_not_the_page_cache(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(resources, "find_cgroup_directories", lambda controller: [tmp_path])
    assert (resources.get_thread_count(), resources.get_free_memory()) == (1, 400)
