"""Macros of a program's own, each of which turns a statement into others."""

from collections.abc import Callable
from typing import Any

from .lexer import Token

Macro = Callable[[list[Token], str, Any], str | list[str]]


class MacroRegistry:
    """They run in order of priority, after `$LAYER_ID` and `$EXPERT_ID` have been filled in."""

    def __init__(self) -> None:
        self._macros: dict[str, tuple[int, Macro]] = {}

    def register_macro(self, name: str, func: Macro, priority: int) -> None:
        if name in self._macros:
            raise ValueError(f"There is already a macro named {name!r}.")
        self._macros[name] = priority, func

    def in_order(self) -> list[Macro]:
        return [macro for _, macro in sorted(self._macros.values(), key=lambda entry: entry[0])]


macro_registry = MacroRegistry()


def extract_axis_and_clean_tokens(tokens: list[Token]) -> tuple[int, list[Token]]:
    """The axis, which is 1 unless given, and the tokens without it."""
    at = next((i for i, token in enumerate(tokens[:-2]) if token.value == "axis"), None)
    return (1, tokens) if at is None else (int(tokens[at + 2].value), tokens[:at] + tokens[at + 4 :])
