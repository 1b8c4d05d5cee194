"""Scales from the largest magnitude."""

import torch

from ... import tensor
from ..._core.tensor import Tensor
from ...nn import Layer
from ..factory import BaseObserver, ObserverFactory

__all__ = ["AbsmaxObserver"]


class AbsmaxObserver(ObserverFactory):
    """The scale is the largest magnitude seen."""

    def __init__(self, quant_bits: int = 8) -> None:
        super().__init__(quant_bits=quant_bits)

    def _get_class(self) -> type:
        return AbsmaxObserverLayer


class AbsmaxObserverLayer(BaseObserver):
    def __init__(self, layer: Layer, quant_bits: int = 8) -> None:
        super().__init__()
        self._quant_bits, self.abs_max_val = quant_bits, tensor.to_tensor(1e-7, "float32")

    def forward(self, input: Tensor) -> Tensor:
        with torch.no_grad():
            self.abs_max_val = tensor.maximum(
                tensor.cast(tensor.max(tensor.abs(input)), "float32"), self.abs_max_val
            )
        return input

    def cal_thresholds(self) -> None:
        self.thresholds = self.abs_max_val

    def scales(self) -> Tensor:
        return self.abs_max_val

    def zero_points(self) -> None:
        return None

    def quant_axis(self) -> int:
        return -1

    def bit_length(self) -> int:
        return self._quant_bits
