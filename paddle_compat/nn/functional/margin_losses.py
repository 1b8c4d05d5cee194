"""Distances between vectors, and the losses that keep a margin."""

from collections.abc import Callable
from functools import partial

from ... import tensor as T
from ..._core.checks import check_choice, check_type
from ..._core.dtype import FLOAT, REAL, torch_dtype
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ...tensor import pdist
from .reduction import REDUCTIONS, check_same_shape, reduced

__all__ = [
    "cosine_embedding_loss",
    "cosine_similarity",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_label_margin_loss",
    "multi_margin_loss",
    "npair_loss",
    "pairwise_distance",
    "pdist",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    squares = T.sum(x1 * x1, axis=axis) * T.sum(x2 * x2, axis=axis)
    return T.sum(x1 * x2, axis=axis) / T.sqrt(T.clip(squares, min=eps * eps))


def pairwise_distance(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    epsilon: float = 1e-6,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    check_type(p, "p", (float, int))
    return ops.p_norm(ops.elementwise_sub(x, y) + epsilon, porder=float(p), axis=-1, keepdim=keepdim)


def _by_sign(label: Tensor, same: Tensor, different: Tensor) -> Tensor:
    """`same` where the label is 1, `different` where it is -1, and otherwise 0."""
    return T.where(label == 1, same, T.where(label == -1, different, T.zeros_like(same)))


def margin_ranking_loss(
    input: Tensor,
    other: Tensor,
    label: Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    check_choice(reduction, "reduction", REDUCTIONS)
    return reduced(ops.relu(ops.elementwise_sub(other, input) * label + margin), reduction)


def hinge_embedding_loss(
    input: Tensor, label: Tensor, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    check_choice(reduction, "reduction", REDUCTIONS)
    return reduced(_by_sign(label, input, ops.relu(margin - input)), reduction)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    check_same_shape(input1, input2)
    if label.ndim != 1 or input1.ndim > 2:
        raise ValueError(
            f"Expected inputs [N, D] or [D] and a label [N], not {input1.shape} and {label.shape}."
        )
    if torch_dtype(input1.dtype) not in FLOAT or torch_dtype(label.dtype) not in REAL:
        raise ValueError(f"Expected float inputs and a real label, not {input1.dtype} and {label.dtype}.")
    first, second = (T.sum(x * x, axis=-1) + 1e-11 for x in (input1, input2))
    cosine = T.sum(input1 * input2, axis=-1) / T.sqrt(first * second)
    return reduced(_by_sign(label, 1 - cosine, T.clip(cosine - margin, min=0)), reduction)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    if margin < 0:
        raise ValueError(f"margin can't be negative, but is {margin}.")
    check_same_shape(input, positive, negative)

    def distance(a: Tensor, b: Tensor) -> Tensor:
        return ops.check_least((distance_function or pairwise_distance)(a, b), what="A distance")

    far = distance(input, negative)
    if swap:
        far = T.minimum(far, distance(positive, negative))
    return reduced(T.clip(distance(input, positive) - far + margin, min=0), reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    distance = partial(pairwise_distance, p=p, epsilon=epsilon)
    return triplet_margin_with_distance_loss(input, positive, negative, distance, margin, swap, reduction)


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    if input.shape[0] != label.shape[0] or (weight is not None and weight.shape[0] != input.shape[1]):
        raise ValueError(f"An input of shape {input.shape} needs a label a row, and a weight a column.")
    label = T.reshape(label, [-1, 1])
    # The mean takes in the label's own class, whose term is `margin ** p`.
    terms = T.mean(T.pow(T.clip(margin - T.index_sample(input, label) + input, min=0), p), axis=1)
    own = margin**p / input.shape[1]
    if weight is None:
        return reduced(terms - own, reduction)
    weight = T.gather(weight, T.flatten(label))
    if state.level.margin_weight_inside_power:  # There the two parts also broadcast to `[N, N]`.
        return reduced(terms * T.pow(weight, p) - T.unsqueeze(weight, 1) * own, reduction)
    return reduced((terms - own) * weight, reduction)


def multi_label_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Each row of `label` lists classes, up to the first -1."""
    check_same_shape(input, label)
    return reduced(ops.multi_label_margin_loss(input, label), reduction)


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    for value in (anchor, positive, labels):
        check_type(value, "Each input", Tensor)
    if 0 in (*anchor.shape, *positive.shape):
        raise ValueError("anchor and positive can't be empty.")
    same = (T.reshape(labels, [-1, 1]) == T.reshape(labels, [1, -1])).astype(anchor.dtype)
    target = same / T.sum(same, axis=1, keepdim=True)
    similarity = ops.matmul_v2(anchor, positive, trans_y=True)
    _, loss = ops.softmax_with_cross_entropy(similarity, target, soft_label=True)
    size = T.mean(T.sum(anchor * anchor, axis=1)) + T.mean(T.sum(positive * positive, axis=1))
    return T.mean(loss) + size * (0.25 * l2_reg)
