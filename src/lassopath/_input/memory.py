"""Refusing, before any allocation, a request that the machine cannot hold."""

import ctypes
import os
import sys
from functools import cache

_ALWAYS_FITS = 2**26
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def memory_limit() -> int:
    """Return the bytes of physical memory, or the container's limit if that is lower."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its size, then the physical total
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        try:
            with open(path, "rb") as file:
                limit = min(limit, int(file.read()))
        except (OSError, ValueError):  # no such controller, or "max"
            continue
    return limit


def require_memory(n_bytes: float, what: str, remedy: str = "") -> None:
    """Raise ValueError if `what`, a phrase that can start a sentence, cannot fit in memory."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := memory_limit()):
        raise ValueError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB of memory, and this process can have "
            f"{limit / 2**30:,.1f} GiB. {remedy}".rstrip()
        )


def require_path_memory(lambdas: int, outputs: int, columns: int) -> None:
    """A path is held twice: as the solver found it, and on the scale of x."""
    if (n_bytes := 16.0 * lambdas * outputs * columns) > _ALWAYS_FITS:
        what = f"A path of {lambdas:,} lambdas with {outputs * columns:,} coefficients each"
        require_memory(n_bytes, what, "Use fewer lambdas, or a larger alpha.")
