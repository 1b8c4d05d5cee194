"""Tensor's methods that write its values, copy them, or move them to another place."""

import copy
from typing import Any

import numpy as np
import torch

from .._core import unique_name
from .._core.aliases import link
from .._core.arrays import from_numpy
from .._core.checks import check_type
from .._core.choice import choice
from .._core.dtensors import is_dtensor, overwrite
from .._core.dtype import as_dtype, torch_dtype
from .._core.in_place import change, count_write, leave_memory
from .._core.lod import carry_lod, lod_of
from .._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, Place, as_place, no_place
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.scope import LoDTensor, SelectedRows, global_scope
from .._graph.storage import change_to
from .._ops import ops
from ._methods import attribute, method


class Mismatch(AssertionError, ValueError):
    """A new value doesn't fit a tensor. Paddle asserts this in dygraph, and raises ValueError in static mode."""


def rebind(x: Tensor, value: torch.Tensor) -> None:
    """Give `x` other memory. It keeps its hooks, and those who hold its torch tensor see the change."""
    if x._t.is_leaf and (value.is_floating_point() or value.is_complex() or not x._t.requires_grad):
        if x._t.grad is not None and (x._t.shape, x._t.dtype) != (value.shape, value.dtype):
            x._t.grad = None
        x._t.data = value.detach()
    else:
        x._t, x._connected = value.detach(), None


@method
def set_value(x: Tensor, value: Any, scope: Any = None) -> None:
    """Overwrite the values with those of an array or a tensor of the same shape and type, unseen by autograd."""
    if type(value) is Tensor and not x._is_variable:
        old, given = x._t, value._t
        if old.shape == given.shape and old.dtype is given.dtype:
            overwrite(old, given.detach() if given.requires_grad else given)
            return
    if not hasattr(value, "__array__"):
        raise TypeError(f"value must be an array or a Tensor, not {type(value).__name__}.")
    new = value._t.detach() if isinstance(value, Tensor) else from_numpy(value, copy=False)
    one_element = new.numel() == 1 and {tuple(new.shape), tuple(x.shape)} == {(), (1,)}
    if list(new.shape) != list(x.shape) and not one_element:
        raise Mismatch(f"{x.name!r} has shape {list(x.shape)}, but the value has {list(new.shape)}.")
    if x._is_variable:
        x.get_value(scope).set(wrap(new.reshape(x.shape)).numpy(), None)
    elif as_dtype(new.dtype) is not x.dtype:
        raise Mismatch(f"{x.name!r} has dtype {x.dtype}, but the value has {as_dtype(new.dtype)}.")
    else:
        overwrite(x._t, new.reshape(x.shape))


@method
def get_value(x: Tensor, scope: Any = None) -> Any:
    """What a static variable holds in a scope."""
    if scope is not None and not hasattr(scope, "find_var"):
        raise TypeError(f"scope must be a Scope, not {type(scope).__name__}.")
    found = (global_scope() if scope is None else scope).find_var(x.name)
    if found is None:
        raise ValueError(f"The scope has no variable {x.name!r}.")
    return found.get_tensor()


class _Holder(LoDTensor):
    """A dygraph tensor, seen as a scope would hold it."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    @property
    def _t(self) -> Any:
        return self._tensor._t

    @_t.setter
    def _t(self, value: torch.Tensor | None) -> None:
        rebind(self._tensor, self._t.new_empty(0) if value is None else value)
        self._t.paddle_lod = lod_of(value)

    def set(self, array: Any, place: Any = None, zero_copy: bool = False) -> None:
        """Values of the same shape and type go into the memory that there is, so that its views have them."""
        given, old = LoDTensor(), self._t
        given.set(array, place, zero_copy)
        new = given._value()
        fits = (old.shape, old.dtype, old.device) == (new.shape, new.dtype, new.device)
        if fits and old.is_contiguous() and not zero_copy:
            overwrite(old, new)
        else:
            self._t = carry_lod(old, new)

    def _is_initialized(self) -> bool:
        return _is_initialized(self._tensor)


@method
def value(x: Tensor) -> Tensor:
    """`x` itself, for the idiom `x.value().get_tensor()`."""
    return x


@method
def get_tensor(x: Tensor) -> LoDTensor:
    return _Holder(x)


@method
def get_selected_rows(x: Tensor) -> SelectedRows:
    rows = SelectedRows()
    rows._t = x._t
    return rows


@method
def copy_(x: Tensor, src: Tensor, blocking: bool = True) -> Tensor:
    """Take `src`'s values, and its shape and type if they differ, unseen by autograd."""
    check_type(src, "src", Tensor)
    old, new = x._t, src._t.detach()
    if (old.shape, old.dtype) == (new.shape, new.dtype):
        old.data.copy_(new, non_blocking=not blocking)
    else:
        rebind(x, new.to(old.device if old.numel() else new.device, copy=True))
    return x


