"""The fused gemm in plain torch, and through cuBLASLt's epilogue."""

import torch
from torch import Tensor

from .activations import activate, activation_backward
from .half_matmul import needs_upcast

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]


def forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool) -> tuple[Tensor, Tensor]:
    """Return the output and the preactivation; the second is only meaningful with `keep`."""
    if needs_upcast(x):
        z = _affine(x.float(), w.float(), None if bias is None else bias.float()).to(x.dtype)
    else:
        z = _affine(x, w, bias)
    if activation == "relu" and not keep:
        return z.relu_(), z
    return activate(z, activation), z


def backward(
    dout: Tensor,
    x: Tensor,
    w: Tensor,
    activation: str,
    preactivation: Tensor,
    need_dx: bool,
    need_dw: bool,
    need_dbias: bool,
) -> Gradients:
    dx = dw = dbias = None
    upcast = needs_upcast(dout)
    if upcast:
        dout = dout.float()
    if need_dx:
        dx = torch.mm(dout, w.float().t()).to(x.dtype) if upcast else torch.mm(dout, w.t())
        dx = activation_backward(dx, preactivation, activation)
    if need_dw:
        dw = torch.mm(x.float().t(), dout).to(x.dtype) if upcast else torch.mm(x.t(), dout)
    if need_dbias:
        dbias = dout.sum(0).to(x.dtype) if upcast else dout.sum(0)
    return dx, dw, dbias


def _affine(x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    return torch.mm(x, w) if bias is None else torch.addmm(bias, x, w)
