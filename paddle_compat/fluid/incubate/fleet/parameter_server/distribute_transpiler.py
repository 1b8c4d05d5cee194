"""The parameter-server fleet of 1.x, on that of 2.x."""

from typing import Any

from ....._core.namespace import lazy_names as _lazy_names
from ....._graph.program import Program, default_startup_program
from .....distributed import fleet as current
from .....distributed.fleet.servers.optimizer import SharedOptimizer
from .....static.compiler import BuildStrategy, ExecutionStrategy
from ....distribute_transpiler import DistributeTranspilerConfig, check_config

__all__ = ["DistributedTranspiler", "StrategyFactory", "TranspilerOptimizer", "fleet"]
# `distributed_strategy` is one of Paddle's modules below this one, so this has to pass for a package.
__path__: list[str] = []


class DistributedStrategy:
    """Each kind of 1.x strategy gives the same synchronous job."""

    def __init__(self) -> None:
        self._program_config = DistributeTranspilerConfig()
        self._build_strategy, self._execute_strategy = BuildStrategy(), ExecutionStrategy()

    def get_program_config(self) -> DistributeTranspilerConfig:
        return self._program_config

    def get_build_strategy(self) -> BuildStrategy:
        return self._build_strategy

    def get_execute_strategy(self) -> ExecutionStrategy:
        return self._execute_strategy


class StrategyFactory:
    create_sync_strategy = create_half_async_strategy = create_async_strategy = DistributedStrategy

    @staticmethod
    def create_geo_strategy(update_frequency: int = 100) -> DistributedStrategy:
        return DistributedStrategy()


class TranspilerOptimizer(SharedOptimizer):
    def __init__(self, optimizer: Any, strategy: Any = None) -> None:
        check_config(strategy.get_program_config() if isinstance(strategy, DistributedStrategy) else strategy)
        super().__init__(optimizer, current.DistributedStrategy())

    def minimize(  # type: ignore[override]
        self,
        loss: Any,
        scopes: Any = None,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        """Also sets `fleet.main_program` and `fleet.startup_program`."""
        result = super().minimize(loss, startup_program, parameter_list, no_grad_set)
        fleet.main_program = fleet._origin_program = self.program
        fleet.startup_program = startup_program or default_startup_program()
        return result


class DistributedTranspiler(current.Fleet):
    main_program: Program | None = None
    startup_program: Program | None = None
    _origin_program: Program | None = None

    def distributed_optimizer(self, optimizer: Any, strategy: Any = None) -> TranspilerOptimizer:
        self._optimizer = TranspilerOptimizer(optimizer, strategy)
        return self._optimizer

    def init_server(self, model_dir: str | None = None) -> None:
        super().init_server(model_dir)

    def split_files(self, files: list[str]) -> list[str]:
        return self.util.get_file_shard(files)


fleet = DistributedTranspiler()

__getattr__ = _lazy_names(__name__)
