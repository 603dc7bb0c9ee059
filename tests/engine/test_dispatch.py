"""The configuration, and the choice of backend."""

import threading

import pytest

import twomode as tm
from twomode.engine import compile_kernels
from twomode.engine.dispatch import require_kernel, should_use_jit
from twomode.engine.strategy import InapplicableStrategyError
from twomode.runtime.config import config_context, get_config, set_config
from twomode.runtime.resources import get_thread_count
from twomode.runtime.thread_pool import map_ordered


@pytest.fixture
def restore_config():
    yield
    set_config(backend="auto", threads=None, progress=None)


def test_set_config_keeps_omitted_settings(restore_config):
    set_config(threads=5)
    set_config(backend="numpy")
    assert (get_config().backend, get_thread_count(), get_thread_count(3)) == ("numpy", 5, 3)


@pytest.mark.parametrize("settings", [{"backend": "nunba"}, {"threads": 0}, {"progress": "yes"}])
def test_invalid_setting_is_rejected(settings):
    ((name, value),) = settings.items()
    with pytest.raises(tm.InputError, match=f"{name}.*{value}"):
        set_config(**settings)
    with pytest.raises(tm.InputError, match=name), config_context(**settings):
        pass
    assert get_config() == type(get_config())()


def test_config_context_reaches_workers_but_not_other_threads():
    backends = []
    with config_context(backend="numpy"), config_context(threads=3):
        thread = threading.Thread(target=lambda: backends.append(get_config().backend))
        thread.start()
        thread.join()
        backends += map_ordered(lambda _: get_config().backend, range(2))
    assert [*backends, get_config().backend] == ["auto", "numpy", "numpy", "auto"]


def test_progress_setting_is_the_default_of_each_call(capsys):
    g = tm.datasets.random(2_000, 100, 20_000)
    with config_context(backend="numpy", progress=True):
        tm.project(g, "left", top_k=1, progress=False)
        assert capsys.readouterr().err == ""
        tm.project(g, "left", top_k=1)
        assert "100%" in capsys.readouterr().err


def test_numpy_backend_ignores_a_loaded_kernel():
    require_kernel("dense_product")
    assert should_use_jit("dense_product", 0.0)
    with config_context(backend="numpy"):
        assert not should_use_jit("dense_product", 1e6)


def test_forced_strategy_never_falls_back(force):
    force("scan_count")
    with pytest.raises(InapplicableStrategyError):
        tm.project(tm.datasets.shoppers(), "customer", "dot")


def test_repeated_small_jobs_never_import_numba(run_python):
    run_python("""
import sys, twomode as tm
recommender = tm.Recommender(tm.datasets.shoppers())
basket = list(tm.datasets.shoppers().right.ids[:2])
for _ in range(2_500):
    recommender.recommend_for(basket)
assert "numba" not in sys.modules
""")


def test_small_job_loads_a_cached_kernel_but_never_compiles(tmp_path, run_python):
    code = """
import twomode.engine.backends.numba.jit
from twomode.engine.dispatch import should_use_jit
print([should_use_jit("dense_product", seconds) for seconds in (0.001, 0.1, 10.0, 0.001)])
"""
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path).stdout.strip() == "[False, False, True, True]"
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path).stdout.strip() == "[False, True, True, True]"


def test_repeated_runs_fill_the_cache_once_they_cost_as_much_as_compiling(tmp_path, run_python):
    code = """
import sys
from twomode.engine.dispatch import should_use_jit
print(should_use_jit("dense_product", 0.9, compile_seconds=2.0), "numba" in sys.modules)
"""
    runs = [run_python(code, NUMBA_CACHE_DIR=tmp_path) for _ in range(4)]
    assert [run.stdout.strip() for run in runs] == ["False False", "False False", "True True", "True True"]
    assert ["compiling" in run.stderr for run in runs] == [False, False, True, False]


def test_repeated_jobs_never_compile_in_a_request_handler(tmp_path, run_python):
    code = """
import asyncio, sys, types
from concurrent.futures import ThreadPoolExecutor
from twomode.engine.dispatch import should_use_jit

sys.modules["ipykernel"] = types.ModuleType("ipykernel")  # as PySpark imports it, outside a notebook

def run_jobs():
    return any(should_use_jit("dense_product", 0.9, compile_seconds=2.0) for _ in range(20))

async def handle_requests():
    return run_jobs()

assert not ThreadPoolExecutor().submit(run_jobs).result()
assert not asyncio.run(handle_requests())
assert "numba" not in sys.modules
"""
    run_python(code, NUMBA_CACHE_DIR=tmp_path)


def test_disabled_jit_selects_numpy(run_python):
    code = """
import twomode as tm
from twomode.engine import compile_kernels
from twomode.engine.dispatch import should_use_jit
assert not should_use_jit("scan_count", 1e6)
try:
    compile_kernels()
except tm.TwomodeError as error:
    print(error)
"""
    assert "NUMBA_DISABLE_JIT" in run_python(code, NUMBA_DISABLE_JIT=1).stdout


def test_compile_kernels_leaves_nothing_to_compile_or_load(tmp_path, run_python):
    compile_kernels()  # fills the cache, so that the next process only loads
    code = """
import os, pickle, numpy as np, twomode as tm
from numba.core import event
from twomode.runtime.config import override_config
from twomode.engine import compile_kernels
compile_kernels()
with event.install_recorder("numba:compiler_lock") as recorder:
    for weighted in (False, True):
        g = tm.datasets.random(300, 100, 2_000, weighted=weighted)
        # Out-of-band buffers give read-only arrays, as a memory-mapped file does.
        buffers = []
        data = pickle.dumps(g, 5, buffer_callback=buffers.append)
        for graph in (g, pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])):
            for strategy, measure in [
                ("sparse_accumulator", "jaccard"), ("sparse_accumulator", "heats"),
                ("dense_accumulator", "heats"), ("quantized_filter", "heats"),
                ("scan_count", "count"), ("block_max_pruning", "cosine"),
            ]:
                with override_config(strategy=strategy):
                    tm.project(graph, "left", measure, top_k=np.int32(5)).symmetrize().to_scipy()
            tm.project(graph, "right", "dot", min_weight=1).to_scipy()
            tm.backbone(graph, "right", "fdsm", trials=np.int32(30), correction="none")
            tm.walks(graph, walks_per_node=1, p=2)
            for method in ("pmi", "spectral", "node2vec"):
                tm.embed(graph, "left", method=method, dim=4)
            for method in ("item", "user", "multihop"):
                tm.Recommender(graph, method=method).save(os.environ["MODEL_PATH"])
                recommender = tm.Recommender.load(os.environ["MODEL_PATH"])
                recommender.recommend(), recommender.recommend_for([1, 2]), recommender.scores()
assert not recorder.buffer
"""
    assert "compiling" not in run_python(code, MODEL_PATH=tmp_path / "model.twomode").stderr
