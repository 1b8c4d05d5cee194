"""Pausing Python's cycle collector while a whole program is analysed."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """An analysis makes dozens of objects for each op and no garbage cycles.

    Each quarter by which they grow the heap would have the collector walk the whole program again.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
