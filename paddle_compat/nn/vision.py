"""Layers that resize an image or move its pixels."""

from typing import Any

from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer
from .function_layer import FunctionLayer
from .functional.vision import check_shuffle

__all__ = [
    "ChannelShuffle",
    "Fold",
    "PixelShuffle",
    "PixelUnshuffle",
    "Unfold",
    "Upsample",
    "UpsamplingBilinear2D",
    "UpsamplingNearest2D",
]


class Upsample(FunctionLayer, calls=F.interpolate, inputs=1):
    _prefix = ""


class _Upsampling2D(Layer):
    _mode: str

    def __init__(
        self, size: Any = None, scale_factor: Any = None, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__()
        self.size = [size, size] if isinstance(size, int) else size
        self.scale_factor, self.data_format, self.name = scale_factor, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(
            x, self.size, self.scale_factor, self._mode, self._mode != "nearest", 0, self.data_format
        )

    def extra_repr(self) -> str:
        target = f"size={self.size}" if self.scale_factor is None else f"scale_factor={self.scale_factor}"
        return f"{target}, data_format={self.data_format}"


class UpsamplingNearest2D(_Upsampling2D):
    _mode = "nearest"


class UpsamplingBilinear2D(_Upsampling2D):
    """Bilinear resizing with aligned corners."""

    _mode = "bilinear"


class _Shuffle(FunctionLayer):
    _data_format: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        FunctionLayer.__init__(self, *args, **kwargs)
        name, field = next(iter(self._fields.items()))
        check_shuffle(getattr(self, field), name, self._data_format)

    def extra_repr(self) -> str:
        return super().extra_repr().replace(", data_format=NCHW", "")


class PixelShuffle(_Shuffle, calls=F.pixel_shuffle, inputs=1):
    pass


class PixelUnshuffle(_Shuffle, calls=F.pixel_unshuffle, inputs=1):
    pass


class ChannelShuffle(_Shuffle, calls=F.channel_shuffle, inputs=1):
    pass


class Unfold(FunctionLayer, calls=F.unfold, options="kernel_sizes dilations paddings strides name"):
    _prefix = ""


class Fold(FunctionLayer, calls=F.fold, options="output_sizes kernel_sizes dilations paddings strides name"):
    _prefix = ""
