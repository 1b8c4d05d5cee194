"""Initializers that draw nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.tensor import Tensor
from ..._ops import ops
from .base import Initializer

__all__ = ["Assign", "Constant"]


class Constant(Initializer):
    def __init__(self, value: float = 0.0) -> None:
        if value is None:
            raise ValueError("value must be a number, not None.")
        self._value = value

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return ops.fill_constant(shape=shape, dtype=dtype, value=self._value)


class Assign(Initializer):
    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = np.array(value)

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return ops.assign_value(shape=self._value.shape, dtype=dtype, values=self._value)
