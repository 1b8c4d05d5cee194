"""Elementwise arithmetic on two tensors."""

from .._core.tensor import Tensor
from .._ops import ops
from ._methods import inplace, method

__all__ = ["add", "add_", "multiply", "subtract"]


@method
def add(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.elementwise_add(x, y)


@method
def subtract(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.elementwise_sub(x, y)


@method
def multiply(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.elementwise_mul(x, y)


add_ = inplace(add)
