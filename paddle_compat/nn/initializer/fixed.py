"""Initializers that draw nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.checks import check_dtype, check_type
from ..._core.dtype import FLOAT, VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from .base import Initializer

__all__ = ["Assign", "Bilinear", "Constant", "ConstantInitializer", "Dirac", "NumpyArrayInitializer"]


def _assigned(values: np.ndarray, dtype: Any) -> Tensor:
    if dtype == VarType.FP32:
        return ops.assign_value(shape=values.shape, dtype=dtype, fp32_values=values.astype("float32").ravel())
    return ops.assign_value(shape=values.shape, dtype=dtype, values=values)


class ConstantInitializer(Initializer):
    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        if value is None:
            raise ValueError("value must be a number, not None.")
        self._value = value

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return ops.fill_constant(shape=shape, dtype=dtype, value=self._value)


class Constant(ConstantInitializer):
    def __init__(self, value: float = 0.0) -> None:
        super().__init__(value)


class NumpyArrayInitializer(Initializer):
    _cast_to = (VarType.FP16, VarType.BF16)

    def __init__(self, value: Any) -> None:
        check_type(value, "value", (np.ndarray, list, tuple, Tensor))
        self._value = np.array(value)

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return _assigned(self._value, dtype)


class Assign(NumpyArrayInitializer):
    def __init__(self, value: Any, name: str | None = None) -> None:
        super().__init__(value)


class Bilinear(Initializer):
    """Filters with which a transposed convolution upsamples."""

    _cast_to = (VarType.FP16, VarType.BF16, VarType.FP64)

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear needs square filters of 4 dimensions, not {list(shape)}.")
        check_dtype(dtype, "the parameter", FLOAT)
        size, half = shape[3], (shape[3] + 1) // 2
        center, places = 1 - (1 + half % 2) / (2 * half), np.arange(size * size)
        # Paddle doesn't round the row number down, so its filters are a little skewed.
        columns, rows = (1 - np.abs(at / half - center) for at in (places % size, places / size))
        return _assigned(np.tile((columns * rows).reshape(size, size), (*shape[:2], 1, 1)), dtype)


class Dirac(Initializer):
    """Filters with which a convolution passes on its input channels."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        assert isinstance(groups, int) and groups > 0, f"groups must be a positive int, not {groups!r}."
        self._groups = groups

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        assert len(shape) in (3, 4, 5), f"Dirac needs 3 to 5 dimensions, not {len(shape)}."
        assert shape[0] % self._groups == 0, f"{shape[0]} filters don't divide into {self._groups} groups."
        values = np.zeros(shape, "float32")
        identity = np.tile(np.eye(shape[0] // self._groups, shape[1]), (self._groups, 1))
        center: Any = (..., *(size // 2 for size in shape[2:]))
        values[center] = identity
        return _assigned(values, dtype)
