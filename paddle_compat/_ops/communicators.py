"""The ops with which a hand-built program sets up a ring and orders its streams. No pass inserts them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._core import ranks
from .._core.op_table import Meta, op

_communicating = partial(op, differentiable=False, impure=True)


@_communicating(
    "c_gen_nccl_id",
    "-> Out",
    ignores="rank endpoint other_endpoints ring_id",
    infer=lambda: Meta((1,), torch.int64),
)
def meet() -> Tensor:
    """Join the job, at the address that the environment gives. The result is the number of ranks."""
    if ranks.world_size() > 1:
        ranks.connect()
    return torch.tensor([ranks.world_size()])


@_communicating("c_comm_init", "X? ->", ignores="device_id endpoints", infer=lambda *_, **__: ())
def open_ring(_: Any, *, ring_id: int = 0, nranks: int = 1, rank: int = 0) -> None:
    """The ring is the whole job, or one that `new_group` has declared."""
    members = ranks.ring_ranks(ring_id)
    if nranks != len(members) or members[rank : rank + 1] != (ranks.rank(),):
        raise ValueError(
            f"rank={rank} and nranks={nranks} don't fit ring {ring_id}, of ranks {list(members)}."
        )
    if nranks > 1:
        ranks.process_group(ring_id)


@op(
    "c_sync_calc_stream c_sync_comm_stream c_wait_comm c_wait_compute",
    "X* -> Out*",
    ignores="ring_id",
    infer=lambda xs: list(xs),
    impure=True,
)
def after_arrival(xs: Sequence[Tensor]) -> list[Tensor]:
    """Reading a value waits for the collective that makes it, and that is all that these need to do."""
    return [x.view_as(x) for x in xs]
