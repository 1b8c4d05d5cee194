"""What detection ops share: overlaps, box codes, and the rows that belong to each image."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor

from ..._core.lod import lod_of, with_lod
from ..._core.op_table import Meta
from ..ordering import stable_order

#: Decoding lets a box grow by at most e to this power.
GROWTH_LIMIT = math.log(1000 / 16)


def rows_per_image(x: Tensor, counts: Tensor | None = None) -> list[int]:
    """From a tensor of counts, or else from the LoD. Rows with neither belong to one image."""
    if torch.compiler.is_exporting() and (counts is not None or lod_of(x)):  # A trace keeps them in a tensor.
        return torch.as_tensor(lod_of(x)[-1]).diff() if counts is None else counts.flatten()  # type: ignore[return-value]
    if counts is None:
        return [end - start for start, end in pairwise(lod_of(x)[-1])] if lod_of(x) else [len(x)]
    lengths = counts.flatten().tolist()
    if sum(lengths) != len(x):
        raise ValueError(f"The counts of boxes add up to {sum(lengths)}, but there are {len(x)} boxes.")
    return lengths


def by_image(x: Tensor) -> Sequence[Tensor]:
    return x.split(rows_per_image(x))


def image_of_rows(lengths: Sequence[int], device: torch.device) -> Tensor:
    return torch.repeat_interleave(torch.tensor(lengths, dtype=torch.int64, device=device))


def with_lengths(x: Tensor, lengths: Sequence[int]) -> Tensor:
    return with_lod(x, [[0, *accumulate(lengths)]])


def joined(parts: Sequence[Tensor]) -> Tensor:
    """The rows of each image in turn, under a LoD."""
    return with_lengths(torch.cat(list(parts)), [len(part) for part in parts])


def counts_of(parts: Sequence[Tensor]) -> Tensor:
    return torch.tensor([len(part) for part in parts], dtype=torch.int32, device=parts[0].device)


def some_rows(width: int, dtype: torch.dtype, lod_level: int = 1) -> Meta:
    return Meta((-1, width), dtype, lod_level)


COUNTS = Meta((-1,), torch.int32)


def descending(scores: Tensor) -> Tensor:
    """The order from best to worst, with ties as they came."""
    return stable_order(scores, descending=True)


def overlaps(a: Tensor, b: Tensor, offset: float, spans_gaps: bool = True) -> Tensor:
    """Intersection over union of each box in `a` with each in `b`.

    An `offset` of 1 counts both edge pixels. Boxes less than that apart then overlap too, if it `spans_gaps`.
    """
    left, top, right, bottom = a.movedim(-1, 0).contiguous().unsqueeze(-1).unbind()
    x0, y0, x1, y1 = b.movedim(-1, 0).contiguous().unbind()
    width, height = right.minimum(x1) - left.maximum(x0), bottom.minimum(y1) - top.maximum(y0)
    shared = (width + offset).clamp_(min=0) * (height + offset).clamp_(min=0)
    if offset and not spans_gaps:
        shared = shared * (width.minimum(height) >= 0)
    areas = (right - left + offset) * (bottom - top + offset), (x1 - x0 + offset) * (y1 - y0 + offset)
    return (shared / (areas[0] + areas[1] - shared)).nan_to_num(0, math.inf, -math.inf)


def centres_and_sizes(boxes: Tensor, offset: float) -> tuple[Tensor, Tensor]:
    sizes = boxes[..., 2:] - boxes[..., :2] + offset
    return boxes[..., :2] + sizes / 2, sizes


def corners(centres: Tensor, sizes: Tensor, offset: float = 0) -> Tensor:
    return torch.cat([centres - sizes / 2, centres + sizes / 2 - offset], -1)


def decoded(priors: Tensor, deltas: Tensor, offset: float, limit: float = math.inf) -> Tensor:
    """Move each prior by a share of its size, and scale it by an exponential."""
    centres, sizes = centres_and_sizes(priors, offset)
    return corners(centres + deltas[..., :2] * sizes, deltas[..., 2:].clamp(max=limit).exp() * sizes, offset)


def encoded(priors: Tensor, boxes: Tensor, offset: float) -> Tensor:
    """The inverse of `decoded`."""
    (centres, sizes), (to_centres, to_sizes) = (
        centres_and_sizes(priors, offset),
        centres_and_sizes(boxes, offset),
    )
    return torch.cat([(to_centres - centres) / sizes, (to_sizes / sizes).log()], -1)


def clipped(boxes: Tensor, height_and_width: Any, offset: float) -> Tensor:
    limits = height_and_width[..., [1, 0, 1, 0]].to(boxes.dtype) - offset
    return torch.minimum(boxes, limits).clamp(min=0)
