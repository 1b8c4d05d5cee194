"""Forms of everyday ops whose entries would fix a free size, or read a value."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._core.dtype import torch_dtype
from ..._ops import find_op
from .arrays import Array, sliced_array
from .forms import form, is_fixed, size_from

#: Paddle writes the largest int32 or int64 for "to the end".
_ENDLESS = 2**31 - 1


@form("fill_constant")
def fill_constant(*, shape: Sequence[int], value: float, str_value: str, dtype: int) -> Tensor:
    """The tracer knows the value of a small `torch.tensor`, so a list with such indices stays a list."""
    kind = torch_dtype(dtype)
    if (
        kind.is_floating_point
        or kind.is_complex
        or not is_fixed(value, *shape)
        or list(shape) not in ([], [1])
    ):
        return NotImplemented
    whole = int(str_value) if str_value.lstrip("-").isdigit() else int(float(str_value or value))
    return torch.tensor([whole] if shape else whole).to(kind)


@form("sum")
def add_n(xs: Sequence[Tensor]) -> Tensor:
    """The entry compares the shapes, to leave out an empty input."""
    if len(xs) == 1 or not all(isinstance(x, Tensor) for x in xs):
        return NotImplemented
    if all(is_fixed(*x.shape) for x in xs) or any(is_fixed(x.numel()) and not x.numel() for x in xs):
        return NotImplemented
    return reduce(find_op("elementwise_add").fn, xs)


@form("reshape2 reshape")
def reshape(x: Tensor, *, shape: Sequence[int]) -> Tensor:
    """A number that is read from a tensor may turn out to be -1 or 0."""
    unsure = [
        i for i, size in enumerate(shape) if not is_fixed(size) and not statically_known_true(size >= 0)
    ]
    if not unsure:
        return NotImplemented
    given, old = torch.tensor(list(shape)), torch.tensor([*x.shape, *[0] * len(shape)][: len(shape)])
    given = torch.where(given == 0, old, given)
    rest = torch.full((), x.numel()) // given.abs().prod().clamp(min=1)
    given = torch.where(given < 0, rest, given)
    sizes = [size_from(given[i]) if i in unsure else size for i, size in enumerate(shape)]
    return find_op("reshape2").fn(x, shape=sizes)


@form("roll")
def roll(x: Tensor, *, shifts: Sequence[int], axis: Sequence[int]) -> Tensor:
    """ONNX's exporter takes only fixed shifts."""
    if is_fixed(*shifts):
        return NotImplemented
    out = x if axis else x.flatten()
    for shift, along in zip(shifts, axis or [0], strict=True):
        size = out.shape[along]
        out = out.index_select(along, (torch.arange(size) - shift) % torch.full((), size))
    return out if axis else out.reshape(x.shape)


@form("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    """ONNX's exporter lacks torch's own."""
    x, mask = torch.broadcast_tensors(x, mask)
    return x.flatten()[mask.flatten()]


@form("linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2")
def interpolate(x: Tensor, **attrs: Any) -> Tensor:
    """To a size of 1, Paddle takes the first pixel and torch the middle. A size from a tensor may be 1."""
    if attrs["align_corners"] or attrs["align_mode"] or attrs["antialias"]:
        return NotImplemented
    first = 2 if attrs["data_layout"].startswith("NC") else 1
    for axis, count in enumerate(attrs["size_list"] or attrs["out_size"], first):
        if not is_fixed(count) and not statically_known_true(count > 1):
            kept = torch.where(torch.full((), count) == 1, 1, torch.full((), x.shape[axis]))
            x = x.index_select(axis, torch.arange(size_from(kept, 1)))
    return find_op("bilinear_interp_v2").fn(x, **attrs)


@form("range")
def range_(start: Tensor, end: Tensor, step: Tensor) -> Tensor:
    if is_fixed(*(x.item() for x in (start, end, step))):
        return NotImplemented
    count = ((end - start) / step).ceil() if start.is_floating_point() else -((start - end) // step)
    return torch.arange(size_from(count.clamp(min=0))).to(start.dtype) * step.reshape(()) + start.reshape(())


@form("linspace")
def linspace(start: Tensor, stop: Tensor, num: Tensor, *, dtype: int) -> Tensor:
    first, last = (x.to(torch_dtype(dtype)).double().reshape(()) for x in (start, stop))
    count = size_from(num)
    return (first + torch.arange(count) * ((last - first) / (num.reshape(()) - 1).clamp(min=1))).to(
        torch_dtype(dtype)
    )


def _bound(bound: int, size: int) -> int:
    """An index from 0 to `size`. A bound within 2 of either end is taken to fit, as torch takes it."""
    if not is_fixed(bound):
        return bound
    if abs(bound) >= _ENDLESS:
        return size if bound > 0 else 0
    if abs(bound) <= 2:
        return bound
    return torch.sym_min(bound, size) if bound > 0 else torch.sym_max(size + bound, 0)


def _cut(x: Tensor, axis: int, start: int, end: int, step: int) -> Tensor:
    size = x.shape[axis]
    if step > 0:
        return torch.ops.aten.slice(x, axis, _bound(start, size), _bound(end, size), step)
    through_first = is_fixed(end) and end == -1
    return _cut(x.flip(axis), axis, -1 - start, _ENDLESS if through_first else -1 - end, -step)


def _part(
    x: Tensor,
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    dropped: Sequence[int],
) -> Tensor:
    parts = sorted(zip(axes, starts, ends, steps or [1] * len(axes)), key=lambda part: -(part[0] % x.ndim))
    for axis, start, end, step in [(axis % x.ndim, *rest) for axis, *rest in parts]:
        is_dropped = axis in dropped or axis - x.ndim in dropped
        x = x.select(axis, start) if is_dropped else _cut(x, axis, start, end, step)
    return x


@form("slice strided_slice")
def slice_(
    x: Tensor | Array,
    *,
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    decrease_axis: Sequence[int],
    strides: Sequence[int] = (),
) -> Tensor | Array:
    if isinstance(x, Tensor):
        return _part(x, axes, starts, ends, strides, [axis % x.ndim for axis in decrease_axis])
    if (isinstance(x, list) and is_fixed(*starts, *ends)) or any(step != 1 for step in strides):
        return NotImplemented
    return sliced_array(x, starts[0], ends[0], bool(decrease_axis))


@form("set_value")
def set_value(
    x: Tensor,
    value: Tensor | None,
    *,
    axes: Sequence[int],
    starts: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    decrease_axes: Sequence[int],
    none_axes: Sequence[int],
    **given: object,
) -> Tensor:
    """The values go to the flat places that the same slice takes from a tensor of all places."""
    if is_fixed(*starts, *ends, *steps, *x.shape):
        return NotImplemented
    if value is None:
        shape: Sequence[int] = given["shape"]  # type: ignore[assignment]
        value = find_op("set_value").fn(x.new_zeros(shape), None, **given)
    dropped = [axis % x.ndim for axis in decrease_axes]
    places = _part(torch.arange(x.numel()).reshape(x.shape), axes, starts, ends, steps, dropped)
    for axis in none_axes:
        places = places.unsqueeze(axis - sum(other < axis for other in dropped))
    value = value.to(x.dtype).reshape(value.shape[max(value.ndim - places.ndim, 0) :])
    return x.flatten().scatter(0, places.flatten(), value.expand(places.shape).flatten()).reshape(x.shape)
