"""Functions that move an image's pixels."""

from typing import Any

import numpy as np

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from .window_args import LAYOUTS

__all__ = [
    "affine_grid",
    "channel_shuffle",
    "fold",
    "grid_sample",
    "pixel_shuffle",
    "pixel_unshuffle",
    "temporal_shift",
    "unfold",
]


def affine_grid(theta: Tensor, out_shape: Any, align_corners: bool = True, name: str | None = None) -> Tensor:
    out_shape = out_shape.tolist() if isinstance(out_shape, np.ndarray) else out_shape
    check_type(out_shape, "out_shape", (list, tuple, Tensor))
    return ops.affine_grid(theta, output_shape=out_shape, align_corners=align_corners)


def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    check_choice(mode, "mode", ("bilinear", "nearest"))
    check_choice(padding_mode, "padding_mode", ("zeros", "reflection", "border"))
    check_type(align_corners, "align_corners", bool)
    return ops.grid_sampler(x, grid, mode=mode, padding_mode=padding_mode, align_corners=align_corners)


def check_shuffle(factor: int, name: str, data_format: str) -> None:
    check_type(factor, name, int)
    if factor < 1:
        raise ValueError(f"{name} must be positive, not {factor}.")
    check_choice(data_format, "data_format", LAYOUTS[2])


def pixel_shuffle(
    x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    check_shuffle(upscale_factor, "upscale_factor", data_format)
    return ops.pixel_shuffle(x, upscale_factor=upscale_factor, data_format=data_format)


def pixel_unshuffle(
    x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    check_shuffle(downscale_factor, "downscale_factor", data_format)
    return ops.pixel_unshuffle(x, downscale_factor=downscale_factor, data_format=data_format)


def channel_shuffle(x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    check_shuffle(groups, "groups", data_format)
    return ops.channel_shuffle(x, groups=groups, data_format=data_format)


def temporal_shift(
    x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Tensor:
    """In each clip of `seg_num` frames, move some channels a frame later, and as many a frame earlier."""
    check_shuffle(seg_num, "seg_num", data_format)
    check_type(shift_ratio, "shift_ratio", float)
    return ops.temporal_shift(x, seg_num=seg_num, shift_ratio=shift_ratio, data_format=data_format)


class PatchError(ValueError, AssertionError):
    """`fold` or `unfold` can't use its arguments. Paddle asserts some of these conditions and raises for others."""


def _patch_attrs(x: Tensor, ndim: int, **given: Any) -> dict[str, list[int]]:
    check_type(x, "x", Tensor)
    if x.ndim != ndim:
        raise PatchError(f"x must have {ndim} dimensions, but its shape is {list(x.shape)}.")
    attrs = {}
    for name, value in given.items():
        count = 4 if name == "paddings" else 2
        items = [value] * 2 if isinstance(value, int) else value
        if not isinstance(items, list | tuple) or len(items) not in (2, count):
            raise PatchError(f"{name} must be an int, or a list of {count} ints, not {value!r}.")
        attrs[name] = list(items) * (count // len(items))
    return attrs


def unfold(
    x: Tensor,
    kernel_sizes: Any,
    strides: Any = 1,
    paddings: Any = 0,
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """Each patch as a column. Four paddings are top, left, bottom, right."""
    return ops.unfold(
        x,
        **_patch_attrs(
            x, 4, kernel_sizes=kernel_sizes, strides=strides, paddings=paddings, dilations=dilations
        ),
    )


def fold(
    x: Tensor,
    output_sizes: Any,
    kernel_sizes: Any,
    strides: Any = 1,
    paddings: Any = 0,
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """Add columns back into an image, as patches."""
    attrs = _patch_attrs(
        x,
        3,
        output_sizes=output_sizes,
        kernel_sizes=kernel_sizes,
        strides=strides,
        paddings=paddings,
        dilations=dilations,
    )
    return ops.fold(x, **attrs)
