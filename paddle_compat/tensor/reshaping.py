"""The same elements under another shape, or with the axes in another order."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core.aliases import link
from .._core.checks import are_ints, check_axis, check_type
from .._core.dtype import VarType, as_dtype
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._arguments import INTEGER, integers, sizes_of, view_by_level
from ._keywords import with_out
from ._methods import inplace, method
from ._shortcuts import is_final
from ._torch_orders import sizes_one_by_one
from .conversion import to_tensor

__all__ = [
    "as_complex",
    "as_real",
    "as_strided",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "flatten",
    "flatten_",
    "moveaxis",
    "permute",
    "ravel",
    "reshape",
    "reshape_",
    "squeeze",
    "squeeze_",
    "swapaxes",
    "swapdims",
    "transpose",
    "transpose_",
    "unflatten",
    "unfold",
    "unsqueeze",
    "unsqueeze_",
    "view",
    "view_as",
    "view_as_complex",
    "view_as_real",
]


def _spread(first: Any, *rest: Any) -> Any:
    """Numbers that may be given in a list, or one by one."""
    return [first, *rest] if rest or isinstance(first, INTEGER) else first


def _plain_sizes(x: Tensor, shape: Any) -> Any:
    """The sizes for torch, or None if some aren't ints. An error of torch's would take 20 microseconds."""
    for size in shape:
        if type(size) is not int:
            return None
    return [size or x._t.shape[i] for i, size in enumerate(shape)] if 0 in shape else shape


@method
def reshape(x: Tensor, shape: Any, name: Any = None, *more: Any) -> Tensor:
    """One size may be -1, and a 0 copies `x`'s size at that position."""
    if not state.detour and type(shape) in (list, tuple):
        try:  # The dispatch point would cost as much again as the op.
            value = x._t.reshape(*sizes) if (sizes := _plain_sizes(x, shape)) else None
        except (RuntimeError, TypeError, AttributeError, IndexError):
            value = None
        if value is not None:
            is_right = value.numel() and (not value.requires_grad or torch.is_grad_enabled())
            if is_right and (not state.old_level or is_final(value, x._t)):
                out = object.__new__(Tensor)
                out._t = value
                return link(out, x)
    if state.level.sizes_as_in_torch:
        shape = sizes_one_by_one(shape, name, more)
    return ops.reshape2(x, shape=integers(shape, "shape"))


@method
def transpose(x: Tensor, perm: Sequence[int], name: Any = None) -> Tensor:
    if not state.detour and type(perm) in (list, tuple):
        try:  # As in `reshape`.
            value = x._t.permute(*perm) if are_ints(perm) else None
        except (RuntimeError, TypeError, AttributeError, IndexError):
            value = None
        if value is not None and (not value.requires_grad or torch.is_grad_enabled()):
            if not state.old_level or is_final(value, x._t):
                out = object.__new__(Tensor)
                out._t = value
                return link(out, x) if state.level.strided_views else view_by_level(link(out, x))
    if isinstance(perm, INTEGER) and isinstance(name, INTEGER) and state.level.sizes_as_in_torch:
        return swapaxes(x, int(perm), int(name))
    order = integers(perm, "perm")
    if not state.level.strided_views:
        return view_by_level(ops.transpose2(x, axis=order))
    if (not state.static or state.tracing) and len(order) < x.ndim:
        order = [*order, *range(len(order), x.ndim)]  # The axes that a short `perm` leaves out stay.
    return ops.transpose2(x, axis=order)


@method
def permute(input: Tensor, dims: Any, *more: int) -> Tensor:
    return transpose(input, _spread(dims, *more))


@method
def swapaxes(x: Tensor, axis0: int, axis1: int) -> Tensor:
    order = list(range(x.ndim))
    if order:
        a, b = check_axis(axis0, x.ndim), check_axis(axis1, x.ndim)
        order[a], order[b] = b, a
    return transpose(x, order)


@method
def swapdims(x: Tensor, dim0: int, dim1: int) -> Tensor:
    return swapaxes(x, dim0, dim1)


