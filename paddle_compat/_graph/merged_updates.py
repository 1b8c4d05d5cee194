"""Running a program's update ops, one for each parameter, as one call for all that share their attributes."""

from collections.abc import Collection, Sequence
from typing import Any

from .._ops import load_all
from .operator import Operator
from .variable import EMPTY


def with_merged_updates(ops: Sequence[Operator], apart: Collection[Operator]) -> list[Operator]:
    """Neighbouring updates that touch different variables become `merged_*` ops, which no block holds."""
    result: list[Operator] = []
    groups: dict[Any, Operator] = {}
    read: set[str] = set()
    written: set[str] = set()
    for op in ops:
        key = None if op in apart else _kind(op)
        if (
            key is None
            or written.intersection(op.input_arg_names)
            or not read.isdisjoint(op.output_arg_names)
        ):
            groups, read, written = {}, set(), set()
        if key is None:
            result.append(op)
            continue
        read.update(op.input_arg_names)
        written.update(op.output_arg_names)
        if key in groups:
            merged = groups[key]
            merged.type = f"merged_{op.type}"
            for slots, more in ((merged.inputs, op.inputs), (merged.outputs, op.outputs)):
                for slot in slots:
                    slots[slot] += more[slot]
        else:
            groups[key] = op._copy_to(op.block)
            result.append(groups[key])
    return result


def _kind(op: Operator) -> Any:
    """What updates must have in common to be merged, or None for an op that can't be."""
    table = load_all()
    if f"merged_{op.type}" not in table:
        return None
    entry = table[op.type]
    slots = op.inputs | op.outputs
    used = {slot for slot, names in slots.items() if names}
    if not used <= {slot.name for slot in entry.inputs + entry.outputs}:  # A tensor supplies an attribute.
        return None
    if any(len(names) > 1 or EMPTY in names for names in slots.values()):
        return None
    return op.type, frozenset(slots), frozenset(used), repr([op.attrs.get(name) for name in entry.attrs])
