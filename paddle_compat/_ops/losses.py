"""Losses that compare values, pairs and binary labels. Labels take no gradient unless Paddle gives one."""

from contextlib import suppress
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.checks import check_choice
from .._core.dtype import FLOAT, FLOAT32_64, INT
from .._core.op_table import Meta, op
from .native import shortcut
from .peeking import is_large, is_plain
from .picking import MANY
from .shape_rules import like_first


def _same_shape(x: Any, y: Any, *_: Any, **__: Any) -> Any:
    if len(x.shape) != len(y.shape) or any(a != b and min(a, b) >= 0 for a, b in zip(x.shape, y.shape)):
        raise ValueError(f"The shapes {list(x.shape)} and {list(y.shape)} must be equal.")
    return x


def _constant(label: Tensor, x: Tensor) -> Tensor:
    _same_shape(x, label)
    return label.detach().to(x.dtype)


@op("bce_loss", "X Label -> Out", dtypes={"X": FLOAT, "Label": FLOAT}, no_grad="Label", infer=_same_shape)
def bce_loss(x: Tensor, label: Tensor) -> Tensor:
    """torch takes labels from 0 to 1 only. The loss is linear in the label, so two such losses give any other."""
    label = _constant(label, x)
    if is_plain(x, label) and x.numel() >= MANY and x.dtype in FLOAT32_64 and _are_probabilities(x):
        return shortcut(_bce_by_vectors, lambda *inputs: [_bce(*inputs)], x, label)[0]
    return _bce(x, label)


def _are_probabilities(x: Tensor) -> bool:
    return x.detach().amin().item() >= 0 and x.detach().amax().item() <= 1


def _bce_by_vectors(x: Tensor, label: Tensor) -> Any:
    """torch's CPU kernel takes each logarithm on its own. The bounds are that kernel's, and Paddle's."""
    p = x.detach()
    loss = (
        p.neg().log1p_().clamp_(min=-100).mul_(label - 1).addcmul_(p.log().clamp_(min=-100), label, value=-1)
    )
    return [loss], lambda grad: ((p - label).mul_(grad).div_((1 - p).mul_(p).clamp_(min=1e-12)), None)


def _bce(x: Tensor, label: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # torch refuses this loss under autocast.
        if x.is_cpu and not torch.compiler.is_compiling():  # A GPU would not survive the refusal.
            with suppress(RuntimeError):
                return F.binary_cross_entropy(x, label, reduction="none")
        no, yes = (F.binary_cross_entropy(x, torch.full_like(label, n), reduction="none") for n in (0, 1))
    return label * yes + (1 - label) * no


@op(
    "sigmoid_cross_entropy_with_logits",
    "X Label pos_weight? -> Out",
    dtypes={"X": FLOAT, "Label": FLOAT},
    no_grad="Label pos_weight",
    infer=_same_shape,
)
def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, pos_weight: Tensor | None, *, normalize: bool = False, ignore_index: int = -100
) -> Tensor:
    """`pos_weight` is the whole factor of the logarithm: `1 + (weight - 1) * label`."""
    label = _constant(label, x)
    if pos_weight is None:
        loss = F.binary_cross_entropy_with_logits(x, label, reduction="none")
    else:
        loss = (1 - label) * x - pos_weight.detach() * F.logsigmoid(x)
    if is_large(label, MANY) and label.amin() > ignore_index:
        return loss / label.numel() if normalize else loss
    ignored = label == ignore_index
    loss = loss.masked_fill(ignored, 0)
    return loss / (~ignored).sum().clamp(min=1) if normalize else loss


@op(
    "sigmoid_focal_loss",
    "X Label FgNum -> Out",
    dtypes={"X": FLOAT, "Label": INT, "FgNum": INT},
    infer=like_first,
)
def sigmoid_focal_loss(
    x: Tensor, label: Tensor, foreground: Tensor, *, gamma: float = 2.0, alpha: float = 0.25
) -> Tensor:
    """Label 0 is the background, and -1 is ignored."""
    label = label.reshape(-1, 1)
    is_target = label == torch.arange(1, x.shape[1] + 1, device=x.device)
    hit = alpha * torch.sigmoid(-x) ** gamma * F.softplus(-x)
    miss = (1 - alpha) * torch.sigmoid(x) ** gamma * F.softplus(x)
    return torch.where(is_target, hit, miss * (label != -1)) / foreground.reshape(()).clamp(min=1)


