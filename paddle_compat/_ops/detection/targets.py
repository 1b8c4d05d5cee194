"""Training targets for anchors and for proposals."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from .geometry import by_image, encoded, joined, overlaps, rows_per_image, some_rows

_OPTIONS: dict[str, Any] = {"dtypes": FLOAT32_64, "differentiable": False, "own_lod": True}
_ANCHOR_OUTPUTS = "LocationIndex ScoreIndex TargetBBox TargetLabel BBoxInsideWeight"


def _sampled(mask: Tensor, limit: int | None, at_random: bool) -> Tensor:
    """At most `limit` of the places where `mask` holds, in order."""
    index = mask.nonzero().flatten()
    if limit is None or len(index) <= limit:
        return index
    return (
        index[torch.randperm(len(index), device=index.device)[:limit].sort()[0]]
        if at_random
        else index[:limit]
    )


def _anchor_targets(
    anchors: Tensor,
    truth: Tensor,
    labels: Tensor,
    bounds: tuple[float, float],
    budget: tuple[int, float, bool],
) -> list[Tensor]:
    """The outputs for one image. `budget` is the anchors wanted, the share of objects, and whether to draw."""
    (positive, negative), (total, share, at_random) = bounds, budget
    overlap = overlaps(truth, anchors, 1)  # The long axis comes last, where torch uses vectors.
    best, nearest = F.pad(overlap, (0, 0, 0, 1)).max(0)
    champion = (overlap.amax(1, keepdim=True) - overlap).amin(0) < 1e-5 if len(truth) else best < 0
    limited = total > 0 and share > 0
    objects = _sampled(champion | (best >= positive), int(share * total) if limited else None, at_random)
    background = _sampled(best < negative, total - len(objects) if limited else None, at_random)
    # An object's best anchor may be drawn as background. A copy of the first, with no weight, takes its place.
    kept = objects[~torch.isin(objects, background)]
    located = torch.cat([objects[:1].expand(len(objects) - len(kept)), kept])
    weights = F.pad(anchors.new_ones(len(kept), 4), (0, 0, len(located) - len(kept), 0))
    classes = F.pad(labels.flatten()[nearest[kept]].int(), (0, len(background)))[:, None]
    return [
        located,
        torch.cat([kept, background]),
        encoded(anchors[located], truth[nearest[located]], 1),
        classes,
        weights,
    ]


def _for_each_image(
    anchors: Tensor, truth: Tensor, labels: Tensor, crowd: Tensor, infos: Tensor, margin: float, *rules: Any
) -> list[list[Tensor]]:
    results, lengths = [], rows_per_image(truth)
    images = zip(truth.split(lengths), labels.split(lengths), crowd.flatten().split(lengths), infos)
    for image, (boxes, own_labels, is_crowd, info) in enumerate(images):
        left, top, right, bottom = anchors.unbind(1)
        fits = (left.minimum(top) >= -margin) & (right < info[1] + margin) & (bottom < info[0] + margin)
        inside, single = (fits | (margin < 0)).nonzero().flatten(), is_crowd == 0
        located, scored, *rest = _anchor_targets(
            anchors.index_select(0, inside), boxes[single] * info[2], own_labels[single], *rules
        )
        results.append(
            [*((inside[index] + image * len(anchors)).int() for index in (located, scored)), *rest]
        )
    return [list(parts) for parts in zip(*results)]


def _anchor_rule(anchors: Meta, *_: Any, **__: Any) -> tuple[Meta, ...]:
    index, boxes = Meta((-1,), torch.int32, 1), some_rows(4, anchors.dtype)
    return index, index, boxes, some_rows(1, torch.int32), boxes


@op(
    "rpn_target_assign", f"Anchor GtBoxes IsCrowd ImInfo -> {_ANCHOR_OUTPUTS}", infer=_anchor_rule, **_OPTIONS
)
def rpn_target_assign(
    anchors: Tensor,
    truth: Tensor,
    crowd: Tensor,
    infos: Tensor,
    *,
    rpn_batch_size_per_im: int = 256,
    rpn_straddle_thresh: float = 0.0,
    rpn_positive_overlap: float = 0.7,
    rpn_negative_overlap: float = 0.3,
    rpn_fg_fraction: float = 0.25,
    use_random: bool = True,
) -> tuple[Tensor, ...]:
    rules = (rpn_positive_overlap, rpn_negative_overlap), (rpn_batch_size_per_im, rpn_fg_fraction, use_random)
    return tuple(
        map(
            joined,
            _for_each_image(
                anchors, truth, torch.ones_like(crowd), crowd, infos, rpn_straddle_thresh, *rules
            ),
        )
    )


@op(
    "retinanet_target_assign",
    f"Anchor GtBoxes GtLabels IsCrowd ImInfo -> {_ANCHOR_OUTPUTS} ForegroundNumber",
    infer=lambda anchors, *_, **__: (*_anchor_rule(anchors), some_rows(1, torch.int32)),
    **_OPTIONS,
)
def retinanet_target_assign(
    anchors: Tensor,
    truth: Tensor,
    labels: Tensor,
    crowd: Tensor,
    infos: Tensor,
    *,
    positive_overlap: float = 0.5,
    negative_overlap: float = 0.4,
) -> tuple[Tensor, ...]:
    outputs = _for_each_image(
        anchors, truth, labels, crowd, infos, -1, (positive_overlap, negative_overlap), (0, 0, False)
    )
    return *map(joined, outputs), joined([located.new_tensor([[len(located) + 1]]) for located in outputs[0]])


def _proposal_rule(rois: Meta, *_: Any, class_nums: int, **__: Any) -> tuple[Meta, ...]:
    per_class = [some_rows(4 * class_nums, rois.dtype)] * 3
    return some_rows(4, rois.dtype), some_rows(1, torch.int32), *per_class, Meta((-1,), rois.dtype, 1)


@op(
    "generate_proposal_labels",
    "RpnRois GtClasses IsCrowd GtBoxes ImInfo MaxOverlap? -> "
    "Rois LabelsInt32 BboxTargets BboxInsideWeights BboxOutsideWeights MaxOverlapWithGT",
    infer=_proposal_rule,
    **_OPTIONS,
)
def generate_proposal_labels(
    rois: Tensor,
    classes: Tensor,
    crowd: Tensor,
    truth: Tensor,
    infos: Tensor,
    earlier_overlap: Any,
    *,
    batch_size_per_im: int,
    fg_fraction: float,
    fg_thresh: float,
    bg_thresh_hi: float,
    bg_thresh_lo: float,
    bbox_reg_weights: Sequence[float] = (),
    class_nums: int,
    use_random: bool = True,
    is_cascade_rcnn: bool = False,
    is_cls_agnostic: bool = False,
) -> tuple[Tensor, ...]:
    results, lengths = [], rows_per_image(truth)
    earlier = earlier_overlap.flatten().split(rows_per_image(rois)) if is_cascade_rcnn else None
    images = zip(
        by_image(rois), truth.split(lengths), classes.flatten().split(lengths), crowd.flatten().split(lengths)
    )
    for image, (proposed, true, own_classes, is_crowd) in enumerate(images):
        boxes, scale = proposed / infos[image, 2], infos[image, 2]
        if earlier is not None:  # Drop the true boxes that an earlier stage added.
            boxes = boxes[(boxes[:, 2:] - boxes[:, :2] + 1 > 0).all(1) & (earlier[image] < 1)]
            boxes = boxes if len(boxes) else boxes.new_zeros(1, 4)
        boxes = torch.cat([true, boxes])
        overlap, nearest = F.pad(overlaps(true, boxes, 1), (0, 0, 0, 1)).max(0)
        best = overlap.where((F.pad(is_crowd, (0, len(boxes) - len(true))) == 0) & bool(len(proposed)), -1)
        objects = _sampled(
            best >= fg_thresh, None if is_cascade_rcnn else int(batch_size_per_im * fg_fraction), use_random
        )
        is_background = (best >= bg_thresh_lo) & (best < min(bg_thresh_hi, fg_thresh))
        background = _sampled(
            is_background, None if is_cascade_rcnn else batch_size_per_im - len(objects), use_random
        )
        chosen = torch.cat([objects, background])
        labels = F.pad(own_classes[nearest[objects]], (0, len(background)))[:, None]
        deltas = encoded(boxes[objects], true[nearest[objects]], 1) / boxes.new_tensor(bbox_reg_weights)
        own = labels[: len(objects), 0].long()
        rows = ((own > 0) & (is_cls_agnostic or own < class_nums)).nonzero().flatten()
        cells = rows, torch.ones_like(rows) if is_cls_agnostic else own[rows]
        targets, weights = (boxes.new_zeros(len(chosen), class_nums, 4) for _ in range(2))
        targets[cells], weights[cells] = deltas[rows], 1
        targets, weights = targets.flatten(1), weights.flatten(1)
        results.append([boxes[chosen] * scale, labels.int(), targets, weights, weights, overlap[chosen]])
    return tuple(map(joined, zip(*results)))
