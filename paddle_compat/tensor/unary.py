"""Elementwise functions of one tensor."""

import math
from collections.abc import Callable

import torch

from .._core.checks import check_dtype, check_type
from .._core.dtype import FLOAT, INT32_64, REAL, VarType, torch_dtype
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import change_to, write_to
from .._ops import ops
from ._arguments import view_by_level
from ._keywords import with_out
from ._methods import inplace, method
from ._operands import FLOAT_TYPES, alias, check_early_dtype, check_tensors, inexact

__all__ = """abs abs_ acos acos_ acosh acosh_ angle asin asin_ asinh asinh_ atan atan_ atanh atanh_
    ceil ceil_ clamp clip clip_ complex conj cos cos_ cosh cosh_ deg2rad digamma digamma_ erf erf_
    erfinv erfinv_ exp exp_ expm1 expm1_ floor floor_ frac frac_ frexp gammaln gammaln_ i0 i0_ i0e
    i1 i1e imag increment lgamma lgamma_ log log10 log10_ log1p log1p_ log2 log2_ log_ logit logit_
    multigammaln multigammaln_ nan_to_num nan_to_num_ neg neg_ negative polar polygamma polygamma_
    positive rad2deg real reciprocal reciprocal_ round round_ rsqrt rsqrt_ scale scale_ sgn sigmoid
    sigmoid_ sign sin sin_ sinc sinc_ sinh sinh_ sqrt sqrt_ square square_ stanh tan tan_ tanh tanh_
    trunc trunc_""".split()


def _unary(type: str, name: str = "") -> Callable[..., Tensor]:
    once_floats_only = (name or type) in ("sign", "expm1", "log", "log1p", "log2", "log10")

    def function(x: Tensor, name: str | None = None) -> Tensor:
        if once_floats_only:
            check_early_dtype(x, FLOAT)
        return getattr(ops, type)(x)

    function.__name__ = function.__qualname__ = name or type
    return method(with_out(function))


abs, ceil, floor, square = map(_unary, ("abs", "ceil", "floor", "square"))
abs_, ceil_, floor_, square_ = map(inplace, (abs, ceil, floor, square))
sin, cos, tan = map(_unary, ("sin", "cos", "tan"))
sin_, cos_, tan_ = map(inplace, (sin, cos, tan))
asin, acos, atan = map(_unary, ("asin", "acos", "atan"))
asin_, acos_, atan_ = map(inplace, (asin, acos, atan))
sinh, cosh, tanh = map(_unary, ("sinh", "cosh", "tanh"))
sinh_, cosh_, tanh_ = map(inplace, (sinh, cosh, tanh))
asinh, acosh, atanh = map(_unary, ("asinh", "acosh", "atanh"))
asinh_, acosh_, atanh_ = map(inplace, (asinh, acosh, atanh))
exp, expm1, sigmoid = map(_unary, ("exp", "expm1", "sigmoid"))
exp_, expm1_, sigmoid_ = map(inplace, (exp, expm1, sigmoid))
log, log1p, log2, log10 = map(_unary, ("log", "log1p", "log2", "log10"))
log_, log1p_, log2_, log10_ = map(inplace, (log, log1p, log2, log10))
sqrt, rsqrt, reciprocal = map(_unary, ("sqrt", "rsqrt", "reciprocal"))
sqrt_, rsqrt_, reciprocal_ = map(inplace, (sqrt, rsqrt, reciprocal))
erf, erfinv, sinc = map(_unary, ("erf", "erfinv", "sinc"))
erf_, erfinv_, sinc_ = map(inplace, (erf, erfinv, sinc))
digamma, lgamma, i0 = map(_unary, ("digamma", "lgamma", "i0"))
digamma_, lgamma_, i0_ = map(inplace, (digamma, lgamma, i0))
i0e, i1, i1e = map(_unary, ("i0e", "i1", "i1e"))
conj, angle = map(_unary, ("conj", "angle"))
gammaln, sign, sgn = _unary("lgamma", "gammaln"), _unary("sign"), _unary("sign", "sgn")


@method
@with_out
def real(x: Tensor, name: str | None = None) -> Tensor:
    return view_by_level(ops.real(x))


@method
@with_out
def imag(x: Tensor, name: str | None = None) -> Tensor:
    return view_by_level(ops.imag(x))


@with_out
def complex(real: Tensor, imag: Tensor, name: str | None = None) -> Tensor:
    return ops.complex(real, imag)


