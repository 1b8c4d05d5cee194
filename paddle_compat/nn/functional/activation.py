"""Activations, and the softmax family."""

from typing import Any

import torch

from ... import tensor as T
from ..._core.checks import check_axis, check_choice, check_dtype, check_type
from ..._core.dtype import FLOAT, torch_dtype
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ...tensor._methods import inplace as _inplace

__all__ = [
    "celu",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_sigmoid",
    "log_softmax",
    "logsigmoid",
    "maxout",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softmax_",
    "softplus",
    "softshrink",
    "softsign",
    "swiglu",
    "swish",
    "tanh",
    "tanh_",
    "tanhshrink",
    "thresholded_relu",
    "thresholded_relu_",
]


def relu(x: Tensor, name: str | None = None) -> Tensor:
    return ops.relu(x)


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    return ops.relu6(x)


def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    check_choice(approximate, "approximate", (False, True, "none", "tanh"))
    return ops.gelu(x, approximate=approximate in (True, "tanh"))


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    return ops.elu(x, alpha=alpha)


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    if alpha == 0:
        raise ZeroDivisionError("celu divides by alpha, so it can't be 0.")
    return ops.celu(x, alpha=alpha)


def selu(
    x: Tensor, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
) -> Tensor:
    if scale <= 1 or alpha < 0:
        raise ValueError(f"selu needs scale > 1 and alpha >= 0, not {scale} and {alpha}.")
    return ops.selu(x, scale=scale, alpha=alpha)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    return ops.leaky_relu(x, alpha=negative_slope)


def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """A leaky ReLU whose slope is `weight`: one value, or one for each channel."""
    check_type(weight, "weight", Tensor)
    assert weight.ndim <= 1, f"weight must have at most 1 dimension, not {weight.ndim}."
    if weight.ndim == 0 or weight.shape[0] <= 1:
        return ops.prelu(x, weight, mode="all")
    check_choice(data_format, "data_format", ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"))
    first = data_format[1] == "C"
    assert x.ndim > 1 and x.shape[1 if first else -1] == weight.shape[0], "weight needs one value a channel."
    return ops.prelu(x, weight, mode="channel", data_format="NCHW" if first else "NHWC")


def rrelu(
    x: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True, name: str | None = None
) -> Tensor:
    """A leaky ReLU with random slopes while training, and their mean after."""
    check_type(lower, "lower", float)
    check_type(upper, "upper", float)
    if not 0 <= lower <= upper <= 1:
        raise ValueError(f"rrelu needs 0 <= lower <= upper <= 1, not {lower} and {upper}.")
    return ops.rrelu(x, lower=lower, upper=upper, is_test=not training)[0]


def thresholded_relu(x: Tensor, threshold: float = 1.0, value: Any = 0.0, name: str | None = None) -> Tensor:
    # Before `value` was added, the third argument was the name.
    return ops.thresholded_relu(x, threshold=threshold, value=0.0 if isinstance(value, str | None) else value)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    return ops.brelu(x, t_min=min, t_max=max)


def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    if state.level.hardshrink_keeps_bounds:  # The op's bound is then the next number towards 0.
        bound = torch.tensor(threshold, dtype=torch_dtype(x.dtype))
        threshold = bound.nextafter(torch.zeros_like(bound)).item()
    return ops.hard_shrink(x, threshold=threshold)


def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    if threshold < 0:
        raise ValueError(f"threshold can't be negative, but is {threshold}.")
    return ops.softshrink(x, lambda_=threshold)


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    return ops.tanh_shrink(x)


def hardsigmoid(x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Tensor:
    return ops.hard_sigmoid(x, slope=slope, offset=offset)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    return ops.hard_swish(x)


def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    return ops.logsigmoid(x)


def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    return ops.softplus(x, beta=beta, threshold=threshold)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    return ops.softsign(x)


def silu(x: Tensor, name: str | None = None, *, inplace: bool = False) -> Tensor:
    return write_to(x, ops.silu(x)) if inplace else ops.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    return ops.swish(x)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    return ops.mish(x)


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The greatest of each `groups` neighbouring channels."""
    return ops.maxout(x, groups=groups, axis=axis)


def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The first half of `x`, gated by the sigmoid of the second."""
    check_type(x, "x", Tensor)
    value, gate = T.chunk(x, 2, check_axis(axis, x.ndim))
    return ops.elementwise_mul(value, ops.sigmoid(gate))


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """`silu(x) * y`. Without `y`, the two are the halves of the last axis of `x`."""
    return ops.swiglu(x, y)


def _as_float(x: Tensor, dtype: Any) -> Tensor:
    return x if dtype is None else ops.cast(x, out_dtype=check_dtype(dtype, "the result", FLOAT))


def softmax(
    x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    result = ops.softmax(_as_float(x, dtype), axis=axis)
    return result if out is None else write_to(out, result)


def log_softmax(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    return ops.log_softmax(_as_float(x, dtype), axis=axis)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    check_type(temperature, "temperature", (int, float))
    check_type(axis, "axis", int)
    return ops.gumbel_softmax(x, temperature=temperature, hard=hard, axis=axis)


logsigmoid = log_sigmoid
elu_ = _inplace(elu)
hardtanh_ = _inplace(hardtanh)
leaky_relu_ = _inplace(leaky_relu)
relu_ = _inplace(relu)
softmax_ = _inplace(softmax)
thresholded_relu_ = _inplace(thresholded_relu)


sigmoid, tanh, tanh_ = T.sigmoid, T.tanh, T.tanh_
