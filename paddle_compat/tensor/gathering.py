"""Reading and writing the elements that an index tensor or a mask picks."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from .._core.checks import check_axis, check_choice, check_dtype, check_type
from .._core.choice import choice
from .._core.dtype import INT32_64, VarType, as_dtype
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import change_to
from .._ops import ops
from ._arguments import integer, integers, sizes_of, tensor_like
from ._keywords import with_out
from ._methods import inplace, method
from ._torch_orders import or_torchs_order
from .reshaping import flatten, moveaxis, reshape

__all__ = [
    "argwhere",
    "gather",
    "gather_nd",
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "index_sample",
    "index_select",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "masked_select",
    "multiplex",
    "nonzero",
    "put_along_axis",
    "put_along_axis_",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_reduce",
    "shard_index",
    "take",
    "take_along_axis",
    "where",
    "where_",
]


def _or_torchs(torchs: Callable[..., Tensor]) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """From Paddle 3, an integer in second place or the keyword `dim` calls torch's function of the same name."""

    def decorate(paddles: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @wraps(paddles)
        def either(*args: Any, **kwargs: Any) -> Tensor:
            if state.level.sizes_as_in_torch and (
                isinstance(args[1], int) if len(args) > 1 else "dim" in kwargs
            ):
                return torchs(*args, **kwargs)
            return paddles(*args, **kwargs)

        return either

    return decorate


def _torchs_gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return take_along_axis(input, index, dim, broadcast=False)


def _torchs_scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, reduce: str | None = None, value: Any = None
) -> Tensor:
    if (src is None) == (value is None):
        raise TypeError("scatter needs one of src and value.")
    return put_along_axis(
        input, index, value if src is None else src, dim, reduce or "assign", broadcast=False
    )


@method
@with_out
@_or_torchs(_torchs_gather)
def gather(x: Tensor, index: Tensor, axis: Any = None, name: str | None = None) -> Tensor:
    """The slices of `x` along `axis` that a vector of indices names."""
    return ops.gather(x, index, axis=0 if axis is None else integer(axis, "axis"))


@method
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The slices of `x` whose coordinates lie along the last axis of `index`."""
    return ops.gather_nd(x, index)


@method
@with_out
@or_torchs_order(1, int, "axis index")
def index_select(x: Tensor, index: Tensor, axis: int = 0, name: str | None = None) -> Tensor:
    return ops.index_select(x, index, dim=axis)


@method
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """`out[i, j] = x[i, index[i, j]]`."""
    return ops.index_sample(x, index)


@method
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Elements of the flattened `x`. `mode` says what becomes of an index out of range."""
    check_choice(mode, "mode", ("raise", "wrap", "clip"))
    check_type(index, "index", Tensor)
    check_dtype(index.dtype, "index", INT32_64)
    flat = flatten(index)
    if mode != "raise":
        count = tensor_like(ops.size(x), index)
        flat = flat % count if mode == "wrap" else flat.minimum(count - 1).maximum(tensor_like(0, index))
    return reshape(ops.index_select(flatten(x), flat), sizes_of(index))


def _broadcast_index(arr: Tensor, indices: Tensor, axis: int) -> Tensor:
    """`indices` with `arr`'s size on every other axis, unless it is the larger of the two."""
    if any(i != axis and 0 <= m < n for i, (m, n) in enumerate(zip(arr.shape, indices.shape))):
        return indices
    shape = sizes_of(arr)
    shape[axis] = -1
    return ops.expand_v2(indices, shape=shape)


def _common_axis(arr: Tensor, indices: Tensor, axis: int) -> int:
    if arr.ndim != indices.ndim:
        raise ValueError(f"indices must have arr's {arr.ndim} dimensions, not {indices.ndim}.")
    return check_axis(axis, arr.ndim)


@method
@with_out
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    axis = _common_axis(arr, indices, axis)
    if broadcast and arr.ndim > 1:
        indices = _broadcast_index(arr, indices, axis)
        if any(i != axis and m == 1 != n for i, (m, n) in enumerate(zip(arr.shape, indices.shape))):
            arr = ops.expand_v2(arr, shape=[-1 if i == axis else n for i, n in enumerate(sizes_of(indices))])
    return ops.take_along_axis(arr, indices, Axis=axis)


@method
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    axis = _common_axis(arr, indices, axis)
    if broadcast and arr.ndim > 1:
        indices = _broadcast_index(arr, indices, axis)
    values = tensor_like(values, arr)
    return ops.put_along_axis(arr, indices, values, Axis=axis, Reduce=reduce, Include_self=include_self)


@method
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    check_choice(reduce, "reduce", ("sum", "prod", "mean", "amax", "amin"))
    reduce = {"sum": "add", "prod": "mul"}.get(reduce, reduce)
    return put_along_axis(input, index, src, dim, reduce, include_self, broadcast=False)


@method
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_reduce(input, dim, index, src, "sum")


@method
@with_out
@_or_torchs(_torchs_scatter)
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
) -> Tensor:
    """`x` with some rows replaced: by their last update, or by the sum of their updates."""
    if overwrite is not True:
        check_type(overwrite, "overwrite", (bool, int))
    return ops.scatter(x, index, updates, overwrite=overwrite)


