"""The 1.x optimizers that have a counterpart in 2.x."""

from collections.abc import Iterable
from typing import Any

from ... import optimizer
from .base import Optimizer

__all__ = ["SGD", "Adam", "AdamOptimizer", "Momentum", "MomentumOptimizer", "SGDOptimizer"]

Parameters = Iterable[Any] | None


class SGDOptimizer(Optimizer, optimizer.SGD):
    def __init__(
        self,
        learning_rate: Any,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        optimizer.SGD.__init__(
            self, learning_rate, parameter_list, regularization, grad_clip, multi_precision, name
        )


class MomentumOptimizer(Optimizer, optimizer.Momentum):
    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        parameter_list: Parameters = None,
        use_nesterov: bool = False,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        given = learning_rate, momentum, parameter_list, use_nesterov, regularization, grad_clip
        optimizer.Momentum.__init__(self, *given, name=name)

    def _regularizer_of(self, param: Any, regularization: Any) -> Any:
        """Weight decay has ops of its own here."""
        return optimizer.Optimizer._regularizer_of(self, param, regularization)

    def _attrs(self, param: Any) -> dict[str, Any]:
        return {"mu": self._momentum, "use_nesterov": self._use_nesterov}


class AdamOptimizer(Optimizer, optimizer.Adam):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-08,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        lazy_mode: bool = False,
        use_global_beta_pow: bool = False,
        flatten_param_grads: bool = False,
        align_size: int = -1,
    ) -> None:
        given = learning_rate, beta1, beta2, epsilon, parameter_list, regularization, grad_clip, lazy_mode
        optimizer.Adam.__init__(self, *given, name=name)


SGD, Momentum, Adam = SGDOptimizer, MomentumOptimizer, AdamOptimizer
