"""What each Paddle release expects of an op in a file. `tools/op_interfaces.py` writes the table."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from .._core.op_table import Slot, parse_slots
from .attributes import Kind


class Attribute(NamedTuple):
    kind: Kind
    default: Any
    #: A variable may stand in for the value.
    takes_variable: bool


class Interface(NamedTuple):
    version: int
    inputs: dict[str, Slot]
    outputs: dict[str, Slot]
    attrs: dict[str, Attribute]
    has_grad_op: bool


@cache
def _rows() -> dict[tuple[str, str], list[str]]:
    text = Path(__file__).with_name("op_interfaces.txt").read_text()
    rows = (line.split("\t") for line in text.splitlines())
    return {(type, release): row for type, releases, *row in rows for release in releases.split()}


@cache
def interface(type: str, release: str) -> Interface | None:
    """None if the release has no such op."""
    if (type, release) not in _rows():
        return None
    version, inputs, outputs, attrs, has_grad_op = _rows()[type, release]
    return Interface(
        int(version),
        {slot.name: slot for slot in parse_slots(inputs)},
        {slot.name: slot for slot in parse_slots(outputs)},
        {
            name.rstrip("?"): Attribute(Kind(kind), default, name.endswith("?"))
            for name, (kind, default) in json.loads(attrs).items()
        },
        has_grad_op == "grad",
    )
