"""Variances, medians and quantiles."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import COMPLEX, FLOAT, REAL
from .._core.op_table import Meta, op
from .ordering import stable_order
from .reduction import Axes, merged_last, reduced_axes, reduced_shape


def _variance_rule(x: Meta, *, axis: Axes, keepdim: bool, **_: Any) -> Meta:
    return Meta(reduced_shape(x.shape, axis, keepdim), x.dtype.to_real())


@op(
    "variance",
    "X -> Out",
    dtypes=FLOAT | COMPLEX,
    infer=_variance_rule,
    kernels={"variance": {"correction": 0}},
)
def variance(
    x: Tensor, *, axis: Axes = (), keepdim: bool = False, correction: float = 1, one_is_zero: bool = True
) -> Tensor:
    """With `one_is_zero`, the unbiased variance of a single value is 0, not NaN."""
    axes = reduced_axes(axis, x.ndim)
    if one_is_zero and math.prod(x.shape[a] for a in axes) == 1:
        correction = 0
    return torch.var(x, axes or None, correction=correction, keepdim=keepdim)


def _ranked(x: Tensor, axis: Axes, skip_nan: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The sorted values along one last axis, where they came from, and the rank of the largest that counts.

    NaNs sort last. Unless they are skipped, a row that has one holds only that.
    """
    rows = merged_last(x, reduced_axes(axis, x.ndim))
    if not rows.shape[-1]:
        raise ValueError("The input must not be empty.")
    order = stable_order(rows.detach())
    missing = rows.isnan().sum(-1, keepdim=True)
    if not skip_nan:
        order = torch.where(
            missing > 0, order.gather(-1, (rows.shape[-1] - missing).clamp(max=rows.shape[-1] - 1)), order
        )
    values = rows.gather(-1, order)
    if skip_nan and values.requires_grad:
        values = values.masked_fill(values.isnan(), math.nan)  # A skipped value gets no gradient.
    return values, order, (rows.shape[-1] - 1 - missing).clamp(min=0)


def _median_rule(x: Meta, *, axis: Axes, keepdim: bool, mode: str) -> tuple[Meta, Meta]:
    shape = reduced_shape(x.shape, axis, keepdim)
    return Meta(shape, x.dtype), Meta((*shape, 2) if mode == "avg" else shape, torch.int64)


def _median(name: str, skip_nan: bool) -> None:
    @op(name, "X -> Out MedianIndex", dtypes=REAL, infer=_median_rule, spellings="medians=MedianIndex")
    def entry(
        x: Tensor, *, axis: Axes = (), keepdim: bool = True, mode: str = "avg"
    ) -> tuple[Tensor, Tensor]:
        """Of two middle values, "avg" gives the mean and both indices, and "min" the lower."""
        values, order, last = _ranked(x, axis, skip_nan)
        shape = reduced_shape(x.shape, axis, keepdim)
        if mode == "min":
            return values.gather(-1, last // 2).reshape(shape), order.gather(-1, last // 2).reshape(shape)
        middle = torch.cat([last // 2, (last + 1) // 2], -1)
        pair = values.gather(-1, middle)
        out = (pair / 2).sum(-1) if x.is_floating_point() else pair.sum(-1).div(2, rounding_mode="trunc")
        return out.to(x.dtype).reshape(shape), order.gather(-1, middle).reshape(*shape, 2)


_median("median", skip_nan=False)
_median("nanmedian", skip_nan=True)


def _several(shape: Sequence[int]) -> tuple[int, ...]:
    """A single fraction adds no axis to the result."""
    return () if math.prod(shape) == 1 else tuple(shape)


def _quantile_rule(x: Meta, q: Meta, *, axis: Axes, keepdim: bool, **_: Any) -> Meta:
    return Meta(_several(q.shape) + reduced_shape(x.shape, axis, keepdim), x.dtype)


@op("quantile", "X Q -> Out", dtypes=FLOAT, no_grad="Q", infer=_quantile_rule)
def quantile(
    x: Tensor,
    q: Tensor,
    *,
    axis: Sequence[int] = (),
    keepdim: bool = False,
    interpolation: str = "linear",
    skip_nan: bool = False,
) -> Tensor:
    values, _, last = _ranked(x, list(axis), skip_nan)
    rank = q.detach().reshape(-1).double() * last
    if interpolation in ("lower", "higher", "nearest"):
        rank = {"lower": torch.floor, "higher": torch.ceil, "nearest": torch.round}[interpolation](rank)
        out = values.gather(-1, rank.long())
    else:
        below, above = values.gather(-1, rank.floor().long()), values.gather(-1, rank.ceil().long())
        weight = 0.5 if interpolation == "midpoint" else rank.frac().to(x.dtype)
        out = torch.where(rank.frac() == 0, below, below + weight * (above - below))
    return out.movedim(-1, 0).reshape([*_several(q.shape), *reduced_shape(x.shape, axis, keepdim)])
