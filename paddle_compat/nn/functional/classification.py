"""Losses over classes."""

from typing import Any

from ... import tensor as T
from ..._core.checks import check_axis, check_choice, check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from .reduction import REDUCTIONS, reduced

__all__ = ["cross_entropy", "label_smooth", "nll_loss", "softmax_with_cross_entropy"]


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    if not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must be in [0, 1], not {epsilon}.")
    return ops.label_smooth(label, prior_dist, epsilon=epsilon)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Each sample's loss, with the class axis kept, and the softmax if it is asked for."""
    if isinstance(label, Tensor) and isinstance(logits, Tensor) and label.ndim == logits.ndim - 1:
        label = T.unsqueeze(label, axis)
    softmax, loss = ops.softmax_with_cross_entropy(
        logits, label, soft_label=soft_label, ignore_index=ignore_index, axis=axis, all_outputs=return_softmax
    )
    return (loss, softmax) if return_softmax else loss


def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    check_choice(reduction, "reduction", REDUCTIONS)
    check_type(input, "input", Tensor)
    check_type(label, "label", Tensor)
    if ignore_index > 0 and soft_label:
        raise ValueError("ignore_index can't be used with soft_label=True.")
    if input.ndim == 0:
        raise ValueError("input must have an axis of classes, but has no dimensions.")
    axis = check_axis(axis, input.ndim)
    classes = input.shape[axis]
    if label_smoothing:
        if label.ndim < input.ndim:
            label = T.moveaxis(ops.one_hot_v2(label, depth=classes, dtype=input.dtype), -1, axis)
        label, soft_label = label * (1 - label_smoothing) + label_smoothing / classes, True
    _, loss = ops.softmax_with_cross_entropy(
        input, label, soft_label=soft_label, use_softmax=use_softmax, ignore_index=ignore_index, axis=axis
    )
    if weight is not None:
        if classes not in (-1, weight.shape[-1]):
            raise ValueError(f"weight must have one value for each of {classes} classes, not {weight.shape}.")
        weight = ops.class_weights(weight, label, soft_label=soft_label, ignore_index=ignore_index, axis=axis)
        loss = ops.elementwise_mul(loss if loss.dtype == weight.dtype else loss.astype(weight.dtype), weight)
    # Static programs count a negative `ignore_index` in every release.
    skips = ignore_index >= 0 or (state.level.mean_skips_negative_ignore_index and not input._is_variable)
    if reduction == "mean" and (weight is not None or (skips and not soft_label)):
        return ops.counted_mean(loss, label, weight, ignore_index=ignore_index)
    return reduced(loss, reduction)


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The negative log likelihood, from log probabilities with the classes on axis 1."""
    check_choice(reduction, "reduction", REDUCTIONS)
    if input.ndim < 2 or label.ndim not in (input.ndim - 1, input.ndim) or input.shape[1] == 0:
        raise ValueError(
            f"Expected input [N, C, ...] and label [N, ...], not {input.shape} and {label.shape}."
        )
    return ops.nll_loss(input, label, weight, ignore_index=ignore_index, reduction=reduction)[0]
