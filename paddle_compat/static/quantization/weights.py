"""Weights as whole numbers. A scale is the magnitude that the largest one stands for, or one for each channel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._graph.scope import Scope

Scale = float | Sequence[float] | np.ndarray


def largest(bits: int) -> int:
    return 2 ** (bits - 1) - 1


def load_variable_data(scope: Scope, var_name: str) -> np.ndarray:
    if (var := scope.find_var(var_name)) is None or not var.is_initialized():
        raise AssertionError(f"{var_name!r} has no value in the scope.")
    return np.array(var.get_tensor())


def set_variable_data(scope: Scope, place: Any, var_name: str, np_value: np.ndarray) -> None:
    """Does nothing if the scope has no such variable."""
    if (var := scope.find_var(var_name)) is not None:
        var.get_tensor().set(np_value, place)


def other_axes(x: np.ndarray, axis: int) -> tuple[int, ...]:
    """All of them for an `axis` of -1, which stands for one scale."""
    return tuple(i for i in range(x.ndim) if i != axis)


def abs_max(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.abs(x).max(other_axes(x, axis)).reshape(-1)


def _along(scale: Scale, x: np.ndarray, axis: int) -> np.ndarray:
    values = np.asarray(scale, x.dtype if x.dtype.kind == "f" else "float32").reshape(-1)
    values = np.where(values == 0, values.dtype.type(1e-8), values)
    return values.reshape([-1 if i == axis else 1 for i in range(x.ndim)])


def quant_tensor(
    x: np.ndarray, scale: Scale, quant_axis: int = 0, weight_bits: int = 8, onnx_format: bool = False
) -> np.ndarray:
    """`x` counted in steps. They are rounded only with `onnx_format`, which also has one more below zero."""
    top, limit = largest(weight_bits), _along(scale, x, quant_axis)
    if onnx_format:
        return np.clip(np.round(x / limit * top), -top - 1, top)
    return np.clip(x, -limit, limit) / limit * top


def dequant_tensor(x: np.ndarray, scale: Scale, quant_axis: int = 0, weight_bits: int = 8) -> np.ndarray:
    return x * _along(scale, x, quant_axis) / largest(weight_bits)


def bias_correction_w(
    x: np.ndarray, x_quant: np.ndarray, scale_v: Scale, quant_axis: int, weight_bits: int = 8
) -> np.ndarray:
    """Steps whose mean and spread are nearer to those of the weight `x`."""
    restored = dequant_tensor(x_quant, scale_v, quant_axis, weight_bits)
    axes = other_axes(x, quant_axis if np.size(scale_v) > 1 else -1)
    shift, stretch = (x - restored).mean(axes), x.std(axes) / (restored.std(axes) + 1e-8)
    # Paddle repeats the channels' figures in memory order, whichever axis they belong to.
    corrected = (restored + np.resize(shift, x.shape)) * np.resize(stretch, x.shape)
    return quant_tensor(corrected, scale_v, quant_axis, weight_bits)


def stable_sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -x))
