"""This process's place in a job, and the torch process groups that collective ops use.

Groups are made when an op first runs, so a program can be built and inspected with no peer running.
"""

import atexit
import itertools
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from . import loopback
from .gloo_groups import finish_workers, one_gloo_worker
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


def _claim_gpu(store: dist.Store, device: torch.device) -> None:
    """NCCL can't put two ranks on one GPU. Ranks that one launcher started number their GPUs alike."""
    torch.cuda.set_device(device)
    if launcher := os.environ.get("GROUP_RANK"):
        key = f"gpu/{launcher}/{os.environ.get('CUDA_VISIBLE_DEVICES')}/{device.index}"
        if (owner := int(store.compare_set(key, "", str(rank())))) != rank():
            raise RuntimeError(
                f"Ranks {owner} and {rank()} both use GPU {device.index}, but each needs its own. Start no more "
                "ranks than there are GPUs, and call set_device('gpu') without a number."
            )


_connections = itertools.count()


def _meet() -> dist.Store:
    """The job's store, which a launcher or else rank 0 serves."""
    if "MASTER_ADDR" in os.environ:
        address = f"{os.environ['MASTER_ADDR']}:{os.environ.get('MASTER_PORT', '')}"
    else:
        address = os.environ.get("PADDLE_MASTER") or next(iter(endpoints()), "")
    host, _, port = address.rpartition(":")
    if not host or not port.isdigit():
        raise RuntimeError(
            f"This is rank {rank()} of {world_size()}, but no address of the others is set as HOST:PORT. "
            "Start the job with torchrun or paddle.distributed.launch."
        )
    is_served = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    server = None
    if loopback.is_loopback(host) and _number("LOCAL_WORLD_SIZE") in (None, world_size()):
        loopback.prefer_loopback()
        if rank() == 0 and not is_served:
            server = loopback.serve_store(loopback.listen(int(port)))
    method = "env://" if "MASTER_ADDR" in os.environ else f"tcp://{address}"
    store = next(dist.rendezvous(method, rank(), world_size()))[0]
    del server  # The store now holds it.
    # A launcher's store outlives a restart and `release`, and still holds the addresses of groups that have ended.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT") if is_served else ""
    return dist.PrefixStore(f"job/{attempt}/{next(_connections)}", store)


def connect() -> None:
    """Join the other ranks, once: over NCCL for GPUs, and gloo for CPUs and virtual GPUs."""
    if dist.is_initialized():
        return
    watch_for_errors()
    store, device = _meet(), current_device()
    if device.type == "cuda":
        _claim_gpu(store, device)
    join(store, "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")


def join(store: dist.Store, backend: str) -> None:
    with one_gloo_worker():
        dist.init_process_group(backend, store=store, rank=rank(), world_size=world_size())
    atexit.register(release)
    dist.all_reduce(
        torch.zeros(1, device="cpu")
    )  # A rank that left at once would break one still connecting.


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
        finish_workers()
        if dist.is_initialized():
            dist.destroy_process_group()
        for table in (_rings, _timeouts, _groups, _reusable):
            table.clear()
    elif ring_id <= len(_groups) and _groups[ring_id - 1] is not None:
        finish_workers(_groups[ring_id - 1].group_name)
        dist.destroy_process_group(_groups[ring_id - 1])
        _groups[ring_id - 1] = None
