"""Dealing one reader's batches out to a job's trainers."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

__all__ = ["distributed_batch_reader"]

Batch = TypeVar("Batch")


def distributed_batch_reader(batch_reader: Callable[[], Iterable[Batch]]) -> Callable[[], Iterator[Batch]]:
    """Each trainer gets one batch of each round. A last round with too few for all is dropped."""
    count, own = int(os.getenv("PADDLE_TRAINERS_NUM", "1")), int(os.getenv("PADDLE_TRAINER_ID", "0"))
    assert own < count, f"PADDLE_TRAINER_ID ({own}) must be less than PADDLE_TRAINERS_NUM ({count})."

    def read() -> Iterator[Batch]:
        for batches in zip(*[iter(batch_reader())] * count):
            yield batches[own]

    return read
