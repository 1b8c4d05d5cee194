"""Losses over classes."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _torch_private as private
from .._core.checks import check_axis, check_choice
from .._core.dtype import FLOAT, HALF
from .._core.op_table import Meta, gradient, op
from .activation import log_softmax
from .peeking import can_peek, is_plain, peek
from .shape_rules import like_first

#: What Paddle gives for the logarithm of 0.
_LOG_FLOOR = -1e20


def _safe_log(p: Tensor) -> Tensor:
    return torch.log(p).clamp(min=max(_LOG_FLOOR, torch.finfo(p.dtype).min))


def _loss_meta(x: Meta, label: Meta, axis: int, soft_label: bool) -> Meta:
    axis = check_axis(axis, len(x.shape))
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    wanted = x.shape if soft_label else shape
    if len(label.shape) == len(shape) - 1 and not soft_label:
        shape = wanted = (*x.shape[:axis], *x.shape[axis + 1 :])
    if len(label.shape) != len(wanted) or any(a != b and min(a, b) >= 0 for a, b in zip(label.shape, wanted)):
        raise ValueError(f"The label must have shape {list(wanted)}, not {list(label.shape)}.")
    return x._replace(shape=shape)


def picked(values: Tensor, label: Tensor, axis: int, ignore_index: int) -> Tensor:
    """Minus the value at each label, in the label's shape, and 0 where it is ignored."""
    if label.is_floating_point():
        raise ValueError(f"A hard label must be an integer, not {label.dtype}. Did you mean soft_label=True?")
    loss = F.nll_loss(
        _rows(values, axis), label.flatten().long(), ignore_index=ignore_index, reduction="none"
    )
    return loss.reshape(label.shape)


def _rows(x: Tensor, axis: int) -> Tensor:
    return x if x.ndim == 2 and axis in (1, -1) else x.movedim(axis, -1).reshape(-1, x.shape[axis])


def mean_cross_entropy(logits: Tensor, label: Tensor, ignore_index: int, counts_ignored: bool) -> Tensor:
    """`softmax_with_cross_entropy` and a mean, for `[n, classes]` and `[n]`, in the fewest calls to torch."""
    log_p = log_softmax(logits, axis=1)
    if counts_ignored:
        return F.nll_loss(log_p, label, ignore_index=ignore_index, reduction="sum") / label.shape[0]
    loss = F.nll_loss(log_p, label, ignore_index=ignore_index)
    if can_peek(loss) and not math.isnan(peek(loss)):
        return loss
    return loss.masked_fill((label == ignore_index).all(), 0)


def _check_label(x: Tensor, label: Tensor, axis: int, soft_label: bool) -> None:
    if axis in (1, -1) and not soft_label and x.ndim == 2 and label.shape == (x.shape[0], 1):
        return
    _loss_meta(Meta(x.shape, x.dtype), Meta(label.shape, label.dtype), axis, soft_label)


def _from_probabilities(p: Tensor, label: Tensor, axis: int, soft_label: bool, ignore_index: int) -> Tensor:
    if soft_label:
        return -(label.to(p.dtype) * _safe_log(p.masked_fill((label == 0) & (p == 0), 1))).sum(
            axis, keepdim=True
        )
    return -_safe_log((-picked(p, label, axis, ignore_index)).masked_fill(label == ignore_index, 1)) + 0.0


def _is_distribution(label: Tensor, log_p: Tensor, axis: int) -> bool:
    """Whether soft labels add up to 1, within rounding, and no class is impossible."""
    if label.dtype is not log_p.dtype or label.dtype in HALF or not label.numel():
        return False
    excess = (label.sum(axis) - 1).abs_().amax().item()
    return excess <= 8 * torch.finfo(label.dtype).eps and log_p.detach().amin().item() > -math.inf


def _softmax_rule(x: Meta, label: Meta, *, axis: int, soft_label: bool, **_: Any) -> Any:
    return x, _loss_meta(x, label, axis, soft_label)


@op(
    "softmax_with_cross_entropy",
    "Logits Label -> Softmax? Loss",
    dtypes=FLOAT,
    ignores="numeric_stable_mode",
    no_grad="Label",
    infer=_softmax_rule,
)
def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    *,
    soft_label: bool = False,
    use_softmax: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
    all_outputs: bool = False,
) -> Any:
    _check_label(logits, label, axis, soft_label)
    label = label.detach()
    if not use_softmax:
        return logits, _from_probabilities(logits, label, axis, soft_label, ignore_index)
    log_p = log_softmax(logits, axis=axis)
    if soft_label and is_plain(logits, label) and _is_distribution(label, log_p, axis):
        loss = -(label * log_p).sum(axis, keepdim=True)
    elif soft_label:
        loss = -(label.to(log_p.dtype) * log_p.clamp(min=torch.finfo(log_p.dtype).min)).sum(
            axis, keepdim=True
        )
        # Paddle's gradient is `softmax - label`, even for labels that don't sum to 1.
        spread = (log_p.detach().exp() * (logits - logits.detach()).nan_to_num()).sum(axis, keepdim=True)
        loss = loss + spread * (1 - label.sum(axis, keepdim=True)).to(loss.dtype)
    else:
        loss = picked(log_p, label, axis, ignore_index)
    return log_p.exp() if all_outputs else None, loss


