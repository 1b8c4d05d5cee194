"""The simple layers whose arguments differ between Paddle and torch."""

from collections.abc import Callable
from typing import Any

from ..._core.tensor import Tensor
from ...nn import Layer
from ...nn import functional as F
from ...nn.function_layer import FunctionLayer
from ...nn.initializer import Uniform
from . import functional

__all__ = [
    "AvgPool1D",
    "AvgPool1d",
    "AvgPool2D",
    "AvgPool2d",
    "AvgPool3D",
    "AvgPool3d",
    "Linear",
    "Softmax",
    "Unfold",
]


class Linear(Layer):
    """The weight is `[outputs, inputs]`."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = self.create_parameter([out_features, in_features], dtype=dtype, device=device)
        self.bias = (
            self.create_parameter([out_features], dtype=dtype, is_bias=True, device=device) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.in_features**-0.5 if self.in_features else 0.0
        for parameter in self.parameters():
            Uniform(-bound, bound)(parameter)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"
        )


class Softmax(FunctionLayer, calls=functional.softmax, options="dim"):
    pass


class _PlainOptions(FunctionLayer):
    _prefix = ""


class Unfold(_PlainOptions, calls=functional.unfold, inputs=1):
    pass


def _over(pool: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def avg_pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        divisor = {} if divisor_override is None else {"divisor_override": divisor_override}
        return pool(
            input,
            kernel_size,
            stride,
            padding,
            ceil_mode=ceil_mode,
            exclusive=not count_include_pad,
            **divisor,
        )

    return avg_pool


class AvgPool1D(
    _PlainOptions, calls=_over(F.avg_pool1d), options="kernel_size stride padding ceil_mode count_include_pad"
):
    pass


class AvgPool2D(_PlainOptions, calls=_over(F.avg_pool2d), inputs=1):
    pass


class AvgPool3D(_PlainOptions, calls=_over(F.avg_pool3d), inputs=1):
    pass


AvgPool1d, AvgPool2d, AvgPool3d = AvgPool1D, AvgPool2D, AvgPool3D
