"""Sums, means, extremes and products over axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._core.checks import check_type
from .._core.dtype import BOOL, COMPLEX, FLOAT, VarType, as_dtype
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._ops import ops
from .._ops.reduction import REDUCERS
from ._keywords import with_out
from ._methods import method
from ._operands import check_early_dtype, check_tensors, in_dtype
from ._shortcuts import is_final, whole_shortcut

__all__ = "all amax amin any count_nonzero logsumexp max mean min nanmean nansum prod reduce_as sum".split()

Axis = int | Sequence[int] | Tensor | None
_SUMMED_AS_INT64 = (VarType.BOOL, VarType.INT32)
_INEXACT = FLOAT | COMPLEX


def axes_of(axis: Axis) -> Any:
    """An `axis` argument as an op's list attribute. No axes means all of them."""
    if type(axis) is int:
        return [axis]
    if axis is None:
        return []
    check_type(axis, "axis", (int, np.integer, list, tuple, range, np.ndarray, Tensor))
    return axis if isinstance(axis, Tensor) else [int(axis)] if np.isscalar(axis) else list(axis)  # type: ignore


def _reduce(type: str, x: Tensor, axis: Axis, keepdim: bool, out_dtype: int = -1) -> Tensor:
    is_usual = axis.__class__ is int or (axis is None and not state.old_level)
    if is_usual and out_dtype == -1 and not state.detour:
        try:  # The dispatch point would cost as much again as the op.
            values, at = x._t, axis if isinstance(axis, int) else 0
            if values.dtype is torch.float32 and -(rank := values.ndim) <= at < rank:
                out = REDUCERS[type](values, (*range(rank),) if axis is None else (at % rank,), keepdim)
                if not state.old_level or is_final(out, values):
                    return wrap(out)
        except (AttributeError, IndexError, RuntimeError, TypeError):
            pass
    dim = [axis] if axis.__class__ is int else axes_of(axis)
    everything = isinstance(dim, list) and not dim
    return getattr(ops, type)(x, dim=dim, keep_dim=keepdim, reduce_all=everything, out_dtype=out_dtype)


@method
@whole_shortcut(torch.Tensor.sum)
@with_out
def sum(
    x: Tensor, axis: Axis = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Booleans and int32 are summed as int64."""
    check_tensors(x)
    if dtype is None:
        widened = x.dtype in _SUMMED_AS_INT64
        return _reduce("reduce_sum", x, axis, keepdim, VarType.INT64 if widened else -1)
    return _reduce("reduce_sum", x, axis, keepdim, as_dtype(dtype))


@method
@whole_shortcut(lambda x: REDUCERS["reduce_mean"](x, tuple(range(x.ndim)), False))
@with_out
def mean(
    x: Tensor, axis: Axis = None, keepdim: bool = False, name: str | None = None, *, dtype: Any = None
) -> Tensor:
    check_early_dtype(x, _INEXACT)
    return _reduce("reduce_mean", x, axis, keepdim, -1 if dtype is None else as_dtype(dtype))


@method
@with_out
def prod(
    x: Tensor, axis: Axis = None, keepdim: bool = False, dtype: Any = None, name: str | None = None
) -> Tensor:
    check_tensors(x)
    return _reduce("reduce_prod", x if dtype is None else in_dtype(x, as_dtype(dtype)), axis, keepdim)


def _reduction(name: str, type: str, sharing_ties: str = "") -> Callable[..., Tensor]:
    def function(x: Tensor, axis: Axis = None, keepdim: bool = False, name: str | None = None) -> Tensor:
        return _reduce(
            sharing_ties if sharing_ties and state.level.ties_share_gradient else type, x, axis, keepdim
        )

    function.__name__ = function.__qualname__ = name
    return method(with_out(function))


max, min = _reduction("max", "reduce_max", "reduce_amax"), _reduction("min", "reduce_min", "reduce_amin")
amax, amin = _reduction("amax", "reduce_amax"), _reduction("amin", "reduce_amin")
nanmean = _reduction("nanmean", "reduce_nanmean")


def _logical(name: str) -> Callable[..., Tensor]:
    type = f"reduce_{name}"

    def function(x: Tensor, axis: Axis = None, keepdim: bool = False, name: str | None = None) -> Tensor:
        check_early_dtype(x, BOOL)
        return _reduce(type, x, axis, keepdim)

    function.__name__ = function.__qualname__ = name
    return method(with_out(function))


all, any = _logical("all"), _logical("any")


@method
@with_out
def logsumexp(x: Tensor, axis: Axis = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return ops.logsumexp(x, axis=axes_of(axis), keepdim=keepdim, reduce_all=axis is None)


@method
@with_out
def nansum(
    x: Tensor, axis: Axis = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    return sum(ops.nan_to_num(x, posinf=np.inf, neginf=-np.inf), axis, dtype, keepdim)


@method
@with_out
def count_nonzero(x: Tensor, axis: Axis = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return sum(ops.cast(x, out_dtype=VarType.BOOL), axis, None, keepdim)


@method
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """`x` summed to the shape of `target`."""
    return ops.reduce_as(x, target)
