"""The fused gemm in plain torch, and through cuBLASLt's epilogue."""

import torch
from torch import Tensor

from .. import _torch_private as private
from .activations import activate, activation_backward
from .half_matmul import needs_upcast
from .onednn_matmul import suits
from .products import matmul

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]


def forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool) -> tuple[Tensor, Tensor]:
    """Return the output and the preactivation; the second is only meaningful with `keep`."""
    if _autocasting(x):
        with torch.autocast(x.device.type, enabled=False):
            return forward(x, w, bias, activation, keep)
    if needs_upcast(x):
        z = _affine(x.float(), w.float(), None if bias is None else bias.float()).to(x.dtype)
    else:
        z = _affine(x, w, bias)
    if activation == "relu" and not keep:
        return z.relu_(), z
    return activate(z, activation), z


def differentiable(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    return forward(x, w, bias, activation, False)[0]


def forward_cublaslt(
    x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool
) -> tuple[Tensor, Tensor]:
    """`forward` in one cuBLASLt call, for the cases that `suits_cublaslt` accepts. It has no gradient."""
    assert bias is not None
    out = private.addmm_activation(bias, x, w, use_gelu=activation != "relu")
    return out, out


def suits_cublaslt(x: Tensor, bias: Tensor | None, activation: str, keep: bool) -> bool:
    # Its GELU is the tanh form on CUDA, and the exact one elsewhere.
    return x.is_cuda and bias is not None and not keep and activation in ("relu", "gelu_tanh")


def backward(
    dout: Tensor,
    x: Tensor,
    w: Tensor,
    activation: str,
    z: Tensor,
    need_dx: bool,
    need_dw: bool,
    need_dbias: bool,
) -> Gradients:
    if _autocasting(x):
        with torch.autocast(x.device.type, enabled=False):
            return backward(dout, x, w, activation, z, need_dx, need_dw, need_dbias)
    dx = dw = None
    dbias = dout.sum(0) if need_dbias else None
    upcast = needs_upcast(dout)
    if upcast:
        dout = dout.float()
    if need_dx:
        dx = torch.mm(dout, w.float().t()).to(x.dtype) if upcast else matmul(dout, w.t())
        dx = activation_backward(dx, z, activation)
    if need_dw:
        dw = torch.mm(x.float().t(), dout).to(x.dtype) if upcast else matmul(x.t(), dout)
    return dx, dw, dbias


def _autocasting(x: Tensor) -> bool:
    """The Triton path computes in its operands' dtype even under autocast, so this one must too."""
    return private.may_autocast() and not x.is_meta and torch.is_autocast_enabled(x.device.type)


def _affine(x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return matmul(x, w)
    return matmul(x, w).add_(bias) if suits(x, w) else torch.addmm(bias, x, w)