@method
def fill_(x: Tensor, value: float) -> Tensor:
    check_type(value, "value", (int, float, complex, np.number))
    if state.static:
        return change_to(x, ops.fill_any(x, value=value))
    with torch.set_grad_enabled(torch.is_grad_enabled() and not x._t.is_leaf):
        change(x, lambda memory: memory.fill_(value))
    return x


@method
def zero_(x: Tensor) -> Tensor:
    return fill_(x, 0)


def _set_data(x: Tensor, value: Tensor) -> None:
    check_type(value, "data", Tensor)
    leave_memory(x)
    _share_buffer_to(value, x)
    if choice.level and choice.level.data_brings_stop_gradient:
        x.stop_gradient = value.stop_gradient


Tensor.data = property(lambda x: x.detach(), _set_data)


@attribute
def inplace_version(x: Tensor) -> int:
    """How many in-place functions have changed this tensor."""
    return 0 if x._family is None else x._family.writes


@method
def _bump_inplace_version(x: Tensor) -> None:
    count_write(x)


@method
def _copy_to(x: Tensor, place: Place, blocking: bool = True) -> Tensor:
    out = wrap(carry_lod(x._t, x._t.to(place.device, non_blocking=not blocking and x._t.is_cpu, copy=True)))
    if place.is_cuda_pinned_place() and not state.virtual_gpus:
        out._t = out._t.pin_memory()
    out._place, out.persistable = place, x.persistable
    return out


def _moved(x: Tensor, place: Place, blocking: bool = True) -> Tensor:
    if x._is_variable:  # The executor places a program's values.
        return ops.assign(x)
    return x if x.place == place else _copy_to(x, place, blocking)


@method
def cpu(x: Tensor) -> Tensor:
    return _moved(x, CPUPlace())


