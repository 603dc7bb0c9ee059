"""The CPU and memory limits of this process, including those of its container."""

import math
import os
import sys
from functools import cache
from pathlib import Path

lazy import psutil

from twomode.runtime.config import get_config
from twomode.runtime.validation import check_count

if sys.platform != "win32":
    import resource

_CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_thread_count(threads: int | None = None) -> int:
    """Return `threads` if given, else the configured count, else the number of CPUs available."""
    check_count("threads", threads)
    if threads := threads or get_config().threads:
        return int(threads)
    limits = filter(None, map(_read_cpu_limit, find_cgroup_directories("cpu")))
    return min([os.process_cpu_count() or 1, *limits])


@cache  # reading the files for each job would cost 2% of a 15 ms projection
def _read_cpu_limit(directory: Path) -> int | None:
    """Return a cgroup's quota in whole CPUs, or None if it has none."""
    quota = _read_integers(directory, "cpu.max") or _read_integers(
        directory, "cpu.cfs_quota_us", "cpu.cfs_period_us"
    )
    return math.ceil(quota[0] / quota[1]) if len(quota) == 2 else None


def get_free_memory() -> int:
    """Return the number of bytes that this process can still allocate."""
    free, used = int(psutil.virtual_memory().available), psutil.Process().memory_info()
    for directory in find_cgroup_directories("memory"):
        for limit in _read_integers(directory, "memory.max") or _read_integers(
            directory, "memory.limit_in_bytes"
        ):
            free = min(free, limit - (_read_cgroup_usage(directory) or used.rss))
    if sys.platform != "win32":
        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY:
            free = min(free, limit - used.vms)
    return max(free, 0)


def _read_cgroup_usage(directory: Path) -> int:
    """Return a cgroup's memory usage in bytes, without the page cache, which the kernel can reclaim."""
    usage = _read_integers(directory, "memory.current") or _read_integers(directory, "memory.usage_in_bytes")
    words = _read_text(directory / "memory.stat").split()
    stats = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    # In cgroup v1, only the "total_" entries include the child groups.
    page_cache = sum(stats.get(f"total_{key}", stats.get(key, 0)) for key in ("active_file", "inactive_file"))
    return max(sum(usage) - page_cache, 0)


@cache
def find_cgroup_directories(controller: str) -> list[Path]:
    """Return the directories of this process's cgroup and its ancestors, whose limits all apply."""
    directories = []
    for line in _read_text(Path("/proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group_path = Path(group.lstrip("/"))
            directories += [_CGROUP_ROOT / controllers / level for level in (group_path, *group_path.parents)]
    return directories


def _read_integers(directory: Path, *names: str) -> list[int]:
    # "max" and "-1" both mean no limit.
    return [int(word) for name in names for word in _read_text(directory / name).split() if word.isdigit()]


def _read_text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
