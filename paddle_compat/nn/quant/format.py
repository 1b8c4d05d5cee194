"""The converted form of a quantized model: `quantize_linear` and `dequantize_linear` with fixed scales."""

import abc
from typing import Any

import torch

from ... import tensor
from ..._core.tensor import Tensor
from ..._ops import ops
from ..base_layer import Layer
from .quant_layers import statistic

__all__ = ["ConvertibleQuantedLayer", "LinearDequanter", "LinearQuanter", "LinearQuanterDequanter"]


class _Linear(Layer):
    op_type: str

    def __init__(
        self, scales: Any, zero_point: Any = None, quant_axis: int | None = None, bit_length: int = 8
    ) -> None:
        super().__init__()
        scales = tensor.to_tensor(scales, "float32")
        if scales.ndim > 1:
            raise NotImplementedError("scales must have at most one axis: groups are not supported.")
        self._scales = statistic(self, "quant_dequant.scale", 1.0, scales.shape)
        self._scales.set_value(scales)
        self._zero_point = tensor.to_tensor([0.0] if zero_point is None else zero_point, "float32")
        self._quant_axis, self._bit_length = -1 if quant_axis is None else quant_axis, bit_length

    @classmethod
    def from_quanter(cls, quanter: Any) -> Any:
        return cls(quanter.scales(), quanter.zero_points(), quanter.quant_axis(), quanter.bit_length())

    def forward(self, input: Tensor) -> Tensor:
        attrs = {"quant_axis": self._quant_axis, "bit_length": self._bit_length}
        results = getattr(ops, self.op_type)(
            tensor.cast(input, "float32"), self._scales, self._zero_point, **attrs
        )
        return tensor.cast(results[0] if isinstance(results, tuple) else results, input.dtype)


class LinearQuanter(_Linear):
    op_type = "quantize_linear"


class LinearDequanter(_Linear):
    op_type = "dequantize_linear"


class LinearQuanterDequanter(Layer):
    def __init__(self, quanter: Layer | None, dequanter: Layer | None) -> None:
        super().__init__()
        self._quanter, self._dequanter = quanter, dequanter

    @staticmethod
    def from_quanter(quanter: Any) -> "LinearQuanterDequanter":
        return LinearQuanterDequanter(
            LinearQuanter.from_quanter(quanter), LinearDequanter.from_quanter(quanter)
        )

    def forward(self, input: Tensor) -> Tensor:
        for layer in self.children():
            input = layer(input)
        return input


class ConvertibleQuantedLayer(Layer, abc.ABC):
    """A layer that names its quanters, so that `convert` can replace them."""

    def __init__(self) -> None:
        super().__init__()
        self.converted = False

    @abc.abstractmethod
    def weights_to_quanters(self) -> list[tuple[str, str]]:
        """The names of each weight and of its quanter."""

    @abc.abstractmethod
    def activation_quanters(self) -> list[str]: ...

    def _fixed(self, name: str) -> Any:
        if getattr(self, name) is not None:
            setattr(self, name, LinearQuanterDequanter.from_quanter(getattr(self, name)))
        return getattr(self, name)

    def _convert(self, remain_weight: bool = False) -> None:
        """Unless `remain_weight`, the weights become whole numbers, which are scaled back at each call."""
        for weight, name in self.weights_to_quanters():
            if (pair := self._fixed(name)) is not None and not remain_weight:
                with torch.no_grad():
                    getattr(self, weight).set_value(pair._quanter(getattr(self, weight)))
                pair._quanter = None
        for name in self.activation_quanters():
            self._fixed(name)
        self.converted = True
