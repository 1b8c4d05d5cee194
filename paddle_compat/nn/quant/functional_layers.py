"""Tensor functions as layers, so that quantization can find them in a model."""

from typing import Any

from ... import tensor
from ..base_layer import Layer

__all__ = "FloatFunctionalLayer add concat divide flatten matmul multiply reshape subtract transpose".split()


class FloatFunctionalLayer(Layer):
    """Calls the tensor function that has its class's name."""

    _function: str

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return getattr(tensor, self._function)(*args, **kwargs)


add, concat, divide, flatten, matmul, multiply, reshape, subtract, transpose = (
    type(name, (FloatFunctionalLayer,), {"_function": name, "__module__": __name__}) for name in __all__[1:]
)
