"""Mask R-CNN's targets, drawn from polygons by the rule of the COCO data set."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.lod import lod_of
from ..._core.op_table import Meta, op
from .geometry import by_image, joined, overlaps, some_rows

#: Outlines are traced on a grid this many times finer than the mask.
_FINE = 5


def _filled(polygon: np.ndarray, size: int) -> np.ndarray:
    """A pixel is inside if the outline crosses its column's centre an odd number of times above it."""
    corners = (_FINE * polygon.astype(np.float64) + 0.5).astype(np.int64)
    moves = np.roll(corners, -1, 0) - corners
    spans = np.abs(moves).max(1)
    edge = np.repeat(np.arange(len(corners)), spans + 1)
    along = np.arange(len(edge)) - (np.cumsum(spans + 1) - spans - 1)[edge]
    # An edge is measured from its lower end on its longer axis, so that both directions round alike.
    is_long = np.eye(2, dtype=bool)[np.abs(moves).argmax(1)]
    backward = moves[is_long] < 0
    origins = np.where(backward[:, None], corners + moves, corners)
    slopes = np.where(backward[:, None], -moves, moves) / np.maximum(spans, 1)[:, None]
    along = np.where(backward[edge], spans[edge] - along, along)
    x, y = (origins[edge] + slopes[edge] * along[:, None] + 0.5 * ~is_long[edge]).astype(np.int64).T
    columns, offsets = np.divmod(x[1:] - (x[1:] > x[:-1]), _FINE)
    crossing = (x[1:] != x[:-1]) & (offsets == _FINE // 2) & (columns >= 0) & (columns < size)
    rows = np.ceil(((np.minimum(y[1:], y[:-1]) + 0.5) / _FINE - 0.5).clip(0, size)).astype(np.int64)
    flips = np.bincount((columns * size + rows)[crossing], minlength=size * size + 1)
    return (flips.cumsum()[:-1] % 2).reshape(size, size).T


def _mask(polygons: list[np.ndarray], box: np.ndarray, size: int) -> np.ndarray:
    extent = np.maximum(box[2:] - box[:2], 1)
    return np.any([_filled((polygon - box[:2]) * size / extent, size) for polygon in polygons], 0).ravel()


def _targets(
    objects: list[list[np.ndarray]], boxes: Tensor, labels: Tensor, classes: int, size: int
) -> Tensor:
    """For each box, the mask of the object that it overlaps most, in its class's place among -1s."""
    targets = labels.new_full((len(boxes), classes, size * size), -1)
    if labels.any():
        hulls = np.array([[*points.min(0), *points.max(0)] for points in map(np.concatenate, objects)])
        nearest = overlaps(boxes, boxes.new_tensor(hulls), 1).argmax(1).tolist()
        masks = [_mask(objects[i], box, size) for i, box in zip(nearest, boxes.cpu().numpy())]
        targets[torch.arange(len(boxes)), labels.long()] = labels.new_tensor(np.array(masks))
    return targets.flatten(1)


def _rule(*inputs: Meta, num_classes: int, resolution: int) -> tuple[Meta, ...]:
    widths = 1, num_classes * resolution**2
    return some_rows(4, inputs[4].dtype), *(some_rows(width, torch.int32) for width in widths)


@op(
    "generate_mask_labels",
    "ImInfo GtClasses IsCrowd GtSegms Rois LabelsInt32 -> MaskRois RoiHasMaskInt32 MaskInt32",
    dtypes={"Rois": FLOAT32_64},
    infer=_rule,
    differentiable=False,
    own_lod=True,
)
def generate_mask_labels(
    infos: Tensor,
    classes: Tensor,
    is_crowd: Tensor,
    points: Tensor,
    rois: Tensor,
    labels: Tensor,
    *,
    num_classes: int,
    resolution: int,
) -> Any:
    """An image without foreground gives its first box, with a target that is all -1."""
    if len(lod_of(points)) != 3:
        raise ValueError(
            "gt_segms needs three LoD levels: an image's objects, their polygons, and their points."
        )
    images, objects, corners = lod_of(points)
    polygons = np.split(points.detach().cpu().numpy().reshape(-1, 2), corners[1:-1])
    usable = ((classes.flatten() > 0) & (is_crowd.flatten() == 0)).tolist()
    results = []
    for info, span, boxes, own in zip(infos, pairwise(images), by_image(rois), by_image(labels)):
        shapes = [polygons[objects[i] : objects[i + 1]] for i in range(*span) if usable[i]]
        own = own.flatten().int()
        if (own > 0).any():
            chosen = (own > 0).nonzero().flatten()
            boxes = boxes[chosen]
        else:
            chosen, boxes = (own == 0).nonzero()[0], boxes[:1]
        targets = _targets(shapes, (boxes / info[2]).detach(), own[chosen], num_classes, resolution)
        results.append((boxes, chosen.int()[:, None], targets))
    return tuple(map(joined, zip(*results)))