@method
@with_out
def polar(abs: Tensor, angle: Tensor, name: str | None = None) -> Tensor:
    """The complex numbers with these sizes and angles."""
    check_tensors(abs, angle)
    return ops.complex(abs * ops.cos(angle), abs * ops.sin(angle))


@method
@with_out
def round(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """Halves go away from zero, and from Paddle 3 to the even neighbour."""
    if not isinstance(decimals, int):  # Before Paddle 3 the second parameter was the name.
        decimals = 0
    return ops.round(x, decimals=decimals, halves_to_even=state.level.round_halves_to_even)


@method
@with_out
def trunc(input: Tensor, name: str | None = None) -> Tensor:
    return ops.trunc(input)


@method
@with_out
def frac(x: Tensor, name: str | None = None) -> Tensor:
    check_tensors(x)
    check_dtype(x.dtype, "x", FLOAT | INT32_64)
    return ops.elementwise_sub(x, ops.trunc(x))


@method
@with_out
def neg(x: Tensor, name: str | None = None) -> Tensor:
    return ops.scale(x, scale=-1.0)


def positive(x: Tensor, name: str | None = None) -> Tensor:
    check_tensors(x)
    if x.dtype is VarType.BOOL:
        raise TypeError("positive takes numbers, not booleans.")
    return x


@method
@with_out
def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`scale * x + bias`, or `scale * (x + bias)`, then the activation op named `act`."""
    out = ops.scale(x, scale=scale, bias=bias, bias_after_scale=bias_after_scale)
    return out if act is None else getattr(ops, act)(out)


@method
@with_out
def clip(
    x: Tensor, min: float | Tensor | None = None, max: float | Tensor | None = None, name: str | None = None
) -> Tensor:
    """`x` limited to `[min, max]`. A bound is a number, a tensor of one element, or the type's largest."""
    check_tensors(x)
    check_early_dtype(x, REAL)
    if state.level.clip_promotes_integers and float in (type(min), type(max)):
        x = inexact(x)
    largest = torch.finfo(torch_dtype(x.dtype)).max if x.dtype in FLOAT_TYPES else math.inf
    if x.dtype is VarType.FP64 and state.level.clip_limit_is_float32:
        largest = torch.finfo(torch.float32).max
    low, high = -largest if min is None else min, largest if max is None else max
    return ops.clip(x, min=low, max=high, closed=state.level.ties_share_gradient)


@method
@with_out
def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    """`scale_b * tanh(scale_a * x)`."""
    return ops.stanh(x, scale_a=scale_a, scale_b=scale_b)


@method
@with_out
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """`log(x / (1 - x))`, with `x` first clipped to `[eps, 1 - eps]`."""
    return ops.logit(x, eps=eps or 0.0)


@method
@with_out
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    check_type(n, "n", int)
    if n < 0:
        raise ValueError(f"n must not be negative, but is {n}.")
    return ops.polygamma(x, n=n)


@method
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the gamma function of `p` dimensions."""
    if p < 1:
        raise ValueError(f"p must be at least 1, not {p}.")
    return ops.sum([ops.lgamma(x - i / 2) for i in range(p)]) + p * (p - 1) / 4 * math.log(math.pi)


@method
@with_out
def nan_to_num(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    return ops.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)


@method
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The mantissa and the exponent, both in the type of `x`."""
    check_tensors(x)
    check_dtype(x.dtype, "x", FLOAT)
    return ops.frexp(x)


@method
@with_out
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    return ops.scale(inexact(x), scale=180 / math.pi)


@method
@with_out
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    return ops.scale(inexact(x), scale=math.pi / 180)


@method
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Add `value` to a tensor of one element, in place."""
    if not state.static and x.is_leaf and not x.stop_gradient:
        x._t.data.copy_(ops.increment(x, step=float(value))._t)  # Paddle lets this one change a leaf.
        return x
    write = change_to if state.level.counts_increments or state.static else write_to
    return write(x, ops.increment(x, step=float(value)))


round_, trunc_, frac_, neg_, scale_, clip_ = map(inplace, (round, trunc, frac, neg, scale, clip))
logit_, polygamma_, gammaln_ = map(inplace, (logit, polygamma, gammaln))
multigammaln_, nan_to_num_ = map(inplace, (multigammaln, nan_to_num))
negative, clamp, clamp_ = alias(neg, "negative"), alias(clip, "clamp"), alias(clip_, "clamp_")
