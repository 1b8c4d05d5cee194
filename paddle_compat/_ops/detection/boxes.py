"""Making prior boxes, and coding, clipping and comparing boxes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.lod import carry_lod
from ..._core.op_table import Meta, op
from ..peeking import is_plain
from ..rounding import rounded
from ..shape_rules import like_first
from .geometry import (
    centres_and_sizes,
    clipped,
    corners,
    decoded,
    image_of_rows,
    overlaps,
    rows_per_image,
)

_VARIANCES = (0.1, 0.1, 0.2, 0.2)


def _cells(height: int, width: int, device: torch.device) -> Tensor:
    """The x and y of each place in a feature map, as [H, W, 1, 2]."""
    axes = [torch.arange(n, dtype=torch.float64, device=device) for n in (width, height)]
    return torch.stack(torch.meshgrid(*axes, indexing="xy"), -1).unsqueeze(2)


def _steps(x: Tensor, image: Tensor, step_w: float, step_h: float) -> tuple[float, float]:
    return (
        (step_w, step_h) if step_w and step_h else (image.shape[3] / x.shape[3], image.shape[2] / x.shape[2])
    )


class _Priors(NamedTuple):
    """The boxes that each cell of a feature map gets."""

    #: Each box's shift from the cell's centre, and its size, in pixels. Pairs are x, y.
    shapes: tuple[tuple[float, float, float, float], ...]
    offset: float
    steps: tuple[float, ...]
    #: The unit of the results, and the least and the greatest value of each of a box's four numbers.
    unit: tuple[float, float]
    bounds: tuple[tuple[float, ...], tuple[float, ...]]
    variances: tuple[float, ...]


_CLIPPED = (0.0,) * 4, (1.0,) * 4
_FREE = (-math.inf,) * 4, (math.inf,) * 4


def _tiles(
    priors: _Priors, height: int, width: int, dtype: torch.dtype, device: Any
) -> tuple[Tensor, Tensor]:
    cells = _cells(height, width, device)
    shapes = cells.new_tensor(priors.shapes).reshape(-1, 4)
    centres = (cells + priors.offset) * cells.new_tensor(priors.steps) + shapes[:, :2]
    boxes = corners(centres, shapes[:, 2:]) / cells.new_tensor(priors.unit * 2)
    boxes = boxes.clamp(*map(cells.new_tensor, priors.bounds)).to(dtype)
    return boxes, boxes.new_tensor(priors.variances).expand_as(boxes).clone()


_recent_tiles = lru_cache(maxsize=16)(_tiles)


def _tiled(priors: _Priors, x: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes and their variances, each as [H, W, boxes, 4]."""
    grid = x.shape[2], x.shape[3], x.dtype if x.is_floating_point() else torch.float32, x.device
    if is_plain(x):
        boxes, variances = _recent_tiles(priors, *grid)
        return boxes.clone(), variances.clone()
    return _tiles(priors, *grid)


