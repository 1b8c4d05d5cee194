"""Fully connected layers."""

from ... import kernels
from ..._core.dtype import FLOAT32_64
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..._ops import ops
from ...tensor._shortcuts import is_final

__all__ = ["bilinear", "linear"]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """`x @ weight + bias`, with a weight of shape `[in, out]`."""
    if bias is not None and not state.detour:
        try:  # The same two ops, and so the same rounding as in a program, but with one allocation.
            b = bias._t
            if b.dtype in FLOAT32_64 and b.dtype is (w := weight._t).dtype:
                a = x._t
                value = kernels.matmul(a, w).add_(b)
                if not state.old_level or is_final(value, a):
                    return wrap(value)
        except (AttributeError, RuntimeError, TypeError):
            pass
    out = ops.matmul_v2(x, weight)
    return out if bias is None else ops.elementwise_add(out, bias)


def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`out[:, k] = x1 @ weight[k] @ x2 + bias[0, k]`, row by row."""
    return ops.bilinear_tensor_product(x1, x2, weight, bias)
