"""Ops that read or write a rectangular part of a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import from_numpy
from .._core.checks import check_axis
from .._core.dtype import BOOL, FLOAT32_64, INT32_64, REAL
from .._core.op_table import UNKNOWN, Meta, op
from .shape_rules import like_first, sizes

_BOUNDS = {"starts": "StartsTensor StartsTensorList*", "ends": "EndsTensor EndsTensorList*"}
_ALL = slice(None)


def mirrored(part: slice, size: int) -> slice:
    """A slice with a negative step, as one of the reversed axis. torch has only positive steps."""
    start, stop, step = part.indices(size)
    return slice(size - 1 - start, size - 1 - stop, -step)


def _parts(
    shape: Sequence[int],
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    dropped: Sequence[int],
) -> dict[int, Any]:
    """A Python slice, or an integer if the axis is dropped, for each axis that is cut."""
    if not len(axes) == len(starts) == len(ends) == len(steps):
        raise ValueError("axes, starts, ends and strides must have the same length.")
    parts: dict[int, Any] = {}
    for axis, start, end, step in zip(axes, starts, ends, steps):
        through_first = step is not UNKNOWN and step < 0 and end == -1
        part = start if axis in dropped else slice(start, None if through_first else end, step)
        parts[check_axis(axis, len(shape))] = part
    return parts


def _key(x: Tensor, parts: dict[int, Any]) -> tuple[list[int], list[Any]]:
    """The axes to reverse first, and the index to apply then."""
    key = [parts.get(axis, _ALL) for axis in range(x.ndim)]
    backwards = [axis for axis, part in parts.items() if isinstance(part, slice) and part.step < 0]
    for axis in backwards:
        key[axis] = mirrored(key[axis], x.shape[axis])
    return backwards, key


def _slice_rule(
    x: Meta,
    *,
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    decrease_axis: Sequence[int],
    strides: Sequence[int] | None = None,
) -> Meta:
    if x.is_array:
        return x._replace(is_array=not decrease_axis)
    # A tensor of unknown length supplies a number for each axis.
    starts, ends, strides = (
        [UNKNOWN] * len(axes) if list(given) == [UNKNOWN] else given
        for given in (starts, ends, strides or [1] * len(axes))
    )
    parts = _parts(x.shape, axes, starts, ends, strides, decrease_axis)
    shape = []
    for axis, size in enumerate(x.shape):
        part = parts.get(axis, _ALL)
        if isinstance(part, slice):
            unknown = size < 0 or UNKNOWN in (part.start, part.stop, part.step)
            shape.append(-1 if unknown else len(range(size)[part]))
        elif part is not UNKNOWN and size >= 0 and not -size <= part < size:
            raise ValueError(f"The index {part} is out of range for axis {axis}, of size {size}.")
    return Meta(tuple(shape), x.dtype, 0 if 0 in parts else x.lod_level)


@op(
    "strided_slice",
    "Input -> Out",
    attr_slots={**_BOUNDS, "strides": "StridesTensor StridesTensorList*"},
    ignores="infer_flags",
    infer=_slice_rule,
    view=True,
)
def strided_slice(
    x: Tensor,
    *,
    axes: Sequence[int] = (),
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    strides: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
) -> Any:
    if isinstance(x, list):
        return x[_parts([len(x)], axes, starts, ends, strides, decrease_axis)[0]]
    backwards, key = _key(x, _parts(x.shape, axes, starts, ends, strides, decrease_axis))
    return (x.flip(backwards) if backwards else x)[tuple(key)]


@op(
    "slice",
    "Input -> Out",
    attr_slots=_BOUNDS,
    ignores="infer_flags",
    infer=_slice_rule,
    view=True,
    kernels={"slice_array": {"axes": [0]}},
)
def unit_slice(
    x: Tensor,
    *,
    axes: Sequence[int] = (),
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
) -> Any:
    steps = [1] * len(axes)
    return strided_slice(x, axes=axes, starts=starts, ends=ends, strides=steps, decrease_axis=decrease_axis)


@op(
    "set_value",
    "Input ValueTensor? -> Out",
    attr_slots={"starts": "StartsTensorList*", "ends": "EndsTensorList*", "steps": "StepsTensorList*"},
    ignores="dtype",
    infer=like_first,
    kernels="set_value_with_tensor",
    spellings="x=Input values=ValueTensor",
)
def set_value(
    x: Tensor,
    value: Tensor | None,
    *,
    axes: Sequence[int] = (),
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    steps: Sequence[int] = (),
    decrease_axes: Sequence[int] = (),
    none_axes: Sequence[int] = (),
    shape: Sequence[int] = (),
    values: Any = (),
    bool_values: Any = (),
    fp16_values: Any = (),
    fp32_values: Any = (),
    fp64_values: Any = (),
    int32_values: Any = (),
    int64_values: Any = (),
) -> Tensor:
    if value is None:
        lists = (values, bool_values, fp16_values, fp32_values, fp64_values, int32_values, int64_values)
        data = next((np.asarray(given) for given in lists if np.size(given)), np.zeros(0))
        value = from_numpy(data).reshape(shape)
    parts = _parts(x.shape, axes, starts, ends, steps or [1] * len(axes), decrease_axes)
    backwards, key = _key(x, parts)
    for axis in none_axes:
        key.insert(axis, None)
    out = x.flip(backwards) if backwards else x.clone()
    out[tuple(key)] = value.to(x.device, x.dtype)
    return out.flip(backwards) if backwards else out


def _cropped(x: Tensor, shape: Sequence[int], offsets: Sequence[int]) -> Tensor:
    offsets = offsets or [0] * x.ndim
    if not len(shape) == len(offsets) == x.ndim:
        raise ValueError(f"shape and offsets each need {x.ndim} numbers.")
    for axis, (size, offset) in enumerate(zip(shape, offsets)):
        x = x.narrow(axis, offset, x.shape[axis] - offset if size == -1 else size)
    return x.clone()


def _crop_rule(x: Meta, y: Meta | None = None, *, shape: Sequence[int], offsets: Sequence[int]) -> Meta:
    if y is not None:
        return Meta(y.shape, x.dtype)
    if len(shape) != len(x.shape):
        return Meta((-1,) * len(x.shape), x.dtype)
    starts = sizes(offsets) if len(offsets) == len(shape) else [-1 if offsets else 0] * len(shape)
    new = [m - i if n == -1 and min(m, i) >= 0 else n for m, n, i in zip(x.shape, shape, starts)]
    return Meta(sizes(new), x.dtype)


@op(
    "crop_tensor",
    "X -> Out",
    dtypes=FLOAT32_64 | INT32_64,
    attr_slots={"shape": "ShapeTensor* Shape", "offsets": "OffsetsTensor* Offsets"},
    infer=_crop_rule,
)
def crop(x: Tensor, *, shape: Sequence[int] = (), offsets: Sequence[int] = ()) -> Tensor:
    return _cropped(x, shape or [-1] * x.ndim, offsets)


@op(
    "crop",
    "X Y? -> Out",
    dtypes=REAL | BOOL,
    attr_slots={"offsets": "Offsets"},
    infer=_crop_rule,
    no_grad="Y",
)
def crop_like(
    x: Tensor, y: Tensor | None, *, shape: Sequence[int] = (), offsets: Sequence[int] = ()
) -> Tensor:
    return _cropped(x, shape if y is None else y.shape, offsets)


@op("diagonal", "Input -> Out", view=True)
def diagonal(x: Tensor, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return x.diagonal(offset, axis1, axis2)


@op("fill_diagonal", "X -> Out", infer=like_first)
def fill_diagonal(x: Tensor, *, value: float = 0.0, offset: int = 0, wrap: bool = False) -> Tensor:
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError("The input must be a matrix, or have the same size on every axis.")
    width = x.shape[1]
    step = sum(x.shape[axis + 1 :].numel() for axis in range(x.ndim))
    end = x.numel() if wrap or x.ndim > 2 else min(x.numel(), width * width)
    places = torch.arange(0, end, step, device=x.device)
    column = places % width + offset
    return x.flatten().index_fill(0, places[(column >= 0) & (column < width)] + offset, value).view(x.shape)


@op("fill_diagonal_tensor", "X Y -> Out", infer=like_first)
def fill_diagonal_tensor(x: Tensor, y: Tensor, *, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    target = x.diagonal(offset, dim1, dim2)
    if y.shape != target.shape and (target.ndim > 1 or y.shape != (1, *target.shape)):
        raise ValueError(f"y must have the diagonal's shape, {list(target.shape)}, not {list(y.shape)}.")
    return x.diagonal_scatter(y.reshape(target.shape).to(x.dtype), offset, dim1, dim2)


@op("fill_any", "X -> Out", infer=like_first)
def fill_any(x: Tensor, *, value: Any = None, value_float: float = 0.0, value_int: int = 0) -> Tensor:
    if value is None:
        value = value_float if x.is_floating_point() else value_int
    return x.clone().fill_(value)