@method
def cuda(x: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    if device_id is not None and not isinstance(device_id, int):
        raise ValueError(f"device_id must be an int or None, not {device_id!r}.")
    return _moved(x, as_place("gpu") if device_id is None else CUDAPlace(device_id), blocking)


@method
def pin_memory(x: Tensor, blocking: bool = True) -> Tensor:
    return _moved(x, CUDAPinnedPlace(), blocking)


@method
def to(
    x: Tensor,
    *args: Any,
    device: Any = None,
    dtype: Any = None,
    blocking: bool | None = None,
    other: Tensor | None = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """`x` on a device, in a type, or like another tensor. Positional arguments are told apart by their kind."""
    if len(args) > 3 or not (args or copy or any(given is not None for given in (device, dtype, other))):
        raise TypeError("to takes a device, a dtype or a Tensor, then optionally blocking.")
    for arg in args:
        if isinstance(arg, Tensor):
            other = arg
        elif isinstance(arg, bool):
            blocking = arg
        elif isinstance(arg, Place) or (isinstance(arg, str) and ("pu" in arg.lower() or "cuda" in arg)):
            device = arg
        elif arg is not None and arg is not no_place:
            dtype = arg
    if other is not None:
        device, dtype = None if other._is_variable else other.place, other.dtype
    out = x if device is None else _moved(x, as_place(device), blocking is not False and not non_blocking)
    if dtype is not None and as_dtype(dtype) is not x.dtype:
        out = ops.cast(out, out_dtype=as_dtype(dtype))
    return ops.assign(x) if copy and out is x else out


@method
def _to(x: Tensor, device: Any = None, dtype: Any = None, blocking: bool | None = None) -> Tensor:
    """Move or cast `x` itself."""
    assert blocking is None or isinstance(blocking, bool), "blocking must be True, False or None."
    place = x.place if device is None else as_place(device)
    rebind(x, x._t.detach().to(place.device, torch_dtype(x.dtype if dtype is None else dtype)))
    x._place = place
    return x


@method
def is_contiguous(x: Tensor) -> bool:
    return x._is_variable or x._t.is_contiguous()


@method
def contiguous(x: Tensor) -> Tensor:
    if is_contiguous(x):
        return x
    out = wrap(x._t.contiguous())
    out._place = x._place
    return out


@attribute
def strides(x: Tensor) -> list[int]:
    return list(x._t.stride())


@method
def get_strides(x: Tensor) -> list[int]:
    return list(x._t.stride())


@attribute
def offset(x: Tensor) -> int:
    """Where the first element lies in the memory, in bytes."""
    return int(x._t.storage_offset()) * x._t.element_size()


@method
def _offset(x: Tensor) -> int:
    return x.offset


@method
def data_ptr(x: Tensor) -> int:
    return x._t.data_ptr()


@method
def is_dense(x: Tensor) -> bool:
    return not x._t.is_sparse


@method
def is_selected_rows(x: Tensor) -> bool:
    return x._t.is_sparse


def _never(x: Tensor) -> bool:
    """There are no tensors of `paddle.sparse`'s kinds."""
    return False


for _name in ("is_sparse", "is_sparse_coo", "is_sparse_csr"):
    setattr(Tensor, _name, _never)


@method
def is_dist(x: Tensor) -> bool:
    return not x._is_variable and is_dtensor(x._t)


# `distributed.auto_parallel`, which alone puts tensors on a mesh, replaces these when it loads.
for _name in ("process_mesh", "placements", "dist_attr"):
    setattr(Tensor, _name, None)


@method
def _is_initialized(x: Tensor) -> bool:
    return x._t.shape != (0,) and not x._t.is_meta and not hasattr(x._t.grad_fn, "is_cleared")


class _Cleared(torch.autograd.Function):
    """A result's place in the graph, with its shape and without its values."""

    @staticmethod
    def forward(node: Any, value: torch.Tensor) -> torch.Tensor:
        node.is_cleared = True
        return value.new_full((), torch.nan).expand(value.shape)

    @staticmethod
    def backward(node: Any, grad: torch.Tensor) -> torch.Tensor:
        return grad


@method
def _clear_data(x: Tensor) -> None:
    """Let go of the memory. A backward pass can still start from a result."""
    if x._t.grad_fn is None:
        rebind(x, x._t.new_empty(0))
    else:
        with torch.enable_grad():
            x._t, x._connected, x._family = _Cleared.apply(x._t), None, None


@method
def _share_buffer_to(x: Tensor, other: Tensor) -> None:
    rebind(other, x._t)
    link(other, x)


@method
def _share_underline_tensor_to(x: Tensor, other: Tensor) -> None:
    _share_buffer_to(x, other)


@method
def _clear(x: Tensor) -> None:
    _clear_data(x)


@method
def _clear_dataptr(x: Tensor) -> None:
    _clear_data(x)


@method
def _is_shared_buffer_with(x: Tensor, other: Tensor) -> bool:
    return _is_initialized(x) and x._t.untyped_storage() is other._t.untyped_storage()


Tensor._is_shared_underline_tensor_with = _is_shared_buffer_with  # type: ignore[attr-defined]


@method
def _numel(x: Tensor) -> int:
    return x._t.numel()


@method
def _slice(x: Tensor, begin: int, end: int) -> Tensor:
    """Some rows that share `x`'s memory, outside the graph."""
    return link(wrap(x._t.data[begin:end]), x)


@method
def __deepcopy__(x: Tensor, memo: dict[int, Any]) -> Tensor:
    if x._is_variable:
        new = memo[id(x)] = object.__new__(type(x))
        vars(new).update(copy.deepcopy(vars(x), memo))
        return new
    new = memo[id(x)] = wrap(carry_lod(x._t, x._t.detach().clone().requires_grad_(x._t.requires_grad)))
    new._place, new.persistable, new._wants_gradient = x._place, x.persistable, x._wants_gradient
    new.name = x.name + unique_name.generate("_deepcopy")
    return new


@method
def __copy__(x: Tensor) -> Tensor:
    """A dygraph tensor's copy has memory of its own."""
    if not x._is_variable:
        return copy.deepcopy(x)
    new = object.__new__(type(x))
    vars(new).update(vars(x))
    return new
