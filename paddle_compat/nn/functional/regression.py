"""Losses that compare values."""

import math

from ... import tensor as T
from ..._core.checks import check_choice, check_dtype
from ..._core.dtype import FLOAT, VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from .reduction import REDUCTIONS, check_same_shape, reduced

__all__ = [
    "gaussian_nll_loss",
    "kl_div",
    "l1_loss",
    "mse_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
    "square_error_cost",
]


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    return ops.square(ops.elementwise_sub(input, label))


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return reduced(square_error_cost(input, label), reduction)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return reduced(ops.abs(ops.elementwise_sub(input, label)), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """The Huber loss, divided by `delta` if `is_huber` is False."""
    loss, _ = ops.huber_loss(input, label, delta=delta)
    return reduced(loss / delta if is_huber is False else loss, reduction)


def kl_div(
    input: Tensor, label: Tensor, reduction: str = "mean", log_target: bool = False, name: str | None = None
) -> Tensor:
    """`input` holds log probabilities. "mean" divides by the number of elements, and "batchmean" by the rows."""
    if isinstance(input, Tensor) and isinstance(label, Tensor) and label.dtype == VarType.FP64 != input.dtype:
        input = input.astype("float64")
    return ops.kldiv_loss(input, label, reduction=reduction, log_target=log_target is True)


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    if epsilon <= 0:
        raise ValueError(f"epsilon must be positive, not {epsilon}.")
    check_choice(reduction, "reduction", REDUCTIONS)
    check_dtype(input.dtype, "input", FLOAT)
    check_dtype(label.dtype, "label", FLOAT)
    check_same_shape(input, label)
    label = label.astype(input.dtype)
    loss = T.exp(input) - label * input if log_input else input - label * T.log(input + epsilon)
    if full:
        count = T.clip(label, min=1)
        stirling = count * T.log(count) - count + 0.5 * T.log(2 * math.pi * count)
        loss = loss + stirling * (label > 1).astype(input.dtype)
    return reduced(loss, reduction)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """As in Paddle, the variance takes no gradient."""
    for what, value in (("input", input), ("label", label), ("variance", variance)):
        check_dtype(value.dtype, what, FLOAT)
    if list(variance.shape) == list(input.shape[:-1]):
        variance = T.unsqueeze(variance, -1)
    if list(variance.shape) not in (list(input.shape), [*input.shape[:-1], 1]):
        raise ValueError(f"A variance of shape {variance.shape} doesn't fit an input of shape {input.shape}.")
    variance = T.clip(ops.check_least(variance, what="variance"), min=epsilon)
    variance.stop_gradient = True
    loss = 0.5 * (T.log(variance) + T.square(input - label) / variance)
    return reduced(loss + 0.5 * math.log(2 * math.pi) if full else loss, reduction)
