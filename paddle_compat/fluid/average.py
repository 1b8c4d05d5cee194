"""Averages that are kept outside the program."""

from typing import Any

import numpy as np

__all__ = ["WeightedAverage"]


class WeightedAverage:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.numerator: Any = None
        self.denominator: Any = None

    def add(self, value: Any, weight: Any) -> None:
        if not isinstance(value, int | float | np.number | np.ndarray):
            raise ValueError(f"value must be a number or an array, not {type(value).__name__}.")
        if not isinstance(weight, int | float | np.number | np.ndarray) or np.size(weight) != 1:
            raise ValueError(f"weight must be one number, not {weight!r}.")
        if self.denominator is None:
            self.numerator = self.denominator = 0
        self.numerator, self.denominator = self.numerator + value * weight, self.denominator + weight

    def eval(self) -> Any:
        if self.denominator is None:
            raise ValueError("There is nothing to average. Call add first.")
        return self.numerator / self.denominator
