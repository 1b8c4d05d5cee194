"""Activations."""

from ... import tensor
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import functional
from ..legacy import legacy

__all__ = ["relu", "sigmoid", "softmax", "tanh"]

relu, sigmoid, tanh = legacy(functional.relu), legacy(tensor.sigmoid), legacy(tensor.tanh)


@legacy
def softmax(input: Tensor, use_cudnn: bool = True, name: str | None = None, axis: int = -1) -> Tensor:
    return ops.softmax(input, axis=axis)
