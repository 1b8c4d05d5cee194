"""What each Paddle release expects of an op in a ProgramDesc."""

from functools import cache
from typing import Any, NamedTuple

from .._core.op_table import Slot, parse_slots
from .._core.signatures import row
from .._graph.operator import AttrType


class Attribute(NamedTuple):
    kind: AttrType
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
def interface(type: str, release: str) -> Interface | None:
    """None if the release has no such op."""
    if (found := row(type, "op", release)) is None:
        return None
    version, inputs, outputs, attrs, has_grad_op = found
    return Interface(
        version,
        {slot.name: slot for slot in parse_slots(inputs)},
        {slot.name: slot for slot in parse_slots(outputs)},
        {
            name.rstrip("?"): Attribute(AttrType(kind), default, name.endswith("?"))
            for name, (kind, default) in attrs.items()
        },
        has_grad_op,
    )
