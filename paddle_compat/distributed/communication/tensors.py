"""The usual forms of the collectives. Ranks in arguments are those of the job, not of the group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch.distributed as dist

from ..._core.state import state
from ..._core.tensor import Tensor
from . import stream
from .group import Group
from .tasks import ReduceOp, Task

__all__ = [
    "P2POp",
    "all_gather",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "batch_isend_irecv",
    "broadcast",
    "gather",
    "irecv",
    "isend",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
]


def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    return stream.all_reduce(tensor, op, group, sync_op)


def reduce(
    tensor: Tensor, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    return stream.reduce(tensor, dst, op, group, sync_op)


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task | None:
    return stream.broadcast(tensor, src, group, sync_op)


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    return stream.all_gather(tensor_list, tensor, group, sync_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    return stream.gather(tensor, gather_list, dst, group, sync_op)


def scatter(
    tensor: Tensor,
    tensor_list: list[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    return stream.scatter(tensor, tensor_list, src, group, sync_op)


def reduce_scatter(
    tensor: Tensor,
    tensor_list: list[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    return stream.reduce_scatter(tensor, tensor_list, op, group, sync_op)


def send(tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task | None:
    return stream.send(tensor, dst, group, sync_op)


def recv(tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True) -> Task | None:
    return stream.recv(tensor, src, group, sync_op)


def _by_name(first: Any, second: Any, named: dict[str, Any], noun: str) -> tuple[Any, Any]:
    """The output and the input of an all-to-all. Releases differ in which of them comes first."""
    order = ("out", "in") if state.level.alltoall_output_first else ("in", "out")
    given = {side: named.pop(f"{side}_{noun}", value) for side, value in zip(order, (first, second))}
    if missing := [f"{side}_{noun}" for side, value in given.items() if value is None]:
        raise TypeError(f"The argument {missing[0]} is missing.")
    return given["out"], given["in"]


def alltoall(
    first: Any = None, second: Any = None, /, group: Group | None = None, sync_op: bool = True, **lists: Any
) -> Task | None:
    """Takes `in_tensor_list, out_tensor_list`, or from Paddle 3 the reverse."""
    outs, ins = _by_name(first, second, lists, "tensor_list")
    return stream.alltoall(outs, ins, group, sync_op, **lists)


def alltoall_single(
    first: Any = None,
    second: Any = None,
    /,
    in_split_sizes: list[int] | None = None,
    out_split_sizes: list[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
    **tensors: Any,
) -> Task | None:
    """Takes `in_tensor, out_tensor`, or from Paddle 3 the reverse."""
    out, given = _by_name(first, second, tensors, "tensor")
    return stream.alltoall_single(out, given, out_split_sizes, in_split_sizes, group, sync_op, **tensors)


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task | None:
    return stream.send(tensor, dst, group, sync_op=False)


def irecv(tensor: Tensor, src: Any = None, group: Group | None = None) -> Task | None:
    return stream.recv(tensor, src, group, sync_op=False)


@dataclass
class P2POp:
    op: Callable[..., Any]
    tensor: Tensor
    peer: int
    group: Group | None = None

    def __post_init__(self) -> None:
        if self.op not in (isend, irecv):
            raise RuntimeError("op must be paddle.distributed.isend or irecv.")


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Task]:
    """Start several messages together, so that their order can't deadlock. Gives a task for each."""
    calls = [
        dist.P2POp(
            dist.isend if x.op is isend else dist.irecv,
            stream._data(x.tensor),
            x.peer,
            (x.group or Group(0)).process_group,
        )
        for x in p2p_op_list
    ]
    works = dist.batch_isend_irecv(calls)
    if len(works) < len(calls):  # NCCL gives one for the whole batch.
        works = works[-1:] * len(calls)
    return [Task(work, sync_op=False) for work in works]
