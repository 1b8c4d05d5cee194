"""Marks that tell `to_static` how to treat a function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._core.checks import check_type
from .._core.tensor import Tensor
from .api import not_to_static as not_to_static

Function = Callable[..., object]


def unified(fn: Function | None = None, *, for_sot: bool = True, for_ast: bool = True) -> Any:
    """The function runs as it is in both modes, so its source is left alone."""
    if fn is None:
        return partial(unified, for_sot=for_sot, for_ast=for_ast)
    return not_to_static(fn) if for_ast else fn


def force_dynamic(fn: Function | None = None) -> Any:
    """Steers Paddle's bytecode tracer. Here such calls already run as dygraph code."""
    return force_dynamic if fn is None else fn


capture_control_flow = force_dynamic


def dynamic_dims(tensor: Tensor, dims: int | Sequence[int]) -> None:
    """Spares Paddle's bytecode tracer a second trace for other sizes."""
    check_type(tensor, "tensor", Tensor)
