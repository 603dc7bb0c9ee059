"""Settings that apply to every call: the backend, the default thread count and the progress bar."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import EllipsisType
from typing import Any

from twomode.errors import InputError
from twomode.runtime.validation import check_choice, check_count

BACKENDS = ("auto", "numpy", "numba")


@dataclass(frozen=True)
class Config:
    """The settings in effect. `set_config` describes the public fields."""

    backend: str = "auto"
    threads: int | None = None
    progress: bool | None = None
    # Internal, for tests and benchmarks: the engine runs this strategy, or raises if it does not apply.
    strategy: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_choice("backend", self.backend, BACKENDS)
        check_count("threads", self.threads)
        if not isinstance(self.progress, bool | None):
            raise InputError(f"progress must be True, False or None, got {self.progress!r}.")


_process_config = Config()
_overrides: ContextVar[Mapping[str, Any] | None] = ContextVar("twomode_config_overrides", default=None)


def get_config() -> Config:
    """Return the settings in effect in the calling thread.

    Returns
    -------
    Config
        A read-only object with the attributes `backend`, `threads` and `progress`.

    Examples
    --------
    >>> get_config()
    Config(backend='auto', threads=None, progress=None)
    """
    overrides = _overrides.get()
    return replace(_process_config, **overrides) if overrides else _process_config


def set_config(
    backend: str | EllipsisType = ...,
    threads: int | EllipsisType | None = ...,
    progress: bool | EllipsisType | None = ...,
) -> None:
    """Change settings for the whole process. An omitted setting keeps its value.

    Parameters
    ----------
    backend : {"auto", "numpy", "numba"}
        "auto", the initial value, runs small jobs in NumPy and large jobs in compiled kernels. "numpy" never
        compiles, and "numba" always uses the kernels.
    threads : int or None
        The thread count of calls that do not pass `threads`. None means every CPU that the process may use.
    progress : bool or None
        Whether calls that do not pass `progress` show a progress bar. None shows one after a second, in a
        terminal or a notebook.

    Raises
    ------
    InputError
        If a value is invalid. No setting changes then.

    Examples
    --------
    >>> set_config(threads=2)
    >>> get_config().threads
    2
    >>> set_config(threads=None)
    """
    global _process_config
    _process_config = replace(
        _process_config, **_drop_omitted(backend=backend, threads=threads, progress=progress)
    )


def config_context(
    backend: str | EllipsisType = ...,
    threads: int | EllipsisType | None = ...,
    progress: bool | EllipsisType | None = ...,
) -> AbstractContextManager[None]:
    """Change settings inside a `with` block, for the calling thread or asyncio task only.

    Parameters
    ----------
    backend, threads, progress
        As in `set_config`.

    Returns
    -------
    context manager
        It restores the previous settings on exit.

    Examples
    --------
    >>> with config_context(backend="numpy"):
    ...     get_config().backend
    'numpy'
    """
    return override_config(**_drop_omitted(backend=backend, threads=threads, progress=progress))


@contextmanager
def override_config(**fields: object) -> Iterator[None]:
    """`config_context` for any field of `Config`, including the internal ones."""
    with _overrides.set({**(_overrides.get() or {}), **fields}):
        get_config()  # validates the values
        yield


def _drop_omitted(**settings: object) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not ...}
