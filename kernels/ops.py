"""The Triton path as `torch.ops.paddle_compat.*`, with fake implementations and autograd.

`torch.library.custom_op` would import dynamo at the first call, so these use the lower-level API.
"""

from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .activations import activation_backward, check_activation
from .operands import check_forward, check_operand, is_eager
from .torch_gemm import Gradients

DTYPES = (torch.float32, torch.float16, torch.bfloat16)

_library = torch.library.Library("paddle_compat", "FRAGMENT")
# An output that was not asked for is an empty tensor.
_library.define(
    "gemm_epilogue(Tensor x, Tensor w, Tensor? bias, str activation, bool keep) -> (Tensor, Tensor)"
)
_library.define("gemm_epilogue_dx(Tensor dout, Tensor w, str activation, Tensor? z) -> Tensor")
_library.define("gemm_epilogue_dw(Tensor dout, Tensor x, bool need_dbias) -> (Tensor, Tensor)")


def _is_unobserved(*tensors: Tensor | None) -> bool:
    """Whether a call may skip torch's dispatcher, which takes a third as long as a large kernel runs."""
    return not torch.is_grad_enabled() and is_eager(*tensors) and not any(map(_is_lazy, tensors))


def _is_lazy(tensor: Tensor | None) -> bool:
    return tensor is not None and (
        tensor.is_neg() or private.is_zero_tensor(tensor) or not private.has_storage(tensor)
    )


def forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool) -> tuple[Tensor, Tensor]:
    """Return the output and the preactivation; the second is only meaningful with `keep`."""
    op = _forward if _is_unobserved(x, w, bias) else torch.ops.paddle_compat.gemm_epilogue.default
    out, z = op(x, w, bias, activation, keep and activation != "none")
    return out, out if activation == "none" else z


def differentiable(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    # ReLU's gradient can be read from its output; GELU's cannot.
    return forward(x, w, bias, activation, activation != "relu")[0]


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
    dx = dw = dbias = None
    direct, registered = _is_unobserved(dout, x, w, z), torch.ops.paddle_compat
    if need_dx:
        z_in = None if activation == "none" else z
        dx = (_dx if direct else registered.gemm_epilogue_dx.default)(dout, w, activation, z_in)
    if need_dw:
        dw, dbias = (_dw if direct else registered.gemm_epilogue_dw.default)(dout, x, need_dbias)
    elif need_dbias:
        dbias = dout.sum(0, dtype=dout.dtype)
    return dx, dw, dbias if need_dbias else None


def _allocate_forward(
    x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool
) -> tuple[Tensor, Tensor]:
    _check_matrix("x", x)
    check_forward(x, w, bias, activation)
    out = x.new_empty(x.shape[0], w.shape[1])
    return out, x.new_empty(out.shape if keep else 0)


def _allocate_dx(dout: Tensor, w: Tensor, activation: str, z: Tensor | None) -> Tensor:
    _check_matrix("dout", dout)
    check_activation(activation)
    check_operand("w", w, (w.shape[0], dout.shape[1]), dout)
    shape = (dout.shape[0], w.shape[0])
    if activation != "none":
        if z is None:
            raise ValueError(f"The gradient of {activation!r} needs the preactivation z.")
        check_operand("z", z, shape, dout)
    return dout.new_empty(shape)


def _allocate_dw(dout: Tensor, x: Tensor, need_dbias: bool) -> tuple[Tensor, Tensor]:
    _check_matrix("dout", dout)
    check_operand("x", x, (dout.shape[0], x.shape[-1]), dout)
    return dout.new_empty(x.shape[1], dout.shape[1]), dout.new_empty(dout.shape[1] if need_dbias else 0)


def _check_matrix(name: str, matrix: Tensor) -> None:
    if matrix.ndim != 2:
        raise ValueError(f"{name} must be a matrix, but has shape {list(matrix.shape)}.")
    if matrix.dtype not in DTYPES:
        raise TypeError(f"{name} is {matrix.dtype}; the Triton kernels take float32, float16 and bfloat16.")


def _forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool) -> tuple[Tensor, Tensor]:
    from .launcher import Gemm, run

    out, z = _allocate_forward(x, w, bias, activation, keep)
    run(Gemm("forward", x, w, out, activation, bias=bias, z_out=z if keep else None))
    return out, z


def _dx(dout: Tensor, w: Tensor, activation: str, z: Tensor | None) -> Tensor:
    from .launcher import Gemm, run

    dx = _allocate_dx(dout, w, activation, z)
    run(Gemm("backward_dx", dout, w.t(), dx, activation, z_in=None if activation == "none" else z))
    return dx


def _dw(dout: Tensor, x: Tensor, need_dbias: bool) -> tuple[Tensor, Tensor]:
    from .launcher import Gemm, run

    dw, dbias = _allocate_dw(dout, x, need_dbias)
    if need_dbias and x.shape[1] == 0:
        torch.sum(dout, 0, out=dbias)  # dW has no tile to carry the sums.
    run(Gemm("backward_dw", x.t(), dout, dw, column_sums=dbias if need_dbias else None))
    return dw, dbias


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, w, bias, ctx.activation, keep = inputs
    out, z = output
    ctx.set_materialize_grads(False)
    if not keep:
        ctx.mark_non_differentiable(z)
    slope_source = {"none": None, "relu": out}.get(ctx.activation, z if keep else None)
    ctx.save_for_backward(
        x, w, bias if slope_source is None and ctx.activation != "none" else None, slope_source
    )


def _differentiate(ctx: Any, dout: Tensor | None, dz: Tensor | None) -> tuple[Tensor | None, ...]:
    x, w, bias, z = ctx.saved_tensors
    if dout is not None:
        if z is None and ctx.activation != "none":
            z = forward(x, w, bias, "none", False)[0]
        through = activation_backward(dout, z, ctx.activation)
        dz = through if dz is None else dz + through
    if dz is None:
        return None, None, None, None, None
    need_dx, need_dw, need_dbias = ctx.needs_input_grad[:3]
    if not torch.is_grad_enabled():
        return *backward(dz, x, w, "none", x, need_dx, need_dw, need_dbias), None, None
    # A higher gradient may follow, so spell this one in the op that has a gradient.
    dx = differentiable(dz, w.t(), None, "none") if need_dx else None
    dw = differentiable(x.t(), dz, None, "none") if need_dw else None
    return dx, dw, dz.sum(0, dtype=dz.dtype) if need_dbias else None, None, None


for _name, _real, _fake in (
    ("gemm_epilogue", _forward, _allocate_forward),
    ("gemm_epilogue_dx", _dx, _allocate_dx),
    ("gemm_epilogue_dw", _dw, _allocate_dw),
):
    _library.impl(_name, _real, "CPU")
    _library.impl(_name, _real, "CUDA")
    torch.library.register_fake(f"paddle_compat::{_name}", _fake, lib=_library)
torch.library.register_autograd(
    "paddle_compat::gemm_epilogue", _differentiate, setup_context=_save, lib=_library
)
