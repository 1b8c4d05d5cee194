"""Fully connected layers."""

from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = ["bilinear", "linear"]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """`x @ weight + bias`, with a weight of shape `[in, out]`."""
    out = ops.matmul_v2(x, weight)
    return out if bias is None else ops.elementwise_add(out, bias)


def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`out[:, k] = x1 @ weight[k] @ x2 + bias[0, k]`, row by row."""
    return ops.bilinear_tensor_product(x1, x2, weight, bias)
