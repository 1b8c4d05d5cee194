"""Reading all the numbers that a program's updates need, such as rates and step counts, in one transfer.

Each read of a tensor's value waits for the device, and Adam has two such tensors for every parameter.
"""

from collections.abc import Iterator, Sequence

from .._ops import load_all
from .._ops.updates.operands import NUMBER_SLOTS
from .dataflow import Dataflow, Value
from .operator import Operator


def number_slots(op: Operator) -> list[str]:
    """The slots that the op, if it is an update, reads as numbers."""
    slots = [slot for slot, names in op.inputs.items() if names and slot in NUMBER_SLOTS]
    entry = load_all().get(op.type) if slots else None
    return slots if entry and entry.overwritten and not entry.differentiable else []


def numbers_from(flow: Dataflow, first: Operator) -> Iterator[Value]:
    """What this op and the later ones read as numbers, as far as it exists before this op."""
    rest = flow.ops[flow.ops.index(first) :]
    unrun = set(rest)
    for op in rest:
        for slot in number_slots(op):
            yield from (value for value in flow.inputs[op][slot] if value and value.writer not in unrun)


def with_rates_first(ops: Sequence[Operator]) -> list[Operator]:
    """Move each op that scales the rate for one parameter to before the first update."""
    start = next((i for i, op in enumerate(ops) if number_slots(op)), len(ops))
    rates = {name for op in ops[start:] for name in op.inputs.get("LearningRate", ())}
    moved, kept = list(ops[:start]), []
    read: set[str] = set()
    written: set[str] = set()
    for op in ops[start:]:
        takes, gives = op.input_arg_names, op.output_arg_names
        is_free = written.isdisjoint(takes + gives) and read.isdisjoint(gives)
        if op.type == "scale" and rates.issuperset(gives) and is_free:
            moved.append(op)
        else:
            kept.append(op)
            read.update(takes)
            written.update(gives)
    return moved + kept
