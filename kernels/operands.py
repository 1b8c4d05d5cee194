"""Checks a gemm's operands, so that every path refuses the same inputs in the same words."""

import torch
from torch import Tensor

from .. import _torch_private as private
from .activations import check_activation

_PLAIN = frozenset({Tensor, torch.nn.Parameter, type(None)})


def check_forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> None:
    check_activation(activation)
    if x.ndim != 2 or w.ndim != 2 or x.shape[1] != w.shape[0]:
        raise ValueError(f"x must be [M, K] and w [K, N], but they are {list(x.shape)} and {list(w.shape)}.")
    _check_kind("w", w, x)
    if bias is not None:
        check_operand("bias", bias, (w.shape[1],), x)


def check_operand(name: str, operand: Tensor, shape: tuple[int, ...], like: Tensor) -> None:
    """Require the given shape, and the dtype and device of `like`."""
    if operand.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, but has {list(operand.shape)}.")
    _check_kind(name, operand, like)


def _check_kind(name: str, operand: Tensor, like: Tensor) -> None:
    if operand.dtype != like.dtype:
        raise TypeError(f"{name} is {operand.dtype}, but the gemm is in {like.dtype}.")
    if operand.device != like.device:
        raise ValueError(f"{name} is on {operand.device}, but the gemm is on {like.device}.")


def is_eager(*tensors: Tensor | None) -> bool:
    """False under a tracer, a dispatch mode or a transform, and for tensor subclasses."""
    return (
        not torch.compiler.is_compiling()
        and _PLAIN.issuperset(map(type, tensors))
        and not private.dispatch_modes()
        and not private.in_transform()
        and not private.is_tracing()
        and not private.in_forward_ad()
    )
