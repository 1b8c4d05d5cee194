"""LARS, which fleet's strategy and `fluid.optimizer` offer."""

from collections.abc import Iterable, Sequence
from typing import Any

from .base import Accumulator, Optimizer


class LarsMomentum(Optimizer):
    """Momentum, with each parameter's rate scaled by the ratio of its norm to its gradient's."""

    type = "lars_momentum"
    _velocity_acc_str = "velocity"

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        lars_coeff: float = 0.001,
        lars_weight_decay: float = 0.0005,
        parameter_list: Iterable[Any] | None = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        exclude_from_weight_decay: Sequence[str] | None = None,
        epsilon: float = 0,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
    ) -> None:
        Optimizer.__init__(self, learning_rate, parameter_list, regularization, grad_clip, name)
        self._momentum, self._lars_coeff, self._lars_weight_decay = momentum, lars_coeff, lars_weight_decay
        self._exclude_from_weight_decay, self._epsilon = exclude_from_weight_decay or [], epsilon
        self._multi_precision, self._rescale_grad = multi_precision, rescale_grad

    def _state(self) -> dict[str, Accumulator]:
        return {"Velocity": Accumulator(self._velocity_acc_str)}

    def _attrs(self) -> dict[str, Any]:
        return {
            "mu": self._momentum,
            "lars_coeff": float(self._lars_coeff),
            "epsilon": float(self._epsilon),
            "rescale_grad": float(self._rescale_grad),
        }

    def _own_attrs(self, param: Any) -> dict[str, Any]:
        excluded = any(part in param.name for part in self._exclude_from_weight_decay)
        return {"lars_weight_decay": (0.0 if excluded else float(self._lars_weight_decay),)}
