"""The schedule that watches a metric."""

import math
from typing import Any

import numpy as np

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from .base import LRScheduler
from .decays import check_shrinks

__all__ = ["ReduceOnPlateau"]


class ReduceOnPlateau(LRScheduler):
    """Multiplied by `factor` once the metric has failed to improve for more than `patience` epochs."""

    _saved = ("cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr")

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-08,
        verbose: bool = False,
    ) -> None:
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        check_choice(self.mode, "mode", ("min", "max"))
        check_shrinks(factor, "factor")
        check_choice(self.threshold_mode, "threshold_mode", ("rel", "abs"))
        check_type(learning_rate, "learning_rate", (float, int))
        self.factor, self.patience, self.threshold, self.cooldown = factor, patience, threshold, cooldown
        self.min_lr, self.epsilon, self.verbose = min_lr, epsilon, verbose
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None

    def _is_better(self, current: float, best: float) -> bool:
        margin = self.threshold * (best if self.threshold_mode == "rel" else 1)
        return current < best - margin if self.mode == "min" else current > best + margin

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        check_type(metrics, "metrics", (Tensor, np.ndarray, np.floating, float, int))
        assert math.prod(getattr(metrics, "shape", ())) == 1, (
            f"metrics must be one number, not {metrics.shape}."
        )
        current = float(np.asarray(metrics).item())
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self.best is None or self._is_better(current, self.best):
            self.best, self.num_bad_epochs = current, 0
        else:
            self.num_bad_epochs += 1
            if self.num_bad_epochs > self.patience:
                self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
                lower = max(self.last_lr * self.factor, self.min_lr)
                if self.last_lr - lower > self.epsilon:
                    self.last_lr = lower
                    self._announce()
