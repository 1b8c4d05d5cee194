"""Region proposals, and their way through a feature pyramid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from ..native import array_of, suits_native
from ..ordering import stable_order
from ..rounding import rounded
from .box_loops import deal
from .geometry import (
    COUNTS,
    GROWTH_LIMIT,
    centres_and_sizes,
    clipped,
    counts_of,
    decoded,
    descending,
    image_of_rows,
    joined,
    rows_per_image,
    some_rows,
    with_lengths,
)
from .suppression import candidates, detections, survivors

_OPTIONS: dict[str, Any] = {"dtypes": FLOAT32_64, "differentiable": False, "own_lod": True}


def _large_enough(boxes: Tensor, info: Tensor, least: float, offset: int) -> Tensor:
    """`info` is the image's height and width, and perhaps a scale to take off the boxes' sizes."""
    centres, sizes = centres_and_sizes(boxes, offset)
    sizes = (sizes - 1) / info[2] + 1 if len(info) > 2 else sizes
    return (sizes >= max(least, 1)).all(-1) & ((centres <= info[:2].flip(0)).all(-1) | (not offset))


def _proposals_rule(scores: Meta, *_: Any, all_outputs: bool, **__: Any) -> Any:
    return some_rows(4, scores.dtype), some_rows(1, scores.dtype), COUNTS if all_outputs else None


def _register(type: str, info_slot: str, columns: int) -> None:
    signature = f"Scores BboxDeltas {info_slot} Anchors Variances -> RpnRois RpnRoiProbs RpnRoisNum?"

    @op(type, signature, infer=_proposals_rule, **_OPTIONS)
    def generate_proposals(
        scores: Tensor,
        deltas: Tensor,
        infos: Tensor,
        anchors: Tensor,
        variances: Tensor,
        *,
        pre_nms_topN: int,
        post_nms_topN: int,
        nms_thresh: float,
        min_size: float,
        eta: float = 1.0,
        pixel_offset: bool = True,
        all_outputs: bool = False,
    ) -> tuple[Tensor, ...]:
        offset, rois, probabilities = int(pixel_offset), [], []
        anchors, variances = anchors.reshape(-1, 4), variances.reshape(-1, 4)
        for score, delta, info in zip(
            scores.movedim(1, -1).flatten(1), deltas.movedim(1, -1), infos[:, :columns]
        ):
            best = descending(score)[: pre_nms_topN if pre_nms_topN > 0 else None]
            boxes = decoded(anchors[best], delta.reshape(-1, 4)[best] * variances[best], offset, GROWTH_LIMIT)
            boxes = clipped(boxes, info, offset)
            kept = _large_enough(boxes, info, min_size, offset).nonzero().flatten()
            if nms_thresh > 0:
                kept = kept[survivors(boxes[kept], nms_thresh, offset, eta, post_nms_topN or -1)]
            rois.append(boxes[kept] if len(kept) else boxes.new_zeros(1, 4))
            probabilities.append(score[best[kept], None] if len(kept) else score.new_zeros(1, 1))
        join = (
            torch.cat if all_outputs and columns == 2 else joined
        )  # The second version has counts or a LoD.
        return join(rois), join(probabilities), counts_of(rois)


_register("generate_proposals", "ImInfo", 3)
_register("generate_proposals_v2", "ImShape", 2)


def pyramid_levels(
    rois: Tensor, min_level: int, max_level: int, refer_level: int, refer_scale: int, pixel_offset: bool
) -> Tensor:
    sides = rois[:, 2:] - rois[:, :2]
    area = (sides + int(pixel_offset)).prod(-1) * (sides >= 0).all(-1)
    return (torch.log2(area.sqrt() / refer_scale + 1e-6) + refer_level).floor().clamp(min_level, max_level)


def _dealt_by_kernel(rois: Tensor, lengths: list[int], levels: int, settings: list[int]) -> tuple[Any, ...]:
    boxes, sizes = array_of(rois), np.zeros((levels, len(lengths)), np.int32)
    out, places, parts = np.empty_like(boxes), np.empty((len(boxes), 1), np.int32), []
    deal(boxes, np.array(lengths), np.array(settings, np.float32), sizes, out, places)
    for own in sizes.tolist():
        parts.append(with_lengths(torch.from_numpy(out[: sum(own)]), own))
        out = out[sum(own) :]
    return parts, torch.from_numpy(places), [torch.from_numpy(own) for own in sizes]


def _distribute_rule(rois: Meta, _: Any, *, min_level: int, max_level: int, **__: Any) -> tuple[Any, ...]:
    levels = max_level - min_level + 1
    return [some_rows(4, rois.dtype)] * levels, some_rows(1, torch.int32, 0), [COUNTS] * levels


@op(
    "distribute_fpn_proposals",
    "FpnRois RoisNum? -> MultiFpnRois* RestoreIndex MultiLevelRoIsNum*?",
    infer=_distribute_rule,
    **_OPTIONS,
)
def distribute_fpn_proposals(
    rois: Tensor,
    counts: Tensor | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = True,
) -> tuple[Any, ...]:
    lengths = rows_per_image(rois, counts)
    levels = max_level - min_level + 1
    if suits_native(rois) and rois.dtype is torch.float32 and rois.shape == (sum(lengths), 4):
        if levels > 0 and min(lengths, default=-1) >= 0:
            return _dealt_by_kernel(
                rois, lengths, levels, [pixel_offset, refer_scale, refer_level, min_level]
            )
    level = pyramid_levels(rois, min_level, max_level, refer_level, refer_scale, pixel_offset)
    order = stable_order(level)
    cells = (level.long() - min_level) * len(lengths) + image_of_rows(lengths, rois.device)
    sizes = cells.bincount(minlength=levels * len(lengths)).reshape(levels, -1).int()
    listed = sizes.tolist()
    parts = rois.index_select(0, order).split([sum(own) for own in listed])
    restore = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    return list(map(with_lengths, parts, listed)), restore.int()[:, None], list(sizes)


@op(
    "collect_fpn_proposals",
    "MultiLevelRois* MultiLevelScores* MultiLevelRoIsNum*? -> FpnRois RoisNum?",
    infer=lambda rois, *_, **__: (some_rows(4, rois[0].dtype), COUNTS),
    **_OPTIONS,
)
def collect_fpn_proposals(
    rois: Sequence[Tensor], scores: Sequence[Tensor], counts: Sequence[Tensor] | None, *, post_nms_topN: int
) -> tuple[Tensor, Tensor]:
    lengths = [rows_per_image(level, counts[i] if counts else None) for i, level in enumerate(rois)]
    best = descending(torch.cat([level.flatten() for level in scores]))[:post_nms_topN]
    image = torch.cat([image_of_rows(own, best.device) for own in lengths])[best]
    boxes = torch.cat(list(rois))[best]
    parts = [boxes[image == i] for i in range(len(lengths[0]))]
    return joined(parts), counts_of(parts)


@op(
    "retinanet_detection_output",
    "BBoxes* Scores* Anchors* ImInfo -> Out",
    infer=lambda deltas, *_, **__: some_rows(6, deltas[0].dtype),
    **_OPTIONS,
)
def retinanet_detection_output(
    deltas: Sequence[Tensor],
    scores: Sequence[Tensor],
    anchors: Sequence[Tensor],
    infos: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    nms_threshold: float,
    nms_eta: float = 1.0,
    keep_top_k: int,
) -> Tensor:
    found, classes = [], scores[0].shape[2]
    for image, info in enumerate(infos):
        levels = []
        for level, (delta, score, anchor) in enumerate(zip(deltas, scores, anchors)):
            flat = score[image].flatten()
            best = candidates(flat, score_threshold if level < len(scores) - 1 else 0.0, nms_top_k)
            boxes = decoded(anchor[best // classes], delta[image, best // classes], 1) / info[2]
            levels.append(
                detections(best % classes + 1, flat[best], clipped(boxes, rounded(info[:2] / info[2]), 1))
            )
        rows = torch.cat(levels)
        rows = rows[stable_order(rows[:, 0])]  # Equal scores go by label.
        rows = rows[descending(rows[:, 1])]
        found.append(rows[survivors(rows[:, 2:], nms_threshold, 1, nms_eta, keep_top_k, rows[:, 0].long())])
    return joined(found)
