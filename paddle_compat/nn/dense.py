"""Fully connected layers."""

from typing import Any

from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer, OwnParameter

__all__ = ["Bilinear", "Linear"]


class Linear(Layer):
    weight: Any = OwnParameter()
    bias: Any = OwnParameter()

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        rows, columns = self.weight.shape
        return f"in_features={rows}, out_features={columns}, dtype={self._dtype}{self._named(self.name)}"


class Bilinear(Layer):
    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)
        self._name, self._weight_attr, self._bias_attr = name, weight_attr, bias_attr
        self._in1_features, self._in2_features, self._out_features = in1_features, in2_features, out_features

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = "in1_features={1}, in2_features={2}, out_features={0}".format(*self.weight.shape)
        return f"{sizes}, dtype={self._dtype}{self._named(self._name)}"
