"""Ops that turn images and sequences into features."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.lod import lod_of, with_lod
from .._core.op_table import Meta, op
from .shape_rules import like_first


def _patches_rule(x: Meta, _: Any, *, kernels: Sequence[int], **__: Any) -> Meta:
    return Meta((-1, x.shape[1] * kernels[0] * kernels[1]), x.dtype, 1)


@op("im2sequence", "X Y? -> Out", dtypes=FLOAT, no_grad="Y", infer=_patches_rule, own_lod=True)
def im2sequence(
    x: Tensor,
    real_sizes: Tensor | None,
    *,
    kernels: Sequence[int] = (),
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    out_stride: Sequence[int] = (1, 1),
) -> Tensor:
    """A sequence of windows for each image. `Y / out_stride` is the part of each image that isn't padding."""
    top, left, bottom, right = paddings
    sizes, short = None, [0, 0]
    if real_sizes is not None and len(x) > 1:
        sizes = real_sizes.long()
        sizes = -(-sizes // sizes.new_tensor(out_stride))
        short = (sizes.amax(0) - sizes.new_tensor(x.shape[2:])).clamp(min=0).tolist()
    patches = F.pad(x, (left, right + short[1], top, bottom + short[0])).unfold(2, kernels[0], strides[0])
    patches = patches.unfold(3, kernels[1], strides[1]).permute(0, 2, 3, 1, 4, 5).flatten(3)
    count, rows, columns = patches.shape[:3]
    if sizes is None:
        return with_lod(patches.flatten(0, 2), [[i * rows * columns for i in range(count + 1)]])
    sizes = sizes + sizes.new_tensor([top + bottom, left + right])
    windows = (sizes - sizes.new_tensor(kernels)) // sizes.new_tensor(strides) + 1
    kept = (torch.arange(rows, device=x.device) < windows[:, :1])[:, :, None]
    kept = kept & (torch.arange(columns, device=x.device) < windows[:, 1:])[:, None]
    return with_lod(patches[kept], [[0, *accumulate(kept.sum((1, 2)).tolist())]])


@op("add_position_encoding", "X -> Out", dtypes=FLOAT, infer=like_first)
def add_position_encoding(x: Tensor, *, alpha: float = 1.0, beta: float = 1.0) -> Tensor:
    """Sines fill the first half of the last axis, and cosines the second."""
    lod, (half, odd) = lod_of(x), divmod(x.shape[-1], 2)
    if odd or x.ndim != (2 if lod else 3):
        raise ValueError(f"X must be [batch, time, even size], or a LoD matrix, not {list(x.shape)}.")
    steps = torch.arange(x.shape[-2], device=x.device)
    if lod:
        offsets = steps.new_tensor(lod[0])
        steps = steps - offsets[:-1].repeat_interleave(offsets.diff())
    powers = torch.linspace(0 if half > 1 else 1, 1, half, dtype=torch.float64, device=x.device)
    angles = steps[:, None] / 10000.0**powers
    return alpha * x + beta * torch.cat([angles.sin(), angles.cos()], 1).to(x.dtype)


@op("fsp", "X Y -> Out", dtypes=FLOAT)
def fsp(x: Tensor, y: Tensor) -> Tensor:
    """The mean over pixels of the product of each channel of `X` with each of `Y`."""
    if x.ndim != 4 or x.shape[2:] != y.shape[2:]:
        raise ValueError(f"X and Y must be images of one size, not {list(x.shape)} and {list(y.shape)}.")
    return x.flatten(2) @ y.flatten(2).mT / (x.shape[2] * x.shape[3])


@op("conv_shift", "X Y -> Out", dtypes=FLOAT, infer=like_first)
def conv_shift(x: Tensor, y: Tensor) -> Tensor:
    """The circular correlation of each row of `X` with that row of `Y`."""
    width = y.shape[1]
    if width % 2 == 0 or width > x.shape[1]:
        raise ValueError(f"Y's width must be odd and at most {x.shape[1]}, not {width}.")
    windows = F.pad(x[None], (width // 2, width // 2), mode="circular")[0].unfold(1, width, 1)
    return (windows * y[:, None]).sum(2)


@op("similarity_focus", "X -> Out", dtypes=FLOAT, differentiable=False, infer=like_first)
def similarity_focus(x: Tensor, *, axis: int, indexes: Sequence[int] = ()) -> Tensor:
    """Ones at the greatest values of the chosen planes, taken in turn so that no row or column has two."""
    planes = x.movedim(axis, 1)[:, list(indexes)]
    free, chosen = torch.ones_like(planes, dtype=torch.bool), torch.zeros_like(planes, dtype=torch.bool)
    for _ in range(min(planes.shape[2:])):
        scores = planes.clamp(min=torch.finfo(x.dtype).min).masked_fill(~free, -torch.inf).flatten(2)
        best = F.one_hot(scores.argmax(2), scores.shape[2]).bool().reshape(planes.shape)
        chosen |= best
        free &= ~(best.any(2, keepdim=True) | best.any(3, keepdim=True))
    return chosen.any(1, keepdim=True).movedim(1, axis).expand_as(x).to(x.dtype).contiguous()
