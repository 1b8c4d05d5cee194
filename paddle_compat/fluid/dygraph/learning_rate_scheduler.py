"""The schedules of 1.x. Most move on by themselves at each update. `fluid.layers` shares their formulas."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ...optimizer.lr import LRScheduler, ReduceOnPlateau
from ...optimizer.lr.decays import check_milestones, check_shrinks
from ...tensor import to_tensor

__all__ = [
    "CosineDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LambdaDecay",
    "LinearLrWarmup",
    "MultiStepDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceLROnPlateau",
    "StepDecay",
]

#: The functions that formulas use, for Python numbers. Static programs have their own.
_NUMBERS = SimpleNamespace(
    number=float,
    floor=math.floor,
    ceil=math.ceil,
    exp=math.exp,
    cos=math.cos,
    min=min,
    max=max,
    if_less=lambda x, limit, then, otherwise: then if x < limit else otherwise,
)


class LearningRateDecay(LRScheduler):
    """A call gives the rate as a tensor, and moves on. A subclass defines `step`, which gives the rate."""

    _saved: tuple[str, ...] = ("step_num",)
    dtype: Any = "float32"

    def __init__(self, begin: int = 0, step: int = 1, dtype: Any = "float32") -> None:
        self.step_num, self.step_size, self.dtype = begin, step, dtype

    def __call__(self) -> Any:
        rate = self.step()
        self.step_num += self.step_size
        return rate if isinstance(rate, Tensor) else self.create_lr_var(rate)

    def create_lr_var(self, lr: float) -> Tensor:
        return to_tensor(np.array([float(lr)], self.dtype))

    def _formula(self, step: Any, f: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define step.")

    def step(self) -> Any:  # type: ignore[override]
        return self._formula(self.step_num, _NUMBERS)

    def get_lr(self) -> float:
        return float(self.step())

    def state_keys(self) -> None:
        self._state_keys()

    def _state_keys(self) -> None:
        self.keys = list(self._saved)


class PiecewiseDecay(LearningRateDecay):
    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        begin: int,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.boundaries, self.values = boundaries, values

    def _formula(self, step: Any, f: Any) -> Any:
        rate = self.values[-1]
        for end, value in reversed(list(zip(self.boundaries, self.values))):
            rate = f.if_less(step, end, value, rate)
        return rate


class _ByPeriods(LearningRateDecay):
    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        decay_rate: float,
        staircase: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps = learning_rate, decay_steps
        self.decay_rate, self.staircase = decay_rate, staircase

    def _periods(self, step: Any, f: Any) -> Any:
        periods = step / f.number(self.decay_steps)
        return f.floor(periods) if self.staircase else periods


class NaturalExpDecay(_ByPeriods):
    def _formula(self, step: Any, f: Any) -> Any:
        return self.learning_rate * f.exp(-self.decay_rate * self._periods(step, f))


class ExponentialDecay(_ByPeriods):
    def _formula(self, step: Any, f: Any) -> Any:
        return self.learning_rate * self.decay_rate ** self._periods(step, f)


class InverseTimeDecay(_ByPeriods):
    def _formula(self, step: Any, f: Any) -> Any:
        return self.learning_rate / (1 + self.decay_rate * self._periods(step, f))


class PolynomialDecay(LearningRateDecay):
    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps, self.end_learning_rate = (
            learning_rate,
            decay_steps,
            end_learning_rate,
        )
        self.power, self.cycle = power, cycle

    def _formula(self, step: Any, f: Any) -> Any:
        end = f.number(self.decay_steps)
        if self.cycle:
            end = end * f.max(f.ceil(step / end), 1)
        left = 1 - f.min(step, end) / end
        return (self.learning_rate - self.end_learning_rate) * left**self.power + self.end_learning_rate


class CosineDecay(LearningRateDecay):
    def __init__(
        self,
        learning_rate: float,
        step_each_epoch: int,
        epochs: int,
        begin: int = 0,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.step_each_epoch, self.epochs = learning_rate, step_each_epoch, epochs

    def _formula(self, step: Any, f: Any) -> Any:
        epoch = f.floor(step / f.number(self.step_each_epoch))
        return self.learning_rate * 0.5 * (f.cos(epoch * math.pi / self.epochs) + 1)


class NoamDecay(LearningRateDecay):
    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        begin: int = 1,
        step: int = 1,
        dtype: Any = "float32",
        learning_rate: float = 1.0,
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.d_model, self.warmup_steps = learning_rate, d_model, warmup_steps

    def _formula(self, step: Any, f: Any) -> Any:
        return self.learning_rate * self.d_model**-0.5 * f.min(step**-0.5, self.warmup_steps**-1.5 * step)


class LinearLrWarmup(LearningRateDecay):
    def __init__(
        self,
        learning_rate: Any,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        begin: int = 1,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        check_type(learning_rate, "learning_rate", (float, int, LearningRateDecay))
        assert end_lr > start_lr, f"end_lr {end_lr} must be more than start_lr {start_lr}."
        super().__init__(begin, step, dtype)
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr

    def __call__(self) -> Any:
        rate = super().__call__()
        if isinstance(self.learning_rate, LearningRateDecay):
            self.learning_rate()
        return rate

    def _formula(self, step: Any, f: Any) -> Any:
        later = self.learning_rate
        if step >= self.warmup_steps:
            return later.get_lr() if isinstance(later, LearningRateDecay) else float(later)
        return self.start_lr + (self.end_lr - self.start_lr) * step / self.warmup_steps


class _Held(LearningRateDecay):
    """The rate stays in `learning_rate` until the training loop moves it."""

    learning_rate: Any

    def __call__(self) -> Any:
        return self.create_lr_var(self.learning_rate)


class ReduceLROnPlateau(_Held):
    """`step(loss)` lowers the rate once the loss has stopped improving."""

    _saved = ("cooldown_counter", "best_loss", "num_bad_epochs", "epoch_num", "learning_rate")
    best_loss: Tensor | float | None

    def __init__(
        self,
        learning_rate: Any,
        mode: str = "min",
        decay_rate: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        eps: float = 1e-08,
        dtype: Any = "float32",
    ) -> None:
        check_type(learning_rate, "learning_rate", (float, int, Tensor))
        options = mode, decay_rate, patience, threshold, threshold_mode, cooldown, min_lr, eps, verbose
        self._rule, self.dtype = ReduceOnPlateau(float(learning_rate), *options), dtype
        self._copy_rule()

    def _copy_rule(self) -> None:
        vars(self).update((ours, vars(self._rule)[its]) for ours, its in zip(self._saved, self._rule._saved))

    def get_lr(self) -> float:
        return float(self.learning_rate)

    def step(self, loss: Tensor) -> None:  # type: ignore[override]
        check_type(loss, "loss", Tensor)
        vars(self._rule).update((its, vars(self)[ours]) for ours, its in zip(self._saved, self._rule._saved))
        self._rule.best = None if self.best_loss is None else float(self.best_loss)
        self._rule.step(loss)
        self._copy_rule()
        self.best_loss = to_tensor([self._rule.best], loss.dtype)


class _ByEpoch(_Held):
    """`epoch()` moves the rate on."""

    _saved = ("epoch_num", "learning_rate")

    def __init__(self, learning_rate: float) -> None:
        check_type(learning_rate, "learning_rate", (float, int))
        if learning_rate < 0:
            raise ValueError(f"learning_rate must be 0 or more, not {learning_rate}.")
        self.base_lr = float(learning_rate)
        self.epoch(0)

    def epoch(self, epoch: int | None = None) -> None:
        self.epoch_num: int = self.epoch_num + 1 if epoch is None else epoch
        self.learning_rate = self.get_lr()


class StepDecay(_ByEpoch):
    def __init__(self, learning_rate: float, step_size: int, decay_rate: float = 0.1) -> None:
        check_type(step_size, "step_size", int)
        check_shrinks(decay_rate, "decay_rate")
        self.step_size, self.decay_rate = step_size, decay_rate
        super().__init__(learning_rate)

    def get_lr(self) -> float:
        return self.base_lr * self.decay_rate ** (self.epoch_num // self.step_size)


class MultiStepDecay(_ByEpoch):
    def __init__(self, learning_rate: float, milestones: Sequence[int], decay_rate: float = 0.1) -> None:
        check_milestones(milestones)
        check_shrinks(decay_rate, "decay_rate")
        self.milestones, self.decay_rate = milestones, decay_rate
        super().__init__(learning_rate)

    def get_lr(self) -> float:
        return self.base_lr * self.decay_rate ** bisect_right(self.milestones, self.epoch_num)


class LambdaDecay(_ByEpoch):
    def __init__(self, learning_rate: float, lr_lambda: Callable[[int], float]) -> None:
        if not callable(lr_lambda):
            raise TypeError(f"lr_lambda must be a function, not {type(lr_lambda).__name__}.")
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.epoch_num)
