"""Averages of the parameters, with 1.x's arguments."""

from typing import Any

from ..._core.state import state
from ..._graph.program import default_main_program, default_startup_program
from ...optimizer import averaging
from ...optimizer.averaging import ExponentialMovingAverage
from ...optimizer.wrappers import require_static

__all__ = ["ExponentialMovingAverage", "LookaheadOptimizer", "ModelAverage"]


class ModelAverage(averaging.ModelAverage):
    def __init__(
        self,
        average_window_rate: float,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        regularization: Any = None,
        name: str | None = None,
    ) -> None:
        require_static("ModelAverage")
        everything = default_main_program().global_block().all_parameters()
        chosen = [param for param in everything if param.do_model_average is not False]
        super().__init__(average_window_rate, chosen, min_average_window, max_average_window, name)


class LookaheadOptimizer(averaging.LookAhead):
    def __init__(self, inner_optimizer: Any, alpha: float = 0.5, k: int = 5) -> None:
        require_static("LookaheadOptimizer")
        super().__init__(inner_optimizer, alpha, k)

    def _attrs(self) -> dict[str, Any]:
        return super()._attrs() | {"starts_before_step": state.level.lookahead_starts_before_step}

    def _create_accumulators(self, block: Any, parameters: Any) -> None:
        super()._create_accumulators(block, parameters)
        if state.level.lookahead_starts_before_step:
            for param in parameters:
                slow = self._get_accumulator("slow", param)
                default_startup_program().global_block().append_op(
                    "assign", {"X": param.name}, {"Out": slow.name}
                )
