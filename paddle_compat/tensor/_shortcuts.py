"""A way round the op table for the commonest calls, where dispatching would cost as much as the op.

A shortcut serves two operands of one float type, when no mode is on. Anything else, and any error, goes to
the general function.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch

from .._core.state import state
from .._core.tensor import Tensor

Function = Callable[..., Any]
#: A CPU multiplies 16-bit matrices faster in `kernels.matmul`.
WIDE_FLOATS = frozenset({torch.float32, torch.float64})
_FLOATS = WIDE_FLOATS | {torch.float16, torch.bfloat16}
_NUMBERS = frozenset({int, float})
#: For each function with a shortcut: the decorator that gave it, and the general function.
SHORTCUTS: dict[Function, tuple[Callable[[Function], Function], Function]] = {}


def is_final(out: torch.Tensor, a: torch.Tensor, b: object = None) -> bool:
    """Whether an old level takes torch's result as it is: it has an axis, and no LoD to inherit."""
    return out.ndim > 0 and not (hasattr(a, "paddle_lod") or hasattr(b, "paddle_lod"))


def operator_shortcut(general: Function, kernel: Function, dtypes: Any = _FLOATS) -> Function:
    """For an operator, whose other operand may also be a number."""

    def operator(x: Tensor, other: Any) -> Tensor:
        if not state.detour:
            try:
                a = x._t
                dtype = a.dtype
                if dtype in dtypes and (type(b := other) in _NUMBERS or dtype is (b := other._t).dtype):
                    out = object.__new__(Tensor)
                    out._t = kernel(a, b)
                    if not state.old_level or is_final(out._t, a, b):
                        return out
            except (AttributeError, RuntimeError, TypeError):
                pass
        return general(x, other)

    return operator


def shortcut(kernel: Function, dtypes: Any = _FLOATS) -> Callable[[Function], Function]:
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
                        and dtype in dtypes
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
