"""Activations as layers."""

from typing import Any

from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer
from .function_layer import FunctionLayer
from .initializer import Constant

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SELU",
    "SiLU",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class CELU(FunctionLayer, calls=F.celu): ...


class ELU(FunctionLayer, calls=F.elu): ...


class GELU(FunctionLayer, calls=F.gelu): ...


class GLU(FunctionLayer, calls=F.glu): ...


class Hardshrink(FunctionLayer, calls=F.hardshrink): ...


class Hardsigmoid(FunctionLayer, calls=F.hardsigmoid, options="name"): ...


class Hardswish(FunctionLayer, calls=F.hardswish): ...


class Hardtanh(FunctionLayer, calls=F.hardtanh): ...


class LeakyReLU(FunctionLayer, calls=F.leaky_relu): ...


class LogSigmoid(FunctionLayer, calls=F.log_sigmoid): ...


class LogSoftmax(FunctionLayer, calls=F.log_softmax, options="axis name"): ...


class Maxout(FunctionLayer, calls=F.maxout, options="groups axis name"): ...


class Mish(FunctionLayer, calls=F.mish): ...


class ReLU(FunctionLayer, calls=F.relu): ...


class ReLU6(FunctionLayer, calls=F.relu6): ...


class RReLU(FunctionLayer, calls=F.rrelu): ...


class SELU(FunctionLayer, calls=F.selu): ...


class Silu(FunctionLayer, calls=F.silu): ...


class Softmax(FunctionLayer, calls=F.softmax, options="axis name"): ...


class Softplus(FunctionLayer, calls=F.softplus): ...


class Softshrink(FunctionLayer, calls=F.softshrink): ...


class Softsign(FunctionLayer, calls=F.softsign): ...


class Swish(FunctionLayer, calls=F.swish): ...


class Tanhshrink(FunctionLayer, calls=F.tanhshrink): ...


class ThresholdedReLU(FunctionLayer, calls=F.thresholded_relu): ...


class Sigmoid(FunctionLayer, calls=F.sigmoid, options="name"): ...


class Tanh(FunctionLayer, calls=F.tanh, options="name"): ...


SiLU = Silu


class Softmax2D(Layer):
    """Softmax over the channels of `[C, H, W]` or `[N, C, H, W]`."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        assert x.ndim in (3, 4), f"Softmax2D needs 3 or 4 dimensions, not {x.ndim}."
        return F.softmax(x, axis=-3)

    def extra_repr(self) -> str:
        return f"name={self._name}" if self._name else ""


class PReLU(Layer):
    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_parameters, self._init, self._data_format = num_parameters, init, data_format
        self._name = name
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self._data_format)

    def extra_repr(self) -> str:
        layout = f"num_parameters={self._num_parameters}, data_format={self._data_format}"
        return f"{layout}, init={self._init}, dtype={self._dtype}" + (
            f", name={self._name}" if self._name else ""
        )
