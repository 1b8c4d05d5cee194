"""The color transforms of 1.8's `incubate.hapi`. They take BGR arrays, keep their type, and draw from NumPy."""

import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..vision.transforms import adjust_hue

Image = NDArray[Any]
_BGR_TO_GRAY = np.array([0.114, 0.587, 0.299], "float32")


class _Blend:
    """Moves an image towards a plainer one, or away from it, by a random share of up to `value`."""

    def __init__(self, value: float) -> None:
        if value < 0:
            raise ValueError(f"value can't be negative, but is {value}.")
        self.value = value

    def _plain(self, img: Image) -> Image | float:
        raise NotImplementedError

    def __call__(self, img: Image) -> Image:
        if self.value == 0:
            return img
        kept, colors = np.random.uniform(max(0, 1 - self.value), 1 + self.value), img.astype("float32")
        return (colors * kept + self._plain(colors) * (1 - kept)).clip(0, 255).astype(img.dtype)


class BrightnessTransform(_Blend):
    def _plain(self, img: Image) -> float:
        return 0.0


class ContrastTransform(_Blend):
    def _plain(self, img: Image) -> float:
        return float((img @ _BGR_TO_GRAY).mean())


class SaturationTransform(_Blend):
    def _plain(self, img: Image) -> Image:
        return (img @ _BGR_TO_GRAY)[..., None]


class HueTransform:
    def __init__(self, value: float) -> None:
        if not 0 <= value <= 0.5:
            raise ValueError(f"value must be from 0 to 0.5, not {value}.")
        self.value = value

    def __call__(self, img: Image) -> Any:
        return adjust_hue(img, np.random.uniform(-self.value, self.value)) if self.value else img


class ColorJitter:
    """The transforms' order is drawn once."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        kinds: tuple[Any, ...] = BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform
        self.transforms = [kind(x) for kind, x in zip(kinds, (brightness, contrast, saturation, hue)) if x]
        random.shuffle(self.transforms)

    def __call__(self, img: Image) -> Image:
        for transform in self.transforms:
            img = transform(img)
        return img
