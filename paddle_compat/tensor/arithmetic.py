"""Elementwise arithmetic on two tensors."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch

from .._core.checks import check_choice, check_type
from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from .._ops.shape_rules import broadcast_shapes as _broadcast_two
from ._keywords import with_out
from ._methods import method
from ._operands import (
    INEXACT_TYPES,
    alias,
    as_operands,
    check_tensors,
    constant_for,
    in_dtype,
    inexact,
    inplace_broadcast,
    promoted,
)
from ._shortcuts import in_place_shortcut, shortcut

__all__ = """add add_ add_n atan2 broadcast_shape broadcast_shapes copysign copysign_ div div_ divide divide_
    floor_divide floor_divide_ floor_mod floor_mod_ fmax fmin gammainc gammainc_ gammaincc gammaincc_ gcd gcd_
    heaviside hypot hypot_ lcm lcm_ ldexp ldexp_ lerp lerp_ logaddexp maximum minimum mod mod_ mul multiply
    multiply_ nextafter pow pow_ remainder remainder_ sub sub_ subtract subtract_ true_divide""".split()


def _pair(x: Tensor, y: Any) -> tuple[Tensor, Tensor]:
    """Paddle 3 lets the second operand of a function be a number."""
    if isinstance(y, int | float) and isinstance(x, Tensor) and state.level.promotion == "strict":
        return as_operands(x, y)
    return promoted(x, y)


@method
@shortcut(torch.add)
@with_out
def add(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1) -> Tensor:
    return ops.elementwise_add(*_pair(x, y if alpha == 1 else y * alpha))


@method
@shortcut(torch.sub)
@with_out
def subtract(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1) -> Tensor:
    return ops.elementwise_sub(*_pair(x, y if alpha == 1 else y * alpha))


@method
@shortcut(torch.div)
@with_out
def divide(x: Tensor, y: Tensor, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    """Before Paddle 3, the quotient of two integers is an integer, rounded toward zero."""
    check_choice(rounding_mode, "rounding_mode", (None, "trunc", "floor"))
    x, y = _pair(x, y)
    if rounding_mode:
        return ops.elementwise_floordiv(x, y, truncate=rounding_mode == "trunc")
    if state.level.divide_makes_integers_float:
        x, y = inexact(x), inexact(y)
    return ops.elementwise_div(x, y)


@method
@with_out
def true_divide(input: Tensor, other: Tensor) -> Tensor:
    return ops.elementwise_div(*map(inexact, _pair(input, other)))


@method
@with_out
def floor_divide(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.elementwise_floordiv(*_pair(x, y), truncate=state.level.floor_divide_truncates)


@method
@with_out
def maximum(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.elementwise_max(*promoted(x, y), share_ties=state.level.ties_share_gradient)


@method
@with_out
def minimum(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.elementwise_min(*promoted(x, y), share_ties=state.level.ties_share_gradient)


def _binary(name: str, type: str) -> Callable[..., Tensor]:
    def function(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return getattr(ops, type)(*_pair(x, y))

    function.__name__ = function.__qualname__ = name
    return method(with_out(function))


multiply = method(shortcut(torch.mul)(_binary("multiply", "elementwise_mul")))
remainder = _binary("remainder", "elementwise_mod")
fmax = _binary("fmax", "elementwise_fmax")
fmin = _binary("fmin", "elementwise_fmin")
heaviside = _binary("heaviside", "elementwise_heaviside")
atan2 = _binary("atan2", "atan2")
nextafter = _binary("nextafter", "nextafter")
gcd = _binary("gcd", "gcd")
lcm = _binary("lcm", "lcm")
gammaincc = _binary("gammaincc", "gammaincc")


@method
def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The regularized lower incomplete gamma function."""
    return 1 - gammaincc(x, y)


@method
@with_out
def pow(x: Tensor, y: Tensor | float, name: str | None = None) -> Tensor:
    check_type(y, "y", (int, float, Tensor))
    if isinstance(y, Tensor):
        return ops.elementwise_pow(*promoted(x, y, left_wins=state.static))
    return ops.pow(x, factor=y)


@method
def logaddexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.logaddexp(*map(inexact, promoted(x, y)))


@method
def hypot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.hypot(*promoted(inexact(x), inexact(y), left_wins=True))


@method
def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """`x * 2**y`."""
    check_tensors(x, y)
    dtype = VarType.FP64 if VarType.FP64 in (x.dtype, y.dtype) else VarType.FP32
    return ops.ldexp(in_dtype(x, dtype), in_dtype(y, dtype))


@method
def copysign(x: Tensor, y: Tensor | float, name: str | None = None) -> Tensor:
    check_tensors(x)
    size = x if x.dtype in INEXACT_TYPES else in_dtype(x, VarType.FP64)
    sign = in_dtype(y, size.dtype) if isinstance(y, Tensor) else constant_for(size, y)
    return in_dtype(ops.copysign(size, sign), x.dtype)


@method
@with_out
def lerp(x: Tensor, y: Tensor, weight: Tensor | float, name: str | None = None) -> Tensor:
    """`x + weight * (y - x)`."""
    check_tensors(x, y)
    if 0 in (*x.shape, *y.shape):
        raise ValueError("The inputs of lerp must not be empty.")
    return ops.lerp(x, y, weight if isinstance(weight, Tensor) else constant_for(x, weight))


@method
@with_out
def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    check_type(inputs, "inputs", (Tensor, list, tuple))
    return ops.sum([inputs] if isinstance(inputs, Tensor) else inputs)


@method
def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    return list(_broadcast_two(x_shape, y_shape))


@method
def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    return reduce(broadcast_shape, shapes, [])


add_ = method(in_place_shortcut(inplace_broadcast(add), torch.Tensor.add_))
subtract_ = method(in_place_shortcut(inplace_broadcast(subtract), torch.Tensor.sub_))
multiply_ = method(in_place_shortcut(inplace_broadcast(multiply), torch.Tensor.mul_))
divide_ = method(in_place_shortcut(inplace_broadcast(divide), torch.Tensor.div_))
floor_divide_, remainder_, pow_, lerp_ = map(inplace_broadcast, (floor_divide, remainder, pow, lerp))
gcd_, lcm_, hypot_, ldexp_ = map(inplace_broadcast, (gcd, lcm, hypot, ldexp))
copysign_, gammainc_, gammaincc_ = map(inplace_broadcast, (copysign, gammainc, gammaincc))
mod, floor_mod = alias(remainder, "mod"), alias(remainder, "floor_mod")
mod_, floor_mod_ = alias(remainder_, "mod_"), alias(remainder_, "floor_mod_")
sub, mul, div = alias(subtract, "sub"), alias(multiply, "mul"), alias(divide, "div")
sub_, mul_, div_ = alias(subtract_, "sub_"), alias(multiply_, "mul_"), alias(divide_, "div_")
