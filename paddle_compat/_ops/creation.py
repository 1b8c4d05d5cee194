"""Ops that make tensors: ranges, fills, and diagonal and triangular matrices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.dtype import BOOL, INT, NUMBER, torch_dtype
from .._core.lod import lod_of
from .._core.op_table import UNKNOWN, Meta, op
from .._core.place import current_device
from .basic import fill_constant, filled, from_shape_attr
from .shape_rules import like_first, sizes

_ANY = NUMBER | INT | BOOL


def batch_shape(x: Tensor, shape: Sequence[int], input_dim_idx: int, output_dim_idx: int) -> list[int]:
    """`shape` with the batch size of `x`. The batch size of a LoD tensor is its number of sequences."""
    lod, result = lod_of(x), list(shape)
    result[output_dim_idx] = len(lod[-1]) - 1 if lod and input_dim_idx == 0 else x.shape[input_dim_idx]
    return result


def batch_shape_rule(
    x: Meta, *, shape: Sequence[int], input_dim_idx: int, output_dim_idx: int, dtype: int, **_: Any
) -> Meta:
    result = list(sizes(shape))
    result[output_dim_idx] = -1 if x.lod_level and input_dim_idx == 0 else x.shape[input_dim_idx]
    return Meta(tuple(result), torch_dtype(dtype))


@op(
    "fill_constant_batch_size_like",
    "Input -> Out",
    infer=batch_shape_rule,
    differentiable=False,
    passes_lod=True,
)
def fill_constant_batch_size_like(
    x: Tensor,
    *,
    shape: Sequence[int] = (),
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    dtype: int = 5,
    value: Any = 0.0,
    str_value: str = "",
) -> Tensor:
    shape = batch_shape(x, shape, input_dim_idx, output_dim_idx)
    out = fill_constant(shape=shape, value=value, str_value=str_value, dtype=dtype)
    return out if x.is_cpu else out.to(x.device)  # A GPU program may give a table that is on the host.


@op("fill_zeros_like fill_zeros_like2", "X -> Out", ignores="dtype", infer=like_first, differentiable=False)
def fill_zeros_like(x: Tensor) -> Tensor:
    return torch.zeros_like(x)


@op("fill", "-> Out", infer=from_shape_attr, differentiable=False)
def fill(*, value: Sequence[float] = (), shape: Sequence[int] = (), dtype: int = 5) -> Tensor:
    values = torch.tensor(value, dtype=torch.float64, device=current_device())
    return values.to(torch_dtype(dtype)).reshape(shape)


def overwritten(x: Tensor, values: Tensor) -> Tensor:
    """`values`, as a function of `x` with a gradient of zero."""
    return torch.where(x.new_ones((), dtype=torch.bool), values, x) if x.requires_grad else values


def _range_rule(start: Meta, *_: Meta) -> Meta:
    return Meta((-1,), start.dtype)


def range_length(start: float, end: float, step: float, dtype: torch.dtype) -> int:
    """The count is rounded as Paddle rounds it, in the range's own type."""
    number: Any = np.float32 if dtype is torch.float32 else float if dtype.is_floating_point else int
    start, end, step = number(start), number(end), number(step)
    if step == 0:
        raise ValueError("step must not be 0.")
    return max(0, int(-((start - end) // step)) if number is int else math.ceil((end - start) / step))


@op("range", "Start End Step -> Out", infer=_range_rule, differentiable=False, passes_lod=True)
def range_(start: Tensor, end: Tensor, step: Tensor) -> Tensor:
    first, stride = start.item(), step.item()
    count = range_length(first, end.item(), stride, start.dtype)
    if not start.is_floating_point():
        return torch.arange(first, first + count * stride, stride, dtype=start.dtype, device=start.device)
    return (torch.arange(count, dtype=torch.float64, device=start.device) * stride + first).to(start.dtype)


def _space_rule(*_: Meta, dtype: int) -> Meta:
    return Meta((-1,), torch_dtype(dtype))


def _evenly_spaced(start: Tensor, stop: Tensor, num: Tensor, dtype: torch.dtype) -> Tensor:
    count = int(num.item())
    if count < 0:
        raise ValueError(f"num must not be negative, but is {count}.")
    first, last = start.to(dtype).item(), stop.to(dtype).item()
    return torch.linspace(first, last, count, dtype=torch.float64, device=start.device)


@op("linspace", "Start Stop Num -> Out", infer=_space_rule, differentiable=False, passes_lod=True)
def linspace(start: Tensor, stop: Tensor, num: Tensor, *, dtype: int = 5) -> Tensor:
    return _evenly_spaced(start, stop, num, torch_dtype(dtype)).to(torch_dtype(dtype))


@op("logspace", "Start Stop Num Base -> Out", infer=_space_rule, differentiable=False, passes_lod=True)
def logspace(start: Tensor, stop: Tensor, num: Tensor, base: Tensor, *, dtype: int = 5) -> Tensor:
    target = torch_dtype(dtype)
    return torch.pow(base.to(target).item(), _evenly_spaced(start, stop, num, target)).to(target)


def _eye_rule(*, num_rows: int, num_columns: int, dtype: int) -> Meta:
    square = num_columns is not UNKNOWN and num_columns == -1
    return Meta(sizes([num_rows, num_rows if square else num_columns]), torch_dtype(dtype))


@op("eye", "-> Out", infer=_eye_rule, differentiable=False)
def eye(*, num_rows: int, num_columns: int = -1, dtype: int = 5) -> Tensor:
    columns = num_rows if num_columns == -1 else num_columns
    return torch.eye(int(num_rows), int(columns), dtype=torch_dtype(dtype), device=current_device())


@op("diag", "Diagonal -> Out", dtypes=NUMBER)
def diag(diagonal: Tensor) -> Tensor:
    return torch.diagflat(diagonal)


@op("diag_v2", "X -> Out", dtypes=NUMBER)
def diag_v2(x: Tensor, *, offset: int = 0, padding_value: float = 0.0) -> Tensor:
    if x.ndim > 2:
        raise ValueError(f"x must have at most 2 dimensions, not {x.ndim}.")
    out = torch.diag(x.reshape(1) if x.ndim == 0 else x, offset)
    if x.ndim == 2 or not padding_value:
        return out
    on_diagonal = torch.diag(x.new_ones(x.numel(), dtype=torch.bool), offset)
    return torch.where(on_diagonal, out, filled((), padding_value, x.dtype, x.device))


@op("diag_embed", "Input -> Out", dtypes=_ANY)
def diag_embed(x: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return torch.diag_embed(x, offset, dim1, dim2)


@op(
    "tril_triu",
    "X -> Out",
    dtypes=_ANY,
    infer=like_first,
    kernels={"tril": {"lower": True}, "triu": {"lower": False}},
)
def tril_triu(x: Tensor, *, diagonal: int = 0, lower: bool = False) -> Tensor:
    return torch.tril(x, diagonal) if lower else torch.triu(x, diagonal)


@op("tril_indices", "-> out", differentiable=False)
def tril_indices(*, rows: int = 0, cols: int = 0, offset: int = 0, dtype: int = 3) -> Tensor:
    return torch.tril_indices(rows, cols, offset, dtype=torch_dtype(dtype), device=current_device())


@op("triu_indices", "-> out", differentiable=False)
def triu_indices(*, row: int = 0, col: int = 0, offset: int = 0, dtype: int = 3) -> Tensor:
    return torch.triu_indices(row, col, offset, dtype=torch_dtype(dtype), device=current_device())


def _meshgrid_rule(xs: Sequence[Meta]) -> list[Meta]:
    shape = tuple(x.shape[0] if x.shape else 1 for x in xs)
    return [Meta(shape, x.dtype) for x in xs]


@op("meshgrid", "X* -> Out*", dtypes=NUMBER, infer=_meshgrid_rule, passes_lod=True)
def meshgrid(xs: Sequence[Tensor]) -> list[Tensor]:
    return [grid.clone(memory_format=torch.contiguous_format) for grid in torch.meshgrid(*xs, indexing="ij")]


@op("cartesian_prod", "X* -> Out", dtypes=NUMBER, passes_lod=True)
def cartesian_prod(xs: Sequence[Tensor]) -> Tensor:
    return torch.cartesian_prod(*xs).clone()


def _combinations_rule(x: Meta, *, r: int, with_replacement: bool) -> Meta:
    (n,) = x.shape
    if r == 0:
        return Meta((0,), x.dtype)
    return Meta((-1 if n == -1 else math.comb(n + (r - 1) * with_replacement, r), r), x.dtype)


@op("combinations", "X -> Out", dtypes=NUMBER, infer=_combinations_rule, passes_lod=True)
def combinations(x: Tensor, *, r: int = 2, with_replacement: bool = False) -> Tensor:
    return torch.combinations(x, r, with_replacement)


@op("vander", "X -> Out", dtypes=NUMBER)
def vander(x: Tensor, *, n: int = -1, increasing: bool = False) -> Tensor:
    count = len(x) if n == -1 else n
    factors = torch.cat([x.new_ones(len(x), 1), x[:, None].expand(-1, max(count - 1, 0))], 1)
    powers = factors.cumprod(1, dtype=x.dtype)[:, :count]
    return powers if increasing else powers.flip(1)
