"""Switching between dygraph and static mode."""

from dataclasses import replace
from typing import Any

from .._core.choice import choice
from .._core.level import LEVELS
from .._core.place import as_place, set_place
from .._core.state import state
from .program import default_main_program

#: Static mode was last entered by 1.x code, which takes it for granted.
_is_implied = False


def enable_static() -> None:
    """From now on, ops are recorded into the default main program."""
    global _is_implied
    _is_implied = False
    state.update(static=True)


def assume_static() -> None:
    """For 1.x code, which starts in static mode. With no level chosen, its program gets 1.8's behaviour."""
    global _is_implied
    if not state.static:
        _is_implied = True
        state.update(static=True)
    if _is_implied and not state.tracing and choice.level is None:
        default_main_program()._level = replace(LEVELS["1.8"], version=state.level.version)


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