@method
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    if x.dtype is not updates.dtype:
        raise ArgumentTypeError(f"updates must have x's dtype, {x.dtype}, not {updates.dtype}.")
    return ops.scatter_nd_add(x, index, updates)


@method
def scatter_nd(index: Tensor, updates: Tensor, shape: Any, name: str | None = None) -> Tensor:
    zeros = ops.fill_constant(shape=integers(shape, "shape"), value=0, dtype=updates.dtype)
    return scatter_nd_add(zeros, index, updates)


@method
@with_out
@or_torchs_order(1, int, "axis index value")
def index_add(
    x: Tensor,
    index: Tensor,
    axis: int,
    value: Tensor,
    name: str | None = None,
    *,
    alpha: float = 1,
) -> Tensor:
    return ops.index_add(x, index, value if alpha == 1 else value * alpha, axis=axis)


@method
def index_put(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    return ops.index_put(x, indices, value, accumulate=accumulate)


@method
def index_fill(x: Tensor, index: Tensor, axis: int, value: Any, name: str | None = None) -> Tensor:
    check_type(index, "index", Tensor)
    value = tensor_like(value, x)
    if index.ndim > 1 or np.prod(value.shape) != 1:
        raise ValueError("index must be a vector, and value one number.")
    axis = check_axis(axis, x.ndim)
    return moveaxis(ops.index_put(moveaxis(x, axis, 0), [index], value), 0, axis)


@method
@with_out
def where(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """`x` where `condition` holds and `y` elsewhere. Without them, the coordinates where it holds."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise ValueError("Give both x and y, or neither.")
    check_type(condition, "condition", Tensor)
    if not isinstance(x, Tensor) and np.isscalar(x) and np.isscalar(y):
        dtype = as_dtype(np.result_type(type(x), type(y)))
        if dtype is VarType.FP64 and not state.level.where_of_numbers_is_float64:
            dtype = as_dtype(None)
        x = ops.fill_constant(shape=[1], value=x, dtype=dtype)
    if choice.level and choice.level.where_widens_for_a_float and float in (type(x), type(y)):
        x, y = (v.astype("float64") if isinstance(v, Tensor) and v.is_floating_point() else v for v in (x, y))
    x, y = _branch(x, y), _branch(y, x)
    if condition.dtype is not VarType.BOOL and not condition.shape == x.shape == y.shape:
        condition = ops.cast(condition, out_dtype=VarType.BOOL)
    return ops.where(condition, x, y)


def _branch(value: Any, other: Any) -> Any:
    """A number beside a tensor takes its type, unless that would lose a fraction."""
    if isinstance(value, Tensor) or not (np.isscalar(value) and isinstance(other, Tensor)):
        return value
    if isinstance(value, float | np.floating) and not other.is_floating_point():
        return ops.fill_constant(shape=[], value=value, dtype=as_dtype(None))
    return tensor_like(value, other)


@method
def where_(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)):
        raise ValueError("where_ writes to x, so x and y must be Tensors.")
    return change_to(x, where(condition, x, y))


@method
@with_out
def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    """The coordinates of the elements that aren't 0: a row for each, or a tuple of columns."""
    found = ops.where_index(x)
    if not as_tuple:
        return found
    if state.level.nonzero_gives_vectors:
        return tuple(ops.unstack(found, axis=1, num=x.ndim))
    return tuple(ops.split(found, num=x.ndim, axis=1))


@method
def argwhere(input: Tensor) -> Tensor:
    return nonzero(input)


@method
@with_out
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    return ops.masked_select(x, mask)


@method
@with_out
def masked_fill(x: Tensor, mask: Tensor, value: Any, name: str | None = None) -> Tensor:
    check_type(mask, "mask", Tensor)
    mask = mask if mask.dtype is VarType.BOOL else ops.cast(mask, out_dtype=VarType.BOOL)
    return ops.where(mask, tensor_like(value, x), x)


@method
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """`x` with the elements of `value`, in order, where `mask` holds."""
    return ops.masked_scatter(x, mask, value)


@method
def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Row `i` of the result is row `i` of `inputs[index[i]]`."""
    check_type(inputs, "inputs", (list, tuple))
    if len(inputs) < 2:
        raise ValueError("multiplex needs at least 2 inputs.")
    return ops.multiplex(inputs, index)


@method
def shard_index(input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    """Each index's offset in the shard `shard_id`, or `ignore_value` if it lies in another."""
    if not 0 <= shard_id < nshards:
        raise ValueError(f"shard_id must be in [0, {nshards}), not {shard_id}.")
    return ops.shard_index(
        input, index_num=index_num, nshards=nshards, shard_id=shard_id, ignore_value=ignore_value
    )


scatter_, scatter_add_, put_along_axis_ = inplace(scatter), inplace(scatter_add), inplace(put_along_axis)
index_add_, index_put_, index_fill_ = inplace(index_add), inplace(index_put), inplace(index_fill)
masked_fill_, masked_scatter_ = inplace(masked_fill), inplace(masked_scatter)
