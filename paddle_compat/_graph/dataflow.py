"""The def-use form of a list of ops, which differentiation and lowering work on."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.errors import at_user_line
from .._ops import load_all
from .operator import Operator
from .variable import EMPTY, GRAD


@dataclass(eq=False)
class Value:
    """What a variable holds between one write and the next. One with no writer comes from a feed or the scope."""

    name: str
    writer: Operator | None = None
    readers: list[Operator] = field(default_factory=list)


SlotValues = dict[str, list[Value | None]]
#: The ops that add up gradients over ranks.
SUMS = ("c_allreduce_sum", "c_reduce_sum")
_SUPPLIERS = ("feed", "read")


def is_derived_grad(op: Operator) -> bool:
    """Whether the op is computed from its forward op's entry, having none of its own."""
    return op.forward_id is not None or (op.type.endswith("_grad") and op.type not in load_all())


def entry_type(op: Operator) -> str:
    """The type whose entry computes the op: its own, or that of the op that it differentiates, to any order."""
    return re.sub(r"(_grad)+$", "", op.type) if is_derived_grad(op) else op.type


def stands_alone(grad: Operator) -> bool:
    """Whether a derived grad op names all that a hand-written gradient takes, and so needs no forward op."""
    entry = load_all().get(grad.type.removesuffix("_grad"))
    gradient = entry.gradient if entry else None
    takes = gradient.takes if gradient and not gradient.when else None
    return takes is not None and all(take.removesuffix(".shape") in grad.inputs for take in takes)


def _kept_state(op: Operator, rereads: Mapping[str, str]) -> dict[str, list[str]]:
    """The persistable outputs that the op also reads, by their input slots."""
    return {
        slot: names
        for slot, output in rereads.items()
        if (names := op.output(output)) and op.block._var_recursive(names[0]).persistable
    }


def seed_slot(forward: Operator, output_slot: str) -> str:
    """The input slot in which a grad op takes the gradient of one of its forward op's outputs."""
    slot = output_slot + GRAD
    while slot in forward.inputs:  # From the third order on, the plain name is taken.
        slot += "_"
    return slot


def values_in(slots: SlotValues) -> Iterator[Value]:
    return (value for values in slots.values() for value in values if value is not None)


class Dataflow:
    def __init__(self, ops: Sequence[Operator]) -> None:
        self.ops = list(ops)
        self.position = {op: i for i, op in enumerate(self.ops)}
        self.inputs: dict[Operator, SlotValues] = {}
        self.outputs: dict[Operator, SlotValues] = {}
        #: Each name's values, earliest first.
        self.history: dict[str, list[Value]] = {}
        #: A derived grad op's forward op, and the reverse.
        self.forward: dict[Operator, Operator] = {}
        self.grads: dict[Operator, list[Operator]] = {}
        self._by_id: dict[int, Operator] = {}
        for op in self.ops:
            self._add(op)

    def latest(self, name: str) -> Value:
        """The value that a variable is left with."""
        return self.history.setdefault(name, [Value(name)])[-1]

    def _add(self, op: Operator) -> None:
        inputs: SlotValues = {}
        named = op.inputs
        if is_derived_grad(op) and (forward := self._forward_of(op)):
            # It sees its forward op's inputs as they were then, whatever their names hold by now.
            self.forward[op] = forward
            self.grads.setdefault(forward, []).append(op)
            inputs = dict(self.inputs[forward])
            seeds = (seed_slot(forward, slot) for slot in forward.outputs)
            named = {slot: op.inputs[slot] for slot in seeds if slot in op.inputs}
        elif (entry := load_all().get(op.type)) and entry.rereads and not op.attrs.get("is_test"):
            named = _kept_state(op, entry.rereads) | named
        for slot, names in named.items():
            inputs[slot] = [None if name == EMPTY else self.latest(name) for name in names]
        for value in values_in(inputs):
            value.readers.append(op)
        self.inputs[op] = inputs
        self.outputs[op] = {
            slot: [None if name == EMPTY else Value(name, op) for name in names]
            for slot, names in op.outputs.items()
        }
        for value in values_in(self.outputs[op]):
            self.history.setdefault(value.name, []).append(value)
        self._by_id[op.id] = op

    def _forward_of(self, grad: Operator) -> Operator | None:
        """By id, or else, for an op that was appended by hand or read from a file, by variable names."""
        if grad.forward_id in self._by_id:
            return self._by_id[grad.forward_id]
        mentioned = {name.partition(GRAD)[0] for name in grad.input_arg_names}
        for op in reversed(self.inputs):
            agrees = all(grad.inputs.get(slot, names) == names for slot, names in op.inputs.items())
            if f"{op.type}_grad" == grad.type and agrees and mentioned.intersection(op.output_arg_names):
                return op
        if stands_alone(grad):
            return None
        raise NotImplementedError(
            at_user_line(f"The op {grad.type!r} can't run without its forward op earlier in the same block.")
        )

    def holds_until(self, value: Value, op: Operator) -> bool:
        """Whether the value's variable isn't written again before `op` runs."""
        later = self.history[value.name][self.history[value.name].index(value) + 1 :]
        return not later or later[0].writer is None or self.position[later[0].writer] >= self.position[op]

    def needed_for(
        self, names: Iterable[str], targets: Iterable[Operator] = (), fed: Container[str] = ()
    ) -> list[Operator]:
        """The ops that the final values of `names`, and the ops in `targets`, need when some names are `fed`."""
        results = map(self.latest, names)
        needed = {value.writer for value in results if not self._is_fed(value, fed)} | set(targets)
        for op in reversed(self.ops):
            if op in needed:
                read = values_in(self.inputs[op])
                needed.update(value.writer for value in read if not self._is_fed(value, fed))
                needed.add(self.forward.get(op))
        return [op for op in self.ops if op in needed]

    def _is_fed(self, value: Value, fed: Container[str]) -> bool:
        """A feed stands for all the writes to a computed variable. An input's writes come after its feed."""
        if value.name not in fed:
            return False
        if value.writer is None or value.writer.type in _SUPPLIERS:
            return True
        first = self.history[value.name][0].writer
        var = value.writer.block._find_var_recursive(value.name)
        return not (first is None or first.type in _SUPPLIERS or (var is not None and var.is_data))


def handed_over(first: Sequence[Operator], second: Sequence[Operator], given: Sequence[str]) -> list[str]:
    """The variables that the `second` ops read and that the `first` wrote or were given."""
    available = {name for op in first for name in op.output_arg_names}.union(given)
    flow = Dataflow(second)
    read = (value.name for op in second for value in values_in(flow.inputs[op]) if value.writer is None)
    return [name for name in dict.fromkeys(read) if name in available]
