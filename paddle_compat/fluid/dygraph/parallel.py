"""Data parallel as Paddle 1.x spelt it."""

from dataclasses import dataclass, field

from ...distributed import DataParallel, ParallelEnv, init_parallel_env
from ...distributed.data_parallel import sync_params_buffers

__all__ = ["DataParallel", "Env", "ParallelEnv", "ParallelStrategy", "prepare_context", "sync_params_buffers"]

Env = ParallelEnv


@dataclass
class ParallelStrategy:
    nranks: int = 1
    local_rank: int = 0
    trainer_endpoints: list[str] = field(default_factory=list)
    current_endpoint: str = ""


def prepare_context(strategy: ParallelStrategy | None = None) -> ParallelStrategy | None:
    """Join the other ranks, and describe the job. With one rank, returns None."""
    env = ParallelEnv()
    if strategy is not None and (strategy.nranks, strategy.local_rank) != (env.nranks, env.rank):
        raise ValueError(
            f"strategy disagrees with the environment, where this is rank {env.rank} of {env.nranks}."
        )
    if env.nranks < 2:
        return None
    init_parallel_env()
    return strategy or ParallelStrategy(env.nranks, env.rank, env.trainer_endpoints, env.current_endpoint)