@gradient(
    "softmax_with_cross_entropy",
    "Logits Label Loss@GRAD",
    when=lambda soft_label=False, use_softmax=True, **_: use_softmax and not soft_label,
)
def softmax_with_cross_entropy_grad(
    needs: Sequence[bool],
    logits: Tensor,
    label: Tensor,
    grad: Tensor,
    *,
    ignore_index: int = -100,
    axis: int = -1,
    **_: Any,
) -> Any:
    rows = _rows(logits, axis)
    log_p, grad = torch.log_softmax(rows, 1), grad.flatten().to(logits.dtype)
    seed = torch.ops.aten.nll_loss_backward.default(
        grad, log_p, label.flatten().long(), None, 0, ignore_index, grad.new_empty(())
    )
    out = private.log_softmax_backward(seed, log_p, 1, log_p.dtype)
    return out if rows is logits else out.view(logits.movedim(axis, -1).shape).movedim(-1, axis), None


@op(
    "cross_entropy",
    "X Label -> Y",
    dtypes=FLOAT,
    no_grad="Label",
    infer=lambda x, label, *, soft_label, **_: _loss_meta(x, label, -1, soft_label),
)
def cross_entropy(x: Tensor, label: Tensor, *, soft_label: bool = False, ignore_index: int = -100) -> Tensor:
    _check_label(x, label, -1, soft_label)
    return _from_probabilities(x, label.detach(), -1, soft_label, ignore_index)


@op(
    "cross_entropy2",
    "X Label -> Y MatchX?",
    dtypes=FLOAT,
    infer=lambda x, label, **_: (_loss_meta(x, label, -1, False), x._replace(shape=(*x.shape[:-1], 1))),
)
def cross_entropy2(x: Tensor, label: Tensor, *, ignore_index: int = -100, all_outputs: bool = False) -> Any:
    match = -picked(x.detach(), label, -1, ignore_index).reshape(*x.shape[:-1], 1) if all_outputs else None
    return cross_entropy(x, label, ignore_index=ignore_index), match


@op("class_weights", "Weight Label -> Out", dtypes=FLOAT, no_grad="Label")
def class_weights(
    weight: Tensor, label: Tensor, *, soft_label: bool = False, ignore_index: int = -100, axis: int = -1
) -> Tensor:
    """The weight of each sample's class, in the shape of its loss."""
    weight = weight.reshape(-1)
    if soft_label:
        return (label.to(weight.dtype).movedim(axis, -1) @ weight).unsqueeze(axis)
    ignored = label == ignore_index
    return weight[label.masked_fill(ignored, 0).long()].masked_fill(ignored, 0)


@op("counted_mean", "X Label Weight? -> Out", no_grad="Label", infer=lambda x, *_, **__: Meta((), x.dtype))
def counted_mean(loss: Tensor, label: Tensor, weight: Tensor | None, *, ignore_index: int = -100) -> Tensor:
    """The sum of the losses over the total weight, or the count, of the labels that aren't ignored."""
    total = (label != ignore_index).sum() if weight is None else weight.sum()
    wide = torch.float32 if loss.dtype in HALF else loss.dtype
    return (loss.sum(dtype=wide) / (total + (total == 0))).to(loss.dtype)


@op("nll_loss", "X Label Weight? -> Out Total_weight?", dtypes={"X": FLOAT, "Label": {torch.int64}})
def nll_loss(
    x: Tensor,
    label: Tensor,
    weight: Tensor | None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Any:
    check_choice(reduction, "reduction", ("mean", "sum", "none"))
    label = label.reshape(x.shape[0], *x.shape[2:])
    weight = None if weight is None else weight.detach().to(x.dtype)
    loss = F.nll_loss(x, label, weight, ignore_index=ignore_index, reduction="none")
    if reduction == "none":
        return loss, x.new_zeros(())
    counts = (
        label != ignore_index if weight is None else class_weights(weight, label, ignore_index=ignore_index)
    )
    total = counts.sum(dtype=x.dtype)
    return loss.sum() / (total + (total == 0)) if reduction == "mean" else loss.sum(), total


@op("label_smooth", "X PriorDist? -> Out", dtypes=FLOAT, infer=like_first)
def label_smooth(label: Tensor, prior: Tensor | None, *, epsilon: float = 0.0) -> Tensor:
    return (1 - epsilon) * label + epsilon * (1 / label.shape[-1] if prior is None else prior.reshape(-1))
