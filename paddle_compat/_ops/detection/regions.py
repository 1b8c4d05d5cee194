"""Pooling over regions, and deformable convolution.

Each result is a weighted sum, a mean or a maximum over some pixels, which `embedding_bag` computes in one kernel.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..._core.dtype import FLOAT, FLOAT32_64
from ..._core.op_table import Meta, op
from ..bounds import clamp_closed
from ..native import Array, shortcut, suits_native
from ..rounding import rounded
from ..windows import window_count
from .geometry import image_of_rows, rows_per_image
from .quick_regions import aligned_means, greatest, plane_means

_MAX_MODE = 2


def _lengths(x: Tensor, rois: Tensor, counts: Tensor | None, height: int, width: int) -> list[int]:
    """Each image's count of regions."""
    if x.ndim != 4 or rois.ndim != 2 or rois.shape[1] != 4 or min(height, width) < 1:
        raise ValueError("Expected a 4-D input, boxes of shape [N, 4] and a positive output size.")
    lengths = rows_per_image(rois, counts)
    if len(lengths) != len(x):
        raise ValueError(f"There are boxes for {len(lengths)} images, but the input has {len(x)}.")
    return lengths


def _images(lengths: list[int]) -> Array:
    return np.arange(len(lengths)).repeat(lengths)


def _fit_kernels(x: Tensor, rois: Tensor) -> bool:
    return x.dtype is rois.dtype is torch.float32 and x.numel() > 0 and rois.numel() > 0


