"""Ops that combine all the steps of each sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.checks import check_choice
from ..._core.dtype import FLOAT, FLOAT32_64
from ..._core.lod import carry_lod, lod_of, with_lod
from ..._core.op_table import Meta, gradient, op
from ..native import Kernel, array_of, suits_native
from ..peeking import wants_gradient
from .loops import first_greatest, softmax, softmax_backward
from .segments import Segments, added_rows, segments

_SUMS = ("AVERAGE", "SUM", "SQRT")


def _pool_rule(x: Meta, **_: Any) -> tuple[Meta, Meta]:
    shape = (-1, *x.shape[1:])
    return Meta(shape, x.dtype, max(x.lod_level - 1, 0)), Meta(shape, torch.int32)


def _per_row(values: Tensor, like: Tensor) -> Tensor:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def _scaled(sums: Tensor, lengths: Tensor, pooltype: str) -> Tensor:
    if pooltype == "SUM":
        return sums
    count = _per_row(lengths.clamp(min=1).to(sums.dtype), sums)
    return sums / (count.sqrt() if pooltype == "SQRT" else count)


def _rows_of_maxima(x: Tensor, parts: Segments) -> Tensor:
    shape = (parts.lengths.shape[0], *x.shape[1:])
    if suits_native(x) and x.dtype in FLOAT32_64:
        values = array_of(x).reshape(len(x), -1)
        found = np.zeros((shape[0], values.shape[1]), np.int64)
        first_greatest(values, parts.starts.numpy(), parts.lengths.numpy(), found.astype(values.dtype), found)
        return torch.from_numpy(found.reshape(shape))
    index, x = _per_row(parts.owners, x).expand_as(x), x.detach()
    best = x.new_zeros(shape).scatter_reduce(0, index, x, "amax", include_self=False)
    rows = _per_row(torch.arange(len(x), device=x.device), x).masked_fill(x < best[parts.owners], len(x))
    return rows.new_zeros(shape).scatter_reduce(0, index, rows, "amin", include_self=False)


def _end_rows(x: Tensor, parts: Segments, pooltype: str) -> Tensor:
    rows = parts.starts if pooltype == "FIRST" else parts.starts + parts.lengths - 1
    return rows if parts.are_filled else rows.clamp(0, x.shape[0] - 1)


def _filled(pooled: Tensor, parts: Segments, value: float) -> Tensor:
    """`value` for each empty sequence."""
    return pooled if parts.are_filled else pooled.masked_fill(_per_row(parts.lengths == 0, pooled), value)


@op("sequence_pool", "X -> Out MaxIndex?", dtypes=FLOAT, infer=_pool_rule, own_lod=True)
def sequence_pool(
    x: Tensor, *, pooltype: str = "AVERAGE", pad_value: float = 0.0
) -> tuple[Tensor, Tensor | None]:
    """An empty sequence gives `pad_value`. At a tie for MAX, the first row takes the gradient."""
    check_choice(pooltype, "pooltype", ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"))
    parts, winners = segments(x), None
    if x.shape[0] == 0 or pooltype in _SUMS:
        sums = x.new_zeros(parts.lengths.shape[0], *x.shape[1:]).index_add_(0, parts.owners, x)
        out = _scaled(sums, parts.lengths, pooltype)
    elif pooltype == "MAX":
        rows = _rows_of_maxima(x, parts)
        out, winners = x.gather(0, rows), _filled(rows, parts, -1).int()
    else:
        out = x.index_select(0, _end_rows(x, parts, pooltype))
    out = _filled(out, parts, pad_value)
    return with_lod(out, lod_of(x)[:-1]) if len(lod_of(x)) > 1 else out, winners


@gradient("sequence_pool", "X Out@GRAD")
def sequence_pool_grad(
    needs: Sequence[bool], x: Tensor, grad: Tensor, *, pooltype: str = "AVERAGE", **_: Any
) -> Any:
    parts = segments(x)
    if x.shape[0] == 0 or pooltype in _SUMS:
        return [
            carry_lod(x, _scaled(grad, parts.lengths, pooltype).contiguous().index_select(0, parts.owners))
        ]
    grad = _filled(grad, parts, 0)
    if pooltype == "MAX":
        return [carry_lod(x, x.new_zeros(x.shape).scatter_add_(0, _rows_of_maxima(x, parts), grad))]
    return [added_rows(grad, _end_rows(x, parts, pooltype), x)]


def _by_kernel(kernel: Kernel, parts: Segments, *columns: Tensor) -> Tensor:
    out = np.empty(columns[0].shape, np.float32)
    kernel(*[array_of(x).ravel() for x in columns], parts.starts.numpy(), parts.lengths.numpy(), out.ravel())
    return torch.from_numpy(out)


@op("sequence_softmax", "X -> Out", dtypes=FLOAT, ignores="data_format", infer=lambda x: x)
def sequence_softmax(x: Tensor) -> Tensor:
    if x.numel() != len(x):
        raise ValueError(f"Each step must be one number, but X has shape {list(x.shape)}.")
    parts = segments(x)
    if suits_native(x) and x.dtype is torch.float32 and x.numel() and not wants_gradient(x):
        return carry_lod(x, _by_kernel(softmax, parts, x))
    values, zeros, owners = x.reshape(-1), x.new_zeros(parts.lengths.shape[0]), parts.owners
    most = zeros.scatter_reduce(0, owners, values.detach(), "amax", include_self=False)
    powers = (values - most.index_select(0, owners)).exp()
    return carry_lod(
        x, (powers / zeros.index_add(0, owners, powers).index_select(0, owners)).reshape(x.shape)
    )


@gradient("sequence_softmax", "Out Out@GRAD")
def sequence_softmax_grad(needs: Sequence[bool], out: Tensor, grad: Tensor) -> Any:
    parts = segments(out)
    if suits_native(out, grad) and out.dtype is grad.dtype is torch.float32 and not wants_gradient(out, grad):
        return [carry_lod(out, _by_kernel(softmax_backward, parts, out, grad.reshape(out.shape)))]
    weighed = (grad * out).reshape(-1)
    sums = out.new_zeros(parts.lengths.shape[0]).index_add_(0, parts.owners, weighed)
    return [carry_lod(out, out * (grad - sums.index_select(0, parts.owners).view(out.shape)))]
