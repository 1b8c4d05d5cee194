"""The Fleet object, whose methods are the functions of `paddle.distributed.fleet`."""

from typing import Any

import torch.distributed as dist

from ..._core import ranks
from ..._core.checks import check_type
from ..._core.errors import at_user_line
from ..._core.state import state
from .role_maker import PaddleCloudRoleMaker, RoleMakerBase
from .static_optimizer import StaticOptimizer
from .strategy import DistributedStrategy


class Fleet:
    def __init__(self) -> None:
        self._role_maker: RoleMakerBase | None = None
        self._user_defined_strategy = DistributedStrategy()
        self._optimizer: Any = None

    def init(
        self,
        role_maker: RoleMakerBase | None = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: str | int = "INFO",
    ) -> "Fleet":
        """Say who this process is. It joins the other ranks at its first collective."""
        check_type(role_maker, "role_maker", (RoleMakerBase, type(None)))
        check_type(is_collective, "is_collective", bool)
        check_type(strategy, "strategy", (DistributedStrategy, type(None)))
        role = role_maker or PaddleCloudRoleMaker(is_collective)
        role._generate_role()
        self._role_maker, self._user_defined_strategy = role, strategy or DistributedStrategy()
        return self

    @property
    def _role(self) -> RoleMakerBase:
        if self._role_maker is None:
            raise ValueError(at_user_line("Call fleet.init first."))
        return self._role_maker

    def worker_index(self) -> int:
        return self._role._worker_index()

    def worker_num(self) -> int:
        return self._role._worker_num()

    def is_first_worker(self) -> bool:
        return self._role._is_first_worker()

    def is_worker(self) -> bool:
        return self._role._is_worker()

    def is_server(self) -> bool:
        return self._role._is_server()

    def worker_endpoints(self, to_string: bool = False) -> Any:
        endpoints = self._role._get_trainer_endpoints()
        return ",".join(endpoints) if to_string else endpoints

    def barrier_worker(self) -> None:
        if self.worker_num() > 1:
            dist.barrier(ranks.process_group(0))

    def distributed_optimizer(self, optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
        """An optimizer whose `minimize` applies the strategy: this one, or else the one given to `init`."""
        self.worker_num()
        check_type(strategy, "strategy", (DistributedStrategy, type(None)))
        if not state.static:
            raise NotImplementedError(at_user_line("fleet.distributed_optimizer supports static mode only."))
        self._user_defined_strategy = strategy or self._user_defined_strategy
        self._optimizer = StaticOptimizer(optimizer, self._user_defined_strategy)
        return self._optimizer

    def minimize(self, *args: Any, **kwargs: Any) -> Any:
        if self._optimizer is None:
            raise ValueError(at_user_line("Call fleet.distributed_optimizer first."))
        return self._optimizer.minimize(*args, **kwargs)


fleet = Fleet()
