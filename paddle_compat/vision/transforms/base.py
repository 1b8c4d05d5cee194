"""The transforms' base classes, and the transforms that change only how an image is held."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from . import functional as F
from ._tensor import in_torch
from .functional import Picture

__all__ = ["BaseTransform", "Compose", "Normalize", "ToTensor", "Transpose"]

Keys = Sequence[str] | None


class Compose:
    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return "\n    ".join([f"{type(self).__name__}(", *map(str, self.transforms)]) + "\n)"


class BaseTransform:
    """Takes an image, or a tuple whose items `keys` names. The item "boxes" goes to `_apply_boxes`, and so on.

    `_get_params(inputs)` runs first, and its result is `self.params`. Items beyond `keys` pass unchanged.
    """

    def __init__(self, keys: Keys = None) -> None:
        if keys is not None and not isinstance(keys, Sequence):
            raise ValueError(f"keys must be a sequence of names, not {keys!r}.")
        self.keys = ("image",) if keys is None else keys
        self.params: Any = None
        if unknown := [key for key in self.keys if not hasattr(self, f"_apply_{key}")]:
            raise NotImplementedError(f"{type(self).__name__} has no method _apply_{unknown[0]}.")

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def __call__(self, inputs: Any) -> Any:
        inputs = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(inputs)
        outputs = [getattr(self, f"_apply_{key}")(item) for key, item in zip(self.keys, inputs)]
        outputs += inputs[len(outputs) :]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _apply_image(self, img: Picture) -> Picture:
        raise NotImplementedError(f"{type(self).__name__} doesn't transform images.")

    def _apply_boxes(self, boxes: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} doesn't transform boxes.")

    def _apply_mask(self, mask: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} doesn't transform masks.")


class RandomTransform(BaseTransform):
    """Draws from `random` and NumPy in Paddle's order. A static program draws anew at each run."""

    def _draw_and_apply(self, img: Picture) -> Picture:
        raise NotImplementedError

    def _new_size(self, old: Sequence[int]) -> Sequence[int]:
        """The result's height and width, as far as they are known before the draw."""
        return old

    def _at_run_time(self, value: torch.Tensor) -> torch.Tensor:
        with state.changed(static=False):
            return self._draw_and_apply(wrap(value.clone()))._t

    def _apply_image(self, img: Picture) -> Picture:
        if isinstance(img, Tensor) and img._is_variable:
            return in_torch(img, self._at_run_time, [*img.shape[:-2], *self._new_size(img.shape[-2:])])
        return self._draw_and_apply(img)


class ToTensor(BaseTransform):
    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Picture) -> Tensor:
        return F.to_tensor(img, self.data_format)


class Transpose(BaseTransform):
    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Picture) -> Picture:
        return (img if isinstance(img, Tensor) else np.atleast_3d(np.asarray(img))).transpose(self.order)


class Normalize(BaseTransform):
    def __init__(
        self,
        mean: Any = 0.0,
        std: Any = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        # As in Paddle, one number stands for three channels, so a gray image comes out with three.
        self.mean, self.std = ([x] * 3 if isinstance(x, numbers.Number) else x for x in (mean, std))
        self.data_format, self.to_rgb = data_format, to_rgb

    def _apply_image(self, img: Picture) -> Picture:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)
