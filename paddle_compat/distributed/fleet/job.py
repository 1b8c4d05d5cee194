"""The Fleet object, whose methods are the functions of `paddle.distributed.fleet`."""

import os
from contextlib import suppress
from typing import Any, NoReturn

from ..._core import ranks
from ..._core.checks import check_type
from ..._core.errors import at_user_line
from ..._core.state import state
from ...amp.grad_scaler import any_rank
from ..communication import barrier
from .grid import static_topology
from .host_collectives import UtilBase
from .random_streams import model_parallel_random_seed
from .role_maker import PaddleCloudRoleMaker, RoleMakerBase
from .static_optimizer import StaticOptimizer
from .strategy import DistributedStrategy
from .topology import AXES, HybridCommunicateGroup, topology_of

_SWITCH_OF = {"pp": "pipeline", "sharding": "sharding", "mp": "tensor_parallel"}


class NoParameterServers(NotImplementedError, ValueError):
    """Paddle raises ValueError for a parameter-server call in a collective job."""


class Fleet:
    util = UtilBase()
    #: Absent until there are groups, which is how toolkits tell a hybrid job.
    _hcg: HybridCommunicateGroup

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
        """Say who this process is. In static mode, it joins the other ranks only at its first collective."""
        check_type(role_maker, "role_maker", (RoleMakerBase, type(None)))
        check_type(is_collective, "is_collective", bool)
        check_type(strategy, "strategy", (DistributedStrategy, type(None)))
        role = role_maker or PaddleCloudRoleMaker(is_collective)
        role._generate_role()
        self._role_maker, self._user_defined_strategy = role, strategy or DistributedStrategy()
        vars(self).pop("_hcg", None)
        if state.static:
            with suppress(ValueError):  # The strategy may change before `minimize`, which checks its degrees.
                self.get_hybrid_communicate_group()
        else:
            hcg = self.get_hybrid_communicate_group()
            if self.worker_num() > 1:
                ranks.connect()
            if hcg.get_model_parallel_world_size() > 1:
                seed = self._user_defined_strategy.tensor_parallel_configs["tensor_init_seed"]
                model_parallel_random_seed(None if seed == -1 else seed)
        return self

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        if not hasattr(self, "_hcg"):
            strategy = self._user_defined_strategy
            if state.static and (strategy.sharding or strategy.tensor_parallel):
                topology = static_topology(strategy)
            else:
                topology = topology_of(strategy.hybrid_configs, self.worker_num())
            self._hcg = HybridCommunicateGroup(topology)
        return self._hcg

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
            barrier()

    def local_rank(self) -> int:
        return int(os.environ.get("PADDLE_RANK_IN_NODE") or os.environ.get("LOCAL_RANK") or 0)

    def init_worker(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NoParameterServers(
            at_user_line("This call is for parameter-server mode, which is not supported.")
        )

    stop_worker = init_server = run_server = init_worker

    def _final_strategy(self) -> DistributedStrategy:
        return self._user_defined_strategy

    def _check_mode(self) -> None:
        """Each mode has its own way to ask for a strategy."""
        strategy = self._user_defined_strategy
        wide = [axis for axis in AXES if axis != "dp" and strategy.hybrid_configs[f"{axis}_degree"] > 1]
        if state.static:
            refused = [f"{axis}_degree" for axis in wide]
        else:
            implied = {"amp", *(_SWITCH_OF.get(axis) for axis in wide)}
            refused = [name for name in strategy._switched_on() if name not in implied]
        if refused:
            mode = "static" if state.static else "dygraph"
            raise NotImplementedError(
                at_user_line(f"In {mode} mode, fleet does not support {', '.join(refused)}.")
            )

    def distributed_model(self, model: Any) -> Any:
        """The model in the wrapper for the job's kind of parallelism, or with one rank the model itself."""
        from .model import wrapped_model

        self._check_mode()
        if self.worker_num() == 1:
            return model
        return wrapped_model(model, self.get_hybrid_communicate_group(), self._user_defined_strategy)

    def distributed_scaler(self, scaler: Any) -> Any:
        """Makes every rank skip an update if one overflowed."""
        scaler.reduce_found_inf = any_rank
        return scaler

    def distributed_optimizer(self, optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
        """An optimizer whose `minimize` applies the strategy: this one, or else the one given to `init`."""
        if self._role_maker is None and not state.static and ranks.world_size() == 1:
            self.init(is_collective=True)  # As in Paddle, one dygraph process needs no call.
        self.worker_num()
        check_type(strategy, "strategy", (DistributedStrategy, type(None)))
        self._user_defined_strategy = strategy or self._user_defined_strategy
        self._check_mode()
        if state.static:
            optimizer = StaticOptimizer(optimizer, self._user_defined_strategy)
        elif self.worker_num() > 1:
            from .meta_parallel.hybrid_optimizer import HybridParallelOptimizer

            hcg = self.get_hybrid_communicate_group()
            optimizer = HybridParallelOptimizer(optimizer, hcg, self._user_defined_strategy)
        self._optimizer = optimizer
        return self._optimizer

    def minimize(self, *args: Any, **kwargs: Any) -> Any:
        if self._optimizer is None:
            raise ValueError(at_user_line("Call fleet.distributed_optimizer first."))
        return self._optimizer.minimize(*args, **kwargs)


fleet = Fleet()
