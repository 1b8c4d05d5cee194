"""The optimizers that only 1.x has."""

from collections.abc import Iterable
from typing import Any

from ..._core.state import state
from ...optimizer import lars
from ...optimizer.base import Accumulator
from .base import Optimizer

__all__ = [
    "DecayedAdagrad",
    "DecayedAdagradOptimizer",
    "Dpsgd",
    "DpsgdOptimizer",
    "Ftrl",
    "FtrlOptimizer",
    "LarsMomentum",
    "LarsMomentumOptimizer",
]

Parameters = Iterable[Any] | None


class LarsMomentumOptimizer(lars.LarsMomentum, Optimizer):
    pass


class DecayedAdagradOptimizer(Optimizer):
    """Adagrad with a running mean of squared gradients."""

    type = "decayed_adagrad"
    _moment_acc_str = "moment"

    def __init__(
        self,
        learning_rate: Any,
        decay: float = 0.95,
        epsilon: float = 1e-06,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name=name)
        self._decay, self._epsilon = decay, epsilon

    def _state(self) -> dict[str, Accumulator]:
        return {"Moment": Accumulator(self._moment_acc_str)}

    def _attrs(self) -> dict[str, Any]:
        return {"decay": self._decay, "epsilon": self._epsilon}


class FtrlOptimizer(Optimizer):
    """Follow the regularized leader."""

    type = "ftrl"
    _squared_acc_str, _linear_acc_str = "squared", "linear"

    def __init__(
        self,
        learning_rate: Any,
        l1: float = 0.0,
        l2: float = 0.0,
        lr_power: float = -0.5,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name=name)
        self._l1, self._l2, self._lr_power = l1, l2, lr_power

    def _state(self) -> dict[str, Accumulator]:
        return {
            "SquaredAccumulator": Accumulator(self._squared_acc_str),
            "LinearAccumulator": Accumulator(self._linear_acc_str),
        }

    def _attrs(self) -> dict[str, Any]:
        l2 = self._l1 if state.level.ftrl_l2_is_l1 else self._l2
        return {"l1": self._l1, "l2": l2, "lr_power": self._lr_power}


class DpsgdOptimizer(Optimizer):
    """Descent with clipped, noisy gradients."""

    type = "dpsgd"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        clip: float = 0.9,
        batch_size: float = 0.999,
        sigma: float = 1e-08,
        parameter_list: Parameters = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list)
        self._clip, self._batch_size, self._sigma, self._seed = clip, batch_size, sigma, None

    def _attrs(self) -> dict[str, Any]:
        return {
            "clip": self._clip,
            "batch_size": self._batch_size,
            "sigma": self._sigma,
            "seed": self._seed or 0,
        }


LarsMomentum = LarsMomentumOptimizer
DecayedAdagrad = DecayedAdagradOptimizer
Ftrl = FtrlOptimizer
Dpsgd = DpsgdOptimizer
