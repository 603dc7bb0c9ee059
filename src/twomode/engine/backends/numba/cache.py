"""The kernel cache on disk. Any failure to read or write it is a cache miss.

Numba's public `cache=True` does not fit: it misses an edit to a helper in another file, raises on a damaged
file, lets concurrent processes cross two signatures in its index, and imports the whole compiler before it
loads anything. This module uses private parts of Numba, so check it on each new version.
"""

import hashlib
import logging
import pickle
import re
import secrets
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
from numba.core import serialize
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import _nrt_python

from twomode.engine.kernel_ledger import get_cache_root

_PACKAGE = "twomode.engine.backends.numba"
# Parsing the sources with `ast` would take as long as loading the kernel.
_IMPORT_STATEMENT = re.compile(r"^(?:lazy )?(?:from|import) ([\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE)
_CHECKSUM_SIZE = hashlib.sha256().digest_size

_logger = logging.getLogger(__name__)
_raises_on_miss = ContextVar("twomode_raises_on_cache_miss", default=False)


class _CacheMissError(Exception):
    """Stops Numba before it compiles."""


def enable_cache(dispatcher: Dispatcher) -> None:
    """Make a Numba dispatcher load its machine code from the cache, and save it there."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)  # type: ignore[attr-defined]
    # The kernels use no Numba extension, and the search for those reads every installed package's metadata.
    dispatcher._compilation_chain_init_hook = lambda: None  # type: ignore[attr-defined]


def run_from_cache(function: Callable[[], None]) -> bool:
    """Call `function`, but stop and return False where it would compile a kernel."""
    try:
        with _raises_on_miss.set(True):
            function()
    except _CacheMissError:
        return False
    return True


def get_cache_directory(module_name: str) -> Path:
    """Return the directory for the current version of one module's kernels."""
    return get_cache_root() / _hash_sources(module_name)


def find_dependencies(module_name: str) -> set[str]:
    """Return a module and the modules of this backend that it imports, directly or not.

    Other packages are not followed, so compiled code must not read their constants or tuples.
    """
    found, pending = set(), [module_name, f"{_PACKAGE}.jit"]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += _list_imports(name)
    return found


@cache
def _list_imports(module_name: str) -> list[str]:
    names = []
    for module, members in _IMPORT_STATEMENT.findall(_get_source_file(module_name).read_text("utf-8")):
        names += [module, *(f"{module}.{member}" for member in re.findall(r"\w+", members))]
    return [name for name in names if name.startswith(f"{_PACKAGE}.") and _get_source_file(name).is_file()]


@cache
def _get_source_file(module_name: str) -> Traversable:
    return files(_PACKAGE) / f"{module_name.removeprefix(f'{_PACKAGE}.').replace('.', '/')}.py"


@cache
def _hash_sources(module_name: str) -> str:
    """Hash the library versions and the source files that determine a module's machine code."""
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    digest = hashlib.sha256(repr(versions).encode())
    for name in sorted(find_dependencies(module_name)):
        digest.update(_get_source_file(name).read_bytes())
    return digest.hexdigest()[:16]


@cache
def _register_runtime_symbols() -> None:
    """Do the first half of `rtsys.initialize`. The second compiles functions that each kernel contains."""
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _KernelCache(NullCache):  # type: ignore[misc]
    """One file for each signature and CPU, with no shared index. A file is a checksum, then a pickle."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._module_name = function.__module__
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load_overload(
        self, signature: Sequence[numba.types.Type], target_context: BaseContext
    ) -> CompileResult | None:
        try:
            content = self._get_path(signature, target_context).read_bytes()
            checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if checksum != hashlib.sha256(payload).digest():  # damaged machine code could crash the process
                raise ValueError("checksum mismatch")
            _register_runtime_symbols()
            return CompileResult._rebuild(target_context, *pickle.loads(payload))
        except Exception as error:
            _logger.debug("Cache miss for kernel %s: %r", self._name, error)
        if _raises_on_miss.get():
            raise _CacheMissError
        return None

    def save_overload(self, signature: Sequence[numba.types.Type], result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # addresses that are valid only in this process
            return
        try:
            payload = serialize.dumps(result._reduce())
            path = self._get_path(signature, result.target_context)
            _write_atomically(path, hashlib.sha256(payload).digest() + payload)
        except Exception as error:
            _logger.warning("twomode could not cache its compiled %s kernel: %s", self._name, error)

    def _get_path(self, signature: Sequence[numba.types.Type], target_context: BaseContext) -> Path:
        key = repr(([str(argument) for argument in signature], target_context.codegen().magic_tuple()))
        file_name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.bin"
        return get_cache_directory(self._module_name) / file_name


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{secrets.token_hex()}.tmp")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()
