"""Averages of the parameters, with 1.x's arguments."""

from typing import Any

from ..._graph.program import default_main_program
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
