"""What earlier processes recorded about each kernel. Reading it does not import Numba.

The records are hints that affect only time, so one that cannot be read or written counts as absent.
"""

import os
from contextlib import suppress
from pathlib import Path


def get_cache_root() -> Path:
    """Return the directory of the kernel cache."""
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(root)) / "twomode"  # noqa: PTH111  # Path's method raises without a home


def is_marked_cached(kernel_name: str) -> bool:
    """Return whether the last process that looked for the kernel left it in the cache."""
    return _get_path(kernel_name, "cached").exists()


def mark_cached(kernel_name: str, is_cached: bool) -> None:
    """Record whether the kernel is in the cache. If it is, reset its fallback time."""
    with suppress(OSError):
        if is_cached:
            _append_text(_get_path(kernel_name, "cached"), "")
        _get_path(kernel_name, "seconds" if is_cached else "cached").unlink(missing_ok=True)


def read_fallback_seconds(kernel_name: str) -> float:
    """Return the total estimated time of the jobs that ran without the kernel because it was not cached."""
    try:
        return sum(map(float, _get_path(kernel_name, "seconds").read_bytes().split()))
    except OSError, ValueError:
        return 0.0


def add_fallback_seconds(kernel_name: str, seconds: float) -> None:
    """Add one job to `read_fallback_seconds`. It is one appended line, so processes need no lock."""
    with suppress(OSError):
        _append_text(_get_path(kernel_name, "seconds"), f"{seconds:.3f}\n")


def _get_path(kernel_name: str, suffix: str) -> Path:
    return get_cache_root() / "ledger" / f"{kernel_name}.{suffix}"


def _append_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)
