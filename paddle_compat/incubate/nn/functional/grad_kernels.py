"""The gradient kernels of `_C_ops` that language models call in a backward pass of their own."""

from collections.abc import Callable
from typing import Any

import torch

from .... import tensor as T
from ...._core.tensor import Tensor, wrap
from ...._graph.storage import write_to
from ....nn.functional.activation import swiglu
from . import pointwise


def _pulled_back(function: Callable[..., Tensor], grad: Tensor, *inputs: Tensor) -> list[Tensor]:
    with torch.enable_grad():
        leaves = [x._t.detach().requires_grad_() for x in inputs]
        out = function(*map(wrap, leaves))._t
    return list(
        map(wrap, torch.autograd.grad(out, leaves, grad._t.detach().to(out.dtype).reshape(out.shape)))
    )


def matmul_grad(
    x: Tensor, y: Tensor, out_grad: Tensor, transpose_x: bool = False, transpose_y: bool = False
) -> tuple[Tensor, ...]:
    if min(x.ndim, y.ndim) < 2 or transpose_x or y.ndim > 2:
        return tuple(_pulled_back(lambda a, b: T.matmul(a, b, transpose_x, transpose_y), out_grad, x, y))
    rows, grads = (part.flatten(0, -2) for part in (x, out_grad))  # A weight's case needs no forward product.
    y_grad = T.matmul(grads, rows, True) if transpose_y else T.matmul(rows, grads, True)
    return T.matmul(out_grad, y, False, not transpose_y), y_grad


def reshape_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return T.reshape(out_grad, x.shape)


def gather_grad(x: Tensor, index: Tensor, out_grad: Tensor, axis: int = 0) -> Tensor:
    return _pulled_back(lambda x: T.gather(x, index, axis), out_grad, x)[0]


def topk_grad(
    x: Tensor, indices: Tensor, out_grad: Tensor, k: int, axis: int, largest: bool = True, sorted: bool = True
) -> Tensor:
    return T.put_along_axis(T.zeros_like(x), indices, out_grad, axis, broadcast=False)


def put_along_axis_grad(
    arr: Tensor,
    indices: Tensor,
    values: Tensor,
    out: Tensor,
    out_grad: Tensor,
    axis: int,
    reduce: str,
    include_self: bool,
) -> tuple[Tensor, ...]:
    def put(arr: Tensor, values: Tensor) -> Tensor:
        return T.put_along_axis(arr, indices, values, axis, reduce, include_self, broadcast=False)

    return tuple(_pulled_back(put, out_grad, arr, values))


def swiglu_grad(x: Tensor, y: Tensor | None, dz: Tensor) -> tuple[Tensor | None, ...]:
    return (*_pulled_back(swiglu, dz, x), None) if y is None else tuple(_pulled_back(swiglu, dz, x, y))


def fused_rms_norm_ext_grad(
    x: Tensor, scale: Tensor, invvar: Tensor, y_grad: Tensor, epsilon: float
) -> tuple[Tensor, ...]:
    return tuple(_pulled_back(lambda a, b: pointwise.fused_rms_norm_ext(a, b, epsilon)[0], y_grad, x, scale))


def fused_linear_param_grad_add(
    x: Tensor,
    dout: Tensor,
    dweight: Tensor | None = None,
    dbias: Tensor | None = None,
    multi_precision: bool = True,
    has_bias: bool = True,
) -> tuple[Any, Any]:
    """Add a Linear's gradients to those given, in place. With `multi_precision`, half types give float32."""
    rows, grads = (part.detach().flatten(0, -2) for part in (x, dout))
    if multi_precision and grads.element_size() == 2:
        rows, grads = rows.astype("float32"), grads.astype("float32")

    def added(held: Tensor | None, new: Tensor) -> Tensor:
        return new if held is None else write_to(held, held + new.astype(held.dtype))

    return added(dweight, T.matmul(rows, grads, True)), added(dbias, grads.sum(0)) if has_bias else None
