"""Convolution layers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from .._core.checks import check_choice, check_type
from .._core.place import as_place, on_place
from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer, OwnParameter
from .functional.conv import convolve, convolve_transposed, window_attrs
from .functional.window_args import LAYOUTS, per_axis
from .initializer import Normal

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv1d",
    "Conv2D",
    "Conv2DTranspose",
    "Conv2d",
    "Conv3D",
    "Conv3DTranspose",
    "Conv3d",
]


def filter_initializer(in_channels: int, kernel: Sequence[int]) -> Normal:
    """He's normal, over all input channels whatever the groups."""
    fan_in = in_channels * math.prod(kernel)
    if fan_in < 1:
        raise ValueError(f"A filter needs channels and a kernel, but has {in_channels} and {list(kernel)}.")
    return Normal(0.0, math.sqrt(2 / fan_in))


def check_has_weight(attr: Any) -> None:
    if attr is False:
        raise AssertionError("A convolution needs a filter, so its attribute can't be False.")


class _ConvNd(Layer):
    """Pruning tools and dilated backbones change the fields, so `forward` reads them on each call."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        transposed: bool,
        dims: int,
        stride: Any = 1,
        padding: Any = 0,
        padding_mode: str = "zeros",
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        check_has_weight(weight_attr)
        check_choice(padding_mode, "padding_mode", ("zeros", "reflect", "replicate", "circular"))
        check_choice(data_format, "data_format", [layout for pair in LAYOUTS.values() for layout in pair])
        if padding_mode != "zeros":
            check_type(padding, f"With the padding_mode {padding_mode!r}, padding", int)
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._param_attr, self._bias_attr, self._data_format = weight_attr, bias_attr, data_format
        self._padding, self._padding_mode, self.output_padding = padding, padding_mode, output_padding
        self._kernel_size = per_axis(kernel_size, dims, "kernel_size")
        self._stride, self._dilation = per_axis(stride, dims, "stride"), per_axis(dilation, dims, "dilation")
        self._channel_dim = 1 if data_format[1] == "C" else dims + 1
        self._attrs()
        if in_channels % groups:
            raise ValueError(f"in_channels ({in_channels}) must be a multiple of groups ({groups}).")
        sides = [in_channels, out_channels // groups] if transposed else [out_channels, in_channels // groups]
        initializer = None if transposed else filter_initializer(in_channels, self._kernel_size)
        with on_place(as_place(device)):
            self.weight = self.create_parameter(
                sides + self._kernel_size, weight_attr, dtype, False, initializer
            )
            self.bias = self.create_parameter([out_channels], bias_attr, dtype, is_bias=True)

    weight: Any = OwnParameter()
    bias: Any = OwnParameter()

    # What a subclass's own `forward` passes to `_conv_nd`.
    _use_cudnn = False

    @cached_property
    def _op_type(self) -> str:
        return f"conv{len(self._kernel_size)}d"

    @cached_property
    def _updated_padding(self) -> list[int]:
        return self._attrs()["paddings"]

    @cached_property
    def _padding_algorithm(self) -> str:
        return self._attrs()["padding_algorithm"]

    def _attrs(self) -> dict[str, Any]:
        rank = len(self._kernel_size)
        padding = self._padding if self._padding_mode == "zeros" else 0
        layout = LAYOUTS[rank][int(self._data_format[1] != "C")]
        return window_attrs(rank, self._stride, padding, self._dilation, self._groups, layout)

    def extra_repr(self) -> str:
        ones = [1] * len(self._kernel_size)
        options = {
            "kernel_size": (self._kernel_size, None),
            "stride": (self._stride, ones),
            "padding": (self._padding, 0),
            "padding_mode": (self._padding_mode, "zeros"),
            "output_padding": (self.output_padding, 0),
            "dilation": (self._dilation, ones),
            "groups": (self._groups, 1),
            "data_format": (self._data_format, None),
        }
        shown = ", ".join(f"{name}={value}" for name, (value, usual) in options.items() if value != usual)
        return f"{self._in_channels}, {self._out_channels}, {shown}"


class _Conv(_ConvNd):
    _rank: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
        *,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            *(in_channels, out_channels, kernel_size, False, self._rank, stride, padding, padding_mode, 0),
            *(dilation, groups, weight_attr, bias_attr if bias else False),
            *(data_format or LAYOUTS[self._rank][0], device, dtype),
        )

    def forward(self, x: Tensor) -> Tensor:
        if self._padding_mode != "zeros":
            x = F.pad(
                x, [self._padding] * (2 * self._rank), self._padding_mode, data_format=self._data_format
            )
        return convolve(self._rank, x, self.weight, self.bias, self._attrs())


class Conv1D(_Conv):
    _rank = 1


class Conv2D(_Conv):
    _rank = 2


class Conv3D(_Conv):
    _rank = 3


class _ConvTranspose(_ConvNd):
    _rank: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(
            *(
                in_channels,
                out_channels,
                kernel_size,
                True,
                self._rank,
                stride,
                padding,
                "zeros",
                output_padding,
            ),
            *(dilation, groups, weight_attr, bias_attr, data_format or LAYOUTS[self._rank][0]),
        )

    def forward(self, x: Tensor, output_size: Any = None) -> Tensor:
        margin = self.output_padding if output_size is None else 0
        return convolve_transposed(self._rank, x, self.weight, self.bias, self._attrs(), margin, output_size)


class Conv1DTranspose(_ConvTranspose):
    """It takes `groups` before `dilation`, unlike the other two."""

    _rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__(
            *(in_channels, out_channels, kernel_size, stride, padding, output_padding),
            *(dilation, groups, weight_attr, bias_attr, data_format),
        )


class Conv2DTranspose(_ConvTranspose):
    _rank = 2


class Conv3DTranspose(_ConvTranspose):
    _rank = 3


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
