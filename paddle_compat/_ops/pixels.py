"""Ops that move an image's pixels: shuffles, patches and sampling on a grid."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import COMPLEX, FLOAT, HALF, REAL
from .._core.op_table import Meta, op
from .native import shortcut
from .peeking import is_plain
from .shape_rules import like_first, sizes
from .sliding import patches, summed_patches
from .windows import channels_first, in_layout, padded

#: From this many windows, a call for each place in them beats torch's CPU kernels.
_MANY = 4096


def _image(x: Tensor, layout: str, factor: int) -> Tensor:
    if x.ndim != 4 or factor < 1 or layout not in ("NCHW", "NHWC"):
        raise ValueError(
            f"Expected 4 dimensions, a positive factor and NCHW or NHWC, not {x.ndim}, {factor} and {layout!r}."
        )
    return channels_first(x, layout)


@op("pixel_shuffle", "X -> Out", dtypes=FLOAT)
def pixel_shuffle(x: Tensor, *, upscale_factor: int = 1, data_format: str = "NCHW") -> Tensor:
    return in_layout(F.pixel_shuffle(_image(x, data_format, upscale_factor), upscale_factor), data_format)


@op("pixel_unshuffle", "X -> Out", dtypes=FLOAT)
def pixel_unshuffle(x: Tensor, *, downscale_factor: int = 1, data_format: str = "NCHW") -> Tensor:
    return in_layout(
        F.pixel_unshuffle(_image(x, data_format, downscale_factor), downscale_factor), data_format
    )


@op("channel_shuffle", "X -> Out", dtypes=FLOAT)
def channel_shuffle(x: Tensor, *, groups: int, data_format: str = "NCHW") -> Tensor:
    grouped = _image(x, data_format, groups).unflatten(1, (groups, -1))
    return in_layout(
        grouped.transpose(1, 2).clone(memory_format=torch.contiguous_format).flatten(1, 2), data_format
    )


@op("shuffle_channel", "X -> Out", dtypes=FLOAT, infer=like_first)
def shuffle_channel(x: Tensor, *, group: int = 1) -> Tensor:
    return channel_shuffle(x, groups=group)


@op("space_to_depth", "X -> Out", dtypes=REAL)
def space_to_depth(x: Tensor, *, blocksize: int = 2) -> Tensor:
    """Darknet's reorg, which is not `pixel_unshuffle`."""
    (n, c, h, w), b = x.shape, blocksize
    moved = x.reshape(n, b, b, c // (b * b), h, w).permute(0, 3, 4, 1, 5, 2)
    return moved.reshape(n, c * b * b, h // b, w // b)


@op("temporal_shift", "X -> Out", dtypes=FLOAT, infer=like_first)
def temporal_shift(
    x: Tensor, *, seg_num: int, shift_ratio: float = 0.25, data_format: str = "NCHW"
) -> Tensor:
    if not 0 < shift_ratio < 0.5:
        raise ValueError(f"shift_ratio must be between 0 and 0.5, not {shift_ratio}.")
    clips = _image(x, data_format, seg_num).unflatten(0, (-1, seg_num))
    channels = clips.shape[2]
    delayed, advanced, kept = clips.tensor_split(
        [int(channels * shift_ratio), int(channels * 2 * shift_ratio)], 2
    )
    rest = [(0, 0)] * 3
    parts = [padded(delayed, [(1, -1), *rest]), padded(advanced, [(-1, 1), *rest]), kept]
    return in_layout(torch.cat(parts, 2).flatten(0, 1), data_format)


def _window_count(sizes: Sequence[int], kernel: Sequence[int], strides: Any, dilations: Any) -> int:
    """Of the windows in a padded image, or 0 if the arguments are bad."""
    if (
        not len(sizes) == len(kernel) == len(strides) == len(dilations) == 2
        or min(*kernel, *strides, *dilations) < 1
    ):
        return 0
    down, across = (
        max((n - d * (k - 1) - 1) // s + 1, 0) for n, k, s, d in zip(sizes, kernel, strides, dilations)
    )
    return int(down * across)


def _columns(image: Tensor, window: Any) -> Tensor:
    views = patches(image.detach(), *window)
    out = image.new_empty(len(image), views.shape[1:4].numel(), views.shape[4:].numel())
    out.view(views.shape).copy_(views)
    return out


def _unfolded(image: Tensor, *window: Any) -> Tensor:
    (kernel, strides, dilations), sizes = window, image.shape[2:]
    return shortcut(
        lambda x: ([_columns(x, window)], lambda grad: [summed_patches(grad, sizes, *window)]),
        lambda x: [F.unfold(x, kernel, dilations, 0, strides)],
        image,
    )[0]


def _folded(columns: Tensor, sizes: tuple[int, int], *window: Any) -> Tensor:
    kernel, strides, dilations = window
    return shortcut(
        lambda x: ([summed_patches(x, sizes, *window)], lambda grad: [_columns(grad, window)]),
        lambda x: [F.fold(x, sizes, kernel, dilations, 0, strides)],
        columns,
    )[0]


@op("unfold", "X -> Y", dtypes=FLOAT)
def unfold(
    x: Tensor,
    *,
    kernel_sizes: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
) -> Tensor:
    top, left, bottom, right = paddings
    if is_plain(x) and x.ndim == 4 and min(paddings) >= 0:
        sizes = x.shape[2] + top + bottom, x.shape[3] + left + right
        if _window_count(sizes, kernel_sizes, strides, dilations) * x.shape[:2].numel() >= _MANY:
            return _unfolded(padded(x, [(top, bottom), (left, right)]), kernel_sizes, strides, dilations)
    if (top, left) != (bottom, right):
        x, top, left = padded(x, [(top, bottom), (left, right)]), 0, 0
    return F.unfold(x, tuple(kernel_sizes), tuple(dilations), (top, left), tuple(strides))


@op("fold", "X -> Y", dtypes=FLOAT | COMPLEX)
def fold(
    x: Tensor,
    *,
    output_sizes: Sequence[int],
    kernel_sizes: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
) -> Tensor:
    (height, width), (top, left, bottom, right) = output_sizes, paddings
    window = tuple(kernel_sizes), tuple(dilations)
    sizes = height + top + bottom, width + left + right
    if is_plain(x) and x.ndim == 3 and min(*paddings, height - 1, width - 1) >= 0 and x.dtype not in HALF:
        count, taps = _window_count(sizes, kernel_sizes, strides, dilations), math.prod(kernel_sizes)
        if 0 < count == x.shape[2] and x.shape[1] % taps == 0 and x.numel() >= taps * _MANY:
            return padded(
                _folded(x, sizes, kernel_sizes, strides, dilations), [(-top, -bottom), (-left, -right)]
            )
    if (top, left) == (bottom, right):
        return F.fold(x, (height, width), *window, (top, left), tuple(strides))
    whole = F.fold(x, sizes, *window, 0, tuple(strides))
    return padded(whole, [(-top, -bottom), (-left, -right)])


def _affine_grid_rule(theta: Meta, *, output_shape: Sequence[int], align_corners: bool) -> Meta:
    if len(theta.shape) != 3 or theta.shape[1:] not in ((2, 3), (3, 4)):
        raise ValueError(f"theta must have shape [N, 2, 3] or [N, 3, 4], not {list(theta.shape)}.")
    rank = theta.shape[1]
    return theta._replace(shape=(theta.shape[0], *(sizes(output_shape[2:]) or (-1,) * rank), rank))


@op(
    "affine_grid",
    "Theta -> Output",
    dtypes=FLOAT,
    attr_slots={"output_shape": "OutputShape"},
    infer=_affine_grid_rule,
)
def affine_grid(theta: Tensor, *, output_shape: Sequence[int] = (), align_corners: bool = True) -> Tensor:
    return F.affine_grid(theta, [theta.shape[0], 1, *output_shape[2:]], align_corners)


def _grid_sampler_rule(x: Meta, grid: Meta, **_: object) -> Meta:
    if len(x.shape) not in (4, 5) or len(grid.shape) != len(x.shape):
        raise ValueError("The input and the grid must both have 4 dimensions, or both 5.")
    return x._replace(shape=(*x.shape[:2], *grid.shape[1:-1]))


@op("grid_sampler", "X Grid -> Output", dtypes={"X": FLOAT, "Grid": FLOAT}, infer=_grid_sampler_rule)
def grid_sampler(
    x: Tensor,
    grid: Tensor,
    *,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
) -> Tensor:
    return F.grid_sample(x, grid, mode, padding_mode, align_corners)
