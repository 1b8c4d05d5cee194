"""YOLOv3's decoding and loss."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from ..native import array_of, shortcut, suits_native
from .geometry import corners, overlaps
from .yolo_loops import decode, loss_and_slopes


def _predictions(x: Tensor, anchors: int, classes: int) -> Tensor:
    """As [N, anchor, H, W, 5 + classes]."""
    if x.ndim != 4 or x.shape[1] != anchors * (5 + classes):
        raise ValueError(f"x must be 4-D, with {5 + classes} channels for each of {anchors} anchors.")
    return x.unflatten(1, (anchors, -1)).movedim(2, -1)


def _places(predictions: Tensor, anchors: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """Centres in cells, and sizes in the network's pixels."""
    axes = [torch.arange(n, device=anchors.device) for n in (predictions.shape[3], predictions.shape[2])]
    cells = torch.stack(torch.meshgrid(*axes, indexing="xy"), -1)
    centres = cells + predictions[..., :2].sigmoid() * scale - (scale - 1) / 2
    return centres, predictions[..., 2:4].exp() * anchors[:, None, None]


def _decoded_by_kernel(
    predictions: Tensor, confidence: Tensor, anchors: Tensor, extents: Tensor, scale: float, clips: bool
) -> tuple[Tensor, Tensor]:
    x, cells = predictions.detach().movedim(-1, 2), (len(predictions), predictions.shape[1:4].numel())
    boxes, scores = np.zeros((*cells, 4), np.float32), np.zeros((*cells, x.shape[2] - 5), np.float32)
    given = x, x.sigmoid(), confidence, anchors, extents.reshape(len(x), 2)
    decode(*map(array_of, given), float(scale), bool(clips), boxes, scores)
    return torch.from_numpy(boxes), torch.from_numpy(scores)


