"""Giving fluid's functions the behaviour of the last release that had them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from .._core.level import LEVELS
from .._core.state import state

F = TypeVar("F", bound=Callable[..., Any])


def legacy(function: F) -> F:
    """At a level with 0-D tensors, run `function` at 2.4, so that `fluid.layers.mean` still has shape `[1]`."""

    @wraps(function)
    def at_2_4(*args: Any, **kwargs: Any) -> Any:
        if not state.level.zero_dim:
            return function(*args, **kwargs)
        with state.changed(level=LEVELS["2.4"]):
            return function(*args, **kwargs)

    return at_2_4  # type: ignore[return-value]
