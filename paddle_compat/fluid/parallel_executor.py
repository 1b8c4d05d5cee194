"""ParallelExecutor, which is an Executor with one data-parallel CompiledProgram."""

from typing import Any

from .._core.checks import check_type
from .._executor.executor import Executor
from .._graph.program import Program, default_main_program
from .._graph.scope import Scope, global_scope
from ..static import BuildStrategy, CompiledProgram, ExecutionStrategy, cpu_places, cuda_places

__all__ = ["BuildStrategy", "ExecutionStrategy", "ParallelExecutor"]


class ParallelExecutor:
    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Program | None = None,
        share_vars_from: "ParallelExecutor | None" = None,
        exec_strategy: ExecutionStrategy | None = None,
        build_strategy: BuildStrategy | None = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Scope | None = None,
    ) -> None:
        check_type(share_vars_from, "share_vars_from", (ParallelExecutor, type(None)))
        if num_trainers != 1:
            raise NotImplementedError(
                "num_trainers must be 1. Use paddle.distributed.fleet for several processes."
            )
        self._places = cuda_places() if use_cuda else cpu_places()
        self._scope: Scope = share_vars_from._scope if share_vars_from else scope or global_scope()
        program = CompiledProgram(main_program or default_main_program())
        self._compiled_program = program.with_data_parallel(
            loss_name, build_strategy, exec_strategy, None, self._places
        )
        self._exe = Executor(self._places[0])

    def run(
        self, fetch_list: Any, feed: Any = None, feed_dict: Any = None, return_numpy: bool = True
    ) -> list[Any]:
        feed = feed_dict if feed is None else feed
        return self._exe.run(
            self._compiled_program, feed, fetch_list, scope=self._scope, return_numpy=return_numpy
        )

    @property
    def device_count(self) -> int:
        return len(self._places)

    def drop_local_exe_scopes(self) -> None:
        """Frees Paddle's temporaries. Ours are freed after their last use."""
