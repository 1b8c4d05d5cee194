"""Keeping a predictor's freed memory for its next run, as Paddle's allocator does.

glibc returns large blocks to the system when they are freed, and a run then pays a page fault for every 4 kB.
"""

import ctypes
import os
import platform
from functools import cache
from typing import Any

from .._core.children import may_tune_process

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
#: The free memory that the process may keep, and the largest block that glibc will take from its heap.
_KEPT, _LARGEST = 256 << 20, 32 << 20


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """For the whole process, if it is ours and the user hasn't tuned malloc."""
    is_tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if may_tune_process() and _glibc() and not is_tuned and _glibc().mallopt(_M_MMAP_THRESHOLD, _LARGEST):
        _glibc().mallopt(_M_TRIM_THRESHOLD, _KEPT)


def release_freed_memory() -> None:
    if _glibc():
        _glibc().malloc_trim(0)