@op("log_loss", "Predicted Labels -> Loss", dtypes={"Predicted": FLOAT, "Labels": FLOAT}, no_grad="Labels")
def log_loss(p: Tensor, label: Tensor, *, epsilon: float = 1e-4) -> Tensor:
    label = _constant(label, p)
    return -label * torch.log(p + epsilon) - (1 - label) * torch.log(1 - p + epsilon)


@op("kldiv_loss", "X Target -> Loss", dtypes={"X": FLOAT, "Target": FLOAT}, no_grad="Target")
def kldiv_loss(x: Tensor, target: Tensor, *, reduction: str = "mean", log_target: bool = False) -> Tensor:
    check_choice(reduction, "reduction", ("mean", "sum", "batchmean", "none"))
    target = _constant(target, x)
    if log_target:
        loss = target.exp() * (target - x)
    elif is_plain(x, target) and x.numel() >= MANY and target.amin() > 0:
        loss = target * (target.log() - x)
    else:
        target = target.clamp(min=0)
        loss = torch.xlogy(target, target) - target * x.masked_fill(target == 0, 0)
    if reduction == "batchmean":
        return loss.sum() / (len(x) if x.ndim else 1)
    return loss if reduction == "none" else loss.sum() if reduction == "sum" else loss.mean()


@op("huber_loss", "X Y -> Out Residual?", dtypes={"X": FLOAT, "Y": FLOAT})
def huber_loss(x: Tensor, y: Tensor, *, delta: float = 1.0, all_outputs: bool = False) -> Any:
    _same_shape(x, y)
    if is_plain(x, y) and delta > 0 and x.dtype is y.dtype and x.dtype in FLOAT32_64:
        return F.huber_loss(x, y, reduction="none", delta=delta), (y - x).detach() if all_outputs else None
    residual = y - x
    size = residual.abs()
    loss = torch.where(size <= delta, 0.5 * residual.square(), delta * (size - 0.5 * delta))
    return loss, residual.detach() if all_outputs else None


@op(
    "smooth_l1_loss",
    "X Y InsideWeight? OutsideWeight? -> Diff Out",
    dtypes={"X": FLOAT, "Y": FLOAT},
    no_grad="InsideWeight OutsideWeight",
)
def smooth_l1_loss(
    x: Tensor, y: Tensor, inside: Tensor | None, outside: Tensor | None, *, sigma: float = 1.0
) -> Any:
    _same_shape(x, y)
    diff = x - y if inside is None else (x - y) * inside.detach()
    loss = F.smooth_l1_loss(diff, torch.zeros_like(diff), reduction="none", beta=sigma**-2)
    return diff.detach(), (loss if outside is None else loss * outside.detach()).flatten(1).sum(
        1, keepdim=True
    )


@op("modified_huber_loss", "X Y -> IntermediateVal Out", dtypes=FLOAT, no_grad="Y")
def modified_huber_loss(x: Tensor, label: Tensor) -> Any:
    margin = x * (2 * _constant(label, x) - 1)
    return margin.detach(), torch.where(margin < -1, -4 * margin, torch.relu(1 - margin).square())


@op("hinge_loss", "Logits Labels -> Loss", dtypes=FLOAT, no_grad="Labels", infer=_same_shape)
def hinge_loss(x: Tensor, label: Tensor) -> Tensor:
    return torch.relu(1 - x * (2 * _constant(label, x) - 1))


@op(
    "rank_loss",
    "Label Left Right -> Out",
    dtypes=dict.fromkeys(("Label", "Left", "Right"), FLOAT),
    no_grad="Label",
)
def rank_loss(label: Tensor, left: Tensor, right: Tensor) -> Tensor:
    gap = left.reshape(label.shape) - right.reshape(label.shape)
    return F.softplus(gap) - label.detach() * gap


