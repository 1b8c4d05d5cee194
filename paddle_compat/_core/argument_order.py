"""The order in which Paddle passes an op's inputs and attributes to a Python function."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple


class ArgumentOrder(NamedTuple):
    inputs: list[str]
    attrs: list[str]
    outputs: list[str]


@cache
def _rows() -> dict[str, list[tuple[str, ArgumentOrder]]]:
    rows: dict[str, list[tuple[str, ArgumentOrder]]] = {}
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines()[1:]:
        head, _, parts = line.partition(":")
        type, _, condition = head.partition(" if ")
        rows.setdefault(type, []).append((condition, ArgumentOrder(*map(str.split, parts.split("|")))))
    return rows


def argument_order(type: str, holds: Callable[[str], bool]) -> ArgumentOrder | None:
    """The order for an op, if it has one.

    `holds` says whether a row's condition is met: an input is given, an attribute is set, or the caller is
    "old", which means written for a release before 2.5.
    """
    return next((order for when, order in _rows().get(type, ()) if not when or holds(when)), None)
