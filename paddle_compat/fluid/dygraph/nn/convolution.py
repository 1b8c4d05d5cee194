"""The convolution and pooling layers of 1.x dygraph."""

from typing import Any, ClassVar

from ...._core.checks import check_choice
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import Layer
from ....nn.conv import check_has_weight, filter_initializer
from ....nn.functional.conv import convolve, convolve_transposed, window_attrs
from ....nn.functional.window_args import per_axis
from ....nn.named_activation import activate
from ...legacy import legacy

__all__ = ["Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "Pool2D", "TreeConv"]


def _check_use_cudnn(use_cudnn: Any) -> None:
    if not isinstance(use_cudnn, bool):
        raise ValueError(f"use_cudnn must be True or False, not {use_cudnn!r}.")


class _Convolution(Layer):
    """Programs change the fields, and read them in a `forward` of their own."""

    _rank: ClassVar[int]
    _transposed: ClassVar[bool] = False

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        check_has_weight(param_attr)
        _check_use_cudnn(use_cudnn)
        groups, rank = groups or 1, self._rank
        if num_channels % groups:
            raise ValueError(f"num_channels ({num_channels}) must be a multiple of groups ({groups}).")
        self._num_channels, self._num_filters, self._groups, self._act = (
            num_channels,
            num_filters,
            groups,
            act,
        )
        self._stride, self._dilation = per_axis(stride, rank, "stride"), per_axis(dilation, rank, "dilation")
        self._padding, self._filter_size = (
            per_axis(padding, rank, "padding"),
            per_axis(filter_size, rank, "filter_size"),
        )
        self._output_size, self._adds_bias = None, True
        self._param_attr, self._bias_attr, self._use_cudnn = param_attr, bias_attr, use_cudnn
        self._l_type = self._op_type = f"conv{rank}d" + "_transpose" * self._transposed
        if self._transposed:
            sides, initializer = [num_channels, num_filters // groups], None
        else:
            sides, initializer = (
                [num_filters, num_channels // groups],
                filter_initializer(num_channels, self._filter_size),
            )
        self.weight = self.create_parameter(sides + self._filter_size, param_attr, dtype, False, initializer)
        self.bias = self.create_parameter([num_filters], bias_attr, dtype, is_bias=True)

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        window = self._stride, self._padding, self._dilation, self._groups
        attrs = window_attrs(self._rank, *window, "NCHW" if self._rank == 2 else "NCDHW")
        given = self._rank, input, self.weight, self.bias if self._adds_bias else None, attrs
        out = convolve_transposed(*given, 0, self._output_size) if self._transposed else convolve(*given)
        return activate(out, self._act)


class Conv2D(_Convolution):
    _rank = 2


class Conv3D(_Convolution):
    _rank = 3


class Conv2DTranspose(_Convolution):
    _rank, _transposed = 2, True

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Any,
        output_size: Any = None,
        padding: Any = 0,
        stride: Any = 1,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        window = filter_size, stride, padding, dilation, groups
        super().__init__(num_channels, num_filters, *window, param_attr, bias_attr, use_cudnn, act, dtype)
        self._output_size = output_size


class Conv3DTranspose(_Convolution):
    _rank, _transposed = 3, True

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Any,
        padding: Any = 0,
        stride: Any = 1,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        window = filter_size, stride, padding, dilation, groups
        super().__init__(num_channels, num_filters, *window, param_attr, bias_attr, use_cudnn, act, dtype)
        self._adds_bias = bool(bias_attr)  # By default Paddle makes a bias, and leaves it unused.


class Pool2D(Layer):
    def __init__(
        self,
        pool_size: Any = -1,
        pool_type: str = "max",
        pool_stride: Any = 1,
        pool_padding: Any = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        exclusive: bool = True,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__()
        check_choice(pool_type.lower(), "pool_type", ("max", "avg"))
        check_choice(data_format.upper(), "data_format", ("NCHW", "NHWC"))
        _check_use_cudnn(use_cudnn)
        if not global_pooling and pool_size == -1:
            raise ValueError("pool_size must be given, unless global_pooling is True.")
        self._pool_type, self._data_format, self._use_cudnn = (
            pool_type.lower(),
            data_format.upper(),
            use_cudnn,
        )
        self._pool_size = per_axis(pool_size, 2, "pool_size")
        self._pool_stride = per_axis(pool_stride, 2, "pool_stride")
        self._pool_padding = per_axis(pool_padding, 2, "pool_padding")
        self._global_pooling, self._ceil_mode, self._exclusive = global_pooling, ceil_mode, exclusive
        self._l_type = "pool2d"

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        return ops.pool2d(
            input,
            pooling_type=self._pool_type,
            ksize=self._pool_size,
            strides=self._pool_stride,
            paddings=self._pool_padding,
            global_pooling=self._global_pooling,
            ceil_mode=self._ceil_mode,
            exclusive=self._exclusive,
            data_format=self._data_format,
        )


class TreeConv(Layer):
    """A convolution over each node of a tree and its descendants, `max_depth` levels in all."""

    def __init__(
        self,
        feature_size: int,
        output_size: int,
        num_filters: int = 1,
        max_depth: int = 2,
        act: str | None = "tanh",
        param_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._max_depth, self._act = max_depth, act
        self.bias = self.create_parameter([num_filters], bias_attr or False, dtype, is_bias=True)
        self.weight = self.create_parameter([feature_size, 3, output_size, num_filters], param_attr, dtype)

    @legacy
    def forward(self, nodes_vector: Tensor, edge_set: Tensor) -> Tensor:
        out = ops.tree_conv(nodes_vector, edge_set, self.weight, max_depth=self._max_depth)
        return activate(out if self.bias is None else ops.elementwise_add(out, self.bias, axis=1), self._act)