class _Bins:
    """The bins of all regions, one row each. Pairs of coordinates are x, y."""

    def __init__(self, x: Tensor, lengths: list[int], regions: int, height: int, width: int) -> None:
        self.shape = (regions, height, width)
        number = torch.arange(regions * height * width, device=x.device)
        self.roi, self.slot = number // (height * width), number % (height * width)
        self.image = image_of_rows(lengths, x.device)[self.roi]
        #: Each bin's place in its region, the region's size in bins, and the input's in pixels.
        self.place = torch.stack([self.slot % width, self.slot // width], -1)
        self.grid, self.extent = (
            number.new_tensor([width, height]),
            number.new_tensor([x.shape[3], x.shape[2]]),
        )

    def rows(self, plane: Tensor, pixel: Tensor) -> Tensor:
        """The rows of `_table` that hold some pixels."""
        return (plane * self.extent[1] + pixel[..., 1]) * self.extent[0] + pixel[..., 0]

    def covering(self, start: Tensor, end: Tensor, plane: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The pixels in a rectangle for each bin: their bins, coordinates and rows, and where each bin's begin."""
        start, end = (torch.minimum(edge.long().clamp(min=0), self.extent) for edge in (start, end))
        owner, step, offsets = _enumerated((end - start).clamp(min=0))
        pixel = start[owner] + step
        return owner, pixel, self.rows(plane[owner], pixel), offsets

    def as_images(self, pooled: Tensor) -> Tensor:
        return pooled.reshape(*self.shape, pooled.shape[-1]).permute(0, 3, 1, 2).contiguous()


def _enumerated(sizes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The cells of a small grid for each bin: their bins, their places, and where each bin's begin."""
    counts = sizes.prod(-1)
    owner, offsets = torch.repeat_interleave(counts), counts.cumsum(0) - counts
    number, width = torch.arange(len(owner), device=sizes.device) - offsets[owner], sizes[owner, 0]
    return owner, torch.stack([number % width, number // width], -1), offsets


def _table(x: Tensor) -> Tensor:
    """A row of channels for each pixel."""
    return x.movedim(1, -1).reshape(-1, x.shape[1])


def _sensitive_table(x: Tensor, planes: int) -> Tensor:
    """`_table` for an input whose channels hold one plane for each part of a region."""
    return x.unflatten(1, (-1, planes)).movedim(1, -1).flatten(0, -2)


def _neighbours(points: Tensor, extent: Tensor) -> tuple[Tensor, Tensor]:
    """The four pixels around each point, and their bilinear weights, which are zero outside the image."""
    below, steps = points.detach().floor().unsqueeze(-2), extent.new_tensor([[0, 0], [1, 0], [0, 1], [1, 1]])
    pixels, fraction = below.long() + steps, points.unsqueeze(-2) - below
    weights = torch.where(steps == 1, fraction, 1 - fraction) * ((pixels >= 0) & (pixels < extent))
    return torch.minimum(pixels.clamp(min=0), extent - 1), weights[..., 0] * weights[..., 1]


def _weighted_sums(table: Tensor, rows: Tensor, offsets: Tensor | None, weights: Tensor) -> Tensor:
    return F.embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=weights.to(table.dtype))


def _region_rule(x: Meta, rois: Meta, *_: Any, pooled_height: int, pooled_width: int, **attrs: Any) -> Meta:
    if len(x.shape) != 4 or len(rois.shape) != 2:
        raise ValueError("Expected a 4-D input and a matrix of boxes.")
    channels = attrs.get("output_channels") or attrs.get("output_dim") or x.shape[1]
    return Meta((rois.shape[0], channels, pooled_height, pooled_width), x.dtype)


_OPTIONS: dict[str, Any] = {"dtypes": {"X": FLOAT, "ROIs": FLOAT}, "own_lod": True}


@op("roi_align", "X ROIs RoisNum? -> Out", no_grad="ROIs", infer=_region_rule, **_OPTIONS)
def roi_align(
    x: Tensor,
    rois: Tensor,
    counts: Tensor | None,
    *,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    grid = pooled_height, pooled_width
    lengths, boxes = _lengths(x, rois, counts, *grid), rois.detach() * spatial_scale - 0.5 * aligned
    if suits_native(x, rois) and _fit_kernels(x, rois):
        quick = partial(aligned_means, boxes, _images(lengths), grid, sampling_ratio, aligned)
        return shortcut(quick, lambda x: [_aligned(x, boxes, lengths, grid, sampling_ratio, aligned)], x)[0]
    return _aligned(x, boxes, lengths, grid, sampling_ratio, aligned)


def _aligned(
    x: Tensor, boxes: Tensor, lengths: list[int], grid: tuple[int, int], sampling_ratio: int, aligned: bool
) -> Tensor:
    bins = _Bins(x, lengths, boxes.shape[0], *grid)
    boxes = boxes[bins.roi]
    size = boxes[:, 2:] - boxes[:, :2]
    size = (size if aligned else size.clamp(min=1)) / bins.grid
    samples = (
        torch.full_like(bins.place, sampling_ratio) if sampling_ratio > 0 else size.ceil().long().clamp(min=0)
    )
    owner, step, offsets = _enumerated(samples)
    points = (boxes[:, :2] + bins.place * size)[owner] + (step + 0.5) * (size / samples)[owner]
    share = ((points >= -1) & (points <= bins.extent)).all(-1) / samples.prod(-1)[owner].to(points.dtype)
    pixels, weights = _neighbours(torch.minimum(points.clamp(min=0), bins.extent - 1), bins.extent)
    rows = bins.rows(bins.image[owner, None], pixels)
    return bins.as_images(
        _weighted_sums(_table(x), rows.flatten(), 4 * offsets, (weights * share[:, None]).flatten())
    )


def _roi_pool_rule(x: Meta, rois: Meta, *_: Any, **attrs: Any) -> tuple[Meta, Meta]:
    out = _region_rule(x, rois, **attrs)
    return out, out._replace(dtype=torch.int64)


@op("roi_pool", "X ROIs RoisNum? -> Out Argmax", no_grad="ROIs", infer=_roi_pool_rule, **_OPTIONS)
def roi_pool(
    x: Tensor,
    rois: Tensor,
    counts: Tensor | None,
    *,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
) -> tuple[Tensor, Tensor]:
    grid = pooled_height, pooled_width
    lengths, boxes = _lengths(x, rois, counts, *grid), rounded(rois.detach() * spatial_scale)
    corner, size = boxes[:, :2], (boxes[:, 2:] - boxes[:, :2] + 1).clamp(min=1)
    if suits_native(x, rois) and _fit_kernels(x, rois):
        quick = partial(greatest, corner, size, _images(lengths), grid)
        out, where = shortcut(quick, lambda x: _greatest(x, corner, size, lengths, grid), x)
        return out, where
    return _greatest(x, corner, size, lengths, grid)


def _greatest(
    x: Tensor, corner: Tensor, size: Tensor, lengths: list[int], grid: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    bins = _Bins(x, lengths, corner.shape[0], *grid)
    corner, size = corner[bins.roi], size[bins.roi] / bins.grid
    start, end = corner + (bins.place * size).floor(), corner + ((bins.place + 1) * size).ceil()
    owner, _, rows, offsets = bins.covering(start, end, bins.image)
    out, _, _, best = torch.embedding_bag(_table(x), rows, offsets, False, _MAX_MODE)
    filled = torch.bincount(owner, minlength=len(offsets))[:, None] > 0
    return bins.as_images(out), bins.as_images(torch.where(filled, best % bins.extent.prod(), -1))


@op("psroi_pool", "X ROIs RoisNum? -> Out", no_grad="ROIs", infer=_region_rule, **_OPTIONS)
def psroi_pool(
    x: Tensor,
    rois: Tensor,
    counts: Tensor | None,
    *,
    output_channels: int,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
) -> Tensor:
    grid, planes = (pooled_height, pooled_width), pooled_height * pooled_width
    lengths, boxes = _lengths(x, rois, counts, *grid), rounded(rois.detach())
    if x.shape[1] != output_channels * planes:
        raise ValueError(f"The input must have {output_channels} channels for each of {planes} bins.")
    corner = boxes[:, :2] * spatial_scale
    size = ((boxes[:, 2:] + 1) * spatial_scale - corner).clamp(min=0.1)
    if suits_native(x, rois) and _fit_kernels(x, rois):
        quick = partial(plane_means, corner, size, _images(lengths), grid)
        return shortcut(quick, lambda x: [_plane_means(x, corner, size, lengths, grid)], x)[0]
    return _plane_means(x, corner, size, lengths, grid)


def _plane_means(
    x: Tensor, corner: Tensor, size: Tensor, lengths: list[int], grid: tuple[int, int]
) -> Tensor:
    bins, planes = _Bins(x, lengths, corner.shape[0], *grid), grid[0] * grid[1]
    corner, size = corner[bins.roi], size[bins.roi] / bins.grid
    start, end = (bins.place * size + corner).floor(), ((bins.place + 1) * size + corner).ceil()
    _, _, rows, offsets = bins.covering(start, end, bins.image * planes + bins.slot)
    return bins.as_images(F.embedding_bag(rows, _sensitive_table(x, planes), offsets, mode="mean"))


def _tent_integral(end: Tensor) -> Tensor:
    """The integral of a pixel's bilinear weight, from its centre."""
    end = end.clamp(-1, 1)
    return end - end * end.abs() / 2


@op("prroi_pool", "X ROIs BatchRoINums? -> Out", infer=_region_rule, **_OPTIONS)
def precise_roi_pool(
    x: Tensor,
    rois: Tensor,
    counts: Tensor | None,
    *,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
) -> Tensor:
    """The exact mean of the bilinear surface over each bin."""
    grid = pooled_height, pooled_width
    bins = _Bins(x, _lengths(x, rois, counts, *grid), rois.shape[0], *grid)
    boxes = rois[bins.roi] * spatial_scale
    size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0) / bins.grid
    start = boxes[:, :2] + bins.place * size
    end, area = start + size, size.prod(-1)
    owner, pixel, rows, offsets = bins.covering(start.floor(), end.ceil() + 1, bins.image)
    weights = (_tent_integral(end[owner] - pixel) - _tent_integral(start[owner] - pixel)).prod(-1)
    return bins.as_images(_weighted_sums(_table(x), rows, offsets, weights / area.where(area > 0, 1)[owner]))


@op(
    "deformable_psroi_pooling",
    "Input ROIs Trans -> Output TopCount",
    dtypes=dict.fromkeys(("Input", "ROIs", "Trans"), FLOAT32_64),
    no_grad="ROIs",
    infer=lambda *inputs, **attrs: (_region_rule(*inputs, **attrs),) * 2,
    own_lod=True,
)
def deformable_psroi_pooling(
    x: Tensor,
    rois: Tensor,
    shifts: Tensor,
    *,
    no_trans: bool,
    spatial_scale: float,
    output_dim: int,
    group_size: Sequence[int] = (1, 1),
    pooled_height: int,
    pooled_width: int,
    part_size: Sequence[int] = (1, 1),
    sample_per_part: int,
    trans_std: float,
) -> tuple[Tensor, Tensor]:
    grid = pooled_height, pooled_width
    bins = _Bins(x, _lengths(x, rois, None, *grid), rois.shape[0], *grid)
    boxes = rounded(rois.detach()[bins.roi])
    corner = boxes[:, :2] * spatial_scale - 0.5
    whole = ((boxes[:, 2:] + 1) * spatial_scale - 0.5 - corner).clamp(min=0.1)
    size, planes = whole / bins.grid, group_size[0] * group_size[1]
    group, part = (bins.place * bins.grid.new_tensor(n[::-1]) // bins.grid for n in (group_size, part_size))
    plane = bins.image * planes + group[:, 1] * group_size[1] + group[:, 0]
    steps = _enumerated(bins.grid.new_tensor([[sample_per_part] * 2]))[1]
    points = (corner + bins.place * size)[:, None] + steps * (size / sample_per_part)[:, None]
    moves = [0] if no_trans else (shifts[bins.roi, :, part[:, 1], part[:, 0]] * trans_std).split(2, 1)
    sums, counts = [], []
    for move, table in zip(
        moves, _sensitive_table(x, planes)[:, :output_dim].chunk(len(moves), 1)
    ):  # Each class.
        moved = points + (move * whole)[:, None]
        inside = ((moved >= -0.5) & (moved <= bins.extent - 0.5)).all(-1)
        pixels, weights = _neighbours(
            torch.minimum(clamp_closed(moved, 0, torch.inf), bins.extent - 1), bins.extent
        )
        rows = bins.rows(plane[:, None, None], pixels).flatten(1)
        sums.append(_weighted_sums(table, rows, None, (weights * inside[..., None]).flatten(1)))
        counts.append(inside.sum(1, keepdim=True).to(x.dtype).expand_as(sums[-1]))
    count = torch.cat(counts, 1)
    return bins.as_images(torch.cat(sums, 1) / count.clamp(min=1)), bins.as_images(count)


def _deformed_sizes(x: Any, weight: Any, strides: Any, paddings: Any, dilations: Any) -> list[int]:
    if len(x.shape) != 4 or len(weight.shape) != 4 or min(*strides, *dilations) < 1:
        raise ValueError("Expected a 4-D input and filter, and positive strides and dilations.")
    axes = zip(x.shape[2:], weight.shape[2:], strides, paddings, dilations)
    return [window_count(n, d * (k - 1) + 1, s, (p, p)) for n, k, s, p, d in axes]


def _deformable_rule(x: Meta, _: Meta, weight: Meta, __: Any, **attrs: Any) -> Meta:
    sizes = _deformed_sizes(x, weight, attrs["strides"], attrs["paddings"], attrs["dilations"])
    return x._replace(shape=(x.shape[0], weight.shape[0], *sizes))


@op(
    "deformable_conv deformable_conv_v1",
    "Input Offset Filter Mask? -> Output",
    dtypes={"Input": FLOAT, "Offset": FLOAT},
    ignores="im2col_step",
    infer=_deformable_rule,
)
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    mask: Tensor | None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    deformable_groups: int = 1,
) -> Tensor:
    height, width = _deformed_sizes(x, weight, strides, paddings, dilations)
    n, channels, taps = len(x), x.shape[1], weight.shape[2] * weight.shape[3]
    if offset.shape != (n, 2 * deformable_groups * taps, height, width):
        raise ValueError(f"The offset must have shape {[n, 2 * deformable_groups * taps, height, width]}.")

    axes = zip((height, width), weight.shape[2:], strides, paddings, dilations)
    down, across = (
        torch.arange(0, k * d, d, device=x.device)[:, None] + torch.arange(-p, n * s - p, s, device=x.device)
        for n, k, s, p, d in axes
    )
    usual = torch.stack(torch.broadcast_tensors(across[:, None], down[:, None, :, None]), -1).reshape(
        taps, -1, 2
    )
    moves = offset.reshape(n * deformable_groups, taps, 2, height * width).transpose(2, 3).flip(-1)
    points, extent = (
        usual + moves.to(torch.promote_types(moves.dtype, torch.float32)),
        usual.new_tensor([x.shape[3], x.shape[2]]),
    )
    pixels, weights = _neighbours(points, extent)
    weights = weights * (points > -1).all(-1, keepdim=True)
    weights = weights if mask is None else weights * mask.reshape(*points.shape[:-1], 1)
    plane = torch.arange(n * deformable_groups, device=x.device).reshape(-1, 1, 1, 1)
    rows = (plane * x.shape[2] + pixels[..., 1]) * x.shape[3] + pixels[..., 0]
    table = _table(x.reshape(n * deformable_groups, channels // deformable_groups, *x.shape[2:]))
    sampled = _weighted_sums(table, rows.reshape(-1, 4), None, weights.reshape(-1, 4))
    columns = sampled.unflatten(0, (n * deformable_groups, -1)).mT.reshape(n, groups, -1, height * width)
    return (weight.reshape(groups, len(weight) // groups, -1) @ columns).reshape(n, -1, height, width)
