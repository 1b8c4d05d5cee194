"""The layers of `paddle.sparse.nn`."""

import math
from typing import Any

from ... import nn
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ...nn.functional.window_args import LAYOUTS, per_axis
from ...tensor.sparsity import sparse_operand
from . import functional as F

__all__ = "BatchNorm Conv2D Conv3D LeakyReLU MaxPool3D ReLU ReLU6 Softmax SubmConv2D SubmConv3D SyncBatchNorm".split()


class _OnValues:
    """Before a dense layer among the bases: it applies that layer to the stored values."""

    def forward(self, x: Tensor) -> Tensor:
        return sparse_operand(x)._with(super().forward(x.values()))  # type: ignore[misc]


class ReLU(_OnValues, nn.ReLU):
    pass


class ReLU6(_OnValues, nn.ReLU6):
    pass


class LeakyReLU(_OnValues, nn.LeakyReLU):
    pass


class Softmax(nn.Layer):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self._axis)


class BatchNorm(_OnValues, nn.BatchNorm1D):
    """The statistics are those of the stored points."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NDHWC",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        check_choice(data_format, "data_format", ("NDHWC", "NHWC"))
        super().__init__(
            num_features, momentum, epsilon, weight_attr, bias_attr, "NC", use_global_stats, name
        )

    def forward(self, x: Tensor) -> Tensor:
        if self._use_global_stats is None:  # As in Paddle, the mode of the first call holds from then on.
            self._use_global_stats = not self.training
        return super().forward(x)


class SyncBatchNorm(_OnValues, nn.SyncBatchNorm):
    @classmethod
    def convert_sync_batchnorm(cls, layer: nn.Layer) -> nn.Layer:
        """`layer`, with each batch norm in it replaced by the synchronized one of its kind."""
        if isinstance(layer, BatchNorm):
            synced = nn.SyncBatchNorm.convert_sync_batchnorm(layer)
            synced.__class__ = cls
            return synced
        for name, child in list(layer.named_children()):
            layer.add_sublayer(name, cls.convert_sync_batchnorm(child))
        is_leaf = not layer.sublayers() and not isinstance(layer, cls)
        return nn.SyncBatchNorm.convert_sync_batchnorm(layer) if is_leaf else layer


class _Conv(nn.Layer):
    _rank: int
    _subm = False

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
    ) -> None:
        super().__init__()
        assert weight_attr is not False, "weight_attr can't be False: a convolution needs its weight."
        assert (padding_mode, groups) == ("zeros", 1), (
            "A sparse convolution needs padding_mode='zeros' and groups=1."
        )
        self._data_format = data_format or LAYOUTS[self._rank][1]
        check_choice(self._data_format, "data_format", LAYOUTS[self._rank][1:])
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = per_axis(kernel_size, self._rank, "kernel_size")
        self._stride, self._padding, self._dilation = stride, padding, dilation
        normal = nn.initializer.Normal(0.0, math.sqrt(2 / (math.prod(self._kernel_size) * in_channels)))
        shape = [*self._kernel_size, in_channels, out_channels]
        self.weight = self.create_parameter(shape, weight_attr, default_initializer=normal)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        window = self._stride, self._padding, self._dilation, self._groups
        return F.convolve(x, self.weight, self.bias, *window, self._data_format, self._subm)


class _SubmConv(_Conv):
    _subm = True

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
        key: str | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
        backend: str | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation, groups, padding_mode
        super().__init__(in_channels, out_channels, *window, weight_attr, bias_attr, data_format)


class Conv2D(_Conv):
    _rank = 2


class Conv3D(_Conv):
    _rank = 3


class SubmConv2D(_SubmConv):
    _rank = 2


class SubmConv3D(_SubmConv):
    _rank = 3


class MaxPool3D(nn.Layer):
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NDHWC",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.return_mask, self.ceil_mode, self.data_format = return_mask, ceil_mode, data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool3d(x, self.ksize, self.stride, self.padding, self.ceil_mode, self.data_format)
