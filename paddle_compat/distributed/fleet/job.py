"""The Fleet object, whose methods are the functions of `paddle.distributed.fleet`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..._core import ranks
from ..._core.checks import check_choice, check_type
from ..._core.errors import at_user_line
from ..._core.state import state
from ..._formats.files import together, writing
from ..._formats.program_writer import serialize
from ..._graph.program import Program, default_main_program
from ..._graph.scope import global_scope
from ...amp.grad_scaler import any_rank
from ...static.inference_models import normalized
from ...static.variable_io import load_persistables, save_persistables
from ..communication import barrier
from .grid import static_topology
from .host_collectives import UtilBase
from .random_streams import model_parallel_random_seed
from .role_maker import PaddleCloudRoleMaker, RoleMakerBase
from .servers.meeting import Member
from .servers.optimizer import SERVER_SWITCHES, SharedOptimizer
from .servers.worker import become_worker, current_worker
from .static_optimizer import StaticOptimizer
from .strategy import DistributedStrategy
from .topology import AXES, HybridCommunicateGroup, topology_of

_SWITCH_OF = {"pp": "pipeline", "sharding": "sharding", "mp": "tensor_parallel"}


class Fleet:
    util = UtilBase()
    #: Absent until there are groups, which is how toolkits tell a hybrid job.
    _hcg: HybridCommunicateGroup

    def __init__(self) -> None:
        self._role_maker: RoleMakerBase | None = None
        self._user_defined_strategy = DistributedStrategy()
        self._optimizer: Any = None
        self._warm_start = ""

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
        UtilBase.member = role._member
        if role._member:
            if not role._member.is_server:
                become_worker(role._member)
        elif state.static:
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

    def server_num(self) -> int:
        return self._role._server_num()

    def server_index(self) -> int:
        return self._role._server_index()

    def server_endpoints(self, to_string: bool = False) -> Any:
        endpoints = self._role._get_pserver_endpoints()
        return ",".join(endpoints) if to_string else endpoints

    def barrier_worker(self) -> None:
        if self._role._member:
            self.util.barrier()
        elif self.worker_num() > 1:
            barrier()

    def local_rank(self) -> int:
        return int(os.environ.get("PADDLE_RANK_IN_NODE") or os.environ.get("LOCAL_RANK") or 0)

    def _member(self) -> Member | None:
        """None for a parameter-server program that runs alone."""
        if self._role._is_collective:
            raise ValueError(
                at_user_line("This call is for a parameter-server job, and this one is collective.")
            )
        return self._role._member

    def init_worker(self, scopes: Any = None) -> None:
        if self._member() and (worker := current_worker()):
            worker.start(scopes[0] if scopes else global_scope())

    def stop_worker(self) -> None:
        """Wait until every worker has stopped."""
        if self._member() and (worker := current_worker()):
            worker.stop()

    def init_server(self, dirname: str | None = None) -> None:
        """The workers start from what was saved in `dirname`, which the first of them must see."""
        if self._member() and dirname and not os.path.isdir(dirname):
            raise ValueError(at_user_line(f"There is no folder {dirname!r} to start from."))
        self._warm_start = dirname or ""

    def run_server(self) -> None:
        if member := self._member():
            if not member.is_server:
                raise ValueError(at_user_line("run_server is for a server, and this process is a worker."))
            member.serve(self._warm_start)

    def _saved_program(self, main_program: Any) -> Program:
        program = main_program or getattr(self._optimizer, "program", None) or default_main_program()
        return getattr(program, "_program", program)

    def save_persistables(self, executor: Any, dirname: str, main_program: Any = None, mode: int = 0) -> None:
        """The first worker writes a file for each variable, with whole tables."""
        check_choice(mode, "mode", (0,))
        if self.is_first_worker() or self._saved_program(main_program)._own_share:
            save_persistables(executor, dirname, self._saved_program(main_program))

    def save_inference_model(
        self,
        executor: Any,
        dirname: str,
        feeded_var_names: Sequence[str],
        target_vars: Any,
        main_program: Any = None,
        export_for_deployment: bool = True,
        mode: int = 0,
    ) -> None:
        """The first worker writes `__model__`, and a file for each variable."""
        check_choice(mode, "mode", (0,))
        if self.is_first_worker():
            targets = [
                var.name for var in (target_vars if isinstance(target_vars, list | tuple) else [target_vars])
            ]
            program = normalized(self._saved_program(main_program), feeded_var_names, targets)
            with together():
                save_persistables(executor, dirname, program)
                with writing(os.path.join(dirname, "__model__")) as file:
                    file.write(serialize(program))

    def save(self, dirname: str, feed: Sequence[Any] = (), fetch: Sequence[Any] = (), mode: int = 0) -> None:
        """An inference model if `fetch` is given, and otherwise every persistable variable."""
        if not fetch:
            return self.save_persistables(None, dirname, mode=mode)
        block = self._saved_program(None).global_block()
        feeds, targets = ([block.var(getattr(x, "name", x)) for x in given] for given in (feed, fetch))
        self.save_inference_model(None, dirname, [var.name for var in feeds], targets, mode=mode)

    def load_model(self, path: str, mode: int = 0) -> None:
        """Give the job the values that `save_persistables` or `save_inference_model` wrote."""
        check_choice(mode, "mode", (0,))
        if self._member() is None:
            load_persistables(None, path, self._saved_program(None))
        elif worker := current_worker():
            worker.load(path)
            worker.start(worker.scope)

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
        switches = set(self._user_defined_strategy._switched_on())
        is_alone = not self._role._is_collective and self.worker_num() == 1
        if self._role._member or (is_alone and switches.intersection(SERVER_SWITCHES)):
            self._optimizer = SharedOptimizer(optimizer, self._user_defined_strategy)
            return self._optimizer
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
