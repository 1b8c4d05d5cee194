"""A barrier among CPU processes that no launcher started."""

from typing import Any

import torch.distributed as dist

from .._core import loopback, ranks
from .._core.errors import at_user_line
from .._core.gloo_groups import one_gloo_worker

__all__ = ["gloo_barrier", "gloo_init_parallel_env", "gloo_release"]

#: Once joined, the group.
_joined: list[Any] = []


def _store(host: str, port: int, rank: int) -> dist.TCPStore:
    if rank == 0 and loopback.is_loopback(host):
        return loopback.serve_store(loopback.listen(port))
    return dist.TCPStore(host, port, is_master=rank == 0)


def gloo_init_parallel_env(rank_id: int, rank_num: int, server_endpoint: str) -> None:
    """Wait for all `rank_num` processes. Rank 0 listens at `server_endpoint`, which is `HOST:PORT`.

    In a process that has joined no job, they become its job, which `distributed.barrier` uses too.
    """
    host, _, port = server_endpoint.rpartition(":")
    if not host or not port.isdigit() or int(port) > 65535:
        raise ValueError(at_user_line(f"server_endpoint must be HOST:PORT, not {server_endpoint!r}."))
    if not 0 <= rank_id < rank_num:
        raise ValueError(at_user_line(f"rank_id must be from 0 to {rank_num - 1}, not {rank_id}."))
    gloo_release()
    if loopback.is_loopback(host):
        loopback.prefer_loopback()
    store = _store(host, int(port), rank_id) if rank_num > 1 else dist.HashStore()
    if dist.is_initialized() or ranks.world_size() > 1:
        # It runs only barriers, one at a time, so torch's two workers are safe.
        _joined.append(dist.ProcessGroupGloo(store, rank_id, rank_num, dist.default_pg_timeout))
    else:
        with one_gloo_worker():
            dist.init_process_group("gloo", store=store, rank=rank_id, world_size=rank_num)
        _joined.append(dist.group.WORLD)


def gloo_barrier() -> None:
    if not _joined:
        raise RuntimeError(at_user_line("Call gloo_init_parallel_env first."))
    _joined[0].barrier().wait()


def gloo_release() -> None:
    if _joined and _joined.pop() is dist.group.WORLD:
        ranks.release()
