"""An index key as Paddle's ops: `slice` or `set_value` for the rectangular part, then a gather or a put."""

from typing import Any, NamedTuple, cast

import numpy as np

from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.traced_views import note_alias
from .._graph.variable import Variable
from .._ops import ops
from ._arguments import tensor_like
from .array import with_item

_FAR = 2**31 - 1


class BadIndex(IndexError, ValueError):
    """A key doesn't fit the tensor. Paddle raises either base class for this."""


class Position(NamedTuple):
    """A one-element tensor that stands for an integer, and so drops its axis."""

    tensor: Tensor


def axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis or isinstance(item, bool):
        return 0
    return item.ndim if isinstance(item, Tensor) and item.dtype is VarType.BOOL else 1


def slice_end(end: Any, step: Any) -> Any:
    """A slice's end as the ops take it. With a negative step they read -1 as "through element 0"."""
    numbers = not (isinstance(end, Tensor) or isinstance(step, Tensor))
    return (
        _FAR if numbers and end == -1 and step < 0 and not state.level.minus_one_ends_reverse_slice else end
    )


def near_end(end: Any, step: Any, size: int) -> Any:
    """The end to read up to. In Paddle 2, one that lies before the axis's start stands for element 0."""
    numbers = type(end) is int and type(step) is int
    return 0 if numbers and state.level.far_end_leaves_out_first and step < 0 < size < -end else end


def spelled_out(items: list[Any], ndim: int) -> list[Any]:
    """The key, with whole slices in place of its Ellipsis."""
    spare = ndim - sum(map(axes_taken, items))
    dots = [i for i, item in enumerate(items) if item is Ellipsis]
    if spare < 0:
        raise BadIndex(f"Too many indices for a tensor of {ndim} dimensions.")
    if len(dots) > 1:
        raise BadIndex("An index can have only one Ellipsis.")
    return [*items[: dots[0]], *[slice(None)] * spare, *items[dots[0] + 1 :]] if dots else items


class _Plan:
    """A key as a rectangular cut, new axes, and then index tensors for some axes of that result."""

    def __init__(self, x: Tensor, items: list[Any]) -> None:
        self.axes: list[int] = []
        self.starts: list[Any] = []
        self.ends: list[Any] = []
        self.steps: list[Any] = []
        self.dropped: list[int] = []
        #: Where the new axes are in the key, and in the result.
        self.new_in_key: list[int] = []
        self.new_axes: list[int] = []
        self.indices: dict[int, Tensor] = {}
        axis = 0
        for item in items if x.type is VarType.LOD_TENSOR_ARRAY else spelled_out(items, x.ndim):
            self._add(x, item, axis)
            axis += axes_taken(item)

    def _add(self, x: Tensor, item: Any, axis: int) -> None:
        place = axis - len(self.dropped) + len(self.new_axes)
        if isinstance(item, Tensor) and item.ndim == 0 and item.dtype is not VarType.BOOL:
            item = Position(item)
        if axes_taken(item) == 0:
            self.new_in_key.append(axis + len(self.new_axes))
            self.new_axes.append(place)
            if item is not None:  # A bool keeps the new axis's one element, or none.
                flag = item if isinstance(item, Tensor) else ops.fill_constant(value=item, dtype=VarType.BOOL)
                self._add_mask(ops.reshape2(flag, shape=[1]), place)
        elif isinstance(item, slice):
            self._add_slice(item, axis)
        elif isinstance(item, Position):
            self._cut(axis, item.tensor, item.tensor + 1, 1)
            self.dropped.append(axis)
        elif isinstance(item, int):
            size = -1 if x.type is VarType.LOD_TENSOR_ARRAY else x.shape[axis]
            if size >= 0 and not -size <= item < size:
                raise IndexError(f"The index {item} is out of range for axis {axis}, of size {size}.")
            self._cut(axis, item, _FAR if item == -1 else item + 1, 1)
            self.dropped.append(axis)
        elif item.dtype is VarType.BOOL:
            if any(m != n and -1 not in (m, n) for m, n in zip(item.shape, x.shape[axis:])):
                raise BadIndex(f"A mask of shape {list(item.shape)} doesn't fit the shape {list(x.shape)}.")
            self._add_mask(item, place)
        else:
            self.indices[place] = item if item.dtype is VarType.INT64 else item.astype("int64")

    def _add_slice(self, part: slice, axis: int) -> None:
        start, end, step = part.start, part.stop, 1 if part.step is None else part.step
        if start is None and end is None and part.step is None:
            return
        if isinstance(step, Tensor):
            forwards = (step > 0).astype("int32") * 2 - 1 if start is None or end is None else 1
        elif step == 0:
            raise ValueError("A slice's step can't be 0.")
        else:
            forwards = 1 if step > 0 else -1
        if start is None:
            start = (forwards - 1) // 2  # The first element, or the last.
        if end is None:
            end = (forwards + 1) // 2 * _FAR + (forwards - 1) // 2  # To the ops, -1 lies before element 0.
        else:
            end = slice_end(end, step)
        self._cut(axis, start, end, step)

    def _add_mask(self, mask: Tensor, place: int) -> None:
        columns = ops.unstack(ops.where_index(mask), axis=1, num=mask.ndim)
        self.indices.update(enumerate(columns, place))

    def _cut(self, axis: int, *bounds: Any) -> None:
        self.axes.append(axis)
        for numbers, number in zip((self.starts, self.ends, self.steps), bounds):
            numbers.append(number)

    def cut(self, x: Tensor) -> Tensor:
        bounds = {"axes": self.axes, "starts": self.starts, "ends": self.ends, "decrease_axis": self.dropped}
        out = x
        if any(isinstance(step, Tensor) or step != 1 for step in self.steps):
            out = ops.strided_slice(x, strides=self.steps, **bounds)
        elif self.axes:
            out = ops.slice(x, **bounds)
        if self.new_axes:
            # Before 2.5 a cut down to one element has kept an axis.
            whole = len(self.dropped) == x.ndim
            ones = [1] * len(self.new_axes)
            out = ops.reshape2(out, shape=ones) if whole else ops.unsqueeze2(out, axes=self.new_axes)
        return out

    def written(self, x: Tensor, value: Tensor | None, **constant: Any) -> Tensor:
        bounds = {"axes": self.axes, "starts": self.starts, "ends": self.ends, "steps": self.steps}
        return ops.set_value(
            x, value, decrease_axes=self.dropped, none_axes=self.new_in_key, **bounds, **constant
        )

    def indexed_first(self, ndim: int) -> list[int]:
        return [*self.indices, *(axis for axis in range(ndim) if axis not in self.indices)]

    def leading_axes(self) -> int:
        """How many axes come before those of the indices. NumPy puts indices that aren't adjacent first."""
        first, last = min(self.indices), max(self.indices)
        return first if last - first + 1 == len(self.indices) else 0


