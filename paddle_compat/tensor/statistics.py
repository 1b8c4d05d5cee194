"""Variances, medians and quantiles."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.checks import check_axis, check_choice, check_type
from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._keywords import with_out
from ._methods import method
from ._operands import check_tensors, in_dtype, inexact
from .conversion import to_tensor
from .reduction import Axis, axes_of

__all__ = "median nanmedian nanquantile quantile std var".split()


@method
@with_out
def var(
    x: Tensor,
    axis: Axis = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float | None = None,
) -> Tensor:
    """The divisor is the count less `correction`, which by default is 1 if `unbiased` and otherwise 0."""
    if correction is None:
        correction = 0 if unbiased is not None and not unbiased else 1
    one_is_zero = state.level.variance_of_one_is_zero
    return ops.variance(
        x, axis=axes_of(axis), keepdim=keepdim, correction=correction, one_is_zero=one_is_zero
    )


@method
@with_out
def std(
    x: Tensor,
    axis: Axis = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float | None = None,
) -> Tensor:
    return ops.sqrt(var(x, axis, unbiased, keepdim, correction=correction))


def _checked_axes(x: Tensor, axis: Any) -> list[int]:
    check_tensors(x)
    axes = [] if axis is None else list(axis) if isinstance(axis, list | tuple) else [axis]
    if not all(isinstance(item, int | np.integer) for item in axes):
        raise ValueError(f"axis must be None, an integer or a list of integers, not {axis!r}.")
    axes = [check_axis(item, x.ndim) for item in axes]
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis must not repeat an axis, but is {axis}.")
    return axes


def _median(type: str, x: Tensor, axis: Any, keepdim: bool, mode: str) -> Any:
    check_choice(mode, "mode", ("avg", "min"))
    if isinstance(axis, list | tuple) and not axis:
        raise ValueError("axis must not be an empty list.")
    out, index = getattr(ops, type)(x, axis=_checked_axes(x, axis), keepdim=keepdim, mode=mode)
    return (out, index) if mode == "min" and isinstance(axis, int) else out


@method
@with_out
def median(
    x: Tensor, axis: int | None = None, keepdim: bool = False, mode: str = "avg", name: str | None = None
) -> Any:
    """Of two middle values, "avg" gives the mean. "min" gives the lower, and along an axis its index too."""
    return _median("median", inexact(x) if mode == "avg" else x, axis, keepdim, mode)


@method
def nanmedian(
    x: Tensor, axis: Axis = None, keepdim: bool | None = None, mode: str = "avg", name: str | None = None
) -> Any:
    """The median of the values that are not NaN. Before Paddle 2.5, `keepdim` is True by default."""
    return _median(
        "nanmedian", x, axis, state.level.nanmedian_keeps_axes if keepdim is None else keepdim, mode
    )


def _fractions(q: Any) -> Tensor:
    """`q` as a tensor, checked where its values are known."""
    check_type(q, "q", (int, float, list, tuple, Tensor))
    if isinstance(q, Tensor):
        if q.ndim > 1:
            raise ValueError(f"q must have at most 1 dimension, not {q.ndim}.")
        if q._is_variable:
            return q
    values = np.asarray(q, np.float64)
    if not (values.size and ((values >= 0) & (values <= 1)).all()):
        raise ValueError(f"q must be one or more numbers in [0, 1], not {values.tolist()}.")
    return to_tensor(values)


def _quantile(name: str, skip_nan: bool) -> Callable[..., Tensor]:
    def function(
        x: Tensor,
        q: float | Sequence[float] | Tensor,
        axis: Axis = None,
        keepdim: bool = False,
        interpolation: str = "linear",
        name: str | None = None,
    ) -> Tensor:
        check_choice(interpolation, "interpolation", ("linear", "lower", "higher", "nearest", "midpoint"))
        axes, fractions = _checked_axes(x, axis), _fractions(q)
        x = in_dtype(x, VarType.FP64) if state.level.quantile_is_float64 else inexact(x)
        return ops.quantile(
            x, fractions, axis=axes, keepdim=keepdim, interpolation=interpolation, skip_nan=skip_nan
        )

    function.__name__ = function.__qualname__ = name
    return method(with_out(function))


quantile, nanquantile = _quantile("quantile", False), _quantile("nanquantile", True)
