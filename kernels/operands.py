"""Checks a gemm's operands, so that every path refuses the same inputs in the same words."""

from torch import Tensor


def check_product(x: Tensor, w: Tensor) -> None:
    if x.ndim != 2 or w.ndim != 2 or x.shape[1] != w.shape[0]:
        raise ValueError(f"x must be [M, K] and w [K, N], but they are {list(x.shape)} and {list(w.shape)}.")
    check_operand("w", w, w.shape, x)


def check_operand(name: str, operand: Tensor, shape: tuple[int, ...], x: Tensor) -> None:
    """Require the given shape, and the dtype and device of `x`."""
    if operand.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, but has {list(operand.shape)}.")
    if operand.dtype != x.dtype:
        raise TypeError(f"{name} is {operand.dtype}, but x is {x.dtype}.")
    if operand.device != x.device:
        raise ValueError(f"{name} is on {operand.device}, but x is on {x.device}.")
