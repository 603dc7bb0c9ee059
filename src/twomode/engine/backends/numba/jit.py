"""The compilation options of every kernel, and control over when the compiler runs."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import numba
from numba.core import event

from twomode.engine.backends.numba.cache import enable_cache, run_from_cache
from twomode.engine.backends.numba.pipeline import HelperCompiler

__all__ = ["helper", "inlined", "is_disabled", "kernel", "run_cancellable", "run_from_cache"]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, is cached on disk, and needs a warm-up."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    if not is_disabled():
        enable_cache(dispatcher)
    return dispatcher


def helper[Function: Callable[..., Any]](function: Function, inline: bool = False) -> Function:
    """Compile a function that only kernels call. It has no reference counting, so it cannot allocate."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": inline, **_OPTIONS}
    compiled: Function = numba.njit(pipeline_class=HelperCompiler, **options)(function)
    return compiled


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper inline. A call copies its tuple arguments, which costs more than a short row."""
    return helper(function, inline=True)


def is_disabled() -> bool:
    """Whether `NUMBA_DISABLE_JIT` is set. The kernels use LLVM intrinsics, so Python cannot run them."""
    return bool(numba.config.DISABLE_JIT)


def run_cancellable(function: Callable[[], None], cancelled: threading.Event) -> None:
    """Call `function`. Once `cancelled` is set, its next compiler pass raises `CancelledError`."""
    with event.install_listener("numba:run_pass", _CancellationListener(cancelled)):
        function()


class _CancellationListener(event.Listener):  # type: ignore[misc]
    def __init__(self, cancelled: threading.Event) -> None:
        self._cancelled, self._thread = cancelled, threading.current_thread()

    def on_start(self, pass_event: event.Event) -> None:
        # Listeners are global, and another thread may be compiling the caller's own functions.
        if self._cancelled.is_set() and threading.current_thread() is self._thread:
            raise CancelledError

    def on_end(self, pass_event: event.Event) -> None:
        pass
