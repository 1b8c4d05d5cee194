"""Losses that compare values."""

from ..._core.tensor import Tensor
from ..._ops import ops
from .reduction import reduced

__all__ = ["l1_loss", "mse_loss", "square_error_cost"]


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    return ops.square(ops.elementwise_sub(input, label))


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return reduced(square_error_cost(input, label), reduction)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return reduced(ops.abs(ops.elementwise_sub(input, label)), reduction)
