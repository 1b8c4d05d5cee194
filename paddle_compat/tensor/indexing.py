"""`x[key]` and `x[key] = value`. torch indexes a dygraph tensor; for a program the key becomes ops."""

from typing import Any

import numpy as np
import torch
from torch.compiler import is_compiling

from .._core.aliases import link, same_memory
from .._core.arrays import from_numpy
from .._core.dtype import VarType, as_dtype
from .._core.errors import ArgumentTypeError, OpError
from .._core.in_place import change
from .._core.reversed_views import keep_in_step
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.storage import change_to
from .._ops import ops
from .._ops.picking import fill_masked, indexed
from .._ops.slicing import mirrored
from ._arguments import view_by_level
from ._index_ops import BadIndex, Position, axes_taken, near_end, read_with_ops, spelled_out, write_with_ops
from ._methods import method
from ._operands import INEXACT_TYPES

_PLAIN = frozenset({int, slice, type(None), type(Ellipsis)})
_BOUNDS = (int, type(None))
_SELECTORS = (torch.int64, torch.bool)
_NUMBERS = (int, float, complex)
_VALUES = (Tensor, *_NUMBERS, torch.Tensor, np.ndarray, np.generic, list, tuple)


def _parsed(x: Tensor, key: Any) -> list[Any]:
    """The key's items, as ints, bools, slices, None, Ellipsis and Tensors."""
    if type(key) is list and any(map(_makes_list_a_tuple, key)):
        key = tuple(key)
    return [
        item if type(item) in _PLAIN else _item(x, item)
        for item in (key if isinstance(key, tuple) else [key])
    ]


def _makes_list_a_tuple(item: Any) -> bool:
    if isinstance(item, list | tuple | np.ndarray | Tensor) and state.level.nested_list_index_is_tuple:
        return not isinstance(item, Tensor) or tuple(item.shape) not in ((), (1,))
    return item is None or item is Ellipsis or isinstance(item, slice)


def _item(x: Tensor, item: Any) -> Any:
    if isinstance(item, bool | np.bool_):
        return bool(item)
    if isinstance(item, np.integer):
        return int(item)
    if isinstance(item, torch.Tensor):
        item = wrap(item)
    if isinstance(item, Tensor):
        if type(item) is Tensor and item._t.dtype is torch.bool:
            return item
        if item.dtype in INEXACT_TYPES:
            raise BadIndex(f"An index must hold integers or bools, not {item.dtype}.")
        if state.level.one_element_index_is_position and tuple(item.shape) == (1,) and item.is_integer():
            return Position(item)
        return item
    if state.static and isinstance(item, list | tuple) and any(isinstance(i, Tensor) for i in item):
        pieces = [i if isinstance(i, Tensor) else _item(x, [i]) for i in item]
        return ops.concat([ops.reshape2(i.astype("int64"), shape=[1]) for i in pieces])
    array = np.asarray(item)
    if isinstance(item, list | tuple) and any(isinstance(i, Tensor) and i.shape == [1] for i in item):
        array = array.reshape(len(item))
    if array.dtype.kind not in "biu" and array.size:
        raise BadIndex(
            f"An index must be an int, a slice, None, ..., or hold integers or bools, not {item!r}."
        )
    array = array if array.dtype.kind == "b" else array.astype(np.int64)
    if array.ndim == 0:
        return array.item()
    if state.static:
        return ops.assign_value(shape=array.shape, values=array, dtype=as_dtype(array.dtype))
    return wrap(from_numpy(array).to(x._t.device))


def _is_forward(item: Any) -> bool:
    """Whether it is an int, or a slice of ints with no step."""
    if type(item) is slice:
        return item.step is None and type(item.start) in _BOUNDS and type(item.stop) in _BOUNDS
    return type(item) is int


def _torch_key(value: torch.Tensor, items: list[Any]) -> tuple[list[int], tuple[Any, ...]]:
    """The axes to reverse first, and the key that torch applies then."""
    if len(items) <= value.ndim and all(map(_is_forward, items)):
        return [], tuple(items)
    if len(items) == 1 and type(mask := items[0]) is Tensor and mask._t.dtype is torch.bool:
        if mask._t.ndim == value.ndim:
            return [], (mask._t,)
    backwards, key, axis = [], [], 0
    for item in spelled_out(items, value.ndim):
        taken = axes_taken(item)
        if isinstance(item, slice):
            item = slice(_bound(item.start), _bound(item.stop), _bound(item.step))
            if item.step is not None and item.step < 0:
                if item.stop == -1 and state.level.minus_one_ends_reverse_slice:
                    item = slice(item.start, None, item.step)
                backwards.append(axis)
                item = mirrored(item, value.shape[axis])
        elif isinstance(item, Position):
            item = int(item.tensor._t)
        elif isinstance(item, Tensor):
            item = item._t if item._t.dtype is torch.bool else item._t.long()
        key.append(item)
        axis += taken
    return backwards, tuple(key)