def _transposed(x: Tensor, order: list[int]) -> Tensor:
    return x if order == sorted(order) else ops.transpose2(x, axis=order)


def _whole(x: Any) -> Tensor:
    out = ops.assign(x)
    if state.static and state.convert and x._is_variable:
        note_alias(x, cast(Variable, out))
    return out


def read_with_ops(x: Tensor, items: list[Any]) -> Tensor:
    plan = _Plan(x, items)
    out, indices = plan.cut(x), list(plan.indices.values())
    if not indices:
        return _whole(x) if out is x else out
    if len(indices) == 1 and indices[0].ndim == 1:
        return ops.index_select(out, indices[0], dim=min(plan.indices))
    coordinates = ops.stack(ops.broadcast_tensors(indices) if len(indices) > 1 else indices, axis=-1)
    out = ops.gather_nd(_transposed(out, plan.indexed_first(out.ndim)), coordinates)
    rank, leading = coordinates.ndim - 1, plan.leading_axes()
    return _transposed(out, [*range(rank, rank + leading), *range(rank), *range(rank + leading, out.ndim)])


def write_with_ops(x: Tensor, items: list[Any], value: Any) -> Tensor:
    """`x` after `x[key] = value`, as a new tensor."""
    if x.type is VarType.LOD_TENSOR_ARRAY:
        return with_item(x, getattr(items[0], "tensor", items[0]), value)
    plan = _Plan(x, items)
    if not plan.indices:
        if isinstance(value, Tensor):
            return plan.written(x, tensor_like(value, x))
        return plan.written(x, None, shape=np.shape(value), values=np.ravel(value).tolist())
    value, part = tensor_like(value, x), plan.cut(x)
    indices, leading = list(plan.indices.values()), plan.leading_axes()
    rank = max(index.ndim for index in indices)
    ndim = part.ndim - len(indices) + rank
    if leading and value.ndim:
        spare = value.ndim - ndim
        value = (
            ops.squeeze2(value, axes=[*range(spare)])
            if spare > 0
            else ops.unsqueeze2(value, axes=[0] * -spare)
        )
        value = _transposed(
            value, [*range(leading, leading + rank), *range(leading), *range(leading + rank, ndim)]
        )
    order = plan.indexed_first(part.ndim)
    part = _transposed(ops.index_put(_transposed(part, order), indices, value), np.argsort(order).tolist())
    return plan.written(x, part) if plan.axes or plan.new_axes else part
