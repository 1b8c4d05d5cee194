"""Schedules that rise and fall."""

import math
from collections.abc import Callable
from typing import Any

from ..._core.checks import check_choice, check_type
from .base import LRScheduler
from .decays import check_count

__all__ = ["CosineAnnealingDecay", "CosineAnnealingWarmRestarts", "CyclicLR", "OneCycleLR"]


def _cosine(start: float, end: float, done: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * done)) / 2


def _check_rate(value: Any, name: str) -> None:
    check_type(value, name, (float, int))
    if value < 0:
        raise ValueError(f"{name} must be 0 or more, not {value}.")


def _check_steps(value: Any, name: str) -> None:
    check_type(value, name, int)
    if value <= 0:
        raise ValueError(f"{name} must be more than 0, not {value}.")


class CosineAnnealingDecay(LRScheduler):
    """Half a cosine down to `eta_min` over `T_max` epochs, then back up."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        check_type(T_max, "T_max", int)
        check_type(eta_min, "eta_min", (float, int))
        check_count(T_max, "T_max")
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        """Each rate follows from the last, so a restored or edited `last_lr` carries on."""
        if self.last_epoch == 0:
            return self.base_lr
        now, before = (_cosine(1, 0, epoch / self.T_max) for epoch in (self.last_epoch, self.last_epoch - 1))
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:
            return self.last_lr + (self.base_lr - self.eta_min) * now
        return self.eta_min + (self.last_lr - self.eta_min) * now / before

    def _get_closed_form_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half a cosine down, over and over. Each period is `T_mult` times the last, from `T_0`."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        for name, value in (("T_0", T_0), ("T_mult", T_mult)):
            if not isinstance(value, int) or value < 1:
                raise ValueError(f"{name} must be a positive int, not {value!r}.")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self.T_i = T_0
        self.T_cur: float = last_epoch
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)

    def step(self, epoch: float | None = None) -> None:
        """`epoch` may have a fraction. As in Paddle, a state dict doesn't hold the place in the period."""
        if epoch is None and self.last_epoch >= 0:
            epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
        elif (epoch := epoch or 0) < 0:
            raise ValueError(f"epoch must be 0 or more, not {epoch}.")
        else:
            self.T_cur, self.T_i = epoch % self.T_0 if self.T_mult == 1 else epoch, self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        super().step(math.floor(epoch))


class OneCycleLR(LRScheduler):
    """Up to `max_learning_rate`, then down to `end_learning_rate`, once over `total_steps`."""

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_rate(max_learning_rate, "max_learning_rate")
        _check_rate(end_learning_rate, "end_learning_rate")
        _check_steps(total_steps, "total_steps")
        check_type(phase_pct, "phase_pct", float)
        check_type(divide_factor, "divide_factor", (float, int))
        check_choice(anneal_strategy, "anneal_strategy", ("cos", "linear"))
        if not 0 <= phase_pct <= 1 or (three_phase and phase_pct >= 0.5):
            raise ValueError(
                f"phase_pct must be in [0, 1], and under 0.5 with three phases, not {phase_pct}."
            )
        first, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        back = [(2 * peak, first)] if three_phase else []
        self._corners = [
            (0.0, first),
            (peak, max_learning_rate),
            *back,
            (total_steps - 1, float(end_learning_rate)),
        ]
        self.total_steps, self._strategy = total_steps, anneal_strategy
        super().__init__(first, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"The schedule has {self.total_steps} steps, but this is step {self.last_epoch}."
            )
        last = len(self._corners) - 1
        phase = next(i for i in range(1, last + 1) if i == last or self.last_epoch <= self._corners[i][0])
        (begins, start), (ends, end) = self._corners[phase - 1 : phase + 1]
        done = (self.last_epoch - begins) / (ends - begins)
        return _cosine(start, end, done) if self._strategy == "cos" else start + (end - start) * done


class CyclicLR(LRScheduler):
    """Triangles between two rates. `mode` or `scale_fn` sets how their height shrinks."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        step_size_down = step_size_up if step_size_down is None else step_size_down
        _check_rate(max_learning_rate, "max_learning_rate")
        _check_steps(step_size_up, "step_size_up")
        _check_steps(step_size_down, "step_size_down")
        check_type(exp_gamma, "exp_gamma", float)
        check_choice(scale_mode, "scale_mode", ("cycle", "iterations"))
        if scale_fn is None:
            check_choice(mode, "mode", ("triangular", "triangular2", "exp_range"))
        self.max_lr, self.mode, self.gamma = float(max_learning_rate), mode, exp_gamma
        self._up, self._down, self.scale_fn, self.scale_mode = (
            step_size_up,
            step_size_down,
            scale_fn,
            scale_mode,
        )
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles, position = divmod(self.last_epoch, self._up + self._down)
        height = position / self._up if position <= self._up else 1 - (position - self._up) / self._down
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1.0 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        return self.base_lr + (self.max_lr - self.base_lr) * height
