"""Gradient descent, plain and with momentum."""

from collections.abc import Iterable
from typing import Any

from ..nn.clip import ClipGradBase
from ..regularizer import L2Decay
from .base import Accumulator, Optimizer, Pairs, check_not_negative
from .lr import LRScheduler

__all__ = ["SGD", "Momentum"]


class SGD(Optimizer):
    """`param -= rate * grad`."""

    type = "sgd"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise ValueError("learning_rate must be given.")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision


class Momentum(Optimizer):
    """`velocity = momentum * velocity + grad`, then `param -= rate * velocity`."""

    type = "momentum"
    _velocity_acc_str = "velocity"
    _momentum: float
    _use_nesterov: bool
    _rescale_grad: float

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Iterable[Any] | None = None,
        use_nesterov: bool = False,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise ValueError("learning_rate must be given.")
        check_not_negative(momentum=momentum)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision
        self._set_options(momentum=momentum, use_nesterov=bool(use_nesterov), rescale_grad=rescale_grad)

    def _state(self) -> dict[str, Accumulator]:
        return {"Velocity": Accumulator(self._velocity_acc_str)}

    def _regularizer_of(self, param: Any, regularization: Any) -> Any:
        """The op applies L2 decay itself, after it has rescaled the gradient."""
        regularizer = getattr(param, "regularizer", None) or regularization
        return None if isinstance(regularizer, L2Decay) else regularizer

    def _attrs(self) -> dict[str, Any]:
        return {"mu": self._momentum, "use_nesterov": self._use_nesterov, "rescale_grad": self._rescale_grad}

    def _attrs_may_differ(self, pairs: Pairs) -> bool:
        return any(getattr(param, "regularizer", None) for param, _ in pairs)

    def _own_attrs(self, param: Any) -> dict[str, Any]:
        regularizer = getattr(param, "regularizer", None) or self.regularization
        if isinstance(regularizer, L2Decay):
            return {"regularization_method": "l2_decay", "regularization_coeff": regularizer._coeff}
        return {"regularization_method": "", "regularization_coeff": 0.0}
