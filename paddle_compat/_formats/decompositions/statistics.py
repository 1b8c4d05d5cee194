"""Moments and order statistics."""

import math
from collections.abc import Sequence
from typing import Any

from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from .table import Results, constant, count_of, lowers, number, reduced, replaced, sliced, unsqueezed


@lowers("variance")
def _variance(x: Tensor, *, axis: Any, keepdim: bool, correction: float, one_is_zero: bool) -> Results:
    deviations = ops.elementwise_sub(x, reduced(ops.reduce_mean, x, axis, True))
    total = reduced(ops.reduce_sum, ops.square(deviations), axis, keepdim)
    count = ops.scale(ops.elementwise_div(count_of(x), count_of(total)), bias=-correction)
    return ops.elementwise_div(total, ops.elementwise_max(count, number(1, count)) if one_is_zero else count)


@lowers("reduce_nanmean")
def _nanmean(x: Tensor, *, dim: Sequence[int], keep_dim: bool, reduce_all: bool) -> Results:
    missing, axes = ops.isnan_v2(x), () if reduce_all else dim
    present = ops.cast(ops.logical_not(missing), out_dtype=x.dtype)
    total = reduced(ops.reduce_sum, replaced(missing, 0.0, x), axes, keep_dim)
    return ops.elementwise_div(total, reduced(ops.reduce_sum, present, axes, keep_dim))


def _ranked(
    x: Tensor, axes: int | Sequence[int], q: Tensor, interpolation: str, skip_nan: bool, keepdim: bool
) -> Tensor:
    """The quantiles `q` of `x`, along a new last axis."""
    axes = sorted(axis % x.ndim for axis in ([axes] if isinstance(axes, int) else axes or range(x.ndim)))
    others = [axis for axis in range(x.ndim) if axis not in axes]
    rows = ops.flatten_contiguous_range(
        ops.transpose2(x, axis=others + axes), start_axis=len(others), stop_axis=-1
    )
    missing, last = ops.isnan_v2(rows), [len(others)]
    values = ops.argsort(replaced(missing, math.inf, rows), axis=-1)[0]
    count = reduced(ops.reduce_sum, ops.cast(ops.logical_not(missing), out_dtype=VarType.FP64), last, True)
    q = ops.cast(ops.reshape2(q, shape=[-1]), out_dtype=VarType.FP64)
    rank = ops.elementwise_mul(ops.relu(ops.scale(count, bias=-1.0)), q)
    below, above = (
        ops.take_along_axis(values, ops.cast(rounded(rank), out_dtype=VarType.INT64), Axis=last[0])
        for rounded in (ops.floor, ops.ceil)
    )
    weight = ops.cast(ops.elementwise_sub(rank, ops.floor(rank)), out_dtype=x.dtype)
    if interpolation in ("lower", "higher"):
        out = below if interpolation == "lower" else above
    else:
        gap = ops.elementwise_sub(above, below)
        step = ops.scale(gap, scale=0.5) if interpolation == "midpoint" else ops.elementwise_mul(gap, weight)
        out = ops.where(ops.equal(weight, number(0, weight)), below, ops.elementwise_add(below, step))
    spoiled = ops.cast(
        reduced(ops.reduce_all if skip_nan else ops.reduce_any, missing, last, True), out_dtype=x.dtype
    )
    out = ops.elementwise_add(out, replaced(ops.cast(spoiled, out_dtype=VarType.BOOL), math.nan, spoiled))
    return unsqueezed(out, *axes) if keepdim else out


@lowers("quantile")
def _quantile(
    x: Tensor, q: Tensor, *, axis: Any, keepdim: bool, interpolation: str, skip_nan: bool
) -> Results:
    if interpolation == "nearest" or not x.ndim or -1 in q.shape:
        return None
    out = _ranked(x, axis, q, interpolation, skip_nan, keepdim)
    if math.prod(q.shape) == 1:
        return ops.squeeze2(out, axes=[out.ndim - 1])
    return ops.transpose2(out, axis=[out.ndim - 1, *range(out.ndim - 1)])


@lowers("median")
def _median(x: Tensor, *, axis: Any, keepdim: bool, mode: str) -> Results:
    if mode != "avg" or not x.ndim or TO_TORCH[x.dtype] not in FLOAT:
        return None
    out = _ranked(x, axis, constant([0.5], VarType.FP32), "midpoint", False, keepdim)
    return (ops.squeeze2(out, axes=[out.ndim - 1]),)


def _scatter_matrix(x: Tensor, rowvar: bool) -> tuple[Tensor, Tensor]:
    """The sums of products of deviations, and the number of observations."""
    x = unsqueezed(x, 0) if x.ndim == 1 else x if rowvar else ops.transpose2(x, axis=[1, 0])
    centered = ops.elementwise_sub(x, reduced(ops.reduce_mean, x, [1], True))
    return ops.matmul_v2(centered, centered, trans_y=True), count_of(sliced(x, 0, 0, 1))


@lowers("cov")
def _cov(x: Tensor, fweights: Tensor | None, aweights: Tensor | None, *, rowvar: bool, ddof: int) -> Results:
    if fweights is not None or aweights is not None or TO_TORCH[x.dtype] not in FLOAT:
        return None
    products, count = _scatter_matrix(x, rowvar)
    return ops.squeeze2(ops.elementwise_div(products, ops.relu(ops.scale(count, bias=-float(ddof)))))


@lowers("corrcoef")
def _corrcoef(x: Tensor, *, rowvar: bool) -> Results:
    if TO_TORCH[x.dtype] not in FLOAT:
        return None
    products = _scatter_matrix(x, rowvar)[0]
    spread = ops.sqrt(ops.diag_v2(products))
    ratios = ops.elementwise_div(ops.elementwise_div(products, spread), unsqueezed(spread, 1))
    return ops.squeeze2(ops.clip(ratios, min=-1.0, max=1.0))
