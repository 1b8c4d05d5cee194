"""Paddle 3's initializers in PyTorch's spelling. Each fills a tensor in place."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.checks import check_choice
from .._core.state import state
from .._core.tensor import Tensor
from . import initializer
from .initializer import calculate_gain
from .initializer.scaled import fans

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def _filled(tensor: Tensor, fill: Any) -> Tensor:
    fill(tensor)
    return tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    return _filled(tensor, initializer.Constant(val))


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1.0)


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0.0)


def eye_(tensor: Tensor) -> Tensor:
    if tensor.ndim != 2:
        raise ValueError(f"eye_ needs a matrix, not the shape {list(tensor.shape)}.")
    return _filled(tensor, initializer.Assign(np.eye(*tensor.shape)))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    return _filled(tensor, initializer.Dirac(groups))


def orthogonal_(tensor: Tensor, gain: float = 1) -> Tensor:
    return _filled(tensor, initializer.Orthogonal(gain))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    return _filled(tensor, initializer.Uniform(a, b))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return _filled(tensor, initializer.Normal(mean, std))


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """`a` and `b` are values, whatever the API level."""
    with state.changed(level=replace(state.level, truncates_at_values=True)):
        return _filled(tensor, initializer.TruncatedNormal(mean, std, a=a, b=b))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    return _uniform_with(tensor, gain * (2 / sum(fans(tensor.shape))) ** 0.5)


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    return normal_(tensor, 0.0, gain * (2 / sum(fans(tensor.shape))) ** 0.5)


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    return _uniform_with(tensor, _kaiming_std(tensor, a, mode, nonlinearity))


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity))


def _uniform_with(tensor: Tensor, std: float) -> Tensor:
    return uniform_(tensor, -std * 3**0.5, std * 3**0.5)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    check_choice(mode, "mode", ("fan_in", "fan_out"))
    return calculate_gain(nonlinearity, a) / fans(tensor.shape)[mode == "fan_out"] ** 0.5
