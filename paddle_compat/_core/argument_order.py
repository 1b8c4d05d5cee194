"""The order in which Paddle passes an op's inputs and attributes to a Python function."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple


class ArgumentOrder(NamedTuple):
    inputs: list[str]
    attrs: list[str]
    outputs: list[str]


def parse_order(text: str) -> ArgumentOrder:
    """From `X Y | axis | Out`."""
    return ArgumentOrder(*map(str.split, text.split("|")))


@cache
def _rows(file: str) -> dict[str, list[tuple[str, ArgumentOrder]]]:
    rows: dict[str, list[tuple[str, ArgumentOrder]]] = {}
    for line in Path(__file__).with_name(file).read_text().splitlines()[1:]:
        head, _, order = line.partition(":")
        type, _, condition = head.partition(" if ")
        rows.setdefault(type, []).append((condition, parse_order(order)))
    return rows


def argument_order(type: str, holds: Callable[[str], bool]) -> ArgumentOrder | None:
    """The order for an op, if it has one.

    `holds` says whether a row's condition is met: an input is given, an attribute is set, or the caller is
    "old", which means written for a release before 2.5.
    """
    rows = _rows("argument_order.txt").get(type, ())
    return next((order for condition, order in rows if not condition or holds(condition)), None)


def legacy_order(type: str) -> tuple[list[str], list[str], list[str]] | None:
    """For `_legacy_C_ops`: the inputs, the outputs that the caller passes or counts, and the results."""
    return next((order for _, order in _rows("legacy_order.txt").get(type, ())), None)
