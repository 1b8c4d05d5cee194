"""The `read` op, which takes a program's inputs from a queue that a thread fills."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from torch import Tensor

from .._core.errors import OpError
from .._core.lod import carry_lod
from .._core.op_table import op
from .._core.place import as_place


class EOFException(Exception):
    """A reader has no more data."""


class ReaderError(SystemError, OpError):
    """A reader's generator raised the error that is this one's cause."""


class BlockingQueue:
    """Batches on their way between threads. Once closed, it takes no more, and gives those that it has."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._closed = capacity, False
        self._batches: deque[Any] = deque()
        self._error: BaseException | None = None
        self._changed = threading.Condition()

    def push(self, batch: Any) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or len(self._batches) < self._capacity)
            if not self._closed:
                self._batches.append(batch)
                self._changed.notify_all()
            return not self._closed

    def pop(self) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._batches)
            if self._batches:
                self._changed.notify_all()
                return self._batches.popleft()
            if self._error is not None:
                message = f"Blocking queue is killed because the data reader raised {self._error!r}."
                raise ReaderError(message) from self._error
            raise EOFException("There is no next data.")

    def close(self, error: BaseException | None = None) -> None:
        with self._changed:
            self._closed, self._error = True, error or self._error
            self._changed.notify_all()

    def reopen(self) -> None:
        """Forget what is queued, and take batches again."""
        with self._changed:
            self._batches.clear()
            self._closed, self._error = False, None

    def size(self) -> int:
        return len(self._batches)

    def capacity(self) -> int:
        return self._capacity

    def is_closed(self) -> bool:
        return self._closed


#: What gives the next batch, for each reader that a program names.
READERS: dict[str, Callable[[], list[Tensor]]] = {}


@op("read", " -> Out*", ignores="drop_last", differentiable=False, own_lod=True, impure=True)
def read(*, reader: str = "") -> list[Tensor]:
    if reader not in READERS:
        raise RuntimeError(
            "This program's reader belongs to another process. Prune the `read` op, and feed its outputs."
        )
    device = as_place(None).device
    return [carry_lod(x, x.to(device)) for x in READERS[reader]()]
