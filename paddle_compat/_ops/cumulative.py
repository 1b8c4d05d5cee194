"""Ops that run along an axis: running sums, products and extremes, differences and integrals."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_axis
from .._core.dtype import BOOL, FLOAT, HALF, INT, NUMBER, REAL, torch_dtype
from .._core.op_table import Meta, op
from .peeking import is_plain


def _scan_rule(x: Meta, *, flatten: bool, **_: Any) -> Meta:
    return Meta((-1 if -1 in x.shape else math.prod(x.shape),), x.dtype) if flatten else x


def _delayed(x: Tensor, axis: int, first: float) -> Tensor:
    """Each value one place later along the axis."""
    if not x.numel():
        return x
    return (x.roll(1, axis) if x.ndim else x).index_fill(axis, x.new_zeros(1, dtype=torch.int64), first)


def _cumsum(x: Tensor, axis: int) -> Tensor:
    if is_plain(x) and x.dtype is torch.float32 and x.ndim and x.stride(axis) >= 256 and x.shape[axis] >= 64:
        # torch walks down one column at a time, which misses the cache at every step.
        return x.movedim(axis, -1).contiguous().cumsum(-1).movedim(-1, axis).contiguous()
    return x.cumsum(axis)


def _scan(
    name: str, function: Callable[[Tensor, int], Tensor], first: Callable[[torch.dtype], float], dtypes: Any
) -> None:
    @op(name, "X -> Out", dtypes=dtypes, infer=_scan_rule)
    def entry(
        x: Tensor, *, axis: int = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False
    ) -> Tensor:
        if flatten:
            x, axis = x.reshape(-1), 0
        axis = check_axis(axis, x.ndim)
        wide = x.float() if x.dtype in HALF else x  # On a GPU, torch keeps the running total in half.
        out = function(wide.flip(axis) if reverse else wide, axis).to(x.dtype)
        out = _delayed(out, axis, first(x.dtype)) if exclusive else out
        return out.flip(axis) if reverse else out


_scan("cumsum", _cumsum, lambda _: 0, NUMBER | INT | BOOL)
_scan("logcumsumexp", torch.logcumsumexp, lambda dtype: torch.finfo(dtype).min, FLOAT)


def _cumprod_rule(x: Meta, *, dim: int, **_: Any) -> Meta:
    check_axis(dim, len(x.shape), "dim")
    return x


@op("cumprod", "X -> Out", dtypes=NUMBER, infer=_cumprod_rule)
def cumprod(x: Tensor, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Tensor:
    dim = check_axis(dim, x.ndim, "dim")
    out = (x.flip(dim) if reverse else x).cumprod(dim, dtype=x.dtype)
    out = _delayed(out, dim, 1) if exclusive else out
    return out.flip(dim) if reverse else out


def _running_extreme(name: str, function: Callable[..., Any]) -> None:
    def rule(x: Meta, *, axis: int, dtype: int) -> tuple[Meta, Meta]:
        check_axis(axis, len(x.shape))
        return x, x._replace(dtype=torch_dtype(dtype))

    @op(name, "x -> out indices", dtypes=REAL, infer=rule)
    def entry(x: Tensor, *, axis: int = -1, dtype: int = 3) -> tuple[Tensor, Tensor]:
        values, indices = function(x, axis)
        return values, indices.to(torch_dtype(dtype))


_running_extreme("cummax", torch.cummax)
_running_extreme("cummin", torch.cummin)


@op("diff", "X Prepend? Append? -> Out", dtypes=NUMBER | BOOL)
def diff(x: Tensor, prepend: Tensor | None, append: Tensor | None, *, n: int = 1, axis: int = -1) -> Tensor:
    return torch.diff(x, n, axis, prepend, append)


@op("trapezoid", "Y X? Dx? -> Out", dtypes={"Y": FLOAT, "X": FLOAT})
def trapezoid(
    y: Tensor, x: Tensor | None, dx: Tensor | None, *, axis: int = -1, cumulative: bool = False
) -> Tensor:
    integral = torch.cumulative_trapezoid if cumulative else torch.trapezoid
    if x is not None:
        return integral(y, x.to(y.dtype), dim=axis)
    return integral(y, dim=axis) if dx is None else integral(y, dim=axis) * dx.reshape(()).to(y.dtype)
