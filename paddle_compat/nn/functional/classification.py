"""Losses over classes."""

from collections.abc import Sequence
from typing import Any

import torch

from ... import tensor as T
from ..._core.checks import check_axis, check_choice, check_type
from ..._core.dtype import FLOAT32_64, INT32_64, torch_dtype
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..._ops import ops
from ..._ops.cross_entropy import mean_cross_entropy
from .dense import linear
from .reduction import REDUCTIONS, reduced

__all__ = [
    "adaptive_log_softmax_with_loss",
    "class_center_sample",
    "cross_entropy",
    "dice_loss",
    "hsigmoid_loss",
    "label_smooth",
    "margin_cross_entropy",
    "nll_loss",
    "softmax_with_cross_entropy",
]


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
    # Static programs count a negative `ignore_index` in every release.
    skips = ignore_index >= 0 or (state.level.mean_skips_negative_ignore_index and not input._is_variable)
    is_plain = reduction == "mean" and weight is None and use_softmax and not (soft_label or label_smoothing)
    if is_plain and axis == 1 and not (state.detour or input._is_variable or label._is_variable):
        x, y = input._t, label._t
        fits = x.ndim == 2 and x.numel() and y.shape in (x.shape[:1], (x.shape[0], 1))
        if fits and x.dtype in FLOAT32_64 and y.dtype is torch.int64:
            try:
                mean = mean_cross_entropy(x, y.flatten(), ignore_index, not skips)
                return wrap(mean if state.level.zero_dim else mean.reshape(1))
            except (IndexError, RuntimeError):
                pass  # The op says what is wrong.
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


def dice_loss(input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None) -> Tensor:
    assert torch_dtype(input.dtype) in FLOAT32_64 and torch_dtype(label.dtype) in INT32_64, (
        "dice_loss needs a float input and an integer label."
    )
    assert input.ndim >= 2 and list(label.shape) == [*input.shape[:-1], 1] and 0 not in input.shape, (
        f"Expected input [N, ..., C] and label [N, ..., 1], not {input.shape} and {label.shape}."
    )
    target, axes = ops.one_hot(label, depth=input.shape[-1], dtype=input.dtype), list(range(1, input.ndim))
    return T.mean(1 - 2 * T.sum(input * target, axis=axes) / (T.sum(input + target, axis=axes) + epsilon))


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The hierarchical sigmoid loss, over a complete binary tree or the given paths."""
    if num_classes < 2:
        raise ValueError(f"num_classes must be at least 2, not {num_classes}.")
    return ops.hierarchical_sigmoid(
        input, weight, label, path_table, path_code, bias, num_classes=num_classes, is_sparse=is_sparse
    )[0]


def _ranks_in(group: Any) -> int:
    """The number of ranks that share the classes. None means all of them, and False this one alone."""
    if not (group is None or group is False or hasattr(group, "is_member")):
        raise ValueError(f"group must be a Group, None or False, not {group!r}.")
    if group is None:
        return torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1
    return group.nranks if group else 1


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """The ArcFace loss, from cosines."""
    if label.ndim not in (logits.ndim - 1, logits.ndim):
        raise ValueError(f"A label of shape {label.shape} doesn't fit logits of shape {logits.shape}.")
    softmax, loss = ops.margin_cross_entropy(
        logits, label, nranks=_ranks_in(group), margin1=margin1, margin2=margin2, margin3=margin3, scale=scale
    )
    loss = reduced(loss, reduction or "none")
    return (loss, softmax) if return_softmax else loss


def class_center_sample(label: Tensor, num_classes: int, num_samples: int, group: Any = None) -> Any:
    """The labels as positions in a sample of classes that includes them all, and that sample."""
    ranks = _ranks_in(group)
    if num_samples > num_classes or label.ndim != 1 or label.shape[0] == 0:
        raise ValueError(
            "class_center_sample needs num_samples <= num_classes, and a 1-D label that isn't empty."
        )
    return ops.class_center_sample(label, num_classes=num_classes, num_samples=num_samples, nranks=ranks)


def adaptive_log_probs(
    input: Tensor, head_weight: Tensor, tail_weights: Sequence[Sequence[Tensor]], head_bias: Tensor | None
) -> Tensor:
    """The log probability of every class. The head's last columns choose among the clusters."""
    head = ops.log_softmax(linear(input, head_weight, head_bias))
    common, *gates = T.split(head, [-1] + [1] * len(tail_weights), axis=-1)
    tails = [
        g + ops.log_softmax(linear(linear(input, down), up)) for g, (down, up) in zip(gates, tail_weights)
    ]
    return T.concat([common, *tails], axis=-1)


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The log probability of each label, and the mean loss."""
    if label.ndim > 1 or list(input.shape[:-1]) != list(label.shape):
        raise ValueError(f"Expected input [N, D] and label [N], not {input.shape} and {label.shape}.")
    log_probs = adaptive_log_probs(input, head_weight, tail_weights, head_bias)
    loss, _ = ops.nll_loss(
        T.reshape(log_probs, [-1, log_probs.shape[-1]]), T.flatten(label).astype("int64"), reduction="none"
    )
    return -T.reshape(loss, list(label.shape)), T.mean(loss)
