"""Turning a function of a tensor into a method, or into its in-place form."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from .._core.in_place import operand_for
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import change_to, write_to

F = TypeVar("F", bound=Callable[..., Any])


def method(function: F) -> F:
    """Also offer `function(x, ...)` as `x.function(...)`, on Tensors and Variables."""
    setattr(Tensor, function.__name__, function)
    return function


def attribute(function: F) -> F:
    """Offer `function(x)` as the read-only `x.function`."""
    setattr(Tensor, function.__name__, property(function))
    return function


def inplace(function: Callable[..., Tensor], view: bool = False) -> Callable[..., Tensor]:
    """The form of `function`, named with a trailing underscore, that leaves its result in `x`.

    As in Paddle, it does so only in dygraph code, which includes what `to_static` traces.
    `view` says that `function` gives a view of `x`.
    """

    @wraps(function)
    def in_place(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        static = state.static
        if static and state.convert is None:
            warnings.warn(
                f"In static mode {function.__name__}_ gives a new variable, and leaves x as it is.",
                stacklevel=2,
            )
            return function(x, *args, **kwargs)
        if view and static:
            return write_to(x, function(x, *args, **kwargs))
        operand = x if static or view else operand_for(x, (*args, *kwargs.values()) if kwargs else args)
        return change_to(x, function(operand, *args, **kwargs))

    in_place.__name__ = in_place.__qualname__ = f"{function.__name__}_"
    return method(in_place)
