"""Sharing a tensor's memory with other libraries."""

from typing import Any

import torch
import torch.utils.dlpack

from .._core.checks import check_type
from .._core.choice import choice
from .._core.place import as_place
from .._core.state import state
from .._core.tensor import Tensor, borrow
from .._graph.scope import LoDTensor

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(x: Tensor) -> Any:
    if not hasattr(x, "_t"):
        check_type(x, "x", Tensor)
        raise TypeError("x is a static variable, which has no value. Fetch it with return_numpy=False.")
    return torch.utils.dlpack.to_dlpack(x._t.detach())


def from_dlpack(dlpack: Any, *, device: Any = None, copy: bool | None = None) -> Any:
    """A tensor on the memory of a capsule, or of any object with `__dlpack__`."""
    if type(dlpack).__name__ != "PyCapsule" and not hasattr(dlpack, "__dlpack__"):
        raise TypeError(
            f"dlpack must be a DLPack capsule or have __dlpack__, but is {type(dlpack).__name__}."
        )
    value = torch.from_dlpack(dlpack)
    target = value.device if device is None else as_place(device).device
    if copy is False and target != value.device:
        raise ValueError(
            f"Moving the tensor from {value.device} to {target} needs a copy, but copy is False."
        )
    if copy is None and choice.level:
        copy = choice.level.from_dlpack_copies
    value = value.to(target, copy=bool(copy))
    return LoDTensor(value) if state.static else borrow(value)
