"""A matrix product with its bias and activation, as one kernel."""

from typing import Any

import torch
from torch import Tensor

from .. import kernels
from .._core.checks import check_choice
from .._core.dtype import FLOAT, HALF
from .._core.op_table import Meta, op
from ..kernels.activations import activate


def _kernel_activation(activation: str, approximate: bool) -> str:
    check_choice(activation, "activation", ("none", "relu", "gelu"))
    return "gelu_tanh" if activation == "gelu" and approximate else activation


def _as_matrix(x: Tensor, transposed: bool) -> Tensor:
    """A transposed X is `[K, ...]`, and a plain one `[..., K]`."""
    return x.flatten(1).mT if transposed else x.flatten(0, -2)


def _forward_rule(
    x: Meta,
    y: Meta,
    bias: Meta,
    *,
    trans_x: bool,
    trans_y: bool,
    activation: str,
    all_outputs: bool,
    **_: Any,
) -> tuple[Meta, Meta | None]:
    _kernel_activation(activation, False)
    if len(x.shape) < 2 or len(y.shape) != 2 or len(bias.shape) != 1:
        raise ValueError("X must have at least two dimensions, Y two and Bias one.")
    rows, inner = (x.shape[1:], x.shape[0]) if trans_x else (x.shape[:-1], x.shape[-1])
    expected, columns = y.shape[::-1] if trans_y else y.shape
    if any(-1 not in pair and pair[0] != pair[1] for pair in ((inner, expected), (columns, bias.shape[0]))):
        raise ValueError("The inner sizes must be equal, and Bias must have one element a column.")
    out = x._replace(shape=(*rows, columns))
    return out, out if all_outputs else None


@op("fused_gemm_epilogue", "X Y Bias -> Out ReserveSpace?", dtypes=FLOAT, infer=_forward_rule)
def fused_gemm_epilogue(
    x: Tensor,
    y: Tensor,
    bias: Tensor,
    *,
    trans_x: bool = False,
    trans_y: bool = False,
    activation: str = "none",
    approximate: bool = True,
    all_outputs: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """ReserveSpace is the value before the activation. Paddle's own op always has GELU's tanh form."""
    operands = _as_matrix(x, trans_x), y.mT if trans_y else y, bias
    kind = _kernel_activation(activation, approximate)
    before: Tensor | None
    if x.is_cpu and x.dtype in HALF and kernels.selected_path(x.device) == "torch":
        # Nothing is fused here, so round as the separate ops do. Every ReLU then keeps its sign.
        before = kernels.matmul(*operands[:2]) + bias
        out, before = activate(before, kind), before if all_outputs else None
    elif torch.is_grad_enabled() and any(operand.requires_grad for operand in operands):
        out = kernels.gemm_epilogue(*operands, kind)
        before = kernels.gemm_epilogue(*operands, "none") if all_outputs else None
    else:
        out, before = kernels.gemm_epilogue_forward(*operands, kind, all_outputs)
    shape = (*(x.shape[1:] if trans_x else x.shape[:-1]), out.shape[1])
    return out.reshape(shape), None if before is None else before.reshape(shape)


def _backward_rule(grad: Meta, x: Meta, y: Meta, _: Any, **__: Any) -> tuple[Meta, Meta, Meta]:
    return x, y, Meta(grad.shape[-1:], grad.dtype)


@op("fused_gemm_epilogue_grad", "DOut X Y ReserveSpace? -> DX? DY? DBias?", infer=_backward_rule)
def fused_gemm_epilogue_grad(
    grad: Tensor,
    x: Tensor,
    y: Tensor,
    before: Tensor | None,
    *,
    trans_x: bool = False,
    trans_y: bool = False,
    activation_grad: str = "none",
    approximate: bool = True,
    needs: tuple[bool, bool, bool] = (True, True, True),
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    """`activation_grad` is that of the activation that made X, from ReserveSpace. DX is then ReserveSpace's."""
    if torch.is_grad_enabled() and grad.requires_grad:
        raise NotImplementedError("Apply fuse_gemm_epilogue after all gradients, of every order, are added.")
    dx, dy, dbias = kernels.gemm_epilogue_backward(
        grad.flatten(0, -2),
        _as_matrix(x, trans_x),
        y.mT if trans_y else y,
        input_activation=_kernel_activation(activation_grad.removesuffix("_grad"), approximate),
        input_preactivation=None if before is None else _as_matrix(before, trans_x),
        need_dx=needs[0],
        need_dw=needs[1],
        need_dbias=needs[2],
    )
    if dx is not None:
        dx = (dx.mT if trans_x else dx).reshape(x.shape)
    return dx, dy.mT if trans_y and dy is not None else dy, dbias
