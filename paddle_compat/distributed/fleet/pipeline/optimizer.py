"""A pipeline without a DistributedStrategy."""

from ....optimizer.wrappers import require_static
from ..static_optimizer import StaticOptimizer
from ..strategy import DistributedStrategy

__all__ = ["PipelineOptimizer"]


class PipelineOptimizer(StaticOptimizer):
    """Splits the program by `device_guard`, and runs each batch through it in `num_microbatches` parts."""

    def __init__(self, optimizer: object, num_microbatches: int = 1, start_cpu_core_id: int = 0) -> None:
        require_static("PipelineOptimizer")
        if not hasattr(optimizer, "apply_gradients"):
            raise ValueError(f"optimizer must be an Optimizer, not {type(optimizer).__name__}.")
        assert num_microbatches >= 1, "num_microbatches must be 1 or more."
        assert start_cpu_core_id >= 0, "start_cpu_core_id must be 0 or more."
        strategy = DistributedStrategy()
        strategy.pipeline, strategy.pipeline_configs = True, {"accumulate_steps": num_microbatches}
        super().__init__(optimizer, strategy)
