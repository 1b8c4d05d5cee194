"""What `QAT` and `PTQ` put in the place of a model's layers."""

from typing import Any

from ..._core.tensor import Tensor
from ..base_layer import Layer
from .format import ConvertibleQuantedLayer
from .quant_layers import StandIn

__all__ = ["QuantedConv2D", "QuantedLinear", "QuanterStub", "Stub"]


def _made(factory: Any, layer: Layer) -> Any:
    return None if factory is None else factory._instance(layer)


def _applied(quanter: Any, x: Tensor) -> Tensor:
    return x if quanter is None else quanter(x)


class Stub(Layer):
    """Marks a value, such as a function's input, that is to be quantized."""

    def __init__(self, observer: Any = None) -> None:
        super().__init__()
        self._observer = observer

    def forward(self, input: Tensor) -> Tensor:
        return input


class QuanterStub(Layer):
    def __init__(self, layer: Stub, q_config: Any) -> None:
        super().__init__()
        self._observer = _made(layer._observer or q_config.activation, layer)

    def forward(self, input: Tensor) -> Tensor:
        return _applied(self._observer, input)


class _Quanted(ConvertibleQuantedLayer, StandIn):
    def __init__(self, layer: Layer, q_config: Any) -> None:
        super().__init__()
        self._take_over(layer)
        self.weight_quanter, self.activation_quanter = (
            _made(q_config.weight, layer),
            _made(q_config.activation, layer),
        )

    def forward(self, input: Tensor) -> Tensor:
        input = _applied(self.activation_quanter, input)
        return self._compute(_applied(self.weight_quanter, self.weight), input)

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return [("weight", "weight_quanter")]

    def activation_quanters(self) -> list[str]:
        return ["activation_quanter"]


class QuantedLinear(_Quanted):
    pass


class QuantedConv2D(_Quanted):
    pass
