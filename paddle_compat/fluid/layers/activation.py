"""Activations, and other functions of one element at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ... import tensor
from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import functional
from ...nn.named_activation import activate
from ..legacy import legacy
from ._families import FLOATS, REALS, expect, into, named

__all__ = """abs acos acosh asin asinh atan atanh brelu ceil clamp clip clip_by_norm cos cosh elu erf exp expm1 floor
    gelu hard_shrink hard_sigmoid hard_swish leaky_relu lgamma log log1p log_softmax logsigmoid maxout mish pow
    reciprocal relu relu6 round rsqrt scale selu sigmoid sign silu sin sinh soft_relu softmax softplus softshrink
    softsign sqrt square stanh swish tan tanh tanh_shrink thresholded_relu""".split()


def _plain(type: str) -> Callable[..., Tensor]:
    def layer(x: Tensor, name: str | None = None) -> Tensor:
        if type in (
            "ceil",
            "floor",
            "log",
            "reciprocal",
            "round",
        ):  # The other ops make this check themselves.
            expect(FLOATS, x=x)
        return getattr(ops, type)(x)

    return named(type, layer)


sin, cos, tan, asin, acos, atan = map(_plain, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh, asinh, acosh, atanh = map(_plain, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"))
exp, expm1, log, lgamma, erf = map(_plain, ("exp", "expm1", "log", "lgamma", "erf"))
sqrt, rsqrt, square, reciprocal = map(_plain, ("sqrt", "rsqrt", "square", "reciprocal"))
abs, ceil, floor, round = map(_plain, ("abs", "ceil", "floor", "round"))
relu, sigmoid, logsigmoid, silu = map(_plain, ("relu", "sigmoid", "logsigmoid", "silu"))
softsign, tanh_shrink = map(_plain, ("softsign", "tanh_shrink"))
softplus = legacy(functional.softplus)


def _given(**attrs: Any) -> dict[str, Any]:
    """None stands for the op's own default."""
    return {name: value for name, value in attrs.items() if value is not None}


@legacy
def log1p(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    return into(out, ops.log1p(x))


@legacy
def sign(x: Tensor | np.ndarray) -> Tensor:
    x = tensor.assign(x) if isinstance(x, np.ndarray) else x
    expect(FLOATS, x=x)
    return ops.sign(x)


@legacy
def pow(x: Tensor, factor: float | Tensor = 1.0, name: str | None = None) -> Tensor:
    expect(REALS, x=x)
    if isinstance(factor, Tensor):
        expect({torch.float32}, factor=factor)
    return ops.pow(x, factor=factor)


@legacy
def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    factor = scale if isinstance(scale, Tensor) else float(scale)
    return activate(ops.scale(x, scale=factor, bias=float(bias), bias_after_scale=bias_after_scale), act)


@legacy
def clip(x: Tensor, min: float, max: float, name: str | None = None) -> Tensor:
    expect(FLOATS, x=x)
    return ops.clip(x, min=min, max=max)


@legacy
def clamp(
    input: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    output: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    assert min is not None or max is not None, "clamp needs min or max."
    return into(output, tensor.clip(input, min, max))


@legacy
def clip_by_norm(x: Tensor, max_norm: float, name: str | None = None) -> Tensor:
    expect(FLOATS, x=x)
    check_type(max_norm, "max_norm", (float, int))
    return ops.clip_by_norm(x, max_norm=max_norm)


@legacy
def softmax(input: Tensor, use_cudnn: bool = True, name: str | None = None, axis: int = -1) -> Tensor:
    return ops.softmax(input, axis=axis)


@legacy
def log_softmax(input: Tensor, axis: int | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    return functional.log_softmax(input, -1 if axis is None else axis, dtype)


@legacy
def maxout(x: Tensor, groups: int, name: str | None = None, axis: int = 1) -> Tensor:
    return functional.maxout(x, groups, axis)


@legacy
def gelu(x: Tensor, approximate: bool = False) -> Tensor:
    return ops.gelu(x, approximate=approximate)


@legacy
def softshrink(x: Tensor, alpha: float | None = None) -> Tensor:
    return functional.softshrink(x, 0.5 if alpha is None else alpha)


@legacy
def hard_shrink(x: Tensor, threshold: float | None = None) -> Tensor:
    return ops.hard_shrink(x, **_given(threshold=threshold))


@legacy
def thresholded_relu(x: Tensor, threshold: float | None = None) -> Tensor:
    return ops.thresholded_relu(x, **_given(threshold=threshold))


@legacy
def selu(
    x: Tensor, scale: float | None = None, alpha: float | None = None, name: str | None = None
) -> Tensor:
    return ops.selu(x, **_given(scale=scale, alpha=alpha))


@legacy
def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    return ops.elu(x, alpha=alpha)


@legacy
def relu6(x: Tensor, threshold: float = 6.0, name: str | None = None) -> Tensor:
    return ops.relu6(x, threshold=threshold)


@legacy
def brelu(x: Tensor, t_min: float = 0.0, t_max: float = 24.0, name: str | None = None) -> Tensor:
    return ops.brelu(x, t_min=t_min, t_max=t_max)


@legacy
def leaky_relu(x: Tensor, alpha: float = 0.02, name: str | None = None) -> Tensor:
    return ops.leaky_relu(x, alpha=alpha)


@legacy
def soft_relu(x: Tensor, threshold: float = 40.0, name: str | None = None) -> Tensor:
    return ops.soft_relu(x, threshold=threshold)


@legacy
def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    return ops.stanh(x, scale_a=scale_a, scale_b=scale_b)


@legacy
def hard_sigmoid(x: Tensor, slope: float = 0.2, offset: float = 0.5, name: str | None = None) -> Tensor:
    return ops.hard_sigmoid(x, slope=slope, offset=offset)


@legacy
def swish(x: Tensor, beta: float = 1.0, name: str | None = None) -> Tensor:
    """Paddle hands `beta` to its op under a name that the op doesn't read, so it is always 1."""
    return ops.swish(x)


@legacy
def hard_swish(
    x: Tensor, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0, name: str | None = None
) -> Tensor:
    return ops.hard_swish(x, threshold=threshold, scale=scale, offset=offset)


@legacy
def mish(x: Tensor, threshold: float = 20, name: str | None = None) -> Tensor:
    check_type(threshold, "threshold", (float, int))
    assert threshold > 0, f"threshold must be positive, not {threshold}."
    return ops.mish(x, threshold=threshold)
