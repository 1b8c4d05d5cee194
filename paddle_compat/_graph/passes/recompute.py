"""Trading time for memory: running forward ops again during the backward pass, and not keeping their results."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ..._core import unique_name
from ..._core.dtype import VarType
from ..._ops import find_op
from ..block import Block
from ..dataflow import Dataflow, SlotValues, Value, values_in
from ..operator import Operator, OpRole, Slots
from ..variable import EMPTY, GRAD, Variable, name_of

#: These take their seed as an input, so a second run can draw the same mask.
_DROPOUTS = ("dropout", "dropout_nd")
#: Matches the type, the module or an attribute of any op that may draw random numbers.
_RANDOM = re.compile(
    "seed|dropout|rand|sampl|shuffle|gumbel|rrelu|bernoulli|multinomial|poisson|binomial|dirichlet|exponential"
    "|standard_gamma"
)


def recompute(block: Block, checkpoints: Iterable[Any]) -> None:
    """Rewrite a differentiated block. The ops after the last checkpoint run once."""
    flow = Dataflow(block.ops)
    names = [name_of(x) for x in checkpoints]
    if unknown := [name for name in names if block._find_var_recursive(name) is None]:
        warnings.warn(f"The checkpoints {unknown} are not in the program.", stacklevel=2)
    writers = (value.writer for name in names for value in flow.history.get(name, ())[-1:])
    ends = sorted({flow.position[op] + 1 for op in writers if op and not op._is_backward_op()})
    for index, (start, end) in enumerate(reversed(list(pairwise([0, *ends])))):
        _Segment(block, flow, flow.ops[start:end], f".subprog_{index}").rewrite()


class _Segment:
    """The ops from one checkpoint to the next. The last of them writes that one."""

    def __init__(self, block: Block, flow: Dataflow, ops: list[Operator], suffix: str) -> None:
        self.block, self.flow, self.ops, self.suffix = block, flow, ops, suffix
        self.renamed: dict[Value, str] = {}

    def rewrite(self) -> None:
        grads = [grad for op in self.ops for grad in self.flow.grads.get(op, ())]
        if grads:
            first = min(grads, key=self.flow.position.__getitem__)
            for op in reversed(list(self._chosen(first))):
                if op is not self.ops[-1] or self._would_keep_results(op):
                    self._repeat(op, first)

    def _chosen(self, at: Operator) -> Iterator[Operator]:
        """From last to first, the ops that the backward pass depends on and that give the same results at `at`."""
        wanted: set[Operator | None] = set()
        for op in reversed(self.ops):
            inputs = list(values_in(self.flow.inputs[op]))
            is_needed = op in self.flow.grads or op in wanted
            if is_needed and self._is_repeatable(op) and all(self.flow.holds_until(x, at) for x in inputs):
                wanted.update(value.writer for value in inputs)
                yield op

    def _is_repeatable(self, op: Operator) -> bool:
        if op.sub_block or op in self.flow.forward or op._is_backward_op() or not op.input_arg_names:
            return False
        if op.type in ("feed", "fetch") or any(g in self.flow.grads for g in self.flow.grads.get(op, ())):
            return False
        entry, results = find_op(op.type), map(self.block._var_recursive, op.output_arg_names)
        keeps_state = any(x.persistable or x._meta.is_array for x in results if x._shape is not None)
        if entry.impure or entry.overwritten or keeps_state:
            return False
        is_ours = entry.fn.__module__.startswith("paddle_compat.")
        words = " ".join([op.type, entry.fn.__module__, *entry.attrs])
        return op.type in _DROPOUTS or (is_ours and not _RANDOM.search(words))

    def _would_keep_results(self, op: Operator) -> bool:
        """Whether the op's gradient holds on to values that the rest of the segment no longer keeps."""
        gradient = find_op(op.type).gradient
        takes_values = gradient is None or not all(take.endswith((".shape", GRAD)) for take in gradient.takes)
        return takes_values and any(value in self.renamed for value in values_in(self.flow.inputs[op]))

    def _repeat(self, op: Operator, before: Operator) -> None:
        inputs = self._names(self.flow.inputs[op])
        if op.type in _DROPOUTS and not (op.inputs.get("Seed") or op.attrs.get("fix_seed")):
            inputs["Seed"] = [self._give_seed(op)]
        for value in values_in(self.flow.outputs[op]):
            var, name = self.block._var_recursive(value.name), value.name + self.suffix
            self.renamed[value] = name = unique_name.generate(name) if self.block.has_var(name) else name
            fields: dict[str, Any] = {"lod_level": var.lod_level, "stop_gradient": var.stop_gradient}
            Variable(self.block, var.type, name, var._shape, var._dtype, **fields)
        attrs = op.attrs | {"op_role": int(OpRole.Backward)}
        twin = self.block.make_op(op.type, inputs, self._names(self.flow.outputs[op]), attrs)
        self.block.place(twin, before).line = op.line
        for grad in self.flow.grads.get(op, ()):
            grad.forward_id = twin.id
            grad.inputs.update(self._names(self.flow.inputs[op]))

    def _names(self, slots: SlotValues) -> Slots:
        return {
            slot: [EMPTY if value is None else self.renamed.get(value, value.name) for value in values]
            for slot, values in slots.items()
        }

    def _give_seed(self, dropout: Operator) -> str:
        name = unique_name.generate("seed")
        Variable(self.block, name=name, shape=[1], dtype=VarType.INT32, stop_gradient=True)
        attrs = {"op_role": int(OpRole.Forward), "op_device": dropout.attrs.get("op_device", "")}
        self.block.place(self.block.make_op("seed", {}, {"Out": name}, attrs), dropout)
        dropout.inputs["Seed"] = [name]
        return name
