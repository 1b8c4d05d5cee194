"""The collective fleet of 1.x, on that of 2.x."""

from typing import Any

from ...._core.errors import at_user_line
from ...._graph.program import Program, default_startup_program
from ....distributed import fleet as current
from ....distributed.fleet.static_optimizer import StaticOptimizer
from ....static.compiler import BuildStrategy, ExecutionStrategy
from ... import io

__all__ = ["Collective", "CollectiveOptimizer", "DistributedStrategy", "fleet"]


class DistributedStrategy(BuildStrategy):
    _DEFAULTS = BuildStrategy._DEFAULTS | {
        **dict.fromkeys(("use_local_sgd", "use_dist_fc", "forward_recompute", "use_amp"), False),
        **dict.fromkeys(("dist_fc_config", "collective_mode", "recompute_checkpoints", "exec_strategy")),
        "mode": "nccl2",
        "amp_loss_scaling": 2**15,
    }

    def __init__(self) -> None:
        super().__init__()
        self.recompute_checkpoints: list[Any] = []
        self.exec_strategy = ExecutionStrategy()


def _translated(old: DistributedStrategy) -> current.DistributedStrategy:
    refused = {
        "use_dist_fc": old.use_dist_fc,
        "async_mode": old.async_mode,
        "num_iteration_per_run": old.exec_strategy.num_iteration_per_run != 1,
        "gradient_scale_strategy": old.gradient_scale_strategy != old.GradientScaleStrategy.CoeffNumDevice,
    }
    if names := [name for name, is_set in refused.items() if is_set]:
        raise NotImplementedError(at_user_line(f"fleet does not support this {', '.join(names)}."))
    if old.forward_recompute and not old.recompute_checkpoints:
        raise ValueError(at_user_line("forward_recompute needs recompute_checkpoints."))
    new: Any = current.DistributedStrategy()
    new.build_strategy, new.sync_batch_norm = old, bool(old.sync_batch_norm)
    new.amp, new.amp_configs = bool(old.use_amp), {"init_loss_scaling": old.amp_loss_scaling}
    new.recompute, new.recompute_configs = (
        bool(old.forward_recompute),
        {"checkpoints": old.recompute_checkpoints},
    )
    new.localsgd = bool(old.use_local_sgd) or old.collective_mode == "local_sgd"
    return new


class CollectiveOptimizer(StaticOptimizer):
    def __init__(self, optimizer: Any, strategy: DistributedStrategy | None = None) -> None:
        super().__init__(optimizer, _translated(strategy or DistributedStrategy()))

    def minimize(self, loss: Any, startup_program: Program | None = None, *args: Any, **kwargs: Any) -> Any:
        """Also sets `fleet.main_program` and `fleet.startup_program`."""
        result = super().minimize(loss, startup_program, *args, **kwargs)
        fleet.main_program = fleet._origin_program = loss.block.program
        fleet.startup_program = startup_program or default_startup_program()
        return result


class Collective(current.Fleet):
    main_program: Program | None = None
    startup_program: Program | None = None
    _origin_program: Program | None = None

    def distributed_optimizer(self, optimizer: Any, strategy: Any = None) -> CollectiveOptimizer:
        self._optimizer = CollectiveOptimizer(optimizer, strategy)
        return self._optimizer

    def init_worker(self) -> None:  # type: ignore[override]
        """A collective job needs no start or stop, and 1.x scripts that serve both modes call these."""

    stop_worker = init_worker

    def split_files(self, files: list[str]) -> list[str]:
        return self.util.get_file_shard(files)

    def save_persistables(
        self, executor: Any, dirname: str, main_program: Any = None, filename: Any = None
    ) -> None:
        io.save_persistables(executor, dirname, main_program or self.main_program, filename)

    def save_inference_model(  # type: ignore[override]
        self,
        executor: Any,
        dirname: str,
        feeded_var_names: Any = None,
        target_vars: Any = None,
        main_program: Any = None,
        export_for_deployment: bool = True,
    ) -> None:
        program = main_program or self.main_program
        io.save_inference_model(
            dirname, feeded_var_names, target_vars, executor, program, None, None, export_for_deployment
        )


fleet = Collective()
