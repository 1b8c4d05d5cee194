"""The LayerHelper that every dygraph Layer has as `_helper`."""

from typing import Any

from ..._core.tensor import Tensor
from ...nn import Layer
from ..layer_helper import LayerHelper
from .base import to_variable


class LayerObjectHelper(LayerHelper):
    """Its methods take as arguments what LayerHelper's take from the constructor."""

    def __init__(self, name: str) -> None:
        super().__init__(name, name=name)

    def append_activation(self, input_var: Tensor, act: str | None = None, use_cudnn: Any = None) -> Tensor:
        return LayerHelper(self.name, name=self.name, act=act).append_activation(input_var)

    def append_bias_op(
        self, input_var: Tensor, dim_start: int = 1, dim_end: int | None = None, bias_attr: Any = None
    ) -> Tensor:
        helper = LayerHelper(self.name, name=self.name, bias_attr=bias_attr)
        return helper.append_bias_op(input_var, dim_start, dim_end)

    to_variable = staticmethod(to_variable)

    def input_dtype(self, inputs_in: Any) -> Any:  # type: ignore[override]
        return LayerHelper(self.name, name=self.name, input=inputs_in).input_dtype()


class _OwnHelper:
    """Makes a Layer's helper when it is asked for. A Layer may still assign its own."""

    def __get__(self, layer: Any, owner: Any = None) -> Any:
        return self if layer is None else LayerObjectHelper(layer.full_name())


Layer._helper = _OwnHelper()  # type: ignore[attr-defined]
