"""The transforms on HWC arrays, through OpenCV. `functional` has checked the arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.checks import check_choice
from ..._core.state import state
from ...utils import try_import
from . import _matrices

_FILTERS = {
    "nearest": "NEAREST",
    "bilinear": "LINEAR",
    "area": "AREA",
    "bicubic": "CUBIC",
    "lanczos": "LANCZOS4",
}
_BORDERS = {"constant": "CONSTANT", "edge": "REPLICATE", "reflect": "REFLECT_101", "symmetric": "REFLECT"}
#: The gray level about which Paddle stretches an array's contrast.
_PIVOT = 74


def _cv2() -> Any:
    return try_import("cv2")


def _filter(name: str) -> int:
    check_choice(name, "interpolation", _FILTERS)
    return getattr(_cv2(), f"INTER_{_FILTERS[name]}")


def _like(img: np.ndarray, result: np.ndarray) -> np.ndarray:
    """OpenCV drops the axis of a single channel."""
    return result[:, :, None] if result.ndim < img.ndim else result


def size(img: np.ndarray) -> tuple[int, int]:
    return img.shape[1], img.shape[0]


def resize(img: np.ndarray, height: int, width: int, interpolation: str) -> np.ndarray:
    return _like(img, _cv2().resize(img, (width, height), interpolation=_filter(interpolation)))


def pad(img: np.ndarray, sides: tuple[int, int, int, int], fill: Any, mode: str) -> np.ndarray:
    left, top, right, bottom = sides
    border = getattr(_cv2(), f"BORDER_{_BORDERS[mode]}")
    return _like(img, _cv2().copyMakeBorder(img, top, bottom, left, right, border, value=fill))


def crop(img: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    return img[top : top + height, left : left + width]


def hflip(img: np.ndarray) -> np.ndarray:
    """A lone channel loses its axis, as in Paddle."""
    return (img[:, ::-1, 0] if img.shape[2:] == (1,) else img[:, ::-1]).copy()


def vflip(img: np.ndarray) -> np.ndarray:
    return img[::-1].copy()


def _mapped(img: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return _like(img, _cv2().LUT(img, levels.clip(0, 255).astype("uint8")))


def brightness(img: np.ndarray, factor: float) -> np.ndarray:
    return _mapped(img.astype("uint8"), np.arange(256) * factor)


def contrast(img: np.ndarray, factor: float) -> np.ndarray:
    return _mapped(img, (np.arange(256) - _PIVOT) * factor + _PIVOT)


def saturation(img: np.ndarray, factor: float) -> np.ndarray:
    """For arrays, Paddle takes `factor` as the width of a random range."""
    weight, colors = np.random.uniform(max(0, 1 - factor), 1 + factor), img.astype("float32")
    gray = _cv2().cvtColor(colors, _cv2().COLOR_BGR2GRAY)[:, :, None]
    return (weight * colors + (1 - weight) * gray).clip(0, 255).astype(img.dtype)


def hue(img: np.ndarray, turn: float) -> np.ndarray:
    cv2 = _cv2()
    if state.level.hue_draws_a_number:
        np.random.uniform()
    hsv = cv2.cvtColor(img.astype("uint8"), cv2.COLOR_BGR2HSV_FULL)
    hsv[:, :, 0] += np.uint8(int(turn * 255) % 256)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL).astype(img.dtype)


def grayscale(img: np.ndarray, channels: int) -> np.ndarray:
    return _cv2().cvtColor(img, _cv2().COLOR_RGB2GRAY)[:, :, None].repeat(channels, 2)


def _warped(
    img: np.ndarray, matrix: np.ndarray, size: tuple[int, int], interpolation: str, fill: Any
) -> np.ndarray:
    warp = _cv2().warpAffine if len(matrix) == 2 else _cv2().warpPerspective
    return _like(img, warp(img, matrix, size, flags=_filter(interpolation), borderValue=fill))


def rotate(
    img: np.ndarray, angle: float, interpolation: str, expand: bool, center: Any, fill: Any
) -> np.ndarray:
    old = new = size(img)
    center = center or (old[0] / 2, old[1] / 2)
    matrix = _cv2().getRotationMatrix2D(center, angle, 1)
    if expand:
        new = _matrices.bounding_size(_matrices.inverse_affine(center, -angle), *old)
        matrix[:, 2] += np.subtract(new, old) / 2
    return _warped(img, matrix, new, interpolation, fill)


def affine(
    img: np.ndarray, motion: tuple[Any, ...], interpolation: str, fill: Any, center: Any
) -> np.ndarray:
    """Paddle turns an array about its top left corner, whatever `center` is."""
    angle, translate, scale, shear = motion
    slope_x, slope_y = np.tan(np.radians(shear))
    matrix = np.array([[1, slope_y], [slope_x, 1]]) @ _cv2().getRotationMatrix2D((0, 0), angle, scale)
    matrix[:, 2] = translate
    return _warped(img, matrix, size(img), interpolation, (fill,) * 3 if isinstance(fill, int) else fill)


def perspective(
    img: np.ndarray, start: Sequence[Any], end: Sequence[Any], interpolation: str, fill: Any
) -> np.ndarray:
    matrix = _cv2().getPerspectiveTransform(np.array(start, "float32"), np.array(end, "float32"))
    return _warped(img, matrix, size(img), interpolation, fill)


def erase(img: np.ndarray, rows: slice, columns: slice, value: Any, inplace: bool) -> np.ndarray:
    result = img if inplace else img.copy()
    result[rows, columns] = value
    return result
