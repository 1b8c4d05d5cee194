"""This process's place in a job, and the torch process groups that collective ops use.

Groups are made when an op first runs, so a program can be built and inspected with no peer running.
"""

import atexit
import os
import sys
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from .gloo_groups import one_gloo_worker
from .place import current_device
from .rank_failure import watch_for_errors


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


def prefer_loopback(master: str) -> None:
    """Ranks that meet on loopback are on one machine. gloo would use the address of the host's name."""
    if sys.platform == "linux" and master in ("127.0.0.1", "localhost"):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")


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
    watch_for_errors()
    prefer_loopback(os.environ.get("MASTER_ADDR") or str(address).rpartition(":")[0])
    store, index, size = next(dist.rendezvous(method, rank(), world_size()))
    # The agent's store outlives a restart, and still holds the addresses of the ranks that ended.
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        store = dist.PrefixStore(f"attempt_{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
    with one_gloo_worker():
        dist.init_process_group(backend, store=dist.PrefixStore("job", store), rank=index, world_size=size)
    atexit.register(release)


#: The ranks of each ring but 0, which is the whole job. Every rank must declare every ring, in one order.
_rings: list[tuple[int, ...]] = []
_timeouts: list[timedelta | None] = []
_groups: list[Any] = []
_reusable: dict[tuple[str, tuple[int, ...]], int] = {}


def new_ring(ranks: Sequence[int], timeout: timedelta | None = None) -> int:
    """Declare a group of ranks. Returns the `ring_id` for collective ops."""
    _rings.append(tuple(ranks))
    _timeouts.append(timeout)
    return len(_rings)


def ring_among(groups: Sequence[Sequence[int]], purpose: str = "") -> int:
    """Declare groups that divide the job, unless they exist for this purpose. Returns this rank's `ring_id`."""
    if len(groups) == 1 and not purpose:
        return 0
    keys = [(purpose, tuple(members)) for members in groups]
    for key in keys:
        if key not in _reusable:
            _reusable[key] = new_ring(key[1])
    return next(_reusable[key] for key in keys if rank() in key[1])


def ring_ranks(ring_id: int) -> tuple[int, ...]:
    if not 0 <= ring_id <= len(_rings):
        raise ValueError(f"There is no group with ring_id {ring_id}.")
    return _rings[ring_id - 1] if ring_id else tuple(range(world_size()))


def process_group(ring_id: int) -> Any:
    connect()
    while len(_groups) < len(_rings):
        members = list(_rings[len(_groups)])
        with one_gloo_worker():
            # Ops need no backend in a ring of one.
            _groups.append(dist.new_group(members, _timeouts[len(_groups)]) if len(members) > 1 else None)
    if ring_id and _groups[ring_id - 1] is None:
        raise ValueError(f"The group with ring_id {ring_id} has one rank, or has been destroyed.")
    return _groups[ring_id - 1] if ring_id else dist.group.WORLD


def release(ring_id: int = 0) -> None:
    """Destroy a ring's process group. Ring 0 takes all the others with it."""
    if not ring_id:
        if dist.is_initialized():
            dist.destroy_process_group()
        for table in (_rings, _timeouts, _groups, _reusable):
            table.clear()
    elif ring_id <= len(_groups) and _groups[ring_id - 1] is not None:
        dist.destroy_process_group(_groups[ring_id - 1])
        _groups[ring_id - 1] = None