def _box_rule(x: Meta, _: Meta, *, anchors: Sequence[int], class_num: int, **__: Any) -> tuple[Meta, Meta]:
    count = -1 if -1 in x.shape[2:] else x.shape[2] * x.shape[3] * (len(anchors) // 2)
    return Meta((x.shape[0], count, 4), x.dtype), Meta((x.shape[0], count, class_num), x.dtype)


@op(
    "yolo_box",
    "X ImgSize -> Boxes Scores",
    dtypes={"X": FLOAT32_64, "ImgSize": {torch.int32}},
    differentiable=False,
    infer=_box_rule,
)
def yolo_box(
    x: Tensor,
    image_sizes: Tensor,
    *,
    anchors: Sequence[int] = (),
    class_num: int = 1,
    conf_thresh: float = 0.01,
    downsample_ratio: int = 32,
    clip_bbox: bool = True,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    count = len(anchors) // 2
    predictions = _predictions(x[:, count:] if iou_aware else x, count, class_num)
    confidence = predictions[..., 4].sigmoid()
    if iou_aware:
        confidence = confidence ** (1 - iou_aware_factor) * x[:, :count].sigmoid() ** iou_aware_factor
    priors = x.new_tensor(anchors).reshape(-1, 2)
    if suits_native(x, image_sizes) and x.dtype is torch.float32 and image_sizes.numel() == 2 * len(x):
        confidence = confidence.where(confidence >= conf_thresh, -1)
        in_cells = priors / downsample_ratio
        return _decoded_by_kernel(predictions, confidence, in_cells, image_sizes, scale_x_y, clip_bbox)
    centres, sizes = _places(predictions, priors, scale_x_y)
    extent = image_sizes.flip(-1).to(x.dtype).reshape(-1, 1, 1, 1, 2)
    cell = extent / x.new_tensor([x.shape[3], x.shape[2]])
    boxes = corners(centres * cell, sizes * cell / downsample_ratio)
    if clip_bbox:
        boxes = torch.cat([boxes[..., :2].clamp(min=0), torch.minimum(boxes[..., 2:], extent - 1)], -1)
    scores, sure = (
        predictions[..., 5:].sigmoid() * confidence[..., None],
        confidence[..., None] >= conf_thresh,
    )
    return boxes.where(sure, 0).flatten(1, 3), scores.where(sure, 0).flatten(1, 3)


def _loss_rule(x: Meta, truth: Meta, *_: Any, anchor_mask: Sequence[int], **__: Any) -> tuple[Meta, ...]:
    objectness = x._replace(shape=(x.shape[0], len(anchor_mask), *x.shape[2:]))
    return Meta(x.shape[:1], x.dtype), objectness, Meta(truth.shape[:2], torch.int32)


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, labels, reduction="none")


class _Targets(NamedTuple):
    truth: Tensor
    labels: Tensor
    weights: Tensor
    priors: Tensor
    anchor_mask: Sequence[int]
    ignore_thresh: float
    smoothing: float
    scale_x_y: float

    def fit_kernel(self, x: Tensor) -> bool:
        """It trusts that each true box lies in a cell. torch's indexing reports one that doesn't."""
        shape, cells = (
            (len(x), *self.truth.shape[1:2]),
            array_of(self.truth)[..., :2] * np.float32(x.shape[2]),
        )
        return (
            x.dtype is torch.float32
            and self.truth.shape == (*shape, 4)
            and self.labels.shape == self.weights.shape == shape
            and all(0 <= i < len(self.priors) for i in self.anchor_mask)
            and bool(((cells >= 0) & (cells < x.shape[2])).all())
        )


@op(
    "yolov3_loss",
    "X GTBox GTLabel GTScore? -> Loss ObjectnessMask GTMatchMask",
    dtypes={"X": FLOAT32_64, "GTBox": FLOAT32_64, "GTLabel": {torch.int32}},
    no_grad="GTBox GTScore",
    infer=_loss_rule,
)
def yolov3_loss(
    x: Tensor,
    truth: Tensor,
    labels: Tensor,
    scores: Tensor | None,
    *,
    class_num: int,
    anchors: Sequence[int] = (),
    anchor_mask: Sequence[int] = (),
    downsample_ratio: int = 32,
    ignore_thresh: float = 0.7,
    use_label_smooth: bool = True,
    scale_x_y: float = 1.0,
) -> tuple[Tensor, Tensor, Tensor]:
    """`truth` holds centres and sizes as shares of the image. A box without a size is padding."""
    side = _predictions(x.detach(), len(anchor_mask), class_num).shape[2]
    if x.shape[3] != side:
        raise ValueError(f"x must be square, but its shape is {list(x.shape)}.")
    weights = x.new_ones(truth.shape[:2]) if scores is None else scores.detach().to(x.dtype)
    priors = x.new_tensor(anchors).reshape(-1, 2) / (downsample_ratio * side)
    settings = (
        anchor_mask,
        float(ignore_thresh),
        min(1 / class_num, 1 / 40) * use_label_smooth,
        float(scale_x_y),
    )
    targets = _Targets(truth.detach().to(x.dtype), labels, weights, priors, *settings)
    if suits_native(x, truth, labels, scores) and targets.fit_kernel(x):
        loss, objectness, match = shortcut(partial(_loss_by_kernel, targets), partial(_loss, targets), x)
        return loss, objectness.detach(), match
    return _loss(targets, x)


def _loss_by_kernel(targets: _Targets, x: Tensor) -> Any:
    shape, parts = x.shape, x.detach().unflatten(1, (len(targets.anchor_mask), -1))
    objectness = np.zeros((*parts.shape[:2], *shape[2:]), np.float32)
    match, slopes = np.empty(targets.labels.shape, np.int32), np.zeros(parts.shape, np.float32)
    arrays = map(array_of, (parts, parts.sigmoid(), *targets[:4]))
    loss = loss_and_slopes(*arrays, np.array(targets.anchor_mask), *targets[5:], objectness, match, slopes)

    def backward(grad: Tensor, *_: Any) -> Any:
        return [torch.from_numpy(slopes.reshape(shape)) * grad.reshape(-1, 1, 1, 1)]

    return [torch.from_numpy(out) for out in (loss.astype(np.float32), objectness, match)], backward


def _loss(targets: _Targets, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    truth, labels, weights, priors, anchor_mask, ignore_thresh, smoothing, scale_x_y = targets
    class_num, side = x.shape[1] // len(anchor_mask) - 5, x.shape[2]
    predictions = _predictions(x, len(anchor_mask), class_num)
    valid = (truth[..., 2:] >= 1e-6).all(-1)

    centres, sizes = _places(predictions.detach(), priors[list(anchor_mask)], scale_x_y)
    guesses = corners(centres / side, sizes).flatten(1, 3)
    overlap = overlaps(guesses, corners(truth[..., :2], truth[..., 2:])[:, None], 0) * valid[:, None]
    objectness = (
        torch.where((overlap > ignore_thresh).any(-1), -1, 0).to(x.dtype).reshape(predictions.shape[:4])
    )

    best = overlaps(F.pad(truth[..., 2:], (2, 0)), F.pad(priors, (2, 0)), 0).argmax(-1)
    slots = [anchor_mask.index(i) if i in anchor_mask else -1 for i in range(len(priors))]
    match = best.new_tensor(slots)[best].where(valid, -1)
    image, number = chosen = (match >= 0).nonzero(as_tuple=True)
    box, weight = truth[chosen], weights[chosen]
    cell = (box[:, :2] * side).long()
    place = (image, match[chosen], cell[:, 1], cell[:, 0])
    # Where several boxes fall in one cell, the last gives its score.
    last = torch.full_like(objectness, -1, dtype=torch.int64)
    last.view(-1).scatter_reduce_(
        0, ((image * len(anchor_mask) + place[1]) * side + place[2]) * side + place[3], number, "amax"
    )
    wins = last[place] == number
    objectness[tuple(index[wins] for index in place)] = weight[wins]

    own = predictions[place]
    located = (
        _cross_entropy(own[:, :2], box[:, :2] * side - cell)
        + (own[:, 2:4] - (box[:, 2:] / priors[best[chosen]]).log()).abs()
    )
    is_label = torch.arange(class_num, device=x.device) == labels[chosen][:, None]
    classified = _cross_entropy(own[:, 5:], smoothing + (1 - 2 * smoothing) * is_label.to(x.dtype))
    per_box = (located.sum(1) * (2 - box[:, 2] * box[:, 3]) + classified.sum(1)) * weight
    present = objectness > 1e-5
    per_cell = _cross_entropy(predictions[..., 4], present.to(x.dtype)) * objectness.where(
        present, objectness > -0.5
    )
    return per_cell.sum((1, 2, 3)).index_add(0, image, per_box), objectness, match.int()
