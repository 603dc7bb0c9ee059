"""A Numba compiler pipeline that optimizes a helper and generates its machine code only inside a kernel.

Numba does both for every function, and again in each caller, so a helper at call depth four is compiled five
times. Like `cache.py`, this module uses private parts of Numba, so check it on each new version.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite.binding import ModuleRef
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM IR that is linked into its callers and never executed by itself."""

    @property
    def codegen(self) -> SimpleNamespace:
        """Numba stores an environment pointer in each library's machine code, and this one has none."""
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class HelperCompiler(Compiler):  # type: ignore[misc]
    """The `pipeline_class` of a function that only kernels call."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), "helper")
