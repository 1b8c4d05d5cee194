"""The transforms on PIL images. `functional` has checked the arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from ..._core.checks import check_choice
from . import _matrices

Picture = Image.Image


def _filter(name: str) -> Image.Resampling:
    check_choice(name, "interpolation", ("nearest", "bilinear", "bicubic", "box", "lanczos", "hamming"))
    return Image.Resampling[name.upper()]


def size(img: Picture) -> tuple[int, int]:
    return img.size


def resize(img: Picture, height: int, width: int, interpolation: str) -> Picture:
    return img.resize((width, height), _filter(interpolation))


def pad(img: Picture, sides: tuple[int, int, int, int], fill: Any, mode: str) -> Picture:
    if mode == "constant":
        padded = ImageOps.expand(img, sides, fill)
    else:
        array, (left, top, right, bottom) = np.asarray(img), sides
        padded = Image.fromarray(np.pad(array, [(top, bottom), (left, right), (0, 0)][: array.ndim], mode))  # type: ignore[call-overload]
    if img.mode == "P":
        padded.putpalette(img.getpalette() or [])
    return padded


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    return img.crop((left, top, left + width, top + height))


def hflip(img: Picture) -> Picture:
    return ImageOps.mirror(img)


def vflip(img: Picture) -> Picture:
    return ImageOps.flip(img)


def brightness(img: Picture, factor: float) -> Picture:
    return ImageEnhance.Brightness(img).enhance(factor)


def contrast(img: Picture, factor: float) -> Picture:
    return ImageEnhance.Contrast(img).enhance(factor)


def saturation(img: Picture, factor: float) -> Picture:
    return ImageEnhance.Color(img).enhance(factor)


def hue(img: Picture, turn: float) -> Picture:
    if img.mode in ("L", "1", "I", "F"):
        return img
    hues, *others = img.convert("HSV").split()
    turned = hues.point(lambda level: (level + int(turn * 255)) % 256)
    return Image.merge("HSV", [turned, *others]).convert(img.mode)


def grayscale(img: Picture, channels: int) -> Picture:
    return img.convert("L") if channels == 1 else img.convert("L").convert("RGB")


def rotate(img: Picture, angle: float, interpolation: str, expand: bool, center: Any, fill: Any) -> Picture:
    if isinstance(fill, int) and len(img.getbands()) > 1:
        fill = (fill,) * 3
    return img.rotate(angle, _filter(interpolation), expand, center, fillcolor=fill)


# Paddle's `affine` and `perspective` leave a PIL image's border black, whatever `fill` is.
def affine(img: Picture, motion: tuple[Any, ...], interpolation: str, fill: Any, center: Any) -> Picture:
    matrix = _matrices.inverse_affine(center or (img.width / 2, img.height / 2), *motion)
    return img.transform(
        img.size, Image.Transform.AFFINE, matrix.reshape(-1)[:6].tolist(), _filter(interpolation)
    )


def perspective(
    img: Picture, start: Sequence[Any], end: Sequence[Any], interpolation: str, fill: Any
) -> Picture:
    coefficients = _matrices.inverse_perspective(start, end).reshape(-1)[:8].tolist()
    return img.transform(img.size, Image.Transform.PERSPECTIVE, coefficients, _filter(interpolation))


def erase(img: Picture, rows: slice, columns: slice, value: Any, inplace: bool) -> Picture:
    array = np.array(img, "uint8")
    array[rows, columns] = value
    return Image.fromarray(array)
