"""Norms, distances and covariances."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from .._core.checks import check_axis, check_choice, check_dtype, check_type, require
from .._core.dtype import FLOAT32_64, as_dtype
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.variable import is_variable
from .._ops import ops
from ._keywords import with_out
from ._methods import inplace, method
from .decompositions import check_not_empty

__all__ = [
    "cdist",
    "corrcoef",
    "cov",
    "dist",
    "matrix_norm",
    "norm",
    "pdist",
    "renorm",
    "renorm_",
    "vector_norm",
]

Axes = int | Sequence[int] | None
_CDIST_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)


def _as_list(axis: Axes) -> list[int] | None:
    if axis is None:
        return None
    check_type(axis, "axis", (int, list, tuple))
    return [axis] if isinstance(axis, int) else list(axis)


@with_out
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: Any = None,
) -> Tensor:
    """The p-norm of the elements along the axes, or of all of them."""
    if not isinstance(p, Real):
        raise ArgumentTypeError(f"p must be a number, not {p!r}.")
    if dtype is not None:
        x = ops.cast(x, out_dtype=as_dtype(dtype))
    axes = _as_list(axis)
    check_not_empty(x)
    if axes and len(axes) > 1:
        return ops.vector_norm(x, p=float(p), axes=axes, keepdim=keepdim)
    return ops.p_norm(x, porder=float(p), axis=axes[0] if axes else -1, keepdim=keepdim, asvector=not axes)


def matrix_norm(
    x: Tensor, p: Any = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The Frobenius, nuclear or operator norm of the matrices that two axes span."""
    check_choice(p, "p", ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    if not isinstance(axis, list | tuple) or len(axis) != 2:
        raise ValueError(f"A matrix norm needs two axes, not {axis!r}.")
    if p == "fro":
        return ops.frobenius_norm(x, dim=list(axis), keep_dim=keepdim)
    return ops.matrix_norm(
        x, p=1.0 if p == "nuc" else float(p), nuclear=p == "nuc", axes=list(axis), keepdim=keepdim
    )


@method
@with_out
def norm(
    x: Tensor,
    p: Any = "fro",
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: Any = None,
) -> Tensor:
    """A vector norm along one axis or all. Over two axes it is `matrix_norm` in 3.x, and `vector_norm` before."""
    check_type(x, "x", Tensor)
    if dtype is not None:
        x = ops.cast(x, out_dtype=as_dtype(dtype))
    axes, p = _as_list(axis), 2 if p is None else p
    operator = state.level.norm_of_two_axes_is_operator_norm
    if axes is not None and len(axes) not in (1, 2) and not operator:
        raise ValueError(f"axis must name one or two axes, not {axis!r}.")
    two = axes is not None and len(axes) == 2
    if p == "fro" and axes is None:
        result = ops.frobenius_norm(x, dim=[], keep_dim=keepdim, reduce_all=True)
    elif (two and (operator or p == "fro")) or (operator and p == "nuc"):
        result = matrix_norm(x, p, axes or list(range(x.ndim)), keepdim)
    elif two and p == 0:
        raise ValueError("p can't be 0 for a norm over two axes.")
    else:
        result = vector_norm(x, 2 if p == "fro" else p, axes, keepdim)
    return result


@method
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """`x` with each slice along `axis` scaled down to a p-norm of at most `max_norm`."""
    return ops.renorm(x, p=float(p), axis=check_axis(axis, x.ndim), max_norm=float(max_norm))


renorm_ = inplace(renorm)


@method
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """The p-norm of all of `x - y`."""
    check_type(p, "p", Real)
    return ops.dist(x, y, p=float(p))


@method
def cdist(
    x: Tensor, y: Tensor, p: float = 2.0, compute_mode: str = _CDIST_MODES[0], name: str | None = None
) -> Tensor:
    """The distance from each row of `x` to each row of `y`."""
    check_type(p, "p", Real)
    check_choice(compute_mode, "compute_mode", _CDIST_MODES)
    require(p >= 0, f"p can't be negative, but is {p}.")
    require(min(x.ndim, y.ndim) >= 2, "x and y need at least 2 dimensions.")
    require(
        len({x.shape[-1], y.shape[-1]} - {-1}) <= 1,
        f"Rows of {x.shape[-1]} and {y.shape[-1]} values can't be compared.",
    )
    return ops.cdist(x, y, p=float(p), compute_mode=compute_mode)


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The distance between each pair of rows, in the order of the upper triangle."""
    require(x.ndim == 2, f"pdist takes 2 dimensions, not {x.ndim}.")
    return ops.pdist(x, p=float(p))


def _check_observations(x: Tensor) -> None:
    if x.ndim not in (1, 2):
        raise ValueError(f"x must have 1 or 2 dimensions, not {x.ndim}.")


@method
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The covariance matrix. `fweights` count each observation, and `aweights` say how much it matters."""
    _check_observations(x)
    return ops.cov(x, fweights, aweights, rowvar=rowvar, ddof=int(ddof))


@method
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """The matrix of Pearson's correlations."""
    _check_observations(x)
    if is_variable(x):
        check_dtype(x.dtype, "x", FLOAT32_64)
    return ops.corrcoef(x, rowvar=rowvar)
