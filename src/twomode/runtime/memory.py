"""The guard against results that would not fit in memory."""

from twomode.errors import TooLargeError
from twomode.runtime.resources import get_free_memory

# Reading the limits takes longer than a small call, so smaller allocations are not checked.
MEMORY_CHECK_THRESHOLD = 2**26


def fits_in_memory(byte_count: float) -> bool:
    return byte_count <= MEMORY_CHECK_THRESHOLD or byte_count <= get_free_memory()


def check_memory(byte_count: float, subject: str, advice: str) -> None:
    """Raise TooLargeError unless `byte_count` bytes fit. The message runs from `subject` to `advice`."""
    if not fits_in_memory(byte_count):
        raise TooLargeError(
            f"{subject} would need about {format_bytes(byte_count)}, "
            f"but {format_bytes(get_free_memory())} of memory is free. {advice}"
        )


def format_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"
