"""Reductions, and the handle on a message in flight."""

from collections.abc import Callable
from typing import Any

import torch.distributed as dist


class ReduceOp:
    SUM, MAX, MIN, PROD, AVG = range(5)


_REDUCTIONS = {
    ReduceOp.SUM: ("sum", dist.ReduceOp.SUM),
    ReduceOp.MAX: ("max", dist.ReduceOp.MAX),
    ReduceOp.MIN: ("min", dist.ReduceOp.MIN),
    ReduceOp.PROD: ("prod", dist.ReduceOp.PRODUCT),
    ReduceOp.AVG: ("sum", dist.ReduceOp.SUM),  # gloo has no mean, so the caller divides.
}


def reduction(op: int) -> tuple[str, Any]:
    """A ReduceOp as the end of an op type, and as torch's."""
    if op not in _REDUCTIONS:
        raise ValueError(f"op must be a ReduceOp, not {op!r}.")
    return _REDUCTIONS[op]


class Task:
    """The results may be read once `wait` has returned, or `is_completed` has been true."""

    def __init__(
        self, work: Any = None, sync_op: bool = True, finish: Callable[[], Any] | None = None
    ) -> None:
        self._work, self._finish, self._is_sync = work, finish, sync_op
        if sync_op:
            self.wait()

    def wait(self, timeout: Any = None) -> bool:
        if self._work is not None:
            self._work.wait(*([timeout] if timeout else []))
        if self._finish is not None:
            self._finish()
        self._work = self._finish = None
        return True

    def synchronize(self) -> None:
        self.wait()

    def is_completed(self) -> bool:
        return (self._work is None or self._work.is_completed()) and self.wait()

    def is_sync(self) -> bool:
        return self._is_sync


def _get_reduce_op(reduce_op: int, func_name: str) -> Any:
    """The reduction as a group's `process_group` takes it."""
    return reduction(reduce_op)[1]
