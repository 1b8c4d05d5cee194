"""Operator: one op in a block's list."""

from collections.abc import Mapping
from enum import IntEnum
from itertools import count
from typing import TYPE_CHECKING, Any

from .._core.errors import user_line
from .variable import EMPTY, Described, name_of

if TYPE_CHECKING:
    from .block import Block

Slots = dict[str, list[str]]
_ids = count(1)


class OpRole(IntEnum):
    Forward = 0
    Backward = 1
    Optimize = 2
    RPC = 4
    Dist = 8
    LRSched = 16
    Loss = 256


class AttrType(IntEnum):
    INT, FLOAT, STRING, INTS, FLOATS, STRINGS, BOOL, BOOLS, BLOCK, LONG, BLOCKS, LONGS = range(12)
    FLOAT64S, VAR, VARS, FLOAT64, SCALAR, SCALARS = range(12, 18)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def slot_names(slots: Mapping[str, Any] | None) -> Slots:
    """Slots whose values are variables, names or lists of either, as lists of names."""
    return {
        slot: [name_of(x) for x in as_list(given)]
        for slot, given in (slots or {}).items()
        if given is not None
    }


class Operator(Described):
    """An op holds the names of its variables, so a program may reassign one or drop its writer."""

    def __init__(
        self, block: "Block", type: str, inputs: Slots, outputs: Slots, attrs: dict[str, Any]
    ) -> None:
        self.block, self.type = block, type
        self.inputs, self.outputs, self.attrs = inputs, outputs, attrs
        #: Survives `Program.clone`.
        self.id = next(_ids)
        #: For a grad op, the id of the op that it differentiates.
        self.forward_id: int | None = None
        #: Ops that a pass folded into this one. Each runs just before it, if its result is asked for.
        self.elided: list[Operator] = []
        self.line = user_line()

    def _copy_to(self, block: "Block") -> "Operator":
        """A copy for another block, not yet placed in it."""
        twin = object.__new__(Operator)
        vars(twin).update(vars(self), block=block, attrs=dict(self.attrs))
        twin.inputs, twin.outputs = slot_names(self.inputs), slot_names(self.outputs)
        twin.elided = [op._copy_to(block) for op in self.elided]
        return twin

    @property
    def idx(self) -> int:
        return self.block.ops.index(self)

    def input(self, name: str) -> list[str]:
        return list(self.inputs.get(name, ()))

    def output(self, name: str) -> list[str]:
        return list(self.outputs.get(name, ()))

    @property
    def input_names(self) -> list[str]:
        return sorted(self.inputs)

    @property
    def output_names(self) -> list[str]:
        return sorted(self.outputs)

    @property
    def input_arg_names(self) -> list[str]:
        return [name for slot in self.input_names for name in self.inputs[slot] if name != EMPTY]

    @property
    def output_arg_names(self) -> list[str]:
        return [name for slot in self.output_names for name in self.outputs[slot] if name != EMPTY]

    def _rename_input(self, old_name: str, new_name: str) -> None:
        self._rename(self.inputs, old_name, new_name)
        for op in self.elided:
            op._rename_input(old_name, new_name)

    def _rename_output(self, old_name: str, new_name: str) -> None:
        self._rename(self.outputs, old_name, new_name)

    def _rename(self, slots: Slots, old_name: str, new_name: str) -> None:
        for names in slots.values():
            names[:] = [new_name if name == old_name else name for name in names]
        self.block.program._edited()

    @property
    def attr_names(self) -> list[str]:
        return list(self.attrs)

    def has_attr(self, name: str) -> bool:
        return name in self.attrs

    def attr(self, name: str) -> Any:
        if name not in self.attrs:
            raise ValueError(f"The op {self.type!r} has no attribute {name!r}.")
        value = self.attrs[name]
        return list(value) if isinstance(value, tuple) else value

    def attr_type(self, name: str) -> AttrType:
        """The type of the value that the attribute holds."""
        value = self.attr(name)
        many = isinstance(value, list)
        item = (value[0] if value else 0) if many else value
        kinds = (("BOOL", bool), ("INT", int), ("FLOAT", float), ("STRING", str), ("BLOCK", object))
        return AttrType[next(word for word, kind in kinds if isinstance(item, kind)) + "S" * many]

    def all_attrs(self) -> dict[str, Any]:
        return {name: self.attr(name) for name in self.attrs}

    def _set_attr(self, name: str, val: Any) -> None:
        self.attrs[name] = val
        self.block.program._edited()

    def _remove_attr(self, name: str) -> None:
        self.attrs.pop(name, None)
        self.block.program._edited()

    @property
    def sub_block(self) -> "Block | None":
        return self.attrs.get("sub_block")

    def _has_role(self, roles: int) -> bool:
        return bool(self.attrs.get("op_role", 0) & roles)

    def _is_backward_op(self) -> bool:
        return self._has_role(OpRole.Backward)

    def _is_optimize_op(self) -> bool:
        return self._has_role(OpRole.Optimize)

    def to_string(self, throw_on_error: bool = False) -> str:
        def show(slots: Slots) -> str:
            return "{" + ", ".join(f"{slot}={slots[slot]}" for slot in sorted(slots)) + "}"

        shown = self.all_attrs() | ({"sub_block": f"block[{self.sub_block.idx}]"} if self.sub_block else {})
        for slot, names in self.inputs.items():  # An attribute that variables supply shows their names.
            attr, _, kind = slot.partition("@")
            if kind in ("Tensor", "TensorList"):
                shown[attr] = f"{'Var' if kind == 'Tensor' else 'Vars'}{names}"
        attrs = "".join(f", {name} = {shown[name]!s:.200}" for name in sorted(shown))
        return f"{show(self.outputs)} = {self.type}(inputs={show(self.inputs)}{attrs})"
