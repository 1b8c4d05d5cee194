"""`Operator`: one op that reads and writes a scope's variables, with no program."""

from typing import Any

import torch

from .._core.dispatch import as_slots, plain, with_one_axis
from .._core.lod import carry_lod, share_lod
from .._core.op_table import Op
from .._core.place import Place, on_place
from .._core.state import state
from .._graph.by_slots import bind
from .._graph.operator import as_list
from .._graph.scope import Scope
from .._graph.tensor_attrs import slots_for
from .._ops import find_op, load_all

__all__ = ["Operator"]


def input_slots(entry: Op) -> list[tuple[str, bool]]:
    """Each input's name, and whether it is a list. Those that supply attributes are included."""
    supplying = (slot for attr in entry.attrs for slot in slots_for(entry, attr))
    return [(slot.name, slot.many) for slot in (*entry.inputs, *supplying)]


class Operator:
    """`Operator("scale", X="x", Out="y", scale=2.0)`: slots take variables' names, and the rest are attributes."""

    def __init__(self, type: str, /, **fields: Any) -> None:
        self.entry = find_op(type)
        self._inputs = {name: as_list(fields[name]) for name, _ in input_slots(self.entry) if name in fields}
        self._outputs = {s.name: as_list(fields[s.name]) for s in self.entry.outputs if s.name in fields}
        self.attrs = {name: fields[name] for name in self.entry.attrs if name in fields}

    def type(self) -> str:
        return self.entry.type

    def inputs(self) -> dict[str, list[str]]:
        return self._inputs

    def outputs(self) -> dict[str, list[str]]:
        return self._outputs

    def arguments(self, scope: Scope) -> tuple[list[Any], dict[str, Any]]:
        """What the op's entry takes, from the scope's present values."""
        values = {slot: [scope.load(name) for name in names] for slot, names in self._inputs.items()}
        for slot, names in self._inputs.items():
            for name, value in zip(names, values[slot]):
                if value is None:
                    raise ValueError(f"{self.type()}: the input {name!r} has no value in the scope.")
        positional, attrs = bind(self.entry, values, self.attrs, self._outputs)
        if "in_place" in attrs and (written := [slot for slot in self.entry.outputs if slot.overwrites]):
            attrs["in_place"] = all(
                self._outputs.get(s.name) == self._inputs.get(s.overwrites) for s in written
            )
        return positional, {name: plain(value, self.entry.attrs[name]) for name, value in attrs.items()}

    def compute(self, positional: list[Any], attrs: dict[str, Any]) -> dict[str, Any]:
        """The results by variable name. No input is changed."""
        entry = self.entry
        if overwritten := entry.overwritten:
            positional = [
                _copied(x) if s.name in overwritten else x for s, x in zip(entry.inputs, positional)
            ]
        results = as_slots(entry, entry.fn(*positional, **attrs))
        named: dict[str, Any] = {}
        for slot, result in zip(entry.outputs, results):
            named.update(zip(self._outputs.get(slot.name, ()), result if slot.many and result else [result]))
        return named

    def run(self, scope: Scope, place: Place) -> None:
        with on_place(place), torch.no_grad():
            positional, attrs = self.arguments(scope)
            results = {
                name: _copied(x) for name, x in self.compute(positional, attrs).items() if x is not None
            }
            if not self.entry.own_lod:
                share_lod(positional, list(results.values()))
        for name, value in results.items():
            scope.store(name, value if state.level.zero_dim else with_one_axis(value))

    @staticmethod
    def types() -> list[str]:
        return list(load_all())

    @staticmethod
    def get_op_inputs(type: str) -> list[tuple[str, bool]]:
        return input_slots(find_op(type))

    @staticmethod
    def get_op_outputs(type: str) -> list[tuple[str, bool]]:
        return [(slot.name, slot.many) for slot in find_op(type).outputs]

    @staticmethod
    def get_op_attr_names(type: str) -> list[str]:
        return list(find_op(type).attrs)


def _copied(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_copied(x) for x in value]
    return None if value is None else carry_lod(value, value.clone())
