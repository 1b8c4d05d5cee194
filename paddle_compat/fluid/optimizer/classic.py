"""The 1.x optimizers that have a counterpart in 2.x."""

from collections.abc import Iterable
from typing import Any

from ... import optimizer
from ..._graph.updating import updating
from ...optimizer.base import Accumulator
from .base import Optimizer

__all__ = [
    "SGD",
    "Adadelta",
    "AdadeltaOptimizer",
    "Adagrad",
    "AdagradOptimizer",
    "Adam",
    "AdamOptimizer",
    "Adamax",
    "AdamaxOptimizer",
    "Lamb",
    "LambOptimizer",
    "Momentum",
    "MomentumOptimizer",
    "RMSProp",
    "RMSPropOptimizer",
    "SGDOptimizer",
]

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

    def _attrs(self) -> dict[str, Any]:
        return {"mu": self._momentum, "use_nesterov": self._use_nesterov}

    def _own_attrs(self, param: Any) -> dict[str, Any]:
        return {}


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
        self._use_global_beta_pow = use_global_beta_pow

    def _state(self) -> dict[str, Accumulator]:
        shared = self._use_global_beta_pow
        return {slot: x._replace(shared=shared and x.scalar) for slot, x in super()._state().items()}

    def _create_accumulators(self, block: Any, parameters: Any) -> None:
        """Shared powers exist from the first update on, even one that has no gradients."""
        for param in [] if parameters else self._parameters()[:1]:
            for x in self._state().values():
                if x.shared:
                    self._add_accumulator(
                        x.name, param, self._rate_dtype(), x.first, [1], device="cpu", shared=True
                    )
        super()._create_accumulators(block, parameters)

    def _attrs(self) -> dict[str, Any]:
        return super()._attrs() | {"use_global_beta_pow": self._use_global_beta_pow}

    def _finish_update(self, block: Any, parameters_and_grads: Any) -> None:
        if self._use_global_beta_pow and parameters_and_grads:
            slots = next(iter(self._slots.values()))
            with updating():
                self._scale_state(slots["Beta1Pow"], self._beta1)
                self._scale_state(slots["Beta2Pow"], self._beta2)


class AdagradOptimizer(Optimizer, optimizer.Adagrad):
    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        given = (
            learning_rate,
            epsilon,
            parameter_list,
            regularization,
            grad_clip,
            name,
            initial_accumulator_value,
        )
        optimizer.Adagrad.__init__(self, *given)


class AdamaxOptimizer(Optimizer, optimizer.Adamax):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-08,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        given = learning_rate, beta1, beta2, epsilon, parameter_list, regularization, grad_clip, name
        optimizer.Adamax.__init__(self, *given)


class AdadeltaOptimizer(Optimizer, optimizer.Adadelta):
    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        given = learning_rate, epsilon, rho, parameter_list, regularization, grad_clip, name
        optimizer.Adadelta.__init__(self, *given)
        self._uses_rate = False


class RMSPropOptimizer(Optimizer, optimizer.RMSProp):
    def __init__(
        self,
        learning_rate: Any,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        given = (
            learning_rate,
            rho,
            epsilon,
            momentum,
            centered,
            parameter_list,
            regularization,
            grad_clip,
            name,
        )
        optimizer.RMSProp.__init__(self, *given)


class LambOptimizer(Optimizer, optimizer.Lamb):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: float = 1e-06,
        parameter_list: Parameters = None,
        regularization: Any = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Any = None,
        name: str | None = None,
    ) -> None:
        given = learning_rate, lamb_weight_decay, beta1, beta2, epsilon, parameter_list, grad_clip
        optimizer.Lamb.__init__(self, *given, exclude_from_weight_decay_fn, always_adapt=True, name=name)
        self.regularization = regularization


SGD = SGDOptimizer
Momentum = MomentumOptimizer
Adam = AdamOptimizer
Adagrad = AdagradOptimizer
Adamax = AdamaxOptimizer
Adadelta = AdadeltaOptimizer
RMSProp = RMSPropOptimizer
Lamb = LambOptimizer
