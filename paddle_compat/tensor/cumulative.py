"""Running sums, products and extremes, differences and integrals."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.checks import check_axis, check_dtype, check_type
from .._core.dtype import FLOAT, INT32_64, VarType, as_dtype
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._keywords import with_out
from ._methods import inplace, method
from ._operands import INEXACT_TYPES, check_tensors, constant_for, in_dtype

__all__ = """cummax cummin cumprod cumprod_ cumsum cumsum_ cumulative_trapezoid diff logcumsumexp
    trapezoid""".split()


def _cast(x: Tensor, dtype: Any) -> Tensor:
    check_tensors(x)
    return x if dtype is None else in_dtype(x, as_dtype(dtype))


@method
@with_out
def cumsum(x: Tensor, axis: int | Tensor | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    """With no `axis`, the running sum of the flattened tensor."""
    x = _cast(x, dtype)
    narrow = x.dtype is VarType.INT32 and not state.level.cumsum_widens_int32
    if dtype is None and x.dtype not in INEXACT_TYPES and not narrow:
        x = in_dtype(x, VarType.INT64)
    return ops.cumsum(x, axis=-1 if axis is None else axis, flatten=axis is None)


@method
@with_out
def logcumsumexp(x: Tensor, axis: int | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    return ops.logcumsumexp(_cast(x, dtype), axis=-1 if axis is None else axis, flatten=axis is None)


@method
@with_out
def cumprod(x: Tensor, dim: int | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    x = _cast(x, dtype)
    if dim is None:
        x, dim = x.flatten(), 0
    check_type(dim, "dim", int)
    return ops.cumprod(x, dim=dim)


def _running_extreme(type: str) -> Callable[..., tuple[Tensor, Tensor]]:
    def function(
        x: Tensor, axis: int | None = None, dtype: Any = "int64", name: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """The running extremes, and their indices in `dtype`."""
        check_tensors(x)
        dtype = check_dtype(dtype, "the indices", INT32_64)
        return getattr(ops, type)(x.flatten() if axis is None else x, axis=axis or 0, dtype=dtype)

    function.__name__ = function.__qualname__ = type
    return method(with_out(function))


cummax, cummin = _running_extreme("cummax"), _running_extreme("cummin")
cumsum_, cumprod_ = inplace(cumsum), inplace(cumprod)


@method
@with_out
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    check_tensors(x)
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}.")
    return ops.diff(x, prepend, append, n=n, axis=check_axis(axis, x.ndim))


def _integral(name: str, cumulative: bool) -> Callable[..., Tensor]:
    def function(
        y: Tensor, x: Tensor | None = None, dx: Any = None, axis: int = -1, name: str | None = None
    ) -> Tensor:
        """The trapezoid rule, for samples at the points `x` or a distance `dx` apart."""
        if x is not None and dx is not None:
            raise ValueError("Give x or dx, not both.")
        for key, given in {"y": y, "x": y if x is None else x}.items():
            check_tensors(given)
            check_dtype(given.dtype, key, FLOAT)
        if np.ndim(dx) > 1:
            raise ValueError("dx must be a single number.")
        if dx is not None and not isinstance(dx, Tensor):
            dx = constant_for(y, np.asarray(dx).item())
        return ops.trapezoid(y, x, dx, axis=axis, cumulative=cumulative)

    function.__name__ = function.__qualname__ = name
    return method(function)


trapezoid, cumulative_trapezoid = _integral("trapezoid", False), _integral("cumulative_trapezoid", True)
