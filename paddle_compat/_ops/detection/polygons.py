"""Quadrilaterals and other polygons, as text detectors use them."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from ..rounding import rounded
from .geometry import rows_per_image, some_rows

_NEAR = 1e-4


def _cross(a: Any, b: Any) -> Any:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _homographies(quads: Tensor, height: int, width: int) -> Tensor:
    """Matrices from the result's pixels to the input's. A narrow quadrilateral fills only the first columns."""
    sides, (p0, p1, p2, p3) = (quads - quads.roll(-1, 1)).norm(dim=-1), quads.unbind(1)
    rows = max(height - 1, 1)
    columns = rounded((sides[:, 0] + sides[:, 2]) * rows / (sides[:, 1] + sides[:, 3]))
    columns = columns.clamp(max=width - 1).clamp(min=1)[:, None]
    across, down, skew = p1 - p2, p3 - p2, p0 - p1 + p2 - p3
    area = _cross(across, down) + 1e-5
    g, h = (_cross(skew, down) / area)[:, None], (_cross(across, skew) / area)[:, None]
    x_axis, y_axis = torch.cat([p1 - p0 + g * p1, g], 1) / columns, torch.cat([p3 - p0 + h * p3, h], 1) / rows
    return torch.stack([x_axis, y_axis, torch.cat([p0, torch.ones_like(g)], 1)], -1)


def _within(points: Tensor, quads: Tensor) -> Tensor:
    """Whether each point is on an edge of its quadrilateral, or has an odd number of edges to its right."""
    start, end, point = quads[:, None], quads.roll(-1, 1)[:, None], points[:, :, None]
    (x, y), rise = point.unbind(-1), end[..., 1] - start[..., 1]
    between = (point > torch.minimum(start, end) - _NEAR) & (point < torch.maximum(start, end) + _NEAR)
    level, meeting = rise.abs() < _NEAR, (y - start[..., 1]) * (end - start)[..., 0] / rise + start[..., 0]
    on_edge = between[..., 1] & torch.where(level, between[..., 0], (meeting - x).abs() < _NEAR)
    above_start = y >= torch.minimum(start, end)[..., 1] + _NEAR
    crossings = ~level & between[..., 1] & above_start & (meeting - x > _NEAR)
    return on_edge.any(-1) | (crossings.sum(-1) % 2 == 1)


def _perspective_rule(
    x: Meta, rois: Meta, *, transformed_height: int, transformed_width: int, **_: Any
) -> Any:
    size = (transformed_height, transformed_width)
    out = Meta((rois.shape[0], x.shape[1], *size), x.dtype)
    return out, Meta((rois.shape[0], 1, *size), torch.int32), some_rows(9, x.dtype, 0)


@op(
    "roi_perspective_transform",
    "X ROIs -> Out Mask TransformMatrix",
    dtypes={"X": FLOAT32_64, "ROIs": FLOAT32_64},
    no_grad="ROIs",
    infer=_perspective_rule,
    own_lod=True,
)
def roi_perspective_transform(
    x: Tensor,
    rois: Tensor,
    *,
    spatial_scale: float = 1.0,
    transformed_height: int = 1,
    transformed_width: int = 1,
) -> tuple[Tensor, Tensor, Tensor]:
    quads, size = rois.detach().reshape(-1, 4, 2) * spatial_scale, (transformed_height, transformed_width)
    matrices = _homographies(quads, *size)
    row, column = torch.meshgrid(*(torch.arange(n).to(quads) for n in size), indexing="ij")
    mapped = torch.stack([column, row, torch.ones_like(row)], -1).reshape(-1, 3) @ matrices.mT
    points, extent = mapped[..., :2] / mapped[..., 2:], quads.new_tensor([x.shape[3], x.shape[2]])
    mask = _within(points, quads) & ((points >= _NEAR - 0.5) & (points <= extent - 0.5 - _NEAR)).all(-1)
    grid = ((2 * points + 1) / extent - 1).where(mask[..., None], 0)
    sampled = [
        F.grid_sample(image[None], own[None], padding_mode="border", align_corners=False)[0].transpose(0, 1)
        for image, own in zip(x, grid.split(rows_per_image(rois)), strict=True)
    ]
    mask = mask.reshape(-1, 1, *size)
    return torch.cat(sampled).unflatten(-1, size) * mask, mask.int(), matrices.flatten(1)
