"""The only module that chooses between the reference backend (NumPy or plain Python) and the Numba kernels.

Both give the same results, so the choice affects only time. It depends on the job's estimated cost, on the
configuration, on whether the kernel is already loaded or cached, and on the time that earlier jobs spent
without it. A kernel is compiled once that time reaches its compile time, which is the break-even rule of the
ski rental problem: the total is at most about twice that of the best choice in hindsight.
"""

import logging
import os
import pkgutil
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import cast
lazy import asyncio

from twomode.engine import kernel_ledger
from twomode.errors import TwomodeError
from twomode.runtime import get_config, is_notebook, progress_bar

type WarmUp = Callable[[], None]

_ENGINE_PACKAGE = "twomode.engine"
_JIT_MODULE = "twomode.engine.backends.numba.jit"
_DEFAULT_COMPILE_SECONDS = 2.0
_IMPORT_SECONDS = 0.25  # the time to import Numba and to load a first cached kernel
_SMALL_JOB_SECONDS = 0.04  # a shorter job never imports Numba or compiles, however often it runs
_CACHE_LOAD_THRESHOLD_SECONDS = 0.005  # about the time to load one cached kernel after that import

_logger = logging.getLogger(__name__)
_warm_ups: dict[str, WarmUp] = {}
_loaded_kernels: set[str] = set()
_fallback_seconds: defaultdict[str, float] = defaultdict(float)  # of this process, by kernel
_load_lock = threading.Lock()
_initial_process_id = os.getpid()

if hasattr(os, "register_at_fork"):
    # A child forked during a load would inherit the locks of Numba, LLVM and importlib without their owner.
    os.register_at_fork(
        before=_load_lock.acquire, after_in_parent=_load_lock.release, after_in_child=_load_lock.release
    )


def register_warm_up(kernel_name: str) -> Callable[[WarmUp], WarmUp]:
    """Declare a kernel, by decorating a function that calls it on a tiny input to compile or load it.

    The call must have the argument types of every real call. The function can be in any module of the
    engine outside `backends`, since `find_warm_ups` imports them all.
    """

    def register(warm_up: WarmUp) -> WarmUp:
        _warm_ups[kernel_name] = warm_up
        return warm_up

    return register


def find_warm_ups(package_name: str = _ENGINE_PACKAGE) -> dict[str, WarmUp]:
    """Import the engine's operations, and return the warm-up of each kernel by its name."""
    for module in pkgutil.iter_modules(import_module(package_name).__path__, f"{package_name}."):
        if not module.ispkg:
            import_module(module.name)
        elif module.name != f"{_ENGINE_PACKAGE}.backends":
            find_warm_ups(module.name)
    return _warm_ups


def should_use_jit(
    kernel_name: str, reference_seconds: float, compile_seconds: float = _DEFAULT_COMPILE_SECONDS
) -> bool:
    """Choose the backend for one job. If the result is True, the kernel is loaded and ready to call.

    `kernel_name` is as in `register_warm_up`; `reference_seconds` is the job's estimated time without Numba,
    and `compile_seconds` is the time without the kernel that repays compiling it.
    """
    backend = get_config().backend
    if backend == "numpy":
        return False
    if kernel_name in _loaded_kernels:
        return True
    if backend == "numba":
        require_kernel(kernel_name)
        return True
    if reference_seconds > compile_seconds:
        return _load_kernel(kernel_name, may_compile=True)
    is_small_job = reference_seconds < _SMALL_JOB_SECONDS
    if _JIT_MODULE in sys.modules:
        should_load = reference_seconds > _CACHE_LOAD_THRESHOLD_SECONDS
    else:  # a process that runs a second job is likely to run more
        amortizes_import = reference_seconds > (_SMALL_JOB_SECONDS if _fallback_seconds else _IMPORT_SECONDS)
        should_load = amortizes_import and kernel_ledger.is_marked_cached(kernel_name)
    # The job does not wait for another thread's compilation.
    if should_load and not _load_lock.locked() and _load_kernel(kernel_name, may_compile=False):
        return True
    if is_small_job or not _record_fallback(kernel_name, reference_seconds, compile_seconds):
        return False
    return not _may_be_serving() and _load_kernel(kernel_name, may_compile=True)


