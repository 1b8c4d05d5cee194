"""Reading and writing a rectangular part of a tensor, or a diagonal."""

from collections.abc import Sequence
from typing import Any

from .._core.aliases import root_of
from .._core.checks import check_axis, check_type
from .._core.errors import OpError
from .._core.reversed_views import keep_in_step
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._arguments import integers, tensor_like, view_by_level
from ._index_ops import near_end, slice_end
from ._methods import inplace, method

__all__ = [
    "crop",
    "diagonal",
    "diagonal_scatter",
    "fill_diagonal_tensor",
    "fill_diagonal_tensor_",
    "narrow",
    "select_scatter",
    "slice",
    "slice_scatter",
    "strided_slice",
]


def _bounds(x: Tensor, axes: Sequence[int], **bounds: Any) -> dict[str, Any]:
    check_type(x, "input", Tensor)
    check_type(axes, "axes", (list, tuple))
    if not axes:
        raise ValueError("axes must not be empty.")
    axes = [max(axis + x.ndim, 0) if axis < 0 else min(axis, x.ndim - 1) for axis in axes]
    lists = {
        name: given if isinstance(given, Tensor) else integers(given, name) for name, given in bounds.items()
    }
    return {"axes": axes, **lists}


@method
def slice(input: Tensor, axes: Sequence[int], starts: Any, ends: Any) -> Tensor:
    return view_by_level(ops.slice(input, **_bounds(input, axes, starts=starts, ends=ends)))


@method
def strided_slice(
    x: Tensor, axes: Sequence[int], starts: Any, ends: Any, strides: Any, name: str | None = None
) -> Tensor:
    bounds = _bounds(x, axes, starts=starts, ends=ends, strides=strides)
    backwards = []
    if isinstance(ends, list | tuple) and isinstance(strides, list | tuple) and len(ends) == len(strides):
        sizes = [x.shape[axis] for axis in bounds["axes"]]
        if len(sizes) == len(ends):
            bounds["ends"] = list(map(slice_end, map(near_end, ends, strides, sizes), strides))
        backwards = [axis for axis, step in zip(bounds["axes"], strides) if type(step) is int and step < 0]
    out = ops.strided_slice(x, **bounds)
    if backwards and state.level.strided_views and not state.static:
        keep_in_step(out, root_of(out._t), x, backwards)
    return view_by_level(out)


@method
def narrow(input: Tensor, dim: int, start: Any, length: int) -> Tensor:
    dim = check_axis(dim, input.ndim, "dim")
    size = input.shape[dim]
    if not isinstance(start, Tensor) or not start._is_variable:
        start = int(start) + (size if start < 0 else 0)
        if length < 0 or (size >= 0 and not 0 <= start <= size - length):
            raise ValueError(f"{length} elements from {start} don't fit an axis of size {size}.")
    return slice(input, [dim], [start], [start + length])


def crop(x: Tensor, shape: Any = None, offsets: Any = None, name: str | None = None) -> Tensor:
    """The part of `x` of size `shape` that starts at `offsets`. A size of -1 reaches to the end."""
    check_type(x, "x", Tensor)
    shape = [-1] * x.ndim if shape is None else integers(shape, "shape")
    offsets = [0] * x.ndim if offsets is None else integers(offsets, "offsets")
    for label, numbers, least in (("shape", shape, -1), ("offsets", offsets, 0)):
        for number in () if isinstance(numbers, Tensor) else numbers:
            check_type(number, f"Each item of {label}", (int, Tensor))
            if isinstance(number, int) and (number < least or (label == "shape" and number == 0)):
                raise ValueError(f"{label} can't hold {number}.")
    return ops.crop_tensor(x, shape=shape, offsets=offsets)


@method
def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: Sequence[int],
    starts: Any,
    ends: Any,
    strides: Any,
    name: str | None = None,
) -> Tensor:
    """A copy of `x` with `value` in a strided slice."""
    return ops.set_value(
        x, tensor_like(value, x), **_bounds(x, axes, starts=starts, ends=ends, steps=strides)
    )


@method
def select_scatter(x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None) -> Tensor:
    """A copy of `x` with `values` at one index of an axis."""
    axis = check_axis(axis, x.ndim)
    if tuple(values.shape) != (*x.shape[:axis], *x.shape[axis + 1 :]):
        raise OpError(f"values must have x's shape without axis {axis}, not {list(values.shape)}.")
    where = {"axes": [axis], "starts": [index], "ends": [index + 1], "steps": [1], "decrease_axes": [axis]}
    return ops.set_value(x, tensor_like(values, x), **where)


@method
def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    return view_by_level(ops.diagonal(x, offset=offset, axis1=axis1, axis2=axis2))


@method
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A copy of `x` with `y` on a diagonal."""
    return ops.fill_diagonal_tensor(x, y, offset=offset, dim1=axis1, dim2=axis2)


@method
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    return diagonal_scatter(x, y, offset, dim1, dim2)


def fill_diagonal(
    x: Tensor, value: float, offset: int = 0, wrap: bool = False, name: str | None = None
) -> Tensor:
    """`wrap` starts the diagonal again, further down a tall matrix."""
    return ops.fill_diagonal(x, value=value, offset=offset, wrap=wrap)


fill_diagonal_, fill_diagonal_tensor_ = inplace(fill_diagonal), inplace(fill_diagonal_tensor)
