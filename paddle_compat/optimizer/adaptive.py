"""Optimizers that scale each element's step by the history of its gradient."""

from collections.abc import Iterable
from typing import Any

from .._core.state import state
from .._core.tensor import Tensor
from ..nn.clip import ClipGradBase, Pairs
from .base import Accumulator, Optimizer, check_not_negative
from .lr import LRScheduler

__all__ = ["ASGD", "Adadelta", "Adagrad", "RMSProp", "Rprop"]


class Adagrad(Optimizer):
    """Divides by the root of the sum of all squared gradients."""

    type = "adagrad"
    _moment_acc_str = "moment"
    _epsilon: float
    _initial_accumulator_value: float

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-06,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        assert learning_rate is not None and epsilon is not None, "learning_rate and epsilon must be given."
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(epsilon=epsilon, initial_accumulator_value=initial_accumulator_value)

    def _state(self) -> dict[str, Accumulator]:
        return {"Moment": Accumulator(self._moment_acc_str, self._initial_accumulator_value)}

    def _attrs(self) -> dict[str, Any]:
        return {"epsilon": self._epsilon}


class Adadelta(Optimizer):
    """Scales the gradient by the ratio of recent steps to recent gradients."""

    type = "adadelta"
    _epsilon: float
    _rho: float

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise ValueError("learning_rate must be given.")
        check_not_negative(epsilon=epsilon, rho=rho)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._uses_rate = state.level.adadelta_uses_learning_rate
        self._set_options(epsilon=epsilon, rho=rho)

    def _state(self) -> dict[str, Accumulator]:
        return {
            "AvgSquaredGrad": Accumulator("_avg_squared_grad"),
            "AvgSquaredUpdate": Accumulator("_avg_squared_update"),
        }

    def _inputs(self, pairs: Pairs) -> dict[str, list[Any]]:
        inputs = super()._inputs(pairs)
        if not self._uses_rate:
            del inputs["LearningRate"]
        return inputs

    def _attrs(self) -> dict[str, Any]:
        return {"epsilon": self._epsilon, "rho": self._rho, "step_counts_itself": not self._uses_rate}


class RMSProp(Optimizer):
    """Divides by the root of a running mean of squared gradients. `epsilon` is inside the root."""

    type = "rmsprop"
    _epsilon: float
    _rho: float
    _momentum: float
    _centered: bool

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise ValueError("learning_rate must be given.")
        check_not_negative(rho=rho, epsilon=epsilon, momentum=momentum)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(rho=rho, epsilon=epsilon, momentum=momentum, centered=centered)

    def _state(self) -> dict[str, Accumulator]:
        names = {"Moment": "momentum", "MeanSquare": "mean_square", "MeanGrad": "mean_grad"}
        return {slot: Accumulator(name) for slot, name in names.items()}

    def _attrs(self) -> dict[str, Any]:
        return {
            "epsilon": self._epsilon,
            "decay": self._rho,
            "momentum": self._momentum,
            "centered": self._centered,
        }


class Rprop(Optimizer):
    """Each element has its own step size, which grows while its gradient keeps its sign."""

    type = "rprop"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        learning_rate_range: tuple[float, float] = (1e-05, 50),
        parameters: Iterable[Any] | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        check_not_negative(learning_rate=learning_rate)
        if not 0 < learning_rate_range[0] <= learning_rate <= learning_rate_range[1]:  # type: ignore[operator]
            raise ValueError(
                f"learning_rate must be inside learning_rate_range {learning_rate_range}, above 0."
            )
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"etas must be a factor in (0, 1) and one over 1, not {etas}.")
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._multi_precision, self._learning_rate_range, self._etas = (
            multi_precision,
            learning_rate_range,
            etas,
        )

    def _state(self) -> dict[str, Accumulator]:
        return {"Prev": Accumulator("prevs"), "LearningRate": Accumulator("learning_rates", self.get_lr())}

    def _attrs(self) -> dict[str, Any]:
        return {"learning_rate_range": self._learning_rate_range, "etas": self._etas}


class ASGD(Optimizer):
    """Descends along the mean of the last `batch_num` gradients."""

    type = "asgd"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None or batch_num is None or batch_num <= 0:
            raise ValueError("learning_rate must be given, and batch_num must be more than 0.")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision, self._n = multi_precision, batch_num

    def _new_slots(self, owner: Tensor) -> dict[str, Tensor]:
        return {
            "D": self._add_accumulator("d", owner),
            "Y": self._add_accumulator("y", owner, shape=[self._n, *owner.shape]),
            "M": self._add_accumulator("m", owner, "int64", shape=[1], device="cpu"),
        }
