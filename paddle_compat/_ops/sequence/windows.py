"""Ops that look at each step's neighbours within its sequence."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from ..._core.dtype import FLOAT, INT32_64
from ..._core.lod import LoD, carry_lod, lod_of, with_lod
from ..._core.op_table import Meta, op
from ..native import Array
from ..peeking import is_plain
from ..shape_rules import like_first
from .segments import segments


def _window_rows(x: Tensor, start: int, length: int, spare: int) -> Tensor:
    """The rows of each window, among those of `x` and then `spare` rows of padding."""
    parts = segments(x)
    steps = parts.steps()[:, None] + torch.arange(start, start + length, device=x.device)
    past = steps - parts.lengths[parts.owners, None]
    outside = (torch.where(steps < 0, steps, past) + max(-start, 0)).clamp(0, spare - 1)
    return torch.where((steps < 0) | (past >= 0), len(x) + outside, parts.starts[parts.owners, None] + steps)


@lru_cache(maxsize=8)
def _recent_rows(lod: LoD, rows: int, start: int, length: int, spare: int) -> Array:
    return _window_rows(with_lod(torch.empty(rows, 0, device="cpu"), lod), start, length, spare).numpy()


def _windows(x: Tensor, start: int, length: int, padding: Tensor) -> Tensor:
    """For each row, `length` rows from `start` on. Outside its sequence they come from `padding`.

    That is one row for all, or a row for each position before the sequence and then for each after it.
    """
    if is_plain(x):
        rows = torch.from_numpy(_recent_rows(lod_of(x), len(x), start, length, len(padding)))
    else:
        rows = _window_rows(x, start, length, len(padding))
    return torch.cat([x, padding]).index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _conv_rule(x: Meta, padding: Any, filter: Meta, **_: Any) -> Meta:
    return x._replace(shape=(x.shape[0], filter.shape[1]))


@op("sequence_conv", "X PaddingData? Filter -> Out", dtypes=FLOAT, infer=_conv_rule)
def sequence_conv(
    x: Tensor,
    padding: Tensor | None,
    filter: Tensor,
    *,
    contextLength: int,
    contextStart: int = 0,
    contextStride: int = 1,
    paddingTrainable: bool = False,
) -> Tensor:
    if contextStride != 1:
        raise ValueError(f"contextStride must be 1, not {contextStride}.")
    if not paddingTrainable or padding is None or not len(padding):
        padding = x.new_zeros(1, x.shape[1])
    return carry_lod(x, _windows(x, contextStart, contextLength, padding).flatten(1) @ filter)


def _enumerate_rule(x: Meta, *, win_size: int, **_: Any) -> Meta:
    return x._replace(shape=(x.shape[0], win_size))


@op("sequence_enumerate", "X -> Out", dtypes=INT32_64, infer=_enumerate_rule, differentiable=False)
def sequence_enumerate(x: Tensor, *, win_size: int, pad_value: int = 0) -> Tensor:
    return carry_lod(x, _windows(x, 0, win_size, x.new_full((1, *x.shape[1:]), pad_value)).flatten(1))


@op("row_conv", "X Filter -> Out", dtypes=FLOAT, infer=like_first)
def row_conv(x: Tensor, filter: Tensor) -> Tensor:
    """Each feature's weighted sum over the coming steps. Without LoD, X is `[batch, steps, features]`."""
    if lod_of(x):
        return carry_lod(x, (_windows(x, 0, len(filter), x.new_zeros(1, x.shape[1])) * filter).sum(1))
    return (torch.nn.functional.pad(x, (0, 0, 0, len(filter) - 1)).unfold(1, len(filter), 1) * filter.T).sum(
        -1
    )