@method
def moveaxis(x: Tensor, source: Any, destination: Any, name: str | None = None) -> Tensor:
    sources, targets = ([*a] if isinstance(a, list | tuple) else [a] for a in (source, destination))
    assert len(sources) == len(targets), "source and destination must name as many axes as each other."
    for axis in sources + targets:
        assert isinstance(axis, INTEGER) and -x.ndim <= axis < x.ndim, f"There is no axis {axis!r}."
    moves = {target % x.ndim: axis % x.ndim for axis, target in zip(sources, targets)}
    if len(set(moves.values())) != len(sources):
        raise ValueError("source and destination must not name an axis twice.")
    others = (axis for axis in range(x.ndim) if axis not in moves.values())
    return transpose(x, [moves[i] if i in moves else next(others) for i in range(x.ndim)])


@method
@with_out
def squeeze(x: Tensor, axis: Any = None, name: str | None = None) -> Tensor:
    """Drop axes of size 1. A named axis of another size stays."""
    return ops.squeeze2(x, axes=() if axis is None else integers(axis, "axis", single=True))


@method
@with_out
def unsqueeze(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    return ops.unsqueeze2(x, axes=integers(axis, "axis", single=True))


@method
@with_out
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    check_type(x, "x", Tensor)
    if not (isinstance(start_axis, INTEGER) and isinstance(stop_axis, INTEGER)):
        raise ArgumentTypeError("start_axis and stop_axis must be ints.")
    start, stop = check_axis(start_axis, x.ndim, "start_axis"), check_axis(stop_axis, x.ndim, "stop_axis")
    return ops.flatten_contiguous_range(x, start_axis=start, stop_axis=stop)


@method
def ravel(input: Tensor) -> Tensor:
    return flatten(input)


@method
@with_out
def unflatten(x: Tensor, axis: int, shape: Any, name: str | None = None) -> Tensor:
    """Split one axis into several."""
    axis, old = check_axis(axis, x.ndim), sizes_of(x)
    return reshape(x, [*old[:axis], *integers(shape, "shape"), *old[axis + 1 :]])


def _at_least(inputs: Sequence[Any], new_axes: Sequence[Sequence[int]]) -> Any:
    """`new_axes[n]` are the axes to add to a tensor of n dimensions."""
    tensors = [x if isinstance(x, Tensor) else to_tensor(x) for x in inputs]
    out = [unsqueeze(x, new_axes[x.ndim]) if x.ndim < len(new_axes) else x for x in tensors]
    return out[0] if len(out) == 1 else out


@method
def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    return _at_least(inputs, [[0]])


@method
def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    return _at_least(inputs, [[0, 1], [0]])


@method
def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    return _at_least(inputs, [[0, 1, 2], [0, 2], [2]])


@method
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Read the pairs along the last axis as complex numbers."""
    return view_by_level(ops.as_complex(x))


@method
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    return view_by_level(ops.as_real(x))


@method
def view_as_complex(input: Tensor) -> Tensor:
    return ops.as_complex(input)


@method
def view_as_real(input: Tensor) -> Tensor:
    return ops.as_real(input)


@method
def as_strided(
    x: Tensor, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None
) -> Tensor:
    """A view of `x`'s memory. `stride` counts elements, and `offset` bytes."""
    return ops.as_strided(x, dims=shape, stride=stride, offset=offset)


@method
def view(x: Tensor, shape_or_dtype: Any, name: Any = None, *more: int) -> Tensor:
    if not isinstance(shape_or_dtype, VarType):
        shape_or_dtype = sizes_one_by_one(shape_or_dtype, name, more)
    if isinstance(shape_or_dtype, list | tuple):
        return ops.view_shape(x, dims=shape_or_dtype)
    return ops.view_dtype(x, dtype=as_dtype(shape_or_dtype))


@method
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    return ops.view_shape(x, dims=sizes_of(other))


@method
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """Windows of `size` elements along `axis`, on a new last axis."""
    return ops.tensor_unfold(x, axis=axis, size=size, step=step)


reshape_, transpose_, flatten_, squeeze_, unsqueeze_ = (
    inplace(function, view=True) for function in (reshape, transpose, flatten, squeeze, unsqueeze)
)
