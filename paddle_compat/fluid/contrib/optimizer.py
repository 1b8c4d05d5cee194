"""The Momentum of 2.x, as it first appeared, with 1.x's argument names."""

from collections.abc import Iterable
from typing import Any

from ... import optimizer
from ..optimizer import Optimizer

__all__ = ["Momentum"]


class Momentum(Optimizer, optimizer.Momentum):
    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        parameter_list: Iterable[Any] | None = None,
        use_nesterov: bool = False,
        regularization: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        name: str | None = None,
    ) -> None:
        given = learning_rate, momentum, parameter_list, use_nesterov, regularization, grad_clip
        optimizer.Momentum.__init__(self, *given, multi_precision, rescale_grad, name=name)
