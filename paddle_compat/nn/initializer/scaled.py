"""Initializers whose spread follows a weight's fan-in and fan-out."""

import math
from collections.abc import Sequence
from typing import Any

from ..._core.checks import check_choice
from ..._core.dtype import VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from .base import Initializer, op_seed

__all__ = [
    "KaimingNormal",
    "KaimingUniform",
    "MSRAInitializer",
    "XavierInitializer",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
]

_UNIT_GAIN = "sigmoid linear conv1d conv2d conv3d conv1d_transpose conv2d_transpose conv3d_transpose".split()


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's spread that suits an activation. `param` is a leaky ReLU's slope."""
    assert isinstance(param, int | float | None), f"param must be a number, not {param!r}."
    leaky = math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    gains = dict.fromkeys(_UNIT_GAIN, 1.0) | {
        "tanh": 5 / 3,
        "relu": math.sqrt(2),
        "leaky_relu": leaky,
        "selu": 0.75,
    }
    check_choice(nonlinearity, "nonlinearity", gains)
    return gains[nonlinearity]


class _Scaled(Initializer):
    def __init__(self, uniform: bool, seed: int) -> None:
        self._uniform, self._seed = uniform, seed
        self._cast_to = (VarType.FP16,) if uniform else (VarType.FP16, VarType.BF16)

    def _deviation(self, fan_in: int, fan_out: int) -> float:
        raise NotImplementedError

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        std, seed = self._deviation(*fans(shape)), op_seed(self._seed)
        if self._uniform:
            return ops.uniform_random(
                shape=shape, dtype=dtype, min=-std * 3**0.5, max=std * 3**0.5, seed=seed
            )
        return ops.gaussian_random(shape=shape, dtype=dtype, mean=0.0, std=std, seed=seed)


def fans(shape: Sequence[int]) -> tuple[int, int]:
    """Matrices are `[in, out]`, and convolution filters `[out, in, ...]`."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    field = math.prod(shape[2:])
    return shape[1] * field, shape[0] * field


class XavierInitializer(_Scaled):
    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        fan_out: float | None = None,
        seed: int = 0,
        gain: float = 1.0,
    ) -> None:
        super().__init__(uniform, seed)
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _deviation(self, fan_in: int, fan_out: int) -> float:
        return self._gain * math.sqrt(2 / (((self._fan_in or fan_in) + (self._fan_out or fan_out)) or 1))


class XavierUniform(XavierInitializer):
    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(True, fan_in, fan_out, gain=gain)


class XavierNormal(XavierInitializer):
    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(False, fan_in, fan_out, gain=gain)


class MSRAInitializer(_Scaled):
    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        seed: int = 0,
        negative_slope: float = 0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        check_choice(mode, "mode", ("fan_in", "fan_out") if fan_in is None else ("fan_in",))
        super().__init__(uniform, seed)
        self._fan_in, self._mode = fan_in, mode
        self._negative_slope, self._nonlinearity = negative_slope, nonlinearity

    def _deviation(self, fan_in: int, fan_out: int) -> float:
        fan = self._fan_in or (fan_in if self._mode == "fan_in" else fan_out)
        return calculate_gain(self._nonlinearity, self._negative_slope) / math.sqrt(fan)


class KaimingUniform(MSRAInitializer):
    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        super().__init__(True, fan_in, 0, negative_slope, nonlinearity, mode)


class KaimingNormal(MSRAInitializer):
    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        super().__init__(False, fan_in, 0, negative_slope, nonlinearity, mode)
