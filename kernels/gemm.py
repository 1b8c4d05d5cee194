"""The public gemm functions: check the operands, then hand them to the selected path."""

import torch
from torch import Tensor

from . import torch_gemm
from .activations import check_activation
from .operands import check_operand, check_product
from .torch_gemm import Gradients


def gemm_epilogue(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    """`activation(x @ w + bias)`, differentiable to any order."""
    _check_forward(x, w, bias, activation)
    return torch_gemm.forward(x, w, bias, activation, False)[0]


def gemm_epilogue_forward(
    x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep_preactivation: bool
) -> tuple[Tensor, Tensor | None]:
    """`activation(x @ w + bias)` and, if asked for, `x @ w + bias`. Records no autograd."""
    _check_forward(x, w, bias, activation)
    with torch.no_grad():
        out, z = torch_gemm.forward(x, w, bias, activation, keep_preactivation)
    return out, z if keep_preactivation else None


def gemm_epilogue_backward(
    dout: Tensor,
    x: Tensor,
    w: Tensor,
    *,
    input_activation: str = "none",
    input_preactivation: Tensor | None = None,
    need_dx: bool = True,
    need_dw: bool = True,
    need_dbias: bool = True,
) -> Gradients:
    """`(dx, dw, dbias)` from `dout`, the gradient of `x @ w + bias`. Records no autograd."""
    z = x if input_preactivation is None else input_preactivation
    with torch.no_grad():
        return torch_gemm.backward(dout, x, w, input_activation, z, need_dx, need_dw, need_dbias)


def _check_forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> None:
    check_activation(activation)
    check_product(x, w)
    if bias is not None:
        check_operand("bias", bias, (w.shape[1],), x)