@op("prior_box", "Input Image -> Boxes Variances", differentiable=False, passes_lod=True)
def prior_box(
    x: Tensor,
    image: Tensor,
    *,
    min_sizes: Sequence[float] = (),
    max_sizes: Sequence[float] = (),
    aspect_ratios: Sequence[float] = (),
    variances: Sequence[float] = _VARIANCES,
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, Tensor]:
    if max_sizes and (len(max_sizes) != len(min_sizes) or any(a >= b for a, b in zip(min_sizes, max_sizes))):
        raise ValueError("max_sizes must have one larger size for each of min_sizes.")
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes = []
    for i, least in enumerate(min_sizes):
        own = [(least * math.sqrt(ratio), least / math.sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            side = math.sqrt(least * max_sizes[i])
            own.insert(1 if min_max_aspect_ratios_order else len(own), (side, side))
        sizes += own
    shapes, steps = tuple((0.0, 0.0, *size) for size in sizes), _steps(x, image, step_w, step_h)
    unit = image.shape[3], image.shape[2]
    return _tiled(_Priors(shapes, offset, steps, unit, _CLIPPED if clip else _FREE, tuple(variances)), x)


@op(
    "density_prior_box",
    "Input Image -> Boxes Variances",
    dtypes=FLOAT32_64,
    differentiable=False,
    passes_lod=True,
)
def density_prior_box(
    x: Tensor,
    image: Tensor,
    *,
    variances: Sequence[float] = _VARIANCES,
    clip: bool = True,
    flatten_to_2d: bool = False,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    fixed_sizes: Sequence[float] = (),
    fixed_ratios: Sequence[float] = (),
    densities: Sequence[int] = (),
) -> tuple[Tensor, Tensor]:
    steps, rows = _steps(x, image, step_w, step_h), []
    span = int(sum(steps) / 2)
    for (size, density), ratio in product(zip(fixed_sizes, densities, strict=True), fixed_ratios):
        moves = [(i + 0.5) * (span // density) - span / 2 for i in range(density)]
        rows += [
            (dx, dy, size * math.sqrt(ratio), size / math.sqrt(ratio)) for dy, dx in product(moves, moves)
        ]
    bounds = _CLIPPED if clip else ((0, 0, -math.inf, -math.inf), (math.inf, math.inf, 1, 1))
    unit = image.shape[3], image.shape[2]
    boxes, spread = _tiled(_Priors(tuple(rows), offset, steps, unit, bounds, tuple(variances)), x)
    return (boxes.reshape(-1, 4), spread.reshape(-1, 4)) if flatten_to_2d else (boxes, spread)


@op(
    "anchor_generator", "Input -> Anchors Variances", dtypes=FLOAT32_64, differentiable=False, passes_lod=True
)
def anchor_generator(
    x: Tensor,
    *,
    anchor_sizes: Sequence[float] = (),
    aspect_ratios: Sequence[float] = (),
    variances: Sequence[float] = _VARIANCES,
    stride: Sequence[float] = (16.0, 16.0),
    offset: float = 0.5,
) -> tuple[Tensor, Tensor]:
    sizes = []
    for ratio, size in product(aspect_ratios, anchor_sizes):
        width = int(math.sqrt(stride[0] * stride[1] / ratio) + 0.5)
        sizes.append((size / stride[0] * width, size / stride[1] * int(width * ratio + 0.5)))
    shapes = tuple((offset * (stride[0] - 1), offset * (stride[1] - 1), w - 1, h - 1) for w, h in sizes)
    return _tiled(_Priors(shapes, 0, tuple(stride), (1, 1), _FREE, tuple(variances)), x)


@op(
    "box_coder",
    "PriorBox PriorBoxVar? TargetBox -> OutputBox",
    dtypes={"PriorBox": FLOAT32_64, "TargetBox": FLOAT32_64},
    differentiable=False,
    own_lod=True,
)
def box_coder(
    priors: Tensor,
    spread: Tensor | None,
    targets: Tensor,
    *,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Sequence[float] = (),
) -> Tensor:
    offset = 0 if box_normalized else 1
    spread = priors.new_tensor([variance or [1.0] * 4]) if spread is None else spread
    if code_type == "decode_center_size":
        return carry_lod(targets, decoded(priors.unsqueeze(axis), targets * spread.unsqueeze(axis), offset))
    if code_type != "encode_center_size":
        raise ValueError(
            f"code_type must be 'encode_center_size' or 'decode_center_size', not {code_type!r}."
        )
    # A target's centre takes no offset, though its size and a prior's centre do.
    (centres, sizes), (to_centres, to_sizes) = (
        centres_and_sizes(priors, offset),
        centres_and_sizes(targets[:, None], 0),
    )
    code = torch.cat([(to_centres - centres) / sizes, ((to_sizes + offset) / sizes).abs().log()], -1)
    return carry_lod(targets, code / spread)


@op(
    "box_decoder_and_assign",
    "PriorBox PriorBoxVar? TargetBox BoxScore -> DecodeBox OutputAssignBox",
    dtypes=FLOAT32_64,
    differentiable=False,
)
def box_decoder_and_assign(
    priors: Tensor, spread: Tensor | None, deltas: Tensor, scores: Tensor, *, box_clip: float = 4.135
) -> tuple[Tensor, Tensor]:
    """A box for each class, and the one of the best class but the background."""
    deltas = deltas.unflatten(1, (-1, 4))
    boxes = decoded(priors[:, None], deltas if spread is None else deltas * spread.flatten()[:4], 1, box_clip)
    if scores.shape[1] == 1:
        return boxes.flatten(1), priors.clone()
    return boxes.flatten(1), boxes.take_along_dim(1 + scores[:, 1:].argmax(1)[:, None, None], 1).squeeze(1)


@op("box_clip", "Input ImInfo -> Output", dtypes=FLOAT32_64, differentiable=False, infer=like_first)
def box_clip(boxes: Tensor, info: Tensor) -> Tensor:
    """Clip to each image as it was before scaling. A row of `info` is the height, the width and the scale."""
    sizes = rounded(info[:, :2] / info[:, 2:3])[image_of_rows(rows_per_image(boxes), boxes.device)]
    return clipped(boxes.reshape(len(boxes), -1, 4), sizes[:, None], 1).reshape(boxes.shape)


def _similarity_rule(x: Meta, y: Meta, **_: Any) -> Meta:
    return x._replace(shape=(x.shape[0], y.shape[0]))


@op("iou_similarity", "X Y -> Out", dtypes=FLOAT32_64, differentiable=False, infer=_similarity_rule)
def iou_similarity(x: Tensor, y: Tensor, *, box_normalized: bool = True) -> Tensor:
    return overlaps(x, y, 0 if box_normalized else 1)


@op("polygon_box_transform", "Input -> Output", dtypes=FLOAT32_64, differentiable=False, infer=like_first)
def polygon_box_transform(x: Tensor) -> Tensor:
    """EAST's offsets from each cell, a quarter of the image's size, as coordinates."""
    origins = 4 * _cells(x.shape[2], x.shape[3], x.device).squeeze(2).permute(2, 0, 1).to(x.dtype)
    return (origins - x.unflatten(1, (-1, 2))).flatten(1, 2)
