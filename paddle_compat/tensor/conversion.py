"""Tensors from data, and copies of tensors."""

import math
from typing import Any

import numpy as np
import torch

from .._core import arrays, unique_name
from .._core.checks import check_dtype
from .._core.dtype import BOOL, FROM_TORCH, NUMBER, VarType, as_dtype, torch_dtype
from .._core.errors import ArgumentTypeError
from .._core.lod import carry_lod
from .._core.place import as_place
from .._core.state import state
from .._core.tensor import Tensor, borrow, wrap
from .._graph.program import default_main_program
from .._graph.storage import assign_to
from .._ops import ops
from ._methods import inplace, method

__all__ = "as_tensor asarray assign cast cast_ clone create_tensor from_numpy to_tensor".split()

_DATA = (bool, int, float, complex, list, tuple, range, np.generic)


@method
def cast(x: Tensor, dtype: Any) -> Tensor:
    out = ops.cast(x, out_dtype=as_dtype(dtype))
    if out._is_variable:
        out.op.attrs["in_dtype"] = x.dtype
        out.stop_gradient = out.stop_gradient or x.stop_gradient
    return out


cast_ = inplace(cast)


def _holds_tensor(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_holds_tensor, data))
    return isinstance(data, Tensor)


def _stacked(data: Any, dtype: Any, flat: bool) -> Tensor:
    """A nested list that holds variables, as one variable. With `flat`, items of shape `[1]` are scalars."""
    if not isinstance(data, list | tuple):
        return data if isinstance(data, Tensor) and dtype is None else to_tensor(data, dtype)
    if dtype is None:
        dtype = next((item.dtype for item in data if isinstance(item, Tensor)), None)
    items = [_stacked(item, dtype, flat) for item in data]
    if flat and all(list(item.shape) == [1] for item in items):
        return ops.concat(items, axis=0)
    return ops.stack(items, axis=0)


def _has_own_dtype(data: Any) -> bool:
    if isinstance(data, np.number):
        return state.level.numpy_scalars_keep_dtype
    if isinstance(data, list | tuple):
        return state.level.listed_tensors_keep_dtype and _holds_tensor(data)
    return not isinstance(data, _DATA)


def _values(data: Any, dtype: torch.dtype | None) -> torch.Tensor:
    """A copy of `data`, on the device that it is on."""
    held = getattr(data, "_t", data)
    if isinstance(held, torch.Tensor):
        return carry_lod(held, held.detach().to(dtype or held.dtype, copy=True))
    if not (isinstance(data, _DATA) or hasattr(data, "__array__")):
        raise ArgumentTypeError(
            f"data must be a number, a list, a tuple, an array or a Tensor, not {type(data).__name__}."
        )
    array = np.asarray(data)
    if array.dtype.kind not in "biufc":
        raise ArgumentTypeError(f"data must be a regular array of numbers, not of {array.dtype}.")
    if dtype is not None and array.dtype.kind == "u" and array.itemsize > 1:
        if not (array.dtype == np.uint16 and dtype is torch.bfloat16):
            array = array.astype(np.int64)
    value = arrays.from_numpy(array)
    if dtype is None and not _has_own_dtype(data):
        if value.is_complex():
            dtype = torch.promote_types(torch_dtype(None), torch.complex64)
        elif array.dtype.kind == "f":
            dtype = torch_dtype(None)
        elif value.dtype is torch.int32:
            dtype = torch.int64
    return value if dtype is None else value.to(dtype)


def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Tensor:
    """A tensor with a copy of `data`. Python floats take the default dtype, and arrays keep theirs."""
    if state.static and _holds_tensor(data):
        out = (
            _stacked(data, dtype, state.level.listed_variables_are_scalars)
            if not isinstance(data, Tensor)
            else data
        )
        if dtype is not None and out.dtype is not as_dtype(dtype):
            out = cast(out, dtype)
    else:
        value = _values(data, None if dtype is None else torch_dtype(dtype))
        if value.ndim == 0 and not state.level.zero_dim:
            value = value.reshape(1)
        if state.static:
            values = arrays.to_numpy(value)
            out = ops.assign_value(shape=value.shape, dtype=FROM_TORCH[value.dtype], values=values)
        else:
            place = as_place(place)
            out = wrap(value.to(place.device))
            out._place = place
    out.stop_gradient = stop_gradient
    return out


