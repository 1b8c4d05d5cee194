"""Calling an op at once by its type and slot names, with no program."""

from collections.abc import Collection, Mapping
from typing import Any

from .._core.dispatch import call
from .._core.op_table import Op
from .._ops import find_op, ops
from .operator import as_list
from .storage import write_to
from .tensor_attrs import slots_for


def bind(
    entry: Op, inputs: Mapping[str, Any], attrs: Mapping[str, Any], wanted: Collection[str] = ()
) -> tuple[list[Any], dict[str, Any]]:
    """An entry's positional inputs and all its attributes. `wanted` names the output slots that are used."""
    given = {slot: values for slot, value in inputs.items() if (values := as_list(value))}
    positional = []
    for slot in entry.inputs:
        values = given.pop(slot.name, [])
        if not (values or slot.optional or slot.many):
            raise ValueError(f"The op {entry.type!r} needs the input {slot.name!r}.")
        positional.append((values if slot.many else values[0]) if values else None if slot.optional else [])
    bound = {
        name: default if attrs.get(name) is None else attrs[name] for name, default in entry.attrs.items()
    }
    for name in entry.attrs:
        for slot in reversed(slots_for(entry, name)):
            if values := given.pop(slot.name, []):
                bound[name] = values if slot.many else values[0]
    if unknown := given.keys() - set(entry.ignores):
        raise NotImplementedError(f"The op {entry.type!r} does not support the input {min(unknown)!r}.")
    if "all_outputs" in bound and any(slot.optional and slot.name in wanted for slot in entry.outputs):
        bound["all_outputs"] = True
    return positional, bound


def call_by_slots(
    type: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], wanted: Collection[str] = ()
) -> dict[str, Any]:
    """Run or record an op on Tensors, and give a Tensor, a list or None for each output slot."""
    entry = find_op(type)
    results = call(entry, *bind(entry, inputs, attrs, wanted))
    names = [slot.name for slot in entry.outputs]
    return dict(zip(names, [results] if len(names) == 1 else results or ()))


def run_into(
    type: str,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    attrs: Mapping[str, Any],
    wanted: Collection[str] = (),
) -> dict[str, Any]:
    """Dygraph's `append_op`: run the op, and put its results in the tensors that `outputs` holds."""
    inputs = dict(inputs)
    # An input that the op overwrites is kept, unless it is the output too.
    for slot in find_op(type).outputs:
        if slot.overwrites in inputs and slot.name in outputs:
            targets = {id(x) for x in as_list(outputs[slot.name])}
            inputs[slot.overwrites] = [
                x if id(x) in targets else ops.assign(x) for x in as_list(inputs[slot.overwrites])
            ]
    results = call_by_slots(type, inputs, attrs, [*outputs, *wanted])
    for name, given in outputs.items():
        for target, result in zip(as_list(given), as_list(results.get(name))):
            if target._t.numel() == 0:
                target._t = result._t
            else:
                write_to(target, result)
    return results
