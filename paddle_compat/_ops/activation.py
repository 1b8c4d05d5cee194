"""Activations, and the softmax family."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _torch_private as private
from .._core.checks import check_axis, check_choice
from .._core.dtype import COMPLEX, FLOAT
from .._core.op_table import gradient, op
from .constants import operand
from .peeking import can_peek, is_plain, peek
from .shape_rules import like_first

_FEW = 2048


def _activation(type: str, **options: Any) -> Callable[[Any], Any]:
    return op(type, "X -> Out", **{"dtypes": FLOAT, "infer": like_first, **options})


@_activation("relu")
def relu(x: Tensor) -> Tensor:
    return torch.relu(x)


@gradient("relu", "Out Out@GRAD")
def relu_grad(needs: Sequence[bool], out: Tensor, grad: Tensor) -> Any:
    return [torch.ops.aten.threshold_backward.default(grad, out, 0)]


@_activation("gelu")
def gelu(x: Tensor, *, approximate: bool = False) -> Tensor:
    if approximate:
        return F.gelu(x, approximate="tanh")
    if not is_plain(x):
        return F.gelu(x)
    if x.ndim > 1 and x.numel() <= _FEW and not (turned := x.mT).is_contiguous():
        return F.gelu(turned).mT  # Contiguous values would go to oneDNN, which takes 10 µs to start.
    if x.numel() and not x.detach().amax().item() < torch.inf:  # oneDNN makes an infinity NaN.
        return torch.where(x == torch.inf, x, F.gelu(x))
    return F.gelu(x)


@gradient("gelu", "X Out@GRAD")
def gelu_grad(needs: Sequence[bool], x: Tensor, grad: Tensor, *, approximate: bool = False) -> Any:
    return [torch.ops.aten.gelu_backward.default(grad, x, approximate="tanh" if approximate else "none")]


@_activation("relu6")
def relu6(x: Tensor, *, threshold: float = 6.0) -> Tensor:
    return F.hardtanh(x, 0.0, threshold)


@_activation("brelu")
def brelu(x: Tensor, *, t_min: float = 0.0, t_max: float = 24.0) -> Tensor:
    return F.hardtanh(x, t_min, t_max)


@_activation("leaky_relu")
def leaky_relu(x: Tensor, *, alpha: float = 0.02) -> Tensor:
    """At 0 the slope is 1 in Paddle's CPU kernel, and `alpha` in its GPU kernel and in torch."""
    if x.requires_grad and x.is_cpu and not (can_peek(x) and peek(x.count_nonzero()) == x.numel()):
        return torch.where(x < 0, x * alpha, x)
    return F.leaky_relu(x, alpha)


@_activation("elu")
def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return F.elu(x, alpha)


@_activation("celu")
def celu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return F.celu(x, alpha)


@_activation("selu")
def selu(x: Tensor, *, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772) -> Tensor:
    return scale * F.elu(x, alpha)


@_activation("thresholded_relu")
def thresholded_relu(x: Tensor, *, threshold: float = 1.0, value: float = 0.0) -> Tensor:
    return F.threshold(x, threshold, value)


@_activation("soft_relu")
def soft_relu(x: Tensor, *, threshold: float = 40.0) -> Tensor:
    return F.softplus(F.hardtanh(x, -threshold, threshold), threshold=40)


@_activation("hard_shrink")
def hard_shrink(x: Tensor, *, threshold: float = 0.5) -> Tensor:
    return F.hardshrink(x, threshold)


@_activation("softshrink")
def softshrink(x: Tensor, *, lambda_: float = 0.5) -> Tensor:
    return F.softshrink(x, lambda_)


@_activation("tanh_shrink")
def tanh_shrink(x: Tensor) -> Tensor:
    return F.tanhshrink(x)


@_activation("hard_sigmoid")
def hard_sigmoid(x: Tensor, *, slope: float = 0.2, offset: float = 0.5) -> Tensor:
    return F.hardtanh(x * operand(slope, x) + operand(offset, x), 0.0, 1.0)


@_activation("hard_swish")
def hard_swish(x: Tensor, *, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0) -> Tensor:
    if (threshold, scale, offset) == (6, 6, 3):
        return F.hardswish(x)
    return x * F.hardtanh(x + offset, 0.0, threshold) / scale


@_activation("logsigmoid", dtypes=FLOAT | COMPLEX)
def logsigmoid(x: Tensor) -> Tensor:
    return -torch.log1p(torch.exp(-x)) if x.is_complex() else F.logsigmoid(x)


