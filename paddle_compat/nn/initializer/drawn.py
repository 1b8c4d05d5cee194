"""Initializers that draw from a given distribution."""

from collections.abc import Sequence
from typing import Any

from ..._core.dtype import VarType
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from .base import Initializer, op_seed

__all__ = [
    "Normal",
    "NormalInitializer",
    "Orthogonal",
    "TruncatedNormal",
    "TruncatedNormalInitializer",
    "Uniform",
    "UniformInitializer",
]


class UniformInitializer(Initializer):
    _cast_to = (VarType.FP16,)

    def __init__(
        self,
        low: float = -1.0,
        high: float = 1.0,
        seed: int = 0,
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> None:
        assert low is not None and high is not None and low <= high, "low and high must be numbers in order."
        self._low, self._high, self._seed = low, high, seed
        self._diagonal: dict[str, Any] = {"diag_num": diag_num, "diag_step": diag_step, "diag_val": diag_val}

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return ops.uniform_random(
            shape=shape,
            dtype=dtype,
            min=self._low,
            max=self._high,
            seed=op_seed(self._seed),
            **self._diagonal,
        )


class Uniform(UniformInitializer):
    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        super().__init__(low, high)


class NormalInitializer(Initializer):
    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        assert loc is not None and scale is not None, "The mean and the deviation must be numbers."
        self._mean, self._std_dev, self._seed = loc, scale, seed

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return ops.gaussian_random(
            shape=shape, dtype=dtype, mean=self._mean, std=self._std_dev, seed=op_seed(self._seed)
        )


class Normal(NormalInitializer):
    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        super().__init__(mean, std)


class TruncatedNormalInitializer(Initializer):
    _cast_to = (VarType.FP16, VarType.BF16)

    def __init__(
        self, loc: float = 0.0, scale: float = 1.0, seed: int = 0, a: float = -2.0, b: float = 2.0
    ) -> None:
        assert loc is not None and scale is not None, "The mean and the deviation must be numbers."
        self._mean, self._std_dev, self._seed, self._a, self._b = loc, scale, seed, a, b

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        a, b = (
            x if state.level.truncates_at_values else self._mean + x * self._std_dev
            for x in (self._a, self._b)
        )
        return ops.truncated_gaussian_random(
            a=a, b=b, shape=shape, dtype=dtype, mean=self._mean, std=self._std_dev, seed=op_seed(self._seed)
        )


class TruncatedNormal(TruncatedNormalInitializer):
    def __init__(
        self, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, name: str | None = None
    ) -> None:
        super().__init__(mean, std, a=a, b=b)


class Orthogonal(Initializer):
    """Orthonormal rows or columns, times `gain`. The axes after the first count as one."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        assert gain is not None, "gain must be a number."
        self._gain = gain

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        assert len(shape) >= 2, f"Orthogonal needs at least 2 dimensions, not {len(shape)}."
        return ops.orthogonal_random(shape=shape, dtype=dtype, gain=self._gain, seed=op_seed())
