"""Ops that repeat a tensor's elements, or move them along an axis."""

from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_axis
from .._core.dtype import BOOL, NUMBER
from .._core.op_table import UNKNOWN, Meta, op
from .joining import with_size
from .reshaping import element_count
from .shape_rules import broadcast_shapes, like_first, sizes

_REPEATABLE = NUMBER | BOOL


def _expanded(x: Tensor, shape: Sequence[int]) -> Tensor:
    """A copy, since the elements of a broadcast view can't be written one by one."""
    return x.expand(shape).clone(memory_format=torch.contiguous_format)


def _expand_rule(x: Meta, *, shape: Sequence[int]) -> Meta:
    if len(shape) < len(x.shape):
        raise ValueError(f"The shape {list(shape)} has fewer dimensions than the input.")
    old = (1,) * (len(shape) - len(x.shape)) + x.shape
    new = tuple(m if n == -1 else -1 if n is UNKNOWN else n for m, n in zip(old, shape))
    if any(m not in (1, -1) and n not in (m, -1) for m, n in zip(old, new)):
        raise ValueError(f"Only an axis of size 1 can be expanded, so {list(shape)} doesn't fit.")
    return Meta(new, x.dtype, x.lod_level if new[:1] == x.shape[:1] else 0)


@op(
    "expand_v2",
    "X -> Out",
    dtypes=_REPEATABLE,
    attr_slots={"shape": "Shape expand_shapes_tensor*"},
    infer=_expand_rule,
)
def expand(x: Tensor, *, shape: Sequence[int] = ()) -> Tensor:
    return _expanded(x, shape)


def _expand_as_rule(x: Meta, y: Meta | None, *, target_shape: Sequence[int]) -> Meta:
    return Meta(tuple(target_shape) if y is None else y.shape, x.dtype)


@op("expand_as_v2", "X Y? -> Out", dtypes=_REPEATABLE, infer=_expand_as_rule, no_grad="Y")
def expand_as(x: Tensor, y: Tensor | None, *, target_shape: Sequence[int] = ()) -> Tensor:
    return _expanded(x, target_shape if y is None else y.shape)


def _broadcast_rule(xs: Sequence[Meta]) -> list[Meta]:
    shape = reduce(broadcast_shapes, (x.shape for x in xs))
    return [Meta(shape, x.dtype) for x in xs]


@op("broadcast_tensors", "X* -> Out*", dtypes=_REPEATABLE, infer=_broadcast_rule)
def broadcast_tensors(xs: Sequence[Tensor]) -> Any:
    return [_expanded(x, x.shape) for x in torch.broadcast_tensors(*xs)]


def _tile_rule(x: Meta, *, repeat_times: Sequence[int]) -> Meta:
    pairs = zip_longest(reversed(x.shape), reversed(sizes(repeat_times)), fillvalue=1)
    shape = tuple(map(element_count, pairs))[::-1]
    return Meta(shape, x.dtype, x.lod_level if shape[:1] == x.shape[:1] else 0)


@op(
    "tile",
    "X -> Out",
    dtypes=_REPEATABLE,
    attr_slots={"repeat_times": "RepeatTimes repeat_times_tensor*"},
    infer=_tile_rule,
)
def tile(x: Tensor, *, repeat_times: Sequence[int] = ()) -> Tensor:
    if len(repeat_times) == x.ndim and list(repeat_times).count(1) == x.ndim - 1:
        times = max(repeat_times)
        if type(times) is int and 1 < times <= 16:  # torch's `tile` makes several views for each axis.
            return torch.cat([x] * times, repeat_times.index(times))
    return x.tile(repeat_times)


@op(
    "expand",
    "X -> Out",
    dtypes=_REPEATABLE,
    attr_slots={"expand_times": "ExpandTimes expand_times_tensor*"},
    infer=lambda x, *, expand_times: _tile_rule(x, repeat_times=expand_times),
)
def tile_each_axis(x: Tensor, *, expand_times: Sequence[int] = ()) -> Tensor:
    if len(expand_times) != x.ndim:
        raise ValueError(f"expand_times needs {x.ndim} numbers, not {list(expand_times)}.")
    return x.repeat(expand_times)


@op(
    "expand_as",
    "X target_tensor -> Out",
    dtypes=_REPEATABLE,
    infer=lambda x, target: Meta(target.shape, x.dtype),
    no_grad="target_tensor",
)
def tile_as(x: Tensor, target: Tensor) -> Tensor:
    if x.ndim != target.ndim or any(n % m for m, n in zip(x.shape, target.shape)):
        raise ValueError(f"The shape {list(target.shape)} is not a multiple of {list(x.shape)}.")
    return x.repeat([n // m for m, n in zip(x.shape, target.shape)])


def _interleave_rule(x: Meta, repeats: Meta | None, *, Repeats: int, dim: int) -> Meta:
    axis = check_axis(dim, len(x.shape))
    size = -1 if repeats else element_count([*x.shape[axis : axis + 1], Repeats])
    return Meta(with_size(x.shape, axis, size), x.dtype)


@op(
    "repeat_interleave",
    "X RepeatsTensor? -> Out",
    dtypes=_REPEATABLE,
    infer=_interleave_rule,
    kernels="repeat_interleave_with_tensor_index",
    spellings="repeats=RepeatsTensor axis=dim",
    ignores="output_size",
)
def repeat_interleave(x: Tensor, repeats: Tensor | None, *, Repeats: int = 0, dim: int = 0) -> Tensor:
    return torch.atleast_1d(x).repeat_interleave(Repeats if repeats is None else repeats, dim)


@op("flip reverse", "X -> Out", dtypes=_REPEATABLE | {torch.uint8}, infer=like_first)
def flip(x: Tensor, *, axis: Sequence[int] = ()) -> Any:
    if isinstance(x, list):
        return x[::-1]
    return x.flip(tuple({check_axis(a, x.ndim) for a in axis}))


@op("roll", "X -> Out", dtypes=_REPEATABLE, attr_slots={"shifts": "ShiftsTensor"}, infer=like_first)
def roll(x: Tensor, *, shifts: Sequence[int] = (), axis: Sequence[int] = ()) -> Tensor:
    return x.roll(shifts, tuple(axis))
