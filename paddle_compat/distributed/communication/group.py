"""Groups of ranks."""

import warnings
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from ..._core import ranks as job
from ..._core.checks import check_choice, require
from ..._core.place import current_device
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = [
    "Group",
    "barrier",
    "destroy_process_group",
    "get_backend",
    "get_group",
    "is_available",
    "is_initialized",
    "new_group",
    "wait",
]


class Group:
    """A view of one ring. To a rank outside it, `rank` and `nranks` are -1."""

    def __init__(self, id: int, ring: int | None = None, ranks: Sequence[int] | None = None) -> None:
        """`Group(id)`, or Paddle's `Group(rank, id, ranks)`. `Group(0, None, [0])` is one rank alone."""
        if ranks is None:
            ring = id
        elif ring is None:
            require(len(ranks) == 1, "A group of several ranks must come from new_group.")
            ring = job.ring_among([[job.rank()]], "alone")
        self.id, self.name = ring, f"_default_pg{ring or ''}"
        self.ranks = list(job.ring_ranks(ring) if ranks is None else ranks)
        self.rank = self.get_group_rank(job.rank()) if ranks is None else id
        self.nranks = self.world_size = len(self.ranks) if self.is_member() else -1

    @property
    def process_group(self) -> Any:
        return job.process_group(self.id)

    @property
    def backend(self) -> str:
        return "NCCL" if current_device().type == "cuda" else "GLOO"

    def is_member(self) -> bool:
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        return self.ranks.index(rank) if rank in self.ranks else -1

    def _index_of(self, rank: int, argument: str) -> int:
        if rank not in self.ranks:
            raise ValueError(f"{argument} is {rank}, but the group's ranks are {self.ranks}.")
        return self.ranks.index(rank)

    def __repr__(self) -> str:
        return f"rank: {self.rank}, nranks: {self.nranks}, id: {self.id}, ranks: {self.ranks}"


def joined(group: Group | None) -> Group | None:
    """The group that a call runs in, or None, with a warning, if this rank is outside it."""
    group = group or Group(0)
    if not group.is_member():
        warnings.warn(f"Rank {job.rank()} is not in the group of ranks {group.ranks}.", stacklevel=3)
    return group if group.is_member() else None


def new_group(
    ranks: Sequence[int] | None = None, backend: str | None = None, timeout: timedelta = timedelta(minutes=30)
) -> Group:
    """Every rank of the job must make every group, in the same order."""
    if backend is not None:
        check_choice(backend, "backend", ("nccl", "gloo"))
    everyone = range(job.world_size())
    members = sorted(everyone if ranks is None else ranks)
    if not members or len(set(members).intersection(everyone)) < len(members):
        raise ValueError(f"ranks must be distinct and from 0 to {everyone[-1]}, not {members}.")
    group = Group(job.new_ring(members, timeout))
    if dist.is_initialized() and len(members) > 1:
        job.process_group(group.id)
    return group


def get_group(id: int = 0) -> Group:
    return Group(id)


def _get_global_group() -> Group:
    return Group(0)


_get_default_group = _get_global_group


def get_backend(group: Group | None = None) -> str:
    return (group or Group(0)).backend


def is_available() -> bool:
    return dist.is_available()


def is_initialized() -> bool:
    return dist.is_initialized()


def destroy_process_group(group: Group | None = None) -> None:
    """Release a group, or without one leave the job."""
    job.release(group.id if group else 0)


def barrier(group: Group | None = None) -> None:
    if group := joined(group):
        ops.barrier(ops.fill_constant(shape=[1], value=1), ring_id=group.id)


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Wait for the work that is queued on the tensor's device. A program's ops already run in order."""
    if not state.static and tensor._t.is_cuda:
        torch.cuda.synchronize(tensor._t.device)
