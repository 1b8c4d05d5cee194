"""Checking what a program is fed, and handing back what is fetched."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .._core.arrays import from_numpy, to_numpy
from .._core.dtype import TO_TORCH, dtype_name
from .._core.errors import at_user_line, nearest
from .._core.lod import carry_lod, each_tensor, lod_of
from .._core.scalar_array import convertible
from .._core.state import state
from .._core.tensor import Tensor
from .block import Block
from .operator import Operator
from .scope import LoDTensor
from .variable import Variable


def feed_values(block: Block, feed: Any, device: torch.device, check: bool = True) -> dict[str, Any]:
    """The feed as torch values on `device`. A caller that splits them checks the parts instead."""
    if isinstance(feed, list | tuple) and len(feed) == 1:
        feed = feed[0]
    if not isinstance(feed, Mapping):
        raise TypeError(at_user_line(f"feed must be a dict of names and arrays, not {type(feed).__name__}."))
    values = {}
    for key, given in feed.items():
        name = key if isinstance(key, str) else key.name
        if name in block.vars:
            value = _as_torch(block.vars[name], given)
            if check:
                check_feed(block.vars[name], value)
            is_there = isinstance(value, torch.Tensor) and value.device == device
            values[name] = value if is_there else each_tensor(lambda x: carry_lod(x, x.to(device)), value)
        else:
            _unknown_name(block, name, feed)
    return values


def _unknown_name(block: Block, name: str, feed: Mapping[Any, Any]) -> None:
    """Paddle lets a feed have spare items. With an input left unfed, it is a misspelling."""
    read = {name for op in block.ops for name in op.input_arg_names}
    inputs = [var.name for var in block.vars.values() if var.is_data and var.op is None]
    message = f"The feed has {name!r}, which is not a variable of the program."
    if unfed := [other for other in inputs if other in read and other not in feed]:
        raise ValueError(at_user_line(f"{message} These inputs are not fed: {', '.join(unfed)}."))
    warnings.warn(message + nearest(name, inputs), stacklevel=5)


def _as_torch(var: Variable, given: Any) -> Any:
    if isinstance(given, np.ndarray):
        return from_numpy(given, copy=False)
    if isinstance(given, LoDTensor | Tensor):
        return given._t
    if isinstance(given, torch.Tensor):
        return given
    if var._meta.is_array and isinstance(given, list):
        return [item._t if isinstance(item, LoDTensor | Tensor) else from_numpy(item) for item in given]
    return _from_python(var, given)


def _from_python(var: Variable, given: Any) -> torch.Tensor:
    try:
        value = from_numpy(given).to(TO_TORCH[var.dtype])
    except (TypeError, ValueError) as error:
        message = f"The feed for {var.name!r} must be an array, a number or a list of equal rows: {error}"
        raise TypeError(at_user_line(message)) from None
    return value.reshape(1) if value.ndim == 0 and (var.shape or not state.level.zero_dim) else value


def check_feed(var: Variable, value: Any) -> None:
    if not (var.need_check_feed and isinstance(value, torch.Tensor)):
        return
    shape, declared = list(value.shape), var.shape
    if value.dtype is TO_TORCH[var.dtype] and len(shape) == len(declared):
        for n, size in zip(declared, shape):
            if n != size and n != -1:
                break
        else:
            return
    if (lod := lod_of(value)) and var.shape[:1] == (len(lod[0]) - 1,):
        shape[0] = var.shape[0]  # With LoD, a declared batch size counts sequences.
    # Paddle compares only the axes that the value has, and programs feed `[n]` for `[-1, 1]`.
    too_few = value.ndim == 0 and var.ndim > 0
    if value.ndim > var.ndim or too_few or any(0 <= n != size for n, size in zip(var.shape, shape)):
        raise ValueError(
            at_user_line(f"{var.name!r} is declared with shape {var.shape}, but is fed {tuple(value.shape)}.")
        )
    if value.dtype is not TO_TORCH[var.dtype]:
        wanted, fed = dtype_name(var.dtype), dtype_name(value.dtype)
        raise ValueError(at_user_line(f"{var.name!r} is declared as {wanted}, but is fed {fed}."))


def fetch_targets(block: Block, fetch_list: Any) -> tuple[list[str], list[Operator]]:
    """The variables to return, and the ops, such as those that `minimize` gave, that must run."""
    if fetch_list is None:
        return [], []
    if type(fetch_list) is list and all(type(item) is Variable for item in fetch_list):
        return [item.name for item in fetch_list], []
    if not isinstance(fetch_list, list | tuple | str | Tensor | Operator):
        raise TypeError(at_user_line(f"fetch_list must be a list, not {type(fetch_list).__name__}."))
    names: list[str] = []
    ops: list[Operator] = []
    for item in fetch_list if isinstance(fetch_list, list | tuple) else [fetch_list]:
        if isinstance(item, tuple) and item and isinstance(item[0], list):
            item = item[0]  # What `minimize` returns.
        if isinstance(item, list | tuple):
            more_names, more_ops = fetch_targets(block, item)
            names, ops = names + more_names, ops + more_ops
        elif isinstance(item, Operator):
            ops.append(item)
        elif isinstance(item, str | Tensor):
            names.append(item if isinstance(item, str) else item.name)
        else:
            raise TypeError(
                at_user_line(f"fetch_list must hold variables or names, not {type(item).__name__}.")
            )
    return names, ops


def fetched(name: str, value: Any, return_numpy: bool) -> Any:
    """A copy of a result, as an array or a LoDTensor. A tensor array gives a list."""
    if isinstance(value, list):
        return [fetched(name, item, return_numpy) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    if not return_numpy:
        if value.is_cpu and value.layout is torch.strided and not value.requires_grad:
            return LoDTensor(carry_lod(value, value.clone()))
        return LoDTensor(carry_lod(value, value.detach().to_dense().to("cpu", copy=True)))
    if lod_of(value):
        raise RuntimeError(
            at_user_line(f"{name!r} has LoD, which an array can't hold. Pass return_numpy=False.")
        )
    return convertible(to_numpy(value))
