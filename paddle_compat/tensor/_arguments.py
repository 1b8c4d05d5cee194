"""What the functions that rearrange tensors share: their arguments, and whether they give views."""

from typing import Any

import numpy as np
import torch

from .._core.dtype import TO_TORCH
from .._core.errors import ArgumentTypeError
from .._core.lod import carry_lod
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops

INTEGER = (int, np.integer)
_LISTS = (list, tuple)


def integers(value: Any, name: str, *, single: bool = False) -> Any:
    """A list attribute: integers and tensors in a list, or one tensor. `single` admits a bare integer."""
    if isinstance(value, _LISTS):
        return value
    if single and type(value) is int:
        return [value]
    if isinstance(value, Tensor):
        return integer(value, name)
    if isinstance(value, np.ndarray | range) and np.ndim(value) == 1:
        return [int(number) for number in value]
    if single and isinstance(value, INTEGER):
        return [int(value)]
    raise ArgumentTypeError(f"{name} must be a list, a tuple or a Tensor, not {type(value).__name__}.")


def integer(value: Any, name: str) -> Any:
    """An integer attribute, which a tensor may supply."""
    if type(value) is int:
        return value
    if isinstance(value, Tensor):
        if TO_TORCH[value.dtype] not in (torch.int32, torch.int64):
            raise ArgumentTypeError(f"{name} must be int32 or int64, not {value.dtype}.")
        return value
    if not isinstance(value, INTEGER):
        raise ArgumentTypeError(f"{name} must be an int or a Tensor, not {type(value).__name__}.")
    return int(value)


def tensor_like(value: Any, like: Tensor) -> Tensor:
    """A number, an array or a tensor, as a tensor of `like`'s type."""
    if isinstance(value, Tensor):
        return value if value.dtype is like.dtype else ops.cast(value, out_dtype=like.dtype)
    if np.ndim(value) == 0 and not isinstance(value, np.ndarray):
        out = ops.fill_constant(shape=[], value=value, dtype=like.dtype)
    else:
        out = ops.assign_value(shape=np.shape(value), values=np.asarray(value), dtype=like.dtype)
    if not state.static:
        out._t = out._t.to(like._t.device)
    return out


def sizes_of(x: Tensor) -> list[Any]:
    """`x.shape`, with a tensor for each size that is unknown until the program runs."""
    shape = list(x.shape)
    if -1 not in shape:
        return shape
    actual = ops.shape(x)
    return [
        ops.slice(actual, axes=[0], starts=[i], ends=[i + 1]) if size < 0 else size
        for i, size in enumerate(shape)
    ]


def view_by_level(out: Tensor) -> Tensor:
    """A strided view, or the copy that Paddle gave in its place before 2.6."""
    if state.level.strided_views:
        return out
    if state.static:
        vars(out).pop("_view", None)
    else:
        out._t = carry_lod(out._t, out._t.clone(memory_format=torch.contiguous_format))
        out._family = None
    return out
