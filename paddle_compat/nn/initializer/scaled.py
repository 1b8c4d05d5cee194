"""Initializers whose spread follows a weight's fan-in and fan-out."""

import math
from collections.abc import Sequence
from typing import Any

from ..._core.tensor import Tensor
from ..._ops import ops
from .base import Initializer, op_seed

__all__ = ["XavierUniform"]


def fans(shape: Sequence[int]) -> tuple[int, int]:
    """Matrices are `[in, out]`, and convolution filters `[out, in, ...]`."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    field = math.prod(shape[2:])
    return shape[1] * field, shape[0] * field


class XavierUniform(Initializer):
    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, name: str | None = None
    ) -> None:
        self._fan_in, self._fan_out = fan_in, fan_out

    def _make(self, shape: Sequence[int], dtype: Any) -> Tensor:
        fan_in, fan_out = fans(shape)
        limit = math.sqrt(6 / max((self._fan_in or fan_in) + (self._fan_out or fan_out), 1))
        return ops.uniform_random(shape=shape, dtype=dtype, min=-limit, max=limit, seed=op_seed())
