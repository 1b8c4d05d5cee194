"""Linear quantization. Both ops pass their gradient straight through."""

from typing import Any

import torch
from torch import Tensor

from .._core.op_table import Meta, op
from .rounding import rounded
from .shape_rules import like_first


class _StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, result: Tensor) -> Tensor:
        return result.view_as(result)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad, None


def _along(values: Tensor, x: Tensor, axis: int) -> Tensor:
    """One value, or one for each channel, shaped to broadcast against x."""
    return values.reshape(()) if axis < 0 else values.reshape(-1, *[1] * (x.ndim - axis - 1))


def _quantize_rule(x: Meta, scale: Meta, _: Any, accum: Any, state: Any, *, is_test: bool, **__: Any) -> Any:
    return (x, None, None, None) if is_test else (x, state, accum, scale)


@op(
    "quantize_linear",
    "X Scale ZeroPoint InAccum? InState? -> Y OutState? OutAccum? OutScale?",
    no_grad="Scale ZeroPoint InAccum InState",
    infer=_quantize_rule,
)
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    accum: Tensor | None,
    state: Tensor | None,
    *,
    quant_axis: int = 0,
    bit_length: int = 8,
    round_type: int = 0,
    moving_rate: float = 0.9,
    is_test: bool = True,
    only_observer: bool = False,
    qmin: int | None = None,
    qmax: int | None = None,
) -> Any:
    """Whole numbers, in x's type. Quantization is symmetric, and Paddle's kernel doesn't read ZeroPoint either.

    In training the scale is measured: the abs-max of each channel, or a moving average of the whole abs-max.
    """
    values = x.detach()
    if not is_test and quant_axis >= 0:
        scale = values.abs().movedim(quant_axis, 0).reshape(x.shape[quant_axis], -1).amax(1).to(scale.dtype)
    elif not is_test and (accum is None or state is None):
        scale = values.abs().amax().reshape(1).to(scale.dtype)
    elif not is_test and accum is not None and state is not None:
        state, accum = moving_rate * state + 1, moving_rate * accum + values.abs().amax()
        scale = accum / state
    if only_observer:
        return x.clone(), state, accum, scale
    top = qmax or 2 ** (bit_length - 1) - 1
    steps = values * _along(top / torch.where(scale > 1e-30, scale, scale + 1e-6), x, quant_axis)
    if round_type == 0:
        steps = steps.round().clamp(-top - 1 if qmin is None else qmin, top)
    else:
        steps = rounded(steps).clamp(-top, top)
    return _StraightThrough.apply(x, steps.to(x.dtype)), state, accum, scale


@op(
    "dequantize_linear",
    "X Scale ZeroPoint -> Y",
    no_grad="Scale ZeroPoint",
    ignores="round_type moving_rate qmin InAccum InState",
    infer=like_first,
)
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    *,
    quant_axis: int = 0,
    bit_length: int = 8,
    only_observer: bool = False,
    qmax: int | None = None,
) -> Tensor:
    if only_observer:
        return x.clone()
    values = x.detach() * _along(scale, x, quant_axis) / (qmax or 2 ** (bit_length - 1) - 1)
    return _StraightThrough.apply(x, values.to(x.dtype)) if x.is_floating_point() else values
