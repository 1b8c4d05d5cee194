"""Keeping Python's cycle collector from walking a large program again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from .children import may_tune_process


def collect_less_often() -> None:
    """Make full collections ten times rarer, if the process is ours and the user hasn't chosen how often they come."""
    young, middle, old = gc.get_threshold()
    if old == 10 and may_tune_process():
        gc.set_threshold(young, middle, 100)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For an analysis or an import, which makes many objects and few garbage cycles.

    Each quarter by which they grow the heap would have the collector walk the whole program again.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