def tensor(
    data: Any, dtype: Any = None, device: Any = None, requires_grad: bool = False, pin_memory: bool = False
) -> Tensor:
    """`to_tensor`, with torch's arguments."""
    out = to_tensor(data, dtype, device, not requires_grad)
    return out.pin_memory() if pin_memory else out


def as_tensor(
    data: Any, dtype: Any = None, device: Any = None, requires_grad: bool = False, pin_memory: bool = False
) -> Tensor:
    return tensor(data, dtype, device, requires_grad, pin_memory)


def asarray(
    obj: Any, *, dtype: Any = None, device: Any = None, copy: bool | None = None, requires_grad: bool = False
) -> Tensor:
    """`obj` as a tensor. A tensor that already has the type and place is not copied, unless `copy` is True."""
    fits = (
        isinstance(obj, Tensor)
        and (dtype is None or obj.dtype is as_dtype(dtype))
        and (device is None or obj.place == as_place(device))
    )
    if fits and not copy:
        obj.stop_gradient = not requires_grad
        return obj
    if copy is False:
        raise ValueError("copy=False, but the data can't become such a tensor without a copy.")
    return to_tensor(obj, dtype, device, not requires_grad)


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A tensor that shares the array's memory."""
    if not isinstance(ndarray, np.ndarray):
        raise ArgumentTypeError(f"ndarray must be a NumPy array, not {type(ndarray).__name__}.")
    return to_tensor(ndarray) if state.static else borrow(arrays.from_numpy(ndarray, copy=False))


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of a tensor, through which gradients flow, or of an array, list or number."""
    if isinstance(x, Tensor):
        result = ops.assign(x)
    elif isinstance(x, list | tuple) and _holds_tensor(x):
        if any(math.prod(item.shape) != 1 for item in x if isinstance(item, Tensor)):
            raise ArgumentTypeError(
                "The tensors in a list must have one element each. To join others, use stack."
            )
        result = _stacked(x, None, flat=True)
    elif isinstance(x, (np.ndarray, *_DATA)):
        array = np.array([x]) if isinstance(x, _DATA) and np.isscalar(x) else np.asarray(x)
        narrow = array.dtype == np.float64 and state.level.assign_narrows_float64
        result = to_tensor(array, VarType.FP32 if narrow else None)
        if state.static and state.level.static_dtypes_are_fewer:
            check_dtype(result.dtype, "x", NUMBER | BOOL)
    else:
        raise ArgumentTypeError(f"x must be a Tensor, an array, a list or a number, not {type(x).__name__}.")
    if output is None:
        return result
    if not (state.static or output.stop_gradient) and output._t.is_leaf:
        with torch.no_grad():  # Paddle lets `assign` overwrite a parameter.
            return assign_to(output, wrap(result._t.detach()))
    return assign_to(output, result)


@method
def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A copy through which gradients flow."""
    return ops.assign(x)


def create_tensor(dtype: Any, name: str | None = None, persistable: bool = False) -> Tensor:
    """A tensor with no value yet, for `assign` or `out=` to fill."""
    name = name or unique_name.generate("create_tensor")
    if state.static:
        block = default_main_program().current_block()
        return block.create_var(name=name, dtype=as_dtype(dtype), persistable=persistable)
    out = ops.empty(shape=[0], dtype=as_dtype(dtype))
    out.name, out.persistable = name, persistable
    return out


method(create_tensor)


@method
def _use_gpudnn(x: Tensor, use_gpudnn: bool = True) -> Tensor:
    """Paddle's switch of kernel library for the ops that read `x`. torch chooses its own."""
    return x
