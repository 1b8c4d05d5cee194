"""Transforms of an image's colors."""

import math
import numbers
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import tensor
from ..._core.tensor import Tensor
from ...io.datasets import require
from . import functional as F
from .base import BaseTransform, Compose, Keys, RandomTransform
from .functional import Picture

__all__ = [
    "BrightnessTransform",
    "ColorJitter",
    "ContrastTransform",
    "Grayscale",
    "HueTransform",
    "RandomErasing",
    "SaturationTransform",
]


def _check_input(
    value: Any,
    name: str,
    center: float = 1,
    bound: Sequence[float] = (0, math.inf),
    clip_first_on_zero: bool = True,
) -> Sequence[float] | None:
    """The range of a random factor, or None if the factor would always change nothing."""
    if isinstance(value, int | float | np.number):
        if value < 0:
            raise ValueError(f"A single {name} can't be negative, but is {value}.")
        value = [max(center - value, 0 if clip_first_on_zero else -math.inf), center + value]
    elif not isinstance(value, list | tuple) or len(value) != 2:
        raise TypeError(f"{name} must be a number or a pair of them, not {value!r}.")
    if not bound[0] <= value[0] <= value[1] <= bound[1]:
        raise ValueError(f"{name} must be a range within {list(bound)}, not {value}.")
    return None if value[0] == value[1] == center else value


class _Jitter(RandomTransform):
    """`value` is the range of a random factor, or how far the factor may be from the one that changes nothing."""

    adjust: Any
    neutral, lowest, highest = 1.0, 0.0, math.inf

    def __init__(self, value: Any, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _check_input(value, "value", self.neutral, (self.lowest, self.highest), self.lowest == 0)

    def _draw_and_apply(self, img: Picture) -> Picture:
        return img if self.value is None else self.adjust(img, random.uniform(*self.value))


class BrightnessTransform(_Jitter):
    adjust = staticmethod(F.adjust_brightness)


class ContrastTransform(_Jitter):
    adjust = staticmethod(F.adjust_contrast)


class SaturationTransform(_Jitter):
    adjust = staticmethod(F.adjust_saturation)


class HueTransform(_Jitter):
    adjust = staticmethod(F.adjust_hue)
    neutral, lowest, highest = 0.0, -0.5, 0.5


class ColorJitter(RandomTransform):
    """The four jitters, in a random order."""

    def __init__(
        self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast, self.saturation, self.hue = brightness, contrast, saturation, hue

    def _draw_and_apply(self, img: Picture) -> Picture:
        kinds = (BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform)
        values = (self.brightness, self.contrast, self.saturation, self.hue)
        jitters = [kind(value) for kind, value in zip(kinds, values) if value is not None]
        random.shuffle(jitters)
        return Compose(jitters)(img)


class Grayscale(BaseTransform):
    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Picture) -> Picture:
        return F.to_grayscale(img, self.num_output_channels)


class RandomErasing(RandomTransform):
    """Set a random rectangle to `value`, which may be "random" for noise."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        for name, bounds in (("scale", scale), ("ratio", ratio)):
            require(isinstance(bounds, list | tuple), f"{name} should be a tuple or list, not {bounds!r}.")
        require(0 <= scale[0] <= scale[1] <= 1, "scale should be of kind (min, max) and in range [0, 1].")
        require(0 <= ratio[0] <= ratio[1], "ratio should be of kind (min, max).")
        require(0 <= prob <= 1, f"The probability should be in range [0, 1], not {prob}.")
        require(isinstance(value, numbers.Number | str | list | tuple), "value is one number or several.")
        if value != "random" if isinstance(value, str) else np.size(value) not in (1, 3):
            raise ValueError(
                f"value must be 'random' when type is str, or else 1 or 3 numbers, not {value!r}."
            )
        self.prob, self.scale, self.ratio, self.value, self.inplace = prob, scale, ratio, value, inplace

    def _patch(self, img: Picture, height: int, width: int) -> Any:
        if isinstance(img, Tensor):
            noisy = self.value == "random"
            return (
                tensor.randn([img.shape[-3], height, width]) if noisy else np.reshape(self.value, (-1, 1, 1))
            )
        if self.value == "random":
            return np.random.normal(size=[height, width, *np.shape(img)[2:]]) * 255
        return np.array(self.value)

    def _draw_and_apply(self, img: Picture) -> Picture:
        if random.random() >= self.prob:
            return img
        full_width, full_height = F.image_size(img)
        for _ in range(10):
            area = np.random.uniform(self.scale[0], self.scale[1]) * full_width * full_height
            tallness = math.exp(np.random.uniform(np.log(self.ratio[0]), np.log(self.ratio[1])))
            height, width = round(math.sqrt(area * tallness)), round(math.sqrt(area / tallness))
            if height < full_height and width < full_width:
                patch = self._patch(img, height, width)
                top, left = (
                    np.random.randint(full_height - height + 1),
                    np.random.randint(full_width - width + 1),
                )
                return F.erase(img, top, left, height, width, patch, self.inplace)
        return img