def _bound(number: Any) -> Any:
    return int(number._t) if isinstance(number, Tensor) else number


def _error(error: Exception, items: list[Any]) -> Exception:
    if isinstance(error, IndexError) and any(isinstance(item, Tensor) for item in items):
        return BadIndex(str(error))
    return OpError(str(error)) if type(error) is RuntimeError else error


@method
def __getitem__(x: Tensor, key: Any) -> Tensor:
    if not state.detour:
        # Anything but ints, slices and one index tensor is slow to fail in torch, or means something else there.
        kind = type(key)
        is_view = kind in _PLAIN or (kind is tuple and _PLAIN.issuperset(map(type, key)))
        if is_view or (
            kind is Tensor and key._t.dtype in _SELECTORS and key._t.ndim and key._t.shape != (1,)
        ):
            try:
                value = x._t[key] if is_view else indexed(x._t, key._t)
            except (ValueError, TypeError, IndexError, RuntimeError):
                pass
            else:
                out = object.__new__(Tensor)
                out._t = value.detach() if value.requires_grad and not torch.is_grad_enabled() else value
                if not is_view:
                    return out
                if state.level.strided_views:
                    return link(out, x)
                if value.ndim and value.numel() != x._t.numel():
                    out._t = out._t.clone(memory_format=torch.contiguous_format)
                    return out
    items = _parsed(x, key)
    if state.level.far_end_leaves_out_first and x.type is not VarType.LOD_TENSOR_ARRAY:
        items = _with_near_ends(x, items)
    if state.static or state.observers or (state.run_entry and _any_on_mesh(x, *items)):
        out = read_with_ops(x, items)
    else:
        try:
            backwards, torch_key = _torch_key(x._t, items)
            whole = x._t.flip(backwards) if backwards else x._t
            value = whole[torch_key]
        except (IndexError, RuntimeError) as error:
            raise _error(error, items) from None
        if value is x._t:
            value = value.view_as(value)
        out = wrap(value if torch.is_grad_enabled() else value.detach())
        out._place = x._place
        if not backwards:
            link(out, x)
        elif state.level.strided_views:
            keep_in_step(out, whole, x, backwards)
    if (
        out.ndim == 0
        and not state.level.index_gives_zero_dim
        and x.ndim
        and x.type is not VarType.LOD_TENSOR_ARRAY
    ):
        out = ops.reshape2(out, shape=[1])
    return out if all(map(_keeps_everything, items)) else view_by_level(out)


def _keeps_everything(item: Any) -> bool:
    if isinstance(item, slice):
        return item.start is item.stop is item.step is None
    return item is None or item is Ellipsis


def _with_near_ends(x: Tensor, items: list[Any]) -> list[Any]:
    if not any(isinstance(item, slice) and type(item.step) is int and item.step < 0 for item in items):
        return items
    items, axis = spelled_out(items, x.ndim), 0
    for i, item in enumerate(items):
        if isinstance(item, slice):
            items[i] = slice(item.start, near_end(item.stop, item.step, x.shape[axis]), item.step)
        axis += axes_taken(item)
    return items


def _any_on_mesh(*values: Any) -> bool:
    """DTensor's own indexing lacks some cases, and writes to a copy in others."""
    return any(isinstance(value, Tensor) and value.is_dist() for value in values)


def _store(target: torch.Tensor, items: list[Any], value: Any) -> None:
    backwards, key = _torch_key(target, items)
    if isinstance(value, torch.Tensor) and (is_compiling() or same_memory(value, target)):
        value = value.clone()
    if backwards:
        flipped = target.flip(backwards)
        flipped[key] = value
        target.copy_(flipped.flip(backwards))
    elif not fill_masked(target, key, value):
        target[key] = value


@method
def __setitem__(x: Tensor, key: Any, value: Any) -> None:
    items = _parsed(x, key)
    if not isinstance(value, _VALUES):
        raise ArgumentTypeError(f"A tensor can't take its elements from {type(value).__name__}.")
    if state.static or (state.run_entry and _any_on_mesh(x, value, *items)):
        change_to(x, write_with_ops(x, items, value))
        return
    target = x._t
    if not isinstance(value, _NUMBERS):
        value = value._t if isinstance(value, Tensor) else value
        value = (value if isinstance(value, torch.Tensor) else from_numpy(value)).to(
            target.device, target.dtype
        )
        while value.ndim and len(value) == 1:
            value = value[0]
    try:
        change(x, lambda memory: _store(memory, items, value), getattr(value, "requires_grad", False))
    except (IndexError, RuntimeError) as error:
        raise _error(error, items) from None


def setitem(x: Tensor, index: Any, value: Any) -> Tensor:
    """`static.setitem`: a copy of `x` in which `x[index]` is `value`."""
    return write_with_ops(x, _parsed(x, index), value)
