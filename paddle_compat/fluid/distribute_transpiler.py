"""The 1.x way to make a parameter-server job of a finished program."""

from typing import Any

from .._core.errors import at_user_line
from .._graph.program import Program, default_main_program
from .._graph.scope import Scope
from ..distributed.fleet.servers.meeting import Member
from ..distributed.fleet.servers.worker import become_worker

__all__ = ["DistributeTranspiler", "DistributeTranspilerConfig", "HashName", "RoundRobin"]


class _Placement:
    """Deals variables out to servers. Servers hold none here, so a config's choice of these changes nothing."""

    def __init__(self, pserver_endpoints: list[str]) -> None:
        self.eps, self._step = pserver_endpoints, 0

    def reset(self) -> None:
        self._step = 0


class RoundRobin(_Placement):
    def dispatch(self, varlist: list[Any]) -> list[str]:
        self._step += len(varlist)
        return [self.eps[i % len(self.eps)] for i in range(self._step - len(varlist), self._step)]


class HashName(_Placement):
    def dispatch(self, varlist: list[Any]) -> list[str]:
        return [self.eps[hash(var.name) % len(self.eps)] for var in varlist]


class DistributeTranspilerConfig:
    """Only `mode` and `enable_dc_asgd` are read. The others tune servers, or choose how they would update."""

    mode, enable_dc_asgd = "pserver", False
    slice_var_up = wait_port = sync_mode = True
    print_log = runtime_split_send_recv = half_async = completely_not_async = geo_sgd_mode = False
    split_method = collective_mode = None
    min_block_size, geo_sgd_need_push_nums = 8192, 100
    nccl_comm_num, use_hierarchical_allreduce, hierarchical_allreduce_inter_nranks = 1, False, 0


def check_config(config: DistributeTranspilerConfig | None) -> None:
    if config is not None and (config.mode != "pserver" or config.enable_dc_asgd):
        option = "enable_dc_asgd" if config.enable_dc_asgd else f"mode={config.mode!r}"
        raise NotImplementedError(
            at_user_line(f"DistributeTranspiler does not support {option}. For collective jobs, use fleet.")
        )


class DistributeTranspiler:
    def __init__(self, config: DistributeTranspilerConfig | None = None) -> None:
        self.config = config or DistributeTranspilerConfig()
        self.origin_program: Program | None = None

    def transpile(
        self,
        trainer_id: int,
        program: Program | None = None,
        pservers: str = "127.0.0.1:6174",
        trainers: int = 1,
        sync_mode: bool = True,
        startup_program: Program | None = None,
        current_endpoint: str = "127.0.0.1:6174",
    ) -> None:
        """Only the call after this one tells whether the process is a server or a worker."""
        check_config(self.config)
        self.origin_program = program = program or default_main_program()
        self.trainer_id, self.trainer_num, self.pserver_endpoints = trainer_id, trainers, pservers.split(",")
        self._is_shared = False

        def check_shared(scope: Scope) -> None:
            if not self._is_shared:
                raise RuntimeError(at_user_line("A worker must call get_trainer_program before it trains."))

        program._before_run.append(check_shared)

    def _program(self) -> Program:
        if self.origin_program is None:
            raise RuntimeError(at_user_line("Call transpile first."))
        return self.origin_program

    def get_trainer_program(self, wait_port: bool = True) -> Program:
        program = self._program()
        if not self._is_shared:
            become_worker(Member(self.pserver_endpoints, self.trainer_num, False, self.trainer_id)).share(
                program
            )
            self._is_shared = True
        return program

    def get_pserver_program(self, endpoint: str) -> Program:
        """Running it waits for the workers to end."""
        parameters = self._program().all_parameters()
        if endpoint not in self.pserver_endpoints:
            raise ValueError(at_user_line(f"{endpoint!r} is not one of pservers, {self.pserver_endpoints}."))
        member = Member(
            self.pserver_endpoints, self.trainer_num, True, self.pserver_endpoints.index(endpoint)
        )

        def serve(scope: Scope) -> None:
            if any(scope.load(parameter.name) is not None for parameter in parameters):
                raise NotImplementedError(
                    at_user_line(
                        "Values on a server would not reach the workers. Load them on the first worker."
                    )
                )
            member.serve()

        program = Program()
        for parameter in parameters:
            parameter._copy_to(program.global_block())
        program._before_run.append(serve)
        return program

    def get_startup_program(
        self, endpoint: str, pserver_program: Program | None = None, startup_program: Program | None = None
    ) -> Program:
        """A server holds no values, so it is empty."""
        return Program()

    def get_pserver_programs(self, endpoint: str) -> tuple[Program, Program]:
        return self.get_pserver_program(endpoint), self.get_startup_program(endpoint)
