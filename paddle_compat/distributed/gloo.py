"""A barrier among CPU processes, apart from any job."""

import torch.distributed as dist

from .._core.errors import at_user_line
from .._core.ranks import prefer_loopback

__all__ = ["gloo_barrier", "gloo_init_parallel_env", "gloo_release"]

#: Once joined: the group, which is None for a process alone.
_joined: list[dist.ProcessGroupGloo | None] = []


def gloo_init_parallel_env(rank_id: int, rank_num: int, server_endpoint: str) -> None:
    """Wait for all `rank_num` processes. Rank 0 listens at `server_endpoint`, which is `HOST:PORT`."""
    host, _, port = server_endpoint.rpartition(":")
    if not host or not port.isdigit() or int(port) > 65535:
        raise ValueError(at_user_line(f"server_endpoint must be HOST:PORT, not {server_endpoint!r}."))
    if not 0 <= rank_id < rank_num:
        raise ValueError(at_user_line(f"rank_id must be from 0 to {rank_num - 1}, not {rank_id}."))
    gloo_release()
    prefer_loopback(host)
    store = dist.TCPStore(host, int(port), rank_num, rank_id == 0) if rank_num > 1 else None
    _joined.append(None if store is None else dist.ProcessGroupGloo(store, rank_id, rank_num))


def gloo_barrier() -> None:
    if not _joined:
        raise RuntimeError(at_user_line("Call gloo_init_parallel_env first."))
    if _joined[0] is not None:
        _joined[0].barrier().wait()


def gloo_release() -> None:
    _joined.clear()
