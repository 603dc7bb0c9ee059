"""Keep PyArrow from importing pandas, which takes a quarter of a second, in a command that does not use it.

PyArrow imports pandas the first time that it converts a Python value, to check for pandas types. If that
import fails, PyArrow works without pandas, and tries again only in a conversion to pandas. So the first
import is made to fail, and a conversion runs as soon as any other code has imported pandas.

PyArrow's C++ code imports pandas separately, to infer a type or to convert to NumPy, and never tries again.
That import must succeed, or pd.NA and pd.NaT would stay unknown. Code that avoids pandas therefore gives
each Python value an Arrow type, and converts with `interop.to_numpy`.
"""

import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_PACKAGES = ("pyarrow", "pandas")


def defer_pandas_import() -> None:
    """Install the import hook. It affects the whole process."""
    # PyArrow must be able to recover, so the hook has to see both imports.
    if all(name not in sys.modules and PathFinder.find_spec(name) for name in _PACKAGES):
        sys.meta_path.insert(0, _ImportHook())


class _ImportHook:
    """Acts as the last step of a package's import, so other threads wait for it."""

    def __init__(self) -> None:
        self._thread_state = threading.local()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "pandas" and getattr(self._thread_state, "hides_pandas", False):
            raise ModuleNotFoundError("The import of pandas is deferred.", name=name)
        if name not in _PACKAGES or not (spec := PathFinder.find_spec(name, path)) or not spec.loader:
            return None
        execute_module = spec.loader.exec_module

        def execute_and_notify_pyarrow(module: ModuleType) -> None:
            execute_module(module)
            if name == "pandas":
                import_module("pyarrow").nulls(0).to_pandas()
            elif "pandas" not in sys.modules:
                self._thread_state.hides_pandas = True
                try:
                    module.scalar(0, module.int64())
                finally:
                    self._thread_state.hides_pandas = False

        spec.loader.exec_module = execute_and_notify_pyarrow  # type: ignore[method-assign]
        return spec