def _record_fallback(kernel_name: str, seconds: float, compile_seconds: float) -> bool:
    """Add a job to the time spent without a kernel. Return whether that time exceeds `compile_seconds`."""
    total_seconds = max(_fallback_seconds[kernel_name], kernel_ledger.read_fallback_seconds(kernel_name))
    # A later process gains from the cache only what exceeds the import of Numba.
    is_repeated = _fallback_seconds[kernel_name] > 0
    if total_seconds <= compile_seconds and (is_repeated or seconds > _IMPORT_SECONDS):
        kernel_ledger.add_fallback_seconds(kernel_name, seconds)
    _fallback_seconds[kernel_name] += seconds
    return (is_repeated or seconds > _IMPORT_SECONDS) and total_seconds + seconds > compile_seconds


def _may_be_serving() -> bool:
    """Return whether the caller runs like a request handler: on a thread, in a fork or in an event loop."""
    if threading.current_thread() is not threading.main_thread() or os.getpid() != _initial_process_id:
        return True
    if "asyncio" not in sys.modules or is_notebook():  # a notebook's cells run in an event loop
        return False
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def compile_kernels(*, progress: bool | None = None) -> None:
    """Compile every kernel, or load it from the cache, so that no later call in this process compiles.

    Call it when a server starts, or before a loop of many small jobs: the "auto" backend uses a loaded
    kernel for jobs of any size. It also fills the cache on disk for later processes.

    Parameters
    ----------
    progress : bool, optional
        Whether to show a progress bar. By default one appears after a second, in a terminal or a notebook.

    Raises
    ------
    TwomodeError
        If `NUMBA_DISABLE_JIT` is set.

    Examples
    --------
    >>> compile_kernels()  # doctest: +SKIP
    """
    kernel_names = list(find_warm_ups())
    with progress_bar("Compiling kernels", len(kernel_names), progress) as advance:
        for kernel_name in kernel_names:
            require_kernel(kernel_name, log_level=logging.INFO)
            advance(1)


def require_kernel(kernel_name: str, log_level: int = logging.WARNING) -> None:
    """Load a kernel whatever the job's cost, compiling it if necessary."""
    if kernel_name in _loaded_kernels:
        return
    if not _load_kernel(kernel_name, may_compile=True, log_level=log_level):
        raise TwomodeError(
            "The kernels cannot be compiled because NUMBA_DISABLE_JIT is set. "
            "Unset it, or use the backend 'auto' or 'numpy'."
        )


def get_compiled[Function: Callable[..., None]](function: Function) -> Function:
    """Return the kernel of a function that also runs as plain Python."""
    return cast("Function", _make_kernel(function))


@cache
def _make_kernel(function: Callable[..., None]) -> object:
    return import_module(_JIT_MODULE).kernel(function)


def _load_kernel(kernel_name: str, *, may_compile: bool, log_level: int = logging.WARNING) -> bool:
    """Load a kernel on a worker thread, and return whether it is available.

    Python runs signal handlers on the main thread and discards an exception raised inside a finalizer or a
    ctypes callback. The compiler runs many of those, so on the main thread it would lose some interrupts.
    """
    cancelled = threading.Event()

    def load_under_lock() -> bool:
        with _load_lock:
            jit = import_module(_JIT_MODULE)
            if jit.is_disabled():
                return False
            warm_up = _warm_ups.get(kernel_name) or find_warm_ups()[kernel_name]
            if not jit.run_from_cache(warm_up):
                if not may_compile:
                    kernel_ledger.mark_cached(kernel_name, is_cached=False)
                    return False
                message = "twomode is compiling its %s kernel for this machine, which takes a few seconds."
                _logger.log(log_level, message, kernel_name)
                jit.run_cancellable(warm_up, cancelled)
            _loaded_kernels.add(kernel_name)
            kernel_ledger.mark_cached(kernel_name, is_cached=True)
            return True

    executor = ThreadPoolExecutor(1, thread_name_prefix="twomode-compiler")
    try:
        return executor.submit(load_under_lock).result()
    except BaseException:
        cancelled.set()
        raise
    finally:
        executor.shutdown(wait=not cancelled.is_set())
