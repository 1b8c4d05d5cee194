"""Transforms as functions. Each checks its arguments, then hands over to the backend for the image's kind."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ... import tensor
from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from . import _array, _pil, _tensor

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]

#: A PIL image, an HW or HWC array, or a CHW or NCHW tensor.
Picture = Any


class ImageShapeError(RuntimeError, ValueError):
    """A tensor can't be an image. Paddle raises either base class, depending on the transform."""


def _is_pil_image(img: object) -> bool:
    return isinstance(img, Image.Image)


def _is_numpy_image(img: object) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _is_tensor_image(img: object) -> bool:
    return isinstance(img, Tensor)


def _backend(img: Picture) -> Any:
    if _is_pil_image(img):
        return _pil
    if _is_numpy_image(img):
        return _array
    if not isinstance(img, Tensor):
        raise TypeError(
            f"img must be a PIL image, a Tensor or an array of 2 or 3 dimensions, not {type(img)}."
        )
    if img.ndim not in (3, 4):
        raise ImageShapeError(f"An image tensor must be CHW or NCHW, but its shape is {list(img.shape)}.")
    return _tensor


def image_size(img: Picture) -> tuple[int, int]:
    """The width and the height."""
    return _backend(img).size(img)


_get_image_size = image_size


def check_numbers(value: Any, name: str, lengths: Sequence[int] = (2,)) -> None:
    check_type(value, name, (list, tuple))
    if len(value) not in lengths:
        raise ValueError(f"{name} must hold {' or '.join(map(str, lengths))} numbers, not {value!r}.")


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def to_tensor(pic: Picture, data_format: str = "CHW") -> Tensor:
    """The image as a tensor. Bytes become floats between 0 and 1."""
    if _backend(pic) is _tensor:
        return pic if data_format.upper() == "CHW" else tensor.transpose(pic, [1, 2, 0])
    check_choice(data_format, "data_format", ("CHW", "HWC"))
    if isinstance(pic, Image.Image):
        pic = np.asarray(
            pic.convert("L") if pic.mode == "1" else pic, "int32" if pic.mode == "I;16" else None
        )
    array = np.atleast_3d(pic).transpose(2, 0, 1) if data_format == "CHW" else np.atleast_3d(pic)
    return tensor.to_tensor(array / np.float32(255) if array.dtype == np.uint8 else array)


def resize(img: Picture, size: int | Sequence[int], interpolation: str = "bilinear") -> Picture:
    """`size` is the height and the width, or the length of the shorter side."""
    width, height = image_size(img)
    if isinstance(size, int):
        if min(width, height) < 0:
            raise NotImplementedError(
                "To resize the shorter side, the image's height and width must be known."
            )
        if min(width, height) == size:
            return img
        size = (size * height // width, size) if width < height else (size, size * width // height)
    if not isinstance(size, Sequence | np.ndarray) or len(size) != 2:
        raise TypeError(f"size must be an int or a pair of them, not {size!r}.")
    return _backend(img).resize(img, *size, interpolation)


def padding_sides(padding: Any, fill: Any, padding_mode: str) -> tuple[int, ...]:
    """Left, top, right and bottom."""
    check_type(fill, "fill", (numbers.Number, str, list, tuple))
    check_type(padding_mode, "padding_mode", str)
    check_choice(padding_mode, "padding_mode", ("constant", "edge", "reflect", "symmetric"))
    if isinstance(padding, numbers.Integral):
        return (int(padding),) * 4
    check_numbers(padding, "padding", (2, 4))
    return (*padding, *padding)[:4]


def pad(img: Picture, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Picture:
    return _backend(img).pad(img, padding_sides(padding, fill, padding_mode), _tupled(fill), padding_mode)


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    return _backend(img).crop(img, top, left, height, width)


def as_pair(size: Any) -> Any:
    return (int(size), int(size)) if isinstance(size, numbers.Real) else size  # type: ignore[call-overload]


def center_crop(img: Picture, output_size: Any) -> Picture:
    (old_width, old_height), (height, width) = image_size(img), as_pair(output_size)
    return crop(img, round((old_height - height) / 2), round((old_width - width) / 2), height, width)


def hflip(img: Picture) -> Picture:
    return _backend(img).hflip(img)


def vflip(img: Picture) -> Picture:
    return _backend(img).vflip(img)


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    return _backend(img).brightness(img, brightness_factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    return _backend(img).contrast(img, contrast_factor)


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    return _backend(img).saturation(img, saturation_factor)


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Turn the hues by a share of the color circle."""
    backend = _backend(img)
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must be between -0.5 and 0.5, not {hue_factor}.")
    return backend.hue(img, hue_factor)


def to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    backend = _backend(img)
    check_choice(num_output_channels, "num_output_channels", (1, 3))
    return backend.grayscale(img, num_output_channels)


def rotate(
    img: Picture,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Any = None,
    fill: Any = 0,
) -> Picture:
    """Turn anticlockwise, by degrees."""
    return _backend(img).rotate(img, angle, interpolation, expand, _tupled(center), _tupled(fill))


def affine(
    img: Picture,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Any,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Any = None,
) -> Picture:
    backend = _backend(img)
    check_type(angle, "angle", (int, float))
    check_numbers(translate, "translate")
    if scale <= 0:
        raise ValueError(f"scale must be positive, not {scale}.")
    shear = (shear, 0) if isinstance(shear, numbers.Number) else shear
    check_numbers(shear, "shear", (1, 2))
    check_type(interpolation, "interpolation", str)
    if center is not None:
        check_numbers(center, "center")
    motion = (angle, translate, scale, (*shear, *shear)[:2])
    return backend.affine(img, motion, interpolation, _tupled(fill), center)


def perspective(
    img: Picture,
    startpoints: Sequence[Sequence[float]],
    endpoints: Sequence[Sequence[float]],
    interpolation: str = "nearest",
    fill: Any = 0,
) -> Picture:
    """Warp the image so that four points move to four others."""
    return _backend(img).perspective(img, startpoints, endpoints, interpolation, _tupled(fill))


def normalize(img: Picture, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False) -> Picture:
    """`(img - mean) / std` for each channel. `to_rgb` reverses the last axis of an array or a PIL image."""
    shape = (-1, 1, 1) if data_format.upper() == "CHW" else (1, 1, -1)
    mean, std = (np.array(x, "float32").reshape(shape) for x in (mean, std))
    if isinstance(img, Tensor):
        _backend(img)
        check_choice(data_format.upper(), "data_format", ("CHW", "HWC"))
        img = img if tensor.is_floating_point(img) else tensor.cast(img, "float32")
        return (img - tensor.to_tensor(mean, img.dtype)) / tensor.to_tensor(std, img.dtype)
    array = np.array(img, "float32") if isinstance(img, Image.Image) else img
    return ((array[..., ::-1] if to_rgb else array) - mean) / std


def erase(img: Picture, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Picture:
    """Set the `h` x `w` region at row `i` and column `j` to `v`."""
    return _backend(img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)
