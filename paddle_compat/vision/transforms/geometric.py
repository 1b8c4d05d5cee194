"""Transforms that move an image's pixels."""

import math
import numbers
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.checks import check_type
from ...io.datasets import require
from . import functional as F
from .base import BaseTransform, Keys, RandomTransform
from .functional import Picture

__all__ = [
    "CenterCrop",
    "Pad",
    "RandomAffine",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomPerspective",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
    "Resize",
]


class Resize(BaseTransform):
    def __init__(self, size: Any, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        require(isinstance(size, int) or np.shape(size) == (2,), "size must be an int or a pair of them.")
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, img: Picture) -> Picture:
        return F.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    def __init__(self, size: Any, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = F.as_pair(size)

    def _apply_image(self, img: Picture) -> Picture:
        return F.center_crop(img, self.size)


class Pad(BaseTransform):
    def __init__(
        self, padding: Any, fill: Any = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        F.padding_sides(padding, fill, padding_mode)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, img: Picture) -> Picture:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class RandomCrop(RandomTransform):
    def __init__(
        self,
        size: Any,
        padding: Any = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.padding, self.pad_if_needed = F.as_pair(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _new_size(self, old: Sequence[int]) -> Sequence[int]:
        return self.size

    def _draw_and_apply(self, img: Picture) -> Picture:
        height, width = self.size
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        lacking = [max(wanted - have, 0) for wanted, have in zip((width, height), F.image_size(img))]
        if any(lacking):
            if not self.pad_if_needed:
                raise ValueError(f"The image is smaller than the crop, {self.size}. Set pad_if_needed.")
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        full_width, full_height = F.image_size(img)
        if (full_width, full_height) == (width, height):
            return img
        top, left = random.randint(0, full_height - height), random.randint(0, full_width - width)
        return F.crop(img, top, left, height, width)


class RandomResizedCrop(RandomTransform):
    """Crop a random share of the area, with a random ratio of width to height, and resize it."""

    def __init__(
        self,
        size: Any,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        require(scale[0] <= scale[1] and ratio[0] <= ratio[1], "scale and ratio must be (lowest, highest).")
        self.size, self.scale, self.ratio, self.interpolation = F.as_pair(size), scale, ratio, interpolation

    def _new_size(self, old: Sequence[int]) -> Sequence[int]:
        return self.size

    def _region(self, full_width: int, full_height: int) -> tuple[int, int, int, int]:
        for _ in range(10):
            area = np.random.uniform(self.scale[0], self.scale[1]) * full_width * full_height
            wideness = math.exp(np.random.uniform(np.log(self.ratio[0]), np.log(self.ratio[1])))
            width, height = round(math.sqrt(area * wideness)), round(math.sqrt(area / wideness))
            if 0 < width <= full_width and 0 < height <= full_height:
                return (
                    random.randint(0, full_height - height),
                    random.randint(0, full_width - width),
                    height,
                    width,
                )
        # No draw fitted: take the largest central region with an allowed ratio.
        height = min(full_height, round(full_width / self.ratio[0]))
        width = min(full_width, round(full_height * self.ratio[1]))
        return (full_height - height) // 2, (full_width - width) // 2, height, width

    def _draw_and_apply(self, img: Picture) -> Picture:
        return F.resize(F.crop(img, *self._region(*F.image_size(img))), self.size, self.interpolation)


class _Sometimes(RandomTransform):
    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        require(0 <= prob <= 1, "prob must be between 0 and 1.")
        self.prob = prob

    def _change(self, img: Picture) -> Picture:
        raise NotImplementedError

    def _draw_and_apply(self, img: Picture) -> Picture:
        return self._change(img) if random.random() < self.prob else img


class RandomHorizontalFlip(_Sometimes):
    def _change(self, img: Picture) -> Picture:
        return F.hflip(img)


class RandomVerticalFlip(_Sometimes):
    def _change(self, img: Picture) -> Picture:
        return F.vflip(img)


def _check_warp(interpolation: str, fill: Any) -> None:
    require(interpolation in ("nearest", "bilinear", "bicubic"), f"interpolation can't be {interpolation!r}.")
    check_type(fill, "fill", (numbers.Number, list, tuple, type(None)))


class RandomPerspective(_Sometimes):
    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(prob, keys)
        require(0 <= distortion_scale <= 1, "distortion_scale must be between 0 and 1.")
        _check_warp(interpolation, fill)
        self.distortion_scale, self.interpolation, self.fill = distortion_scale, interpolation, fill or 0

    def get_params(self, width: int, height: int, distortion_scale: float) -> tuple[list[Any], list[Any]]:
        """The corners, clockwise from the top left, and where they move to."""

        def moved(far: int, length: int) -> int:
            reach = int(distortion_scale * (length // 2)) + 1
            return int(random.uniform(length - reach, length) if far else random.uniform(0, reach))

        corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
        start = [[x * (width - 1), y * (height - 1)] for x, y in corners]
        return start, [[moved(x, width), moved(y, height)] for x, y in corners]

    def _change(self, img: Picture) -> Picture:
        start, end = self.get_params(*F.image_size(img), self.distortion_scale)
        return F.perspective(img, start, end, self.interpolation, self.fill)


def _angles(value: Any, name: str, lengths: Sequence[int] = (2,)) -> Sequence[float]:
    if isinstance(value, int | float | np.number):
        if value < 0:
            raise ValueError(f"A single number for {name} can't be negative, but is {value}.")
        return -float(value), float(value)
    F.check_numbers(value, name, lengths)
    return value


class RandomRotation(RandomTransform):
    def __init__(
        self,
        degrees: Any,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Any = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = _angles(degrees, "degrees"), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _new_size(self, old: Sequence[int]) -> Sequence[int]:
        return (-1, -1) if self.expand else old

    def _draw_and_apply(self, img: Picture) -> Picture:
        return F.rotate(
            img, random.uniform(*self.degrees), self.interpolation, self.expand, self.center, self.fill
        )


class RandomAffine(RandomTransform):
    def __init__(
        self,
        degrees: Any,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Any = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Any = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees = _angles(degrees, "degrees")
        self.shear = None if shear is None else _angles(shear, "shear", (2, 4))
        _check_warp(interpolation, fill)
        for name, pair in (("translate", translate), ("scale", scale), ("center", center)):
            if pair is not None:
                F.check_numbers(pair, name)
        if translate and not 0 <= min(translate) <= max(translate) <= 1:
            raise ValueError(f"translate must hold shares between 0 and 1, not {translate}.")
        if scale and min(scale) <= 0:
            raise ValueError(f"scale must be positive, not {scale}.")
        self.translate, self.scale, self.center = translate, scale, center
        self.interpolation, self.fill = interpolation, fill or 0

    def _draw_and_apply(self, img: Picture) -> Picture:
        angle = random.uniform(*self.degrees)
        reaches = [share * length for share, length in zip(self.translate or (), F.image_size(img))]
        translate = [int(random.uniform(-reach, reach)) for reach in reaches] or [0, 0]
        scale = random.uniform(*self.scale) if self.scale else 1.0
        bounds = self.shear or ()
        shear = [random.uniform(low, high) for low, high in zip(bounds[::2], bounds[1::2])] + [0.0, 0.0]
        return F.affine(img, angle, translate, scale, shear[:2], self.interpolation, self.fill, self.center)
