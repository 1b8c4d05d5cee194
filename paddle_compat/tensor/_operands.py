"""Bringing the two operands of an elementwise function to one type."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

import numpy as np
import torch

from .._core.checks import check_dtype
from .._core.dtype import FROM_TORCH, TO_TORCH, VarType, dtype_name
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._methods import inplace
from .conversion import to_tensor

COMPLEX_TYPES = frozenset({VarType.COMPLEX64, VarType.COMPLEX128})
FLOAT_TYPES = frozenset({VarType.FP16, VarType.BF16, VarType.FP32, VarType.FP64})
INEXACT_TYPES = FLOAT_TYPES | COMPLEX_TYPES


def in_dtype(x: Tensor, dtype: VarType) -> Tensor:
    return x if x.dtype is dtype else ops.cast(x, out_dtype=dtype)


def inexact(x: Tensor) -> Tensor:
    """`x`, as float32 if it holds integers or booleans."""
    check_tensors(x)
    return x if x.dtype in INEXACT_TYPES else ops.cast(x, out_dtype=VarType.FP32)


def check_tensors(*values: Any) -> None:
    for value in values:
        if not isinstance(value, Tensor):
            raise ArgumentTypeError(f"The input must be a Tensor, not {type(value).__name__}.")


def check_early_dtype(x: Tensor, allowed: Collection[torch.dtype]) -> None:
    """Refuse a type that the static programs of the early releases refused."""
    if state.static and state.level.static_dtypes_are_fewer:
        check_tensors(x)
        check_dtype(x.dtype, "x", allowed)


def common_dtype(x: Tensor, y: Tensor) -> VarType | None:
    """The type that the API level promotes two different types to, if it promotes them."""
    a, b, rule = x.dtype, y.dtype, state.level.promotion
    if a in COMPLEX_TYPES or b in COMPLEX_TYPES:
        return FROM_TORCH[torch.promote_types(TO_TORCH[a], TO_TORCH[b])]
    if rule == "strict" and not (x.ndim and y.ndim):
        stand_ins = (torch.empty([0] * min(t.ndim, 1), dtype=TO_TORCH[t.dtype]) for t in (x, y))
        return FROM_TORCH[torch.result_type(*stand_ins)]
    if rule != "left" and a in FLOAT_TYPES and b in FLOAT_TYPES:
        return FROM_TORCH[torch.promote_types(TO_TORCH[a], TO_TORCH[b])]
    return None


def promoted(x: Tensor, y: Tensor, left_wins: bool = False) -> tuple[Tensor, Tensor]:
    """Two tensors in one type. Where no promotion applies, operators pass `left_wins`, and functions refuse."""
    check_tensors(x, y)
    if x.dtype is y.dtype:
        return x, y
    if state.cast_inputs and x.dtype in FLOAT_TYPES and y.dtype in FLOAT_TYPES:
        dtype: VarType | None = FROM_TORCH[torch.promote_types(TO_TORCH[x.dtype], TO_TORCH[y.dtype])]
    else:
        dtype = common_dtype(x, y)
    if dtype is None:
        if not left_wins or state.level.promotion == "strict":
            raise ArgumentTypeError(
                f"The operands are {dtype_name(x.dtype)} and {dtype_name(y.dtype)}. Cast one to the other's type."
            )
        dtype = x.dtype
    return in_dtype(x, dtype), in_dtype(y, dtype)


def fit_for(x: Tensor, number: Any) -> Tensor:
    """`x`, in a type that can hold a Python number of this kind."""
    dtype = x.dtype
    if isinstance(number, complex):
        return in_dtype(x, FROM_TORCH[torch.promote_types(TO_TORCH[dtype], torch.complex64)])
    if dtype in INEXACT_TYPES or isinstance(number, bool):
        return x
    if isinstance(number, float):
        return ops.cast(x, out_dtype=VarType.FP32)
    return ops.cast(x, out_dtype=VarType.INT64) if dtype is VarType.BOOL else x


def constant_for(x: Tensor, number: Any) -> Tensor:
    """A number as a 0-D tensor of the type and place of `x`."""
    out = ops.fill_constant(shape=(), value=number, dtype=x.dtype)
    if not (out._is_variable or x._is_variable) and out._t.device != x._t.device:
        out._t = out._t.to(x._t.device)
    return out


def as_operands(x: Tensor, other: Any) -> tuple[Tensor, Tensor]:
    """A tensor and whatever stands beside it in an expression, as two tensors of one type."""
    if isinstance(other, Tensor):
        return promoted(x, other, left_wins=True)
    if isinstance(other, np.generic):
        other = other.item()
    if isinstance(other, int | float | complex):
        if isinstance(other, complex) or not state.level.operators_keep_integers:
            x = fit_for(x, other)
        return x, constant_for(x, other)
    y = to_tensor(other, place=None if x._is_variable else x.place)
    if state.level.promotion == "strict" and common_dtype(x, y) is None:
        y = in_dtype(y, x.dtype)
    return promoted(x, y, left_wins=True)


def compare(type: str, x: Tensor, y: Tensor, axis: int = -1) -> Tensor:
    if type in ("equal", "not_equal"):
        return getattr(ops, type)(x, y, axis=axis, exact=not state.level.equality_has_tolerance)
    return getattr(ops, type)(x, y, axis=axis)


def remainder_of(x: Tensor, y: Tensor, axis: int = -1) -> Tensor:
    if x.dtype in INEXACT_TYPES or not state.level.integer_remainder_truncates:
        return ops.elementwise_mod(x, y, axis=axis)
    whole = ops.elementwise_mul(ops.elementwise_div(x, y, axis=axis), y, axis=axis)
    return ops.elementwise_sub(x, whole, axis=axis)


def inplace_broadcast(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The in-place form of a function that broadcasts. `x` keeps its shape."""

    @wraps(function)
    def same_shape(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result = function(x, *args, **kwargs)
        if not (result._is_variable or x._is_variable) and result._t.shape == x._t.shape:
            return result
        if result.ndim != x.ndim or any(m != n and -1 not in (m, n) for m, n in zip(result.shape, x.shape)):
            raise ValueError(
                f"The result has shape {list(result.shape)}, so it can't be left in a tensor of {list(x.shape)}."
            )
        return result

    return inplace(same_shape)


def alias(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Offer a method under a second name too."""
    setattr(Tensor, name, function)
    return function