@op(
    "margin_rank_loss",
    "X1 X2 Label -> Activated Out",
    dtypes=dict.fromkeys(("X1", "X2", "Label"), FLOAT),
    no_grad="Label",
)
def margin_rank_loss(x1: Tensor, x2: Tensor, label: Tensor, *, margin: float = 0.0) -> Any:
    loss = torch.relu(margin - _constant(label, x1) * (x1 - x2))
    return (loss > 0).to(loss.dtype), loss


@op("bpr_loss", "X Label -> Y", dtypes=FLOAT)
def bpr_loss(x: Tensor, label: Tensor) -> Tensor:
    """Bayesian personalized ranking: the label's score against each of the others."""
    losses = F.softplus(x - x.gather(-1, label)).scatter(-1, label, 0.0)
    return losses.sum(-1, keepdim=True) / (x.shape[-1] - 1)


@op("teacher_student_sigmoid_loss", "X Label -> Y", dtypes=FLOAT, no_grad="Label")
def teacher_student_sigmoid_loss(
    x: Tensor, label: Tensor, *, soft_max_up_bound: float = 15.0, soft_max_lower_bound: float = -15.0
) -> Tensor:
    """A label is -2 or -1 for a miss or a click, or the teacher's score plus 1 for a click."""
    label = _constant(label, x)
    x = torch.where((x > soft_max_lower_bound) & (x < soft_max_up_bound), x, x.detach())
    student = F.softplus(x) - x * (label >= -1)
    return torch.where(label < 0, student, 2 * F.softplus(x) - x * label)


@op("identity_loss", "X -> Out", dtypes=FLOAT)
def identity_loss(x: Tensor, *, reduction: int = 1) -> Tensor:
    check_choice(reduction, "reduction", (0, 1, 2))
    return x.sum() if reduction == 0 else x.mean() if reduction == 1 else x


@op("squared_l2_distance", "X Y -> sub_result Out", dtypes=FLOAT)
def squared_l2_distance(x: Tensor, y: Tensor) -> Any:
    diff = x.flatten(1) - y.flatten(1)
    return diff.detach(), diff.square().sum(1, keepdim=True)


@op(
    "cos_sim",
    "X Y -> Out XNorm YNorm",
    dtypes={"X": FLOAT, "Y": FLOAT},
    ignores="@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@",
)
def cos_sim(x: Tensor, y: Tensor) -> Any:
    x, y = x.flatten(1), y.flatten(1)
    x_norm, y_norm = x.norm(dim=1, keepdim=True), y.norm(dim=1, keepdim=True)
    return (x * y).sum(1, keepdim=True) / (x_norm * y_norm), x_norm.detach(), y_norm.detach()


@op("check_least", "X -> Out", infer=like_first, view=True)
def check_least(x: Tensor, *, least: float = 0.0, strict: bool = False, what: str = "x") -> Tensor:
    """`x`, once its values are known to be at least, or strictly above, a bound."""
    if (x <= least if strict else x < least).any():
        raise ValueError(
            f"{what} must be {'above' if strict else 'at least'} {least}, but has {x.min().item()}."
        )
    return x


def _bilinear_rule(x: Meta, y: Meta, weight: Meta, bias: Meta | None) -> Meta:
    if (len(x.shape), len(y.shape), len(weight.shape)) != (2, 2, 3):
        raise ValueError("bilinear needs two matrices and a weight of 3 dimensions.")
    return Meta((x.shape[0], weight.shape[0]), x.dtype)


@op(
    "bilinear_tensor_product",
    "X Y Weight Bias? -> Out",
    dtypes={"X": FLOAT32_64, "Y": FLOAT32_64},
    infer=_bilinear_rule,
)
def bilinear_tensor_product(x: Tensor, y: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    out = torch.einsum("bi,oij,bj->bo", x, weight, y)
    return out if bias is None else out + bias
