"""Preparing images for the readers, with OpenCV. An image is height by width, by BGR if it has colour."""

from pathlib import Path
from typing import Any

import numpy as np

from ..utils import try_import

__all__ = """center_crop left_right_flip load_and_transform load_image load_image_bytes random_crop resize_short
    simple_transform to_chw""".split()


def load_image_bytes(bytes: Any, is_color: bool = True) -> Any:
    return try_import("cv2").imdecode(np.frombuffer(bytes, "uint8"), int(is_color))


def load_image(file: str, is_color: bool = True) -> Any:
    return load_image_bytes(Path(file).read_bytes(), is_color)


def resize_short(im: np.ndarray, size: int) -> Any:
    cv2, (height, width) = try_import("cv2"), im.shape[:2]
    short = min(height, width)
    return cv2.resize(im, (size * width // short, size * height // short), interpolation=cv2.INTER_CUBIC)


def to_chw(im: np.ndarray, order: tuple[int, ...] = (2, 0, 1)) -> np.ndarray:
    return im.transpose(order)


def center_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    top, left = ((side - size) // 2 for side in im.shape[:2])
    return im[top : top + size, left : left + size]


def random_crop(im: np.ndarray, size: int, is_color: bool = True) -> np.ndarray:
    top, left = (np.random.randint(side - size + 1) for side in im.shape[:2])
    return im[top : top + size, left : left + size]


def left_right_flip(im: np.ndarray, is_color: bool = True) -> np.ndarray:
    return im[:, ::-1]


def simple_transform(
    im: np.ndarray, resize_size: int, crop_size: int, is_train: bool, is_color: bool = True, mean: Any = None
) -> np.ndarray:
    """Resize, crop, put the channels first and subtract `mean`. Training crops and flips at random."""
    im = (random_crop if is_train else center_crop)(resize_short(im, resize_size), crop_size)
    if is_train and not np.random.randint(2):
        im = left_right_flip(im)
    im = (to_chw(im) if im.ndim == 3 else im).astype("float32")
    offset = np.asarray(0 if mean is None else mean, "float32")
    return im - (offset[:, None, None] if offset.ndim == 1 and is_color else offset)


def load_and_transform(
    filename: str, resize_size: int, crop_size: int, is_train: bool, is_color: bool = True, mean: Any = None
) -> np.ndarray:
    return simple_transform(load_image(filename, is_color), resize_size, crop_size, is_train, is_color, mean)
