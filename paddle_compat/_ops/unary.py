"""Elementwise functions of one tensor."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import BOOL, COMPLEX, FLOAT, FLOAT32_64, HALF, INT, NUMBER, REAL
from .._core.op_table import Meta, gradient, op
from .bounds import clamp_closed, magnitude
from .constants import operand
from .elementwise import broadcast_rule
from .rounding import rounded
from .shape_rules import like_first


def _floating_rule(x: Meta, **_: Any) -> Meta:
    return x if x.dtype.is_floating_point or x.dtype.is_complex else x._replace(dtype=torch.float32)


def _real_rule(x: Meta) -> Meta:
    return x._replace(dtype=x.dtype.to_real())


def _unary(
    name: str,
    function: Callable[[Tensor], Tensor],
    dtypes: Collection[torch.dtype],
    infer: Callable[..., Meta] = _floating_rule,
    slots: str = "X -> Out",
    kernels: str = "",
    view: bool = False,
) -> None:
    @op(name, slots, dtypes=dtypes, infer=infer, kernels=kernels, view=view)
    def entry(x: Tensor) -> Tensor:
        return function(x)


for _name in "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sigmoid sqrt rsqrt".split():
    _unary(_name, getattr(torch, _name), FLOAT | COMPLEX)
for _name in "exp expm1 log log2 log10 log1p reciprocal".split():
    _unary(_name, getattr(torch, _name), NUMBER)
for _name in "erf erfinv digamma sinc".split():
    _unary(_name, getattr(torch, _name), FLOAT)
_unary("lgamma", torch.lgamma, FLOAT, kernels="gammaln")
for _name in "i0 i0e i1 i1e".split():
    _unary(_name, getattr(torch.special, _name), FLOAT, slots="x -> out")
for _name in "ceil floor trunc".split():
    _unary(_name, getattr(torch, _name), REAL | INT, like_first)
_unary("square", torch.square, NUMBER, like_first)
_unary("abs", magnitude, NUMBER | INT, _real_rule)
_unary("bitwise_not", torch.bitwise_not, INT | BOOL, like_first)
_unary(
    "sign",
    lambda x: x.sgn() if x.is_complex() else x.sign().where(~x.isnan(), x.detach()),
    NUMBER | INT,
    like_first,
)
_unary("conj", torch.conj_physical, NUMBER, like_first)
_unary("real", lambda x: torch.view_as_real(x.resolve_conj())[..., 0], COMPLEX, _real_rule, view=True)
_unary("imag", lambda x: x.resolve_conj().imag, COMPLEX, _real_rule, view=True)
_unary(
    "angle",
    lambda x: x.float().angle().to(x.dtype) if x.dtype in HALF else x.angle(),
    FLOAT | COMPLEX,
    _real_rule,
)


@gradient("square", "X Out@GRAD")
def square_grad(needs: Sequence[bool], x: Tensor, grad: Tensor) -> Any:
    return [(x + x) * grad]


@gradient("tanh", "Out Out@GRAD")
def tanh_grad(needs: Sequence[bool], out: Tensor, grad: Tensor) -> Any:
    return [torch.ops.aten.tanh_backward.default(grad, out)]


@op("round", "X -> Out", dtypes=REAL, infer=like_first, kernels={"rint": {"halves_to_even": True}})
def round_(x: Tensor, *, decimals: int = 0, halves_to_even: bool = False) -> Tensor:
    if not x.is_floating_point():
        return x if decimals >= 0 else torch.round(x.double(), decimals=decimals).to(x.dtype)
    if halves_to_even or decimals:
        return torch.round(x, decimals=decimals)
    return rounded(x)


@op("stanh", "X -> Out", dtypes=FLOAT, infer=like_first)
def stanh(x: Tensor, *, scale_a: float = 0.67, scale_b: float = 1.7159) -> Tensor:
    return scale_b * torch.tanh(scale_a * x)


@op("logit", "X -> Out", dtypes=FLOAT, infer=like_first)
def logit(x: Tensor, *, eps: float = 1e-6) -> Tensor:
    return torch.logit(x, eps or None)


@op("polygamma", "x -> out", dtypes=FLOAT, infer=like_first)
def polygamma(x: Tensor, *, n: int) -> Tensor:
    return torch.polygamma(n, x)


@op("pow", "X -> Out", dtypes=NUMBER, attr_slots={"factor": "FactorTensor"}, infer=like_first)
def power(x: Tensor, *, factor: float = 1.0) -> Tensor:
    if x.is_floating_point() or x.is_complex():
        return torch.pow(x, factor)
    return torch.pow(x, int(factor)) if factor >= 0 else torch.pow(x, x.new_tensor(int(factor)))


@op("clip", "X -> Out", dtypes=REAL | INT, attr_slots={"min": "Min", "max": "Max"}, infer=like_first)
def clip(x: Tensor, *, min: float = -math.inf, max: float = math.inf, closed: bool = False) -> Tensor:
    """The gradient passes strictly between the bounds, and at them too if the interval is `closed`."""
    if min > max:
        raise ValueError(f"max must be at least min, but min is {min} and max is {max}.")
    if x.is_sparse:  # Only the rows that a sparse gradient has.
        rows = x.coalesce()
        return torch.sparse_coo_tensor(
            rows.indices(), rows.values().clamp(min, max), x.shape, check_invariants=False
        )
    if not x.is_floating_point():
        limits = torch.iinfo(x.dtype)
        return x.clamp(*(int(sorted((limits.min, bound, limits.max))[1]) for bound in (min, max)))
    largest = torch.finfo(x.dtype).max
    low, high = (math.copysign(math.inf, bound) if abs(bound) > largest else bound for bound in (min, max))
    return clamp_closed(x, low, high) if closed else torch.nn.functional.hardtanh(x, low, high)


@op("nan_to_num", "X -> Out", dtypes=REAL, infer=like_first)
def nan_to_num(
    x: Tensor, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    return torch.nan_to_num(x, nan, posinf, neginf)


@op("frexp", "X -> Mantissa Exponent", dtypes=FLOAT, infer=lambda x: (x, x))
def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    mantissa, exponent = torch.frexp(x)
    return mantissa, exponent.to(x.dtype)


def _complex_rule(x: Meta, y: Meta) -> Meta:
    return broadcast_rule(x, y)._replace(dtype=x.dtype.to_complex())


@op("complex", "X Y -> Out", dtypes={"X": FLOAT32_64, "Y": FLOAT32_64}, infer=_complex_rule)
def complex_(x: Tensor, y: Tensor) -> Tensor:
    return torch.complex(x, y)


@op("increment", "X -> Out", dtypes=REAL, infer=like_first, spellings="value=step")
def increment(x: Tensor, *, step: float = 1.0) -> Tensor:
    if x.numel() != 1:
        raise ValueError(f"increment needs a tensor of one element, not {x.numel()}.")
    return x + operand(step if x.is_floating_point() else int(step), x)
