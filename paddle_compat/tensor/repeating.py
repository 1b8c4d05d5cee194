"""Repeating a tensor's elements, and moving them along an axis."""

from collections.abc import Sequence
from typing import Any

from .._core.checks import check_axis, check_type
from .._core.dtype import VarType
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.variable import is_variable
from .._ops import ops
from ._arguments import INTEGER, integer, integers
from ._keywords import with_out
from ._methods import method
from ._torch_orders import sizes_one_by_one
from .reshaping import flatten, swapaxes

__all__ = [
    "broadcast_tensors",
    "broadcast_to",
    "expand",
    "expand_as",
    "flip",
    "repeat_interleave",
    "reverse",
    "roll",
    "rot90",
    "tile",
]


def _repeatable(x: Tensor) -> Tensor:
    if is_variable(x) and x.is_data and x.dtype is VarType.BOOL and not x.stop_gradient:
        raise ValueError(f"The bool input {x.name!r} can't take a gradient. Set its stop_gradient to True.")
    return x


@method
def expand(x: Tensor, shape: Any, name: Any = None, *more: int) -> Tensor:
    """A copy broadcast to `shape`, where -1 keeps a size."""
    if state.level.sizes_as_in_torch:
        shape = sizes_one_by_one(shape, name, more)
    return ops.expand_v2(_repeatable(x), shape=integers(shape, "shape"))


@method
@with_out
def broadcast_to(x: Tensor, shape: Any, name: str | None = None) -> Tensor:
    return ops.expand_v2(_repeatable(x), shape=integers(shape, "shape"))


@method
@with_out
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    check_type(y, "y", Tensor)
    return ops.expand_as_v2(_repeatable(x), y, target_shape=y.shape)


@method
def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    check_type(input, "input", (list, tuple))
    if len({getattr(x, "dtype", None) for x in input}) != 1:
        raise ArgumentTypeError("input must hold at least one tensor, and all of one dtype.")
    for axis in range(1, max(x.ndim for x in input) + 1):
        if len({x.shape[-axis] for x in input if x.ndim >= axis} - {1, -1}) > 1:
            raise ArgumentTypeError(f"The shapes {[x.shape for x in input]} can't be broadcast together.")
    return ops.broadcast_tensors(input)


@method
@with_out
def tile(x: Tensor, repeat_times: Any, name: str | None = None) -> Tensor:
    if state.level.sizes_as_in_torch and isinstance(repeat_times, INTEGER):
        repeat_times = [repeat_times]
    return ops.tile(_repeatable(x), repeat_times=integers(repeat_times, "repeat_times"))


@method
def repeat(input: Tensor, repeats: Any, *more: int) -> Tensor:
    return tile(input, [repeats, *more] if isinstance(repeats, INTEGER) else repeats)


@method
@with_out
def repeat_interleave(
    x: Tensor,
    repeats: Any,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeat each element, in its place. Without `axis`, `x` is flattened first."""
    if axis is None:
        x, axis = flatten(x), 0
    if isinstance(repeats, Tensor):
        out = ops.repeat_interleave(x, repeats, dim=axis)
    else:
        out = ops.repeat_interleave(x, Repeats=repeats, dim=axis)
    if output_size is not None and out.shape[axis] not in (output_size, -1):
        raise ValueError(f"output_size is {output_size}, but the repeats add up to {out.shape[axis]}.")
    return out


@method
@with_out
def flip(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    axis = integers(axis, "axis", single=True)
    return ops.flip(x, axis=axis if isinstance(axis, Tensor) else [integer(a, "axis") for a in axis])


@method
def reverse(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    return flip(x, axis)


@method
@with_out
def roll(x: Tensor, shifts: Any, axis: Any = None, name: str | None = None) -> Tensor:
    axes = [] if axis is None else [check_axis(a, x.ndim) for a in integers(axis, "axis", single=True)]
    return ops.roll(x, shifts=integers(shifts, "shifts", single=True), axis=axes)


@method
def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = (0, 1), name: str | None = None) -> Tensor:
    """Turn by `k` right angles, from the first of `axes` towards the second."""
    check_type(x, "x", Tensor)
    plane = [check_axis(axis, x.ndim, "axes") for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(f"axes must be two different axes, not {list(axes)}.")
    if k % 2 == 0:
        return flip(x, plane) if k % 4 else x
    return swapaxes(flip(x, plane[k % 4 == 1]), *plane)
