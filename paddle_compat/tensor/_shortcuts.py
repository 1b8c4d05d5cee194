"""A way round the op table for the commonest calls, where dispatching would cost as much as the op.

A shortcut serves operands of one float type, when no mode is on. Anything else, and any error, goes to
the general function.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .._core.aliases import is_plain
from .._core.dtype import FLOAT
from .._core.in_place import change
from .._core.state import state
from .._core.tensor import Tensor
from .._ops.constants import operand

Function = Callable[..., Any]
_NUMBERS = frozenset({int, float})
#: For each function with a shortcut: the decorator that gave it, and the general function.
SHORTCUTS: dict[Function, tuple[Callable[[Function], Function], Function]] = {}


def is_final(out: torch.Tensor, a: torch.Tensor, b: object = None) -> bool:
    """Whether an old level takes torch's result as it is: it has an axis, and no LoD to inherit."""
    return out.ndim > 0 and not (hasattr(a, "paddle_lod") or hasattr(b, "paddle_lod"))


def operator_shortcut(general: Function, kernel: Function, keeps_numbers: bool = False) -> Function:
    """For an operator, whose other operand may also be a number. `keeps_numbers` says that the kernel wants one."""

    def operator(x: Tensor, other: Any) -> Tensor:
        if not state.detour:
            try:
                a = x._t
                dtype = a.dtype
                if dtype in FLOAT and (type(b := other) in _NUMBERS or dtype is (b := other._t).dtype):
                    out = object.__new__(Tensor)
                    out._t = kernel(a, b if b is not other or keeps_numbers else operand(b, a))
                    if not state.old_level or is_final(out._t, a, b):
                        return out
            except (AttributeError, RuntimeError, TypeError):
                pass
        return general(x, other)

    return operator


def shortcut(kernel: Function) -> Callable[[Function], Function]:
    """For a function that is called with two tensors and nothing else."""

    def decorate(general: Function) -> Function:
        @wraps(general)
        def function(*args: Any, **kwargs: Any) -> Tensor:
            if not (kwargs or state.detour):
                try:
                    x, y = args
                    a, b = x._t, y._t
                    dtype = a.dtype
                    if (
                        dtype is b.dtype
                        and dtype in FLOAT
                        and isinstance(x, Tensor)
                        and isinstance(y, Tensor)
                    ):
                        out = object.__new__(Tensor)
                        out._t = kernel(a, b)
                        if not state.old_level or is_final(out._t, a, b):
                            return out
                except (AttributeError, RuntimeError, TypeError, ValueError):
                    pass
            return general(*args, **kwargs)

        SHORTCUTS[function] = (decorate, general)
        return function

    return decorate


def whole_shortcut(kernel: Function) -> Callable[[Function], Function]:
    """For a reduction that is called with a float32 tensor and nothing else."""

    def decorate(general: Function) -> Function:
        @wraps(general)
        def function(*args: Any, **kwargs: Any) -> Tensor:
            if len(args) == 1 and type(args[0]) is Tensor and not (kwargs or state.detour or state.old_level):
                if getattr(values := args[0]._t, "dtype", None) is torch.float32 and not values.is_sparse:
                    out = object.__new__(Tensor)
                    out._t = kernel(values)
                    return out
            return general(*args, **kwargs)

        SHORTCUTS[function] = (decorate, general)
        return function

    return decorate


def in_place_shortcut(general: Function, kernel: Function) -> Function:
    """For a function such as `add_`, when autograd has no part in the write. `kernel` changes its first operand."""

    @wraps(general)
    def function(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if len(args) == 1 and not (kwargs or state.detour or is_dynamo_compiling()):
            try:
                a, b = x._t, args[0]._t
                is_untracked = not ((a.requires_grad or b.requires_grad) and torch.is_grad_enabled())
                is_alike = (
                    a.dtype is b.dtype and a.dtype in FLOAT and a.is_same_size(b) and a.device == b.device
                )
                if is_untracked and is_alike and a.is_contiguous() and is_final(a, a, b) and _are_apart(a, b):
                    change(x, lambda target: kernel(target, b))
                    return x
            except AttributeError:
                pass
        return general(x, *args, **kwargs)

    return function


def _are_apart(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Whether both are dense, and `b` is outside `a`'s memory."""
    return is_plain(a) and is_plain(b) and b.is_contiguous() and abs(a.data_ptr() - b.data_ptr()) >= a.nbytes
