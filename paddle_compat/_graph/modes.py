"""Switching between dygraph and static mode."""

from typing import Any

from .._core.place import as_place, set_place
from .._core.state import state


def enable_static() -> None:
    """From now on, ops are recorded into the default main program."""
    state.update(static=True)


def disable_static(place: Any = None) -> None:
    """From now on, ops run as they are called."""
    state.update(static=False)
    if place is not None:
        set_place(as_place(place))


def in_dynamic_mode() -> bool:
    return not state.static


def in_to_static_mode() -> bool:
    """Whether converted code is being recorded."""
    return state.static and state.convert is not None


in_declarative_mode = in_to_static_mode
