"""This process's place in a job, and the torch process groups that collective ops use.

Groups are made when an op first runs, so a program can be built and inspected with no peer running.
"""

import atexit
import os
from collections.abc import Sequence
from typing import Any

import torch.distributed as dist

from .place import current_device


def endpoints() -> list[str]:
    return [endpoint for endpoint in os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",") if endpoint]


def _number(*names: str) -> int | None:
    for name in names:
        if text := os.environ.get(name, "").strip():
            if not text.isdigit():
                raise ValueError(f"{name} is {text!r}, but must be a whole number.")
            return int(text)
    return None


def rank() -> int:
    """From Paddle's environment variables, or else torchrun's."""
    return dist.get_rank() if dist.is_initialized() else _number("PADDLE_TRAINER_ID", "RANK") or 0


def world_size() -> int:
    if dist.is_initialized():
        return dist.get_world_size()
    return _number("PADDLE_TRAINERS_NUM", "WORLD_SIZE") or len(endpoints()) or 1


def connect() -> None:
    """Join the other ranks, once: over NCCL for GPUs, and gloo for CPUs and virtual GPUs."""
    if dist.is_initialized():
        return
    address = os.environ.get("PADDLE_MASTER") or next(iter(endpoints()), None)
    if "MASTER_ADDR" not in os.environ and address is None:
        raise RuntimeError(
            f"This is rank {rank()} of {world_size()}, but no address of the others is set. "
            "Start the job with torchrun or paddle.distributed.launch."
        )
    backend = "cpu:gloo,cuda:nccl" if current_device().type == "cuda" else "gloo"
    method = "env://" if "MASTER_ADDR" in os.environ else f"tcp://{address}"
    dist.init_process_group(backend, method, rank=rank(), world_size=world_size())
    atexit.register(_disconnect)


def _disconnect() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


#: The ranks of each ring but 0, which is the whole job. Every rank must declare every ring, in one order.
_rings: list[tuple[int, ...]] = []
_groups: list[Any] = []


def new_ring(ranks: Sequence[int]) -> int:
    """Declare a group of ranks. Returns the `ring_id` for collective ops."""
    _rings.append(tuple(ranks))
    return len(_rings)


def ring_ranks(ring_id: int) -> tuple[int, ...]:
    if not 0 <= ring_id <= len(_rings):
        raise ValueError(f"There is no group with ring_id {ring_id}.")
    return _rings[ring_id - 1] if ring_id else tuple(range(world_size()))


def process_group(ring_id: int) -> Any:
    connect()
    while len(_groups) < len(_rings):
        _groups.append(dist.new_group(list(_rings[len(_groups)])))
    return _groups[ring_id - 1] if ring_id else dist.group.WORLD
