"""Losses over yes-or-no labels."""

from ... import tensor as T
from ..._core.checks import check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from .reduction import check_same_shape, reduced

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "log_loss",
    "multi_label_soft_margin_loss",
    "sigmoid_focal_loss",
    "soft_margin_loss",
]


def _weighted(loss: Tensor, weight: Tensor | None) -> Tensor:
    check_type(weight, "weight", (Tensor, type(None)))
    return loss if weight is None else loss * weight


def binary_cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    return reduced(_weighted(ops.bce_loss(input, label), weight), reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    factor = None if pos_weight is None else label * (pos_weight - 1) + 1
    if state.level.pos_weight_scales_whole_loss:
        loss = _weighted(ops.sigmoid_cross_entropy_with_logits(logit, label), factor)
    elif factor is not None and state.level.pos_weight_skips_linear_part:
        tail = -ops.logsigmoid(ops.abs(logit))
        loss = ops.sigmoid_cross_entropy_with_logits(logit, label) + (factor.detach() - 1) * tail
    else:
        loss = ops.sigmoid_cross_entropy_with_logits(logit, label, factor)
    return reduced(_weighted(loss, weight), reduction)


def log_loss(input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None) -> Tensor:
    return ops.log_loss(input, label, epsilon=epsilon)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    if normalizer is not None and normalizer.ndim > 1:
        raise ValueError(f"normalizer must have at most 1 dimension, not {normalizer.ndim}.")
    p = ops.sigmoid(logit)
    error = p + label - 2 * p * label
    balance = label * (2 * alpha - 1) + (1 - alpha)
    loss = ops.sigmoid_cross_entropy_with_logits(logit, label) * balance * T.pow(error, gamma)
    return reduced(loss if normalizer is None else loss / normalizer, reduction)


def soft_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The logistic loss, for labels of 1 and -1."""
    check_same_shape(input, label)
    return reduced(-ops.logsigmoid(input * ops.cast(label, out_dtype=input.dtype)), reduction)


def multi_label_soft_margin_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    check_same_shape(input, label)
    loss = (1 - label.astype(input.dtype)) * input - ops.logsigmoid(input)
    return reduced(T.mean(_weighted(loss, weight), axis=-1), reduction)
