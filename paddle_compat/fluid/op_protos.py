"""The op table's slots and attributes, in the form that Paddle's `OpProtoHolder` gives them."""

from typing import NamedTuple

from .._core.op_table import Slot
from .._ops import load_all


class SlotProto(NamedTuple):
    name: str
    duplicable: bool
    dispensable: bool


class AttrProto(NamedTuple):
    name: str


class OpProto(NamedTuple):
    type: str
    inputs: list[SlotProto]
    outputs: list[SlotProto]
    attrs: list[AttrProto]


def _described(slot: Slot) -> SlotProto:
    return SlotProto(slot.name, slot.many, slot.optional)


class OpProtoHolder:
    @classmethod
    def instance(cls) -> "OpProtoHolder":
        return cls()

    def has_op_proto(self, type: str) -> bool:
        return type in load_all()

    def get_op_proto(self, type: str) -> OpProto:
        if not self.has_op_proto(type):
            raise ValueError(f"The op {type!r} is not registered.")
        entry = load_all()[type]
        supplying = [slot._replace(optional=True) for slots in entry.attr_slots.values() for slot in slots]
        return OpProto(
            type,
            [_described(slot) for slot in (*entry.inputs, *supplying)],
            [_described(slot) for slot in entry.outputs],
            [AttrProto(name) for name in entry.attrs],
        )
