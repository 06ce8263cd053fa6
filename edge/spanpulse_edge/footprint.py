"""Keeping the agent's process small."""

import ctypes
import os
import sys
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MB = 1 << 20
_C_LIBRARY: Any = ctypes.CDLL(None) if sys.platform == "linux" else None
_IS_GLIBC = hasattr(_C_LIBRARY, "gnu_get_libc_version")


def keep_footprint_small() -> None:
    """This must run before numpy is imported."""
    # Threads only slow down matrices this small, and would take the cores that sampling needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow, which reads files, has an allocator of its own that keeps about 35 MB after each.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # glibc would keep what one analysis freed, for each thread apart, in pieces that the next cannot reuse.
    if _IS_GLIBC:
        _C_LIBRARY.mallopt(_M_MMAP_THRESHOLD, _MB)
        _C_LIBRARY.mallopt(_M_TRIM_THRESHOLD, 2 * _MB)
        _C_LIBRARY.mallopt(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    """By itself, glibc returns only the end of its heap, and the holes before that grow to 20 MB."""
    if _IS_GLIBC:
        _C_LIBRARY.malloc_trim(0)
