"""Switches between Paddle's two forms of program. Here they differ only as files."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from ._core.state import state


def IrGuard() -> AbstractContextManager[None]:
    """As in Paddle, this also enters static mode."""
    return state.changed(static=True)


def OldIrGuard() -> AbstractContextManager[None]:
    """A model that is exported inside is a `.pdmodel`."""
    return state.changed(level=replace(state.level, exports_pir=False))


def test_with_pir_api(func: Callable[..., Any]) -> Callable[..., Any]:
    """In Paddle, this repeats a test on the other form."""
    return func


test_with_pir_api.__test__ = False  # type: ignore[attr-defined]
test_with_old_ir_only = test_with_pir_api
