"""Losses. Most give one value a sample, and leave the mean to their caller."""

from typing import Any

import torch

from ..._core import unique_name
from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import functional
from ...nn.parameters import make_parameter
from ...static.nn import learned
from ..legacy import legacy
from ._families import FLOATS, INDICES, expect

__all__ = """bpr_loss center_loss cross_entropy dice_loss hsigmoid huber_loss kldiv_loss label_smooth log_loss
    margin_rank_loss mse_loss nce npair_loss rank_loss sampled_softmax_with_cross_entropy
    sigmoid_cross_entropy_with_logits smooth_l1 softmax_with_cross_entropy square_error_cost
    teacher_student_sigmoid_loss warpctc""".split()

dice_loss, log_loss, nce = legacy(functional.dice_loss), legacy(functional.log_loss), legacy(learned.nce)
npair_loss, square_error_cost = legacy(functional.npair_loss), legacy(functional.square_error_cost)
softmax_with_cross_entropy = legacy(functional.softmax_with_cross_entropy)


@legacy
def cross_entropy(input: Tensor, label: Tensor, soft_label: bool = False, ignore_index: int = -100) -> Tensor:
    """`input` holds probabilities, not logits."""
    if not soft_label:
        return cross_entropy2(input, label, ignore_index)
    expect(FLOATS, input=input)
    return ops.cross_entropy(input, label, soft_label=True, ignore_index=ignore_index)


@legacy
def cross_entropy2(input: Tensor, label: Tensor, ignore_index: int = -100) -> Tensor:
    expect(FLOATS, input=input)
    return ops.cross_entropy2(input, label, ignore_index=ignore_index)[0]


@legacy
def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, ignore_index: int = -100, name: str | None = None, normalize: bool = False
) -> Tensor:
    expect(FLOATS, x=x)
    return ops.sigmoid_cross_entropy_with_logits(x, label, ignore_index=ignore_index, normalize=normalize)


@legacy
def label_smooth(
    label: Tensor,
    prior_dist: Tensor | None = None,
    epsilon: float = 0.1,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    return functional.label_smooth(label, prior_dist, epsilon)


@legacy
def mse_loss(input: Tensor, label: Tensor) -> Tensor:
    return ops.reduce_mean(square_error_cost(input, label), reduce_all=True)


@legacy
def smooth_l1(
    x: Tensor,
    y: Tensor,
    inside_weight: Tensor | None = None,
    outside_weight: Tensor | None = None,
    sigma: float | None = None,
) -> Tensor:
    expect(FLOATS, x=x, y=y)
    return ops.smooth_l1_loss(x, y, inside_weight, outside_weight, sigma=1.0 if sigma is None else sigma)[1]


@legacy
def huber_loss(input: Tensor, label: Tensor, delta: float) -> Tensor:
    expect(FLOATS, input=input, label=label)
    return ops.huber_loss(input, label, delta=delta)[0]


@legacy
def kldiv_loss(x: Tensor, target: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    expect(FLOATS, x=x, target=target)
    check_type(reduction, "reduction", str)
    return ops.kldiv_loss(x, target, reduction=reduction)


@legacy
def bpr_loss(input: Tensor, label: Tensor, name: str | None = None) -> Tensor:
    expect(FLOATS, input=input)
    return ops.bpr_loss(input, label)


@legacy
def rank_loss(label: Tensor, left: Tensor, right: Tensor, name: str | None = None) -> Tensor:
    expect(FLOATS, label=label, left=left, right=right)
    return ops.rank_loss(label, left, right)


@legacy
def margin_rank_loss(
    label: Tensor, left: Tensor, right: Tensor, margin: float = 0.1, name: str | None = None
) -> Tensor:
    expect(FLOATS, label=label, left=left, right=right)
    return ops.margin_rank_loss(left, right, label, margin=margin)[1]


@legacy
def teacher_student_sigmoid_loss(
    input: Tensor, label: Tensor, soft_max_up_bound: float = 15.0, soft_max_lower_bound: float = -15.0
) -> Tensor:
    return ops.teacher_student_sigmoid_loss(
        input, label, soft_max_up_bound=soft_max_up_bound, soft_max_lower_bound=soft_max_lower_bound
    )


@legacy
def warpctc(
    input: Tensor,
    label: Tensor,
    blank: int = 0,
    norm_by_times: bool = False,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> Tensor:
    """The CTC loss of LoD logits, or of padded ones, `[time, batch, classes]`, with both lengths."""
    expect(FLOATS, input=input)
    expect({torch.int32}, label=label)
    lengths: tuple[Tensor, ...] = ()
    if input_length is not None and label_length is not None:
        expect({torch.int64}, input_length=input_length, label_length=label_length)
        lengths = (input_length, label_length)
    return ops.warpctc(input, label, *lengths, blank=blank, norm_by_times=norm_by_times)


@legacy
def center_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    alpha: float | Tensor,
    param_attr: Any,
    update_center: bool = True,
) -> Tensor:
    """Half the squared distance to the class's centre, which each run moves at the rate `alpha`."""
    expect(FLOATS, input=input)
    expect(INDICES, label=label)
    rate = (
        alpha if isinstance(alpha, Tensor) else ops.fill_constant(shape=[1], value=alpha, dtype=input.dtype)
    )
    expect(FLOATS, alpha=rate)
    owner = unique_name.generate("center_loss")
    centers = make_parameter(owner, param_attr, [num_classes, input.shape[1]], input.dtype)
    centers.stop_gradient = True
    return ops.center_loss(input, label, centers, rate, need_update=update_center)[2]


@legacy
def hsigmoid(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_custom: bool = False,
    is_sparse: bool = False,
) -> Tensor:
    """Hierarchical sigmoid. With `is_custom`, `num_classes` counts the inner nodes of the given tree."""
    expect(FLOATS, input=input)
    expect({torch.int64}, label=label)
    if num_classes is None or (num_classes < 2 and not is_custom):
        raise ValueError(f"num_classes must be at least 2, not {num_classes}.")
    if any((path is None) == bool(is_custom) for path in (path_table, path_code)):
        raise ValueError("path_table and path_code must be given if is_custom is True, and only then.")
    owner, nodes = name or unique_name.generate("hierarchical_sigmoid"), num_classes - (not is_custom)
    weight = make_parameter(owner, param_attr, [nodes, input.shape[1]], input.dtype)
    bias = make_parameter(owner, bias_attr, [nodes, 1], input.dtype, is_bias=True)
    return ops.hierarchical_sigmoid(
        input,
        weight,
        label,
        path_table,
        path_code,
        bias,
        num_classes=num_classes,
        is_sparse=is_sparse and is_custom,
    )[0]


@legacy
def sampled_softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    num_samples: int,
    num_true: int = 1,
    remove_accidental_hits: bool = True,
    use_customized_samples: bool = False,
    customized_samples: Tensor | None = None,
    customized_probabilities: Tensor | None = None,
    seed: int = 0,
) -> Tensor:
    """Cross entropy over the label and `num_samples` classes that are drawn log-uniformly."""
    _, _, scores, places = ops.sample_logits(
        *(logits, label, customized_samples, customized_probabilities),
        use_customized_samples=use_customized_samples,
        remove_accidental_hits=remove_accidental_hits,
        num_samples=num_samples,
        seed=seed,
    )
    targets = ops.one_hot(places, depth=num_samples + 1, dtype=logits.dtype)
    return ops.scale(ops.softmax_with_cross_entropy(scores, targets, soft_label=True)[1], scale=1 / num_true)
