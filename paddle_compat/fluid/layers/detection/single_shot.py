"""The heads and losses of SSD, YOLO and RetinaNet."""

from collections.abc import Sequence
from typing import Any

from .... import tensor as T
from ...._core.checks import check_choice, require
from ...._core.tensor import Tensor
from ...._ops import ops
from ....static.nn import conv2d
from ....vision import ops as vision
from ...legacy import legacy
from .boxes import box_coder, iou_similarity, prior_box

__all__ = [
    "bipartite_match",
    "multi_box_head",
    "sigmoid_focal_loss",
    "ssd_loss",
    "target_assign",
    "yolo_box",
    "yolov3_loss",
]

yolo_box, yolov3_loss = legacy(vision.yolo_box), legacy(vision.yolo_loss)


@legacy
def sigmoid_focal_loss(
    x: Tensor, label: Tensor, fg_num: Tensor, gamma: float = 2.0, alpha: float = 0.25
) -> Tensor:
    """Each logit's loss, divided by `fg_num`. Labels count from 1, and 0 is the background."""
    return ops.sigmoid_focal_loss(x, label, fg_num, gamma=gamma, alpha=alpha)


@legacy
def bipartite_match(
    dist_matrix: Tensor,
    match_type: str | None = None,
    dist_threshold: float | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """For each image and column, the row matched to it or -1, and that pair's similarity."""
    threshold = 0.5 if dist_threshold is None else dist_threshold
    return ops.bipartite_match(dist_matrix, match_type=match_type or "bipartite", dist_threshold=threshold)


@legacy
def target_assign(
    input: Tensor,
    matched_indices: Tensor,
    negative_indices: Tensor | None = None,
    mismatch_value: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Each prior's matched row of `input`, and a weight that is 1 for matches and for `negative_indices`."""
    return ops.target_assign(input, matched_indices, negative_indices, mismatch_value=mismatch_value or 0)


@legacy
def ssd_loss(
    location: Tensor,
    confidence: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    prior_box: Tensor,
    prior_box_var: Any = None,
    background_label: int = 0,
    overlap_threshold: float = 0.5,
    neg_pos_ratio: float = 3.0,
    neg_overlap: float = 0.5,
    loc_loss_weight: float = 1.0,
    conf_loss_weight: float = 1.0,
    match_type: str = "per_prediction",
    mining_type: str = "max_negative",
    normalize: bool = True,
    sample_size: int | None = None,
) -> Tensor:
    """Each image's loss over its matched priors and its hardest unmatched ones, as `[N, 1]`."""
    check_choice(mining_type, "mining_type", ["max_negative"])
    matches, overlaps = bipartite_match(iou_similarity(gt_box, prior_box), match_type, overlap_threshold)
    gt_label = gt_label.reshape([0] * (gt_label.ndim - 1) + [-1, 1])
    labels = target_assign(gt_label, matches, None, background_label)[0].astype("int64")
    class_loss = ops.softmax_with_cross_entropy(confidence, labels)[1]
    negatives, matches = ops.mine_hard_examples(
        *(class_loss.squeeze(2), None, matches, overlaps),
        neg_pos_ratio=neg_pos_ratio,
        neg_dist_threshold=neg_overlap,
        mining_type=mining_type,
        sample_size=sample_size or 0,
    )
    counted = target_assign(gt_label, matches, negatives)[1].astype(class_loss.dtype)
    offsets, matched = target_assign(box_coder(prior_box, prior_box_var, gt_box), matches)
    matched = matched.astype(location.dtype)
    box_loss = ops.smooth_l1_loss(location.flatten(0, 1), offsets.flatten(0, 1))[1].reshape(T.shape(matched))
    loss = T.sum(conf_loss_weight * class_loss * counted + loc_loss_weight * matched * box_loss, 1)
    loss = loss.reshape([-1, 1])
    return loss / matched.sum() if normalize else loss


def _per_input(values: Any, count: int, name: str) -> Sequence[Any]:
    if not isinstance(values, list | tuple) or len(values) != count:
        raise ValueError(
            f"{name} must be a list with an item for each of the {count} inputs, not {values!r}."
        )
    return values


def _spread_sizes(base: float, low: int, high: int, count: int) -> tuple[list[float], list[float]]:
    """The smallest and largest prior of each input. `low` and `high` are percentages of `base`."""
    step = (high - low) // (count - 2)
    ratios = [(10, 20), *((ratio, ratio + step) for ratio in range(low, high + 1, step))]
    return [base * ratio / 100 for ratio, _ in ratios], [base * ratio / 100 for _, ratio in ratios]


@legacy
def multi_box_head(
    inputs: Sequence[Tensor],
    image: Tensor,
    base_size: int,
    num_classes: int,
    aspect_ratios: Any,
    min_ratio: Any = None,
    max_ratio: Any = None,
    min_sizes: Any = None,
    max_sizes: Any = None,
    steps: Any = None,
    step_w: Any = None,
    step_h: Any = None,
    offset: float = 0.5,
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = True,
    clip: bool = False,
    kernel_size: Any = 1,
    pad: Any = 0,
    stride: Any = 1,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, ...]:
    """SSD's offsets, logits, priors and variances, joined over several feature maps."""
    if not isinstance(inputs, list | tuple):
        raise ValueError(f"inputs must be a list or a tuple, not {type(inputs).__name__}.")
    count = len(inputs)
    if count <= 2:
        require(
            len(min_sizes or ()) == len(max_sizes or ()) == count,
            "With one or two inputs, each needs an item in min_sizes and max_sizes.",
        )
    elif min_sizes is None and max_sizes is None:
        min_sizes, max_sizes = _spread_sizes(base_size, min_ratio, max_ratio, count)
    ratios = _per_input(aspect_ratios or [[]] * count, count, "aspect_ratios")
    widths, heights = (
        _per_input(steps or given or [0.0] * count, count, "steps") for given in (step_w, step_h)
    )
    heads = []
    for i, x in enumerate(inputs):
        priors = prior_box(
            *(x, image, min_sizes[i], max_sizes[i], ratios[i], variance, flip, clip),
            *((widths[i], heights[i]), offset, None, min_max_aspect_ratios_order),
        )
        maps = [conv2d(x, priors[0].shape[2] * n, kernel_size, stride, pad) for n in (4, num_classes)]
        heads.append([*(y.transpose([0, 2, 3, 1]).flatten(1) for y in maps), *priors])
    if count == 1:  # As in Paddle, one input's results keep these shapes.
        return tuple(heads[0])
    offsets, logits, *boxes = zip(*heads)
    return (
        T.concat(offsets, 1).reshape([0, -1, 4]),
        T.concat(logits, 1).reshape([0, -1, num_classes]),
        *(T.concat([part.flatten(0, 2) for part in parts]) for parts in boxes),
    )
