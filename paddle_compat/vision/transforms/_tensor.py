"""The transforms on CHW and NCHW tensors. `functional` has checked the arguments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ... import tensor
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ...nn import functional as F
from . import _matrices

_LUMA = (0.2989, 0.587, 0.114)


def in_torch(img: Tensor, function: Callable[[torch.Tensor], torch.Tensor], shape: Any = None) -> Tensor:
    return ops.image_transform(img, function=function, shape=list(shape or img.shape))


def _batched(img: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    return function(img) if img.ndim == 4 else tensor.squeeze(function(tensor.unsqueeze(img, 0)), 0)


def size(img: Tensor) -> tuple[int, int]:
    return img.shape[-1], img.shape[-2]


def resize(img: Tensor, height: int, width: int, interpolation: str) -> Tensor:
    return _batched(img, lambda x: F.interpolate(x, [height, width], mode=interpolation.lower()))


def pad(img: Tensor, sides: tuple[int, int, int, int], fill: Any, mode: str) -> Tensor:
    check_choice(mode, "A tensor's padding_mode", ("constant", "edge", "reflect"))
    left, top, right, bottom = sides
    mode = "replicate" if mode == "edge" else mode
    return _batched(img, lambda x: F.pad(x, [left, right, top, bottom], mode, float(fill)))


def crop(img: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    return img[..., top : top + height, left : left + width]


def hflip(img: Tensor) -> Tensor:
    return tensor.flip(img, [-1])


def vflip(img: Tensor) -> Tensor:
    return tensor.flip(img, [-2])


def _gray(x: torch.Tensor) -> torch.Tensor:
    if x.shape[-3] == 1:
        return x
    x = x if x.is_floating_point() else x.float()
    return (x * x.new_tensor(_LUMA)[:, None, None]).sum(-3, keepdim=True)


def _check_channels(img: Tensor) -> None:
    if img.shape[-3] not in (1, 3):
        raise ValueError(f"The image must have 1 or 3 channels, but its shape is {list(img.shape)}.")


def _blended(img: Tensor, other: Callable[[torch.Tensor], Any], factor: float) -> Tensor:
    """`other(img)` at a factor of 0, and `img` at 1."""
    _check_channels(img)
    if factor < 0:
        raise ValueError(f"The factor can't be negative, but is {factor}.")

    def blend(x: torch.Tensor) -> torch.Tensor:
        base = other(x)
        return (base + float(factor) * (x - base)).clamp(0, 1 if x.is_floating_point() else 255).to(x.dtype)

    return in_torch(img, blend)


def brightness(img: Tensor, factor: float) -> Tensor:
    return _blended(img, lambda _: 0.0, factor)


def contrast(img: Tensor, factor: float) -> Tensor:
    return _blended(img, lambda x: (_gray(x) * 1.0).mean((-3, -2, -1), keepdim=True), factor)


def saturation(img: Tensor, factor: float) -> Tensor:
    return img if img.shape[-3] == 1 else _blended(img, _gray, factor)


def _turned_hue(x: torch.Tensor, turn: float) -> torch.Tensor:
    if x.dtype is torch.uint8:
        return (_turned_hue(x / 255, turn) * 255).to(torch.uint8)
    value, largest = x.max(-3, keepdim=True)
    chroma = value - x.amin(-3, keepdim=True)
    # Hue in sixths of the circle: red is 0, green 2 and blue 4.
    lean = (x.roll(-1, -3) - x.roll(-2, -3)).gather(-3, largest) / torch.where(chroma == 0, 1, chroma)
    phase = (2 * largest + lean + 6 * turn + x.new_tensor([5, 3, 1])[:, None, None]) % 6
    return value - chroma * torch.minimum(phase, 4 - phase).clamp(0, 1)


def hue(img: Tensor, turn: float) -> Tensor:
    _check_channels(img)
    return img if img.shape[-3] == 1 else in_torch(img, lambda x: _turned_hue(x, turn))


def grayscale(img: Tensor, channels: int) -> Tensor:
    shape = [*img.shape[:-3], channels, *img.shape[-2:]]
    return in_torch(img, lambda x: _gray(x).to(x.dtype).repeat_interleave(channels, -3), shape)


def _warped(img: Tensor, matrix: np.ndarray, new: tuple[int, int], interpolation: str, fill: Any) -> Tensor:
    """Pixel (x, y) of the result is read at `matrix @ (x, y, 1)`. A pixel's middle is at halves."""
    check_choice(interpolation, "A tensor's interpolation", ("nearest", "bilinear"))
    columns, rows = np.meshgrid(np.arange(new[0]) + 0.5, np.arange(new[1]) + 0.5)
    points = np.stack([columns, rows, np.ones_like(rows)], -1) @ matrix.T
    grid = torch.from_numpy(2 * points[..., :2] / points[..., 2:] / size(img) - 1)

    def warp(x: torch.Tensor) -> torch.Tensor:
        images = (x if x.is_floating_point() else x.float()).reshape(-1, *x.shape[-3:])
        # One more channel, of ones, tells how much of each new pixel the image covers.
        images = torch.cat([images, torch.ones_like(images[:, :1])], 1)
        grids = grid.to(images).expand(len(images), -1, -1, -1)
        sampled = torch.nn.functional.grid_sample(images, grids, interpolation, align_corners=False)
        result, cover = sampled[:, :-1], sampled[:, -1:]
        if fill is not None:
            result = result * cover + (1 - cover) * result.new_tensor(fill).reshape(-1, 1, 1)
        return (result if x.ndim == 4 else result[0]).to(x.dtype)

    return in_torch(img, warp, [*img.shape[:-2], new[1], new[0]])


def rotate(img: Tensor, angle: float, interpolation: str, expand: bool, center: Any, fill: Any) -> Tensor:
    width, height = new = size(img)
    matrix = _matrices.inverse_affine(center or (width / 2, height / 2), -angle)
    if expand:
        new = _matrices.bounding_size(_matrices.shift(-width / 2, -height / 2) @ matrix, width, height)
        matrix = matrix @ _matrices.shift((width - new[0]) / 2, (height - new[1]) / 2)
    return _warped(img, matrix, new, interpolation, fill)


def affine(img: Tensor, motion: tuple[Any, ...], interpolation: str, fill: Any, center: Any) -> Tensor:
    width, height = size(img)
    pivot = (width / 2, height / 2)
    if center is not None:  # Paddle measures `center` from the middle of the transposed image.
        pivot = (center[0] + (width - height) / 2, center[1] + (height - width) / 2)
    return _warped(img, _matrices.inverse_affine(pivot, *motion), (width, height), interpolation, fill)


def perspective(
    img: Tensor, start: Sequence[Any], end: Sequence[Any], interpolation: str, fill: Any
) -> Tensor:
    return _warped(img, _matrices.inverse_perspective(start, end), size(img), interpolation, fill)


def erase(img: Tensor, rows: slice, columns: slice, value: Any, inplace: bool) -> Tensor:
    def erased(x: torch.Tensor) -> torch.Tensor:
        result = x.clone()
        result[..., rows, columns] = torch.as_tensor(getattr(value, "_t", value)).to(x)
        return result

    return write_to(img, in_torch(img, erased)) if inplace else in_torch(img, erased)
