"""Ops that combine all the steps of each sequence."""

from typing import Any

import torch
from torch import Tensor

from ..._core.checks import check_choice
from ..._core.dtype import FLOAT
from ..._core.lod import carry_lod, lod_of, with_lod
from ..._core.op_table import Meta, op
from .segments import segments


def _pool_rule(x: Meta, **_: Any) -> tuple[Meta, Meta]:
    shape = (-1, *x.shape[1:])
    return Meta(shape, x.dtype, max(x.lod_level - 1, 0)), Meta(shape, torch.int32)


@op("sequence_pool", "X -> Out MaxIndex?", dtypes=FLOAT, infer=_pool_rule, own_lod=True)
def sequence_pool(
    x: Tensor, *, pooltype: str = "AVERAGE", pad_value: float = 0.0
) -> tuple[Tensor, Tensor | None]:
    """An empty sequence gives `pad_value`. At a tie for MAX, the first row takes the gradient."""
    check_choice(pooltype, "pooltype", ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"))
    starts, lengths, owners = segments(x)
    shape, column = (len(lengths), *x.shape[1:]), (-1, *[1] * (x.ndim - 1))
    is_empty, winners = (lengths == 0).reshape(column), None
    if len(x) == 0 or pooltype in ("AVERAGE", "SUM", "SQRT"):
        out = x.new_zeros(shape).index_add(0, owners, x)
        if pooltype != "SUM":
            count = lengths.clamp(min=1).to(x.dtype).reshape(column)
            out = out / (count.sqrt() if pooltype == "SQRT" else count)
    elif pooltype == "MAX":
        index, values = owners.reshape(column).expand_as(x), x.detach()
        best = values.new_zeros(shape).scatter_reduce(0, index, values, "amax", include_self=False)
        rows = (
            torch.arange(len(x), device=x.device).reshape(column).masked_fill(values < best[owners], len(x))
        )
        rows = rows.new_zeros(shape).scatter_reduce(0, index, rows, "amin", include_self=False)
        out, winners = x.gather(0, rows), rows.masked_fill(is_empty, -1).int()
    else:
        out = x[(starts if pooltype == "FIRST" else starts + lengths - 1).clamp(0, len(x) - 1)]
    return with_lod(out.masked_fill(is_empty, pad_value), lod_of(x)[:-1]), winners


@op("sequence_softmax", "X -> Out", dtypes=FLOAT, ignores="data_format", infer=lambda x: x)
def sequence_softmax(x: Tensor) -> Tensor:
    if x.numel() != len(x):
        raise ValueError(f"Each step must be one number, but X has shape {list(x.shape)}.")
    _, lengths, owners = segments(x)
    values, zeros = x.reshape(-1), x.new_zeros(len(lengths))
    powers = (
        values - zeros.scatter_reduce(0, owners, values.detach(), "amax", include_self=False)[owners]
    ).exp()
    return carry_lod(x, (powers / zeros.index_add(0, owners, powers)[owners]).reshape(x.shape))
