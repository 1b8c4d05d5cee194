"""The public gemm functions: check the operands, then hand them to the selected path.

`x` is [M, K], `w` is [K, N] and `bias` is [N], with any strides. The result has their dtype.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar

import torch
from torch import Tensor

from . import auto_gemm, ops, torch_gemm
from .operands import check_forward, check_operand
from .paths import selected_path, setting
from .torch_gemm import Gradients

_Result = TypeVar("_Result")


class _Path(Protocol):
    def differentiable(self, x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor: ...

    def forward(
        self, x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool
    ) -> tuple[Tensor, Tensor]: ...

    def backward(
        self,
        dout: Tensor,
        x: Tensor,
        w: Tensor,
        activation: str,
        z: Tensor,
        need_dx: bool,
        need_dw: bool,
        need_dbias: bool,
    ) -> Gradients: ...


_PATHS: dict[str, _Path] = {"auto": auto_gemm, "triton": ops, "torch": torch_gemm}


def gemm_epilogue(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    """`activation(x @ w + bias)`, differentiable to any order."""
    check_forward(x, w, bias, activation)
    if torch.is_grad_enabled() and (
        x.requires_grad or w.requires_grad or (bias is not None and bias.requires_grad)
    ):
        return _path(x).differentiable(x, w, bias, activation)
    return _path(x).forward(x, w, bias, activation, False)[0]


def gemm_epilogue_forward(
    x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep_preactivation: bool
) -> tuple[Tensor, Tensor | None]:
    """`activation(x @ w + bias)` and, if asked for, `x @ w + bias`. Records no autograd.

    With the activation "none" the two are one tensor.
    """
    check_forward(x, w, bias, activation)
    out, z = _without_grad(_path(x).forward, x, w, bias, activation, keep_preactivation)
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
    """`(dx, dw, dbias)` from `dout`, the gradient of `x @ w + bias`. Records no autograd.

    When `x` is `input_activation(input_preactivation)`, `dx` is the gradient with respect to
    `input_preactivation`. For "relu", `x` may stand in for it, and does by default.
    """
    check_forward(x, w, None, input_activation)
    check_operand("dout", dout, (x.shape[0], w.shape[1]), x)
    z = x
    if need_dx and input_activation != "none":
        if input_preactivation is not None:
            z = input_preactivation
            check_operand("input_preactivation", z, x.shape, x)
        elif input_activation != "relu":
            raise ValueError(f"input_activation={input_activation!r} needs input_preactivation.")
    return _without_grad(_path(x).backward, dout, x, w, input_activation, z, need_dx, need_dw, need_dbias)


def _without_grad(function: Callable[..., _Result], *arguments: object) -> _Result:
    # Entering `no_grad` costs as much as a small product, so skip it where it would change nothing.
    if not torch.is_grad_enabled():
        return function(*arguments)
    with torch.set_grad_enabled(False):
        return function(*arguments)


def _path(x: Tensor) -> _Path:
    if x.is_cpu and setting() != "triton":
        return torch_gemm
    path = _PATHS[selected_path(x.device)]
    return path if x.dtype in ops.DTYPES else torch_gemm
