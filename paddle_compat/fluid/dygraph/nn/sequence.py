"""Convolutions along sequences. They make their weights at the first call, when the input's width is known."""

from typing import Any

from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import Layer
from ....nn.named_activation import activate
from ...legacy import legacy

__all__ = ["RowConv", "SequenceConv"]


class SequenceConv(Layer):
    """`fluid.layers.sequence_conv` as a layer. As in Paddle, it pads whatever `padding` says."""

    def __init__(
        self,
        name_scope: str,
        num_filters: int,
        filter_size: int = 3,
        filter_stride: int = 1,
        padding: bool | None = None,
        bias_attr: Any = None,
        param_attr: Any = None,
        act: str | None = None,
    ) -> None:
        super().__init__(name_scope)
        self._num_filters, self._filter_size, self._filter_stride = num_filters, filter_size, filter_stride
        self._param_attr, self._bias_attr, self._act = param_attr, bias_attr, act

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        size, filters = self._filter_size, self._num_filters
        if not self._parameters:
            self.weight = self.create_parameter(
                [size * input.shape[1], filters], self._param_attr, input.dtype
            )
            self.bias = self.create_parameter([filters], self._bias_attr, input.dtype, is_bias=True)
        out = ops.sequence_conv(
            input,
            None,
            self.weight,
            contextLength=size,
            contextStart=-(size // 2),
            contextStride=self._filter_stride,
        )
        return activate(out if self.bias is None else out + self.bias, self._act)


class RowConv(Layer):
    """`fluid.layers.row_conv` as a layer."""

    def __init__(
        self, name_scope: str, future_context_size: int, param_attr: Any = None, act: str | None = None
    ) -> None:
        super().__init__(name_scope)
        self._steps, self._param_attr, self._act = future_context_size + 1, param_attr, act

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        if not self._parameters:
            self.weight = self.create_parameter([self._steps, input.shape[-1]], self._param_attr, input.dtype)
        return activate(ops.row_conv(input, self.weight), self._act)