@_activation("softplus", dtypes=FLOAT | COMPLEX)
def softplus(x: Tensor, *, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    if x.is_complex():
        return torch.where(beta * x.real > threshold, x, torch.log1p(torch.exp(beta * x)) / beta)
    return F.softplus(x, beta, threshold)


@_activation("softsign", dtypes=FLOAT | COMPLEX)
def softsign(x: Tensor) -> Tensor:
    return F.softsign(x)


@_activation("silu", dtypes=FLOAT | COMPLEX)
def silu(x: Tensor) -> Tensor:
    return x * torch.sigmoid(x) if x.is_complex() else F.silu(x)


@_activation("swish")
def swish(x: Tensor, *, beta: float = 1.0) -> Tensor:
    return F.silu(x) if beta == 1 else x * torch.sigmoid(beta * x)


@_activation("mish")
def mish(x: Tensor, *, threshold: float = 20.0) -> Tensor:
    return F.mish(x) if threshold >= 20 or threshold <= 0 else x * torch.tanh(F.softplus(x, 1, threshold))


@op("prelu", "X Alpha -> Out", dtypes={"X": FLOAT, "Alpha": FLOAT}, infer=like_first)
def prelu(x: Tensor, alpha: Tensor, *, mode: str = "all", data_format: str = "NCHW") -> Tensor:
    check_choice(mode, "mode", ("all", "channel", "element"))
    alpha = alpha.to(x.dtype)
    if mode == "element":
        return torch.where(x > 0, x, x * alpha.reshape(x.shape[1:]))
    if mode == "channel" and data_format[1] != "C":
        return F.prelu(x.movedim(-1, 1), alpha.reshape(-1)).movedim(1, -1)
    return F.prelu(x, alpha.reshape(1 if mode == "all" else -1))


@op("rrelu", "X -> Out Noise", dtypes=FLOAT, infer=lambda x, **_: (x, x))
def rrelu(x: Tensor, *, lower: float = 1 / 8, upper: float = 1 / 3, is_test: bool = False) -> Any:
    slopes = (
        torch.full_like(x, (lower + upper) / 2) if is_test else torch.empty_like(x).uniform_(lower, upper)
    )
    noise = slopes.masked_fill(x >= 0, 1)
    return x * noise, noise


@op("maxout", "X -> Out", dtypes=FLOAT)
def maxout(x: Tensor, *, groups: int, axis: int = 1) -> Tensor:
    check_choice(axis, "axis", (1, -1, 3))
    if x.ndim != 4 or groups < 1 or x.shape[axis] % groups:
        raise ValueError(
            f"maxout needs 4 dimensions and channels in groups of {groups}, not {list(x.shape)}."
        )
    return x.unflatten(axis, (-1, groups)).max(axis % 4 + 1).values


@op("swiglu", "X Y? -> Out", dtypes=FLOAT)
def swiglu(x: Tensor, y: Tensor | None) -> Tensor:
    gate, value = x.unflatten(-1, (2, -1)).unbind(-2) if y is None else (x, y)
    return F.silu(gate) * value


def _along_axis(x: Any, *, axis: int, **_: Any) -> Any:
    check_axis(axis, len(x.shape))
    return x


_LEAST_ODDS = math.exp(-64)


@_activation("softmax", ignores="data_format", infer=_along_axis)
def softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    """With `log_softmax`'s floor on a CPU, which keeps a classifier's cross entropy finite. Attention is spared it."""
    out = torch.softmax(x, axis)
    if x.ndim < 4 and x.numel() and can_peek(x) and peek(out.detach().min()) < _LEAST_ODDS:
        out.data.clamp_(min=out.detach().amax(axis, keepdim=True) * _LEAST_ODDS)
    return out


@gradient("softmax", "Out Out@GRAD")
def softmax_grad(needs: Sequence[bool], out: Tensor, grad: Tensor, *, axis: int = -1) -> Any:
    return [private.softmax_backward(grad, out, axis, out.dtype)]


@_activation("log_softmax", infer=_along_axis)
def log_softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    """On a CPU, Paddle counts no logit as more than 64 below the greatest. The gradient ignores that."""
    if x.is_cpu and x.numel():
        if can_peek(x) and peek((out := torch.log_softmax(x, axis)).detach().min()) > -64:
            return out
        x = x - x.detach().amax(axis, keepdim=True)
        x.detach().clamp_(min=-64)
    return torch.log_softmax(x, axis)


@_activation("gumbel_softmax", infer=_along_axis)
def gumbel_softmax(x: Tensor, *, temperature: float = 1.0, hard: bool = False, axis: int = -1) -> Tensor:
    if temperature <= 0:
        raise ValueError(f"temperature must be positive, not {temperature}.")
    soft = torch.softmax((x - torch.empty_like(x).exponential_().log()) / temperature, axis)
    if not hard:
        return soft
    return torch.zeros_like(soft).scatter_(axis, soft.argmax(axis, keepdim=True), 1.0) + (
        soft - soft.detach()
    )
