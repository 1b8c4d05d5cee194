"""This process's rank, and joining the job."""

import os
from typing import Any

from .._core import ranks
from .._core.place import current_place
from .communication import Group, is_initialized

__all__ = ["ParallelEnv", "get_rank", "get_world_size", "init_parallel_env"]


def get_rank(group: Any = None) -> int:
    return ranks.rank() if group is None else group.rank


def get_world_size(group: Any = None) -> int:
    return ranks.world_size() if group is None else group.world_size


class ParallelEnv:
    def __init__(self) -> None:
        self.rank = self.local_rank = ranks.rank()
        self.world_size = self.nranks = ranks.world_size()
        self.device_id = self.dev_id = current_place().index
        self.device_type = "gpu" if current_place().is_gpu_place() else "cpu"
        self.trainer_endpoints = ranks.endpoints()
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")


def init_parallel_env() -> Group | None:
    """Join the other ranks now, and not at the first collective. Returns the group of all, if there are several."""
    if ranks.world_size() == 1:
        return None
    ranks.connect()
    return Group(0)


def _is_parallel_ctx_initialized() -> bool:
    return is_initialized()
