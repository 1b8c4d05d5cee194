"""Fusing an activation into the sum or the batch norm before it, in the forward and the backward pass."""

from collections.abc import Iterator
from typing import Any

from ..._core import unique_name
from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..._ops import find_op
from ..._ops.fused_activation import ACTIVATIONS
from ..block import Block
from ..dataflow import Dataflow, Value, values_in
from ..operator import Operator, Slots
from ..shapes import KEEP_ONE_AXIS
from ..tensor_attrs import supplied_attrs
from ..variable import GRAD

#: Ops that each feed the next, with the slot through which the value enters each.
Chain = list[tuple[Operator, str]]
#: For each of a fused op's input slots, the op and the slot that it stands for.
Sources = dict[str, tuple[Operator, str]]

_LABELS = ("op_role", "op_device", "op_namescope")


def fuse_elewise_add_act(block: Block) -> None:
    fusion = _Fusion(block)
    for chain in fusion.chains("elementwise_add"):
        (add, _), (activation, _) = chain
        attrs = {"axis": add.attrs.get("axis", -1), "functor_list": [activation.type, add.type]}
        fusion.replace(chain, "fused_elemwise_add_activation", {slot: (add, slot) for slot in "XY"}, attrs)


def fuse_bn_act(block: Block) -> None:
    fusion = _Fusion(block)
    for chain in fusion.chains("batch_norm"):
        fusion.replace(chain, "fused_batch_norm_act", *_of_batch_norm(chain))


def fuse_bn_add_act(block: Block) -> None:
    fusion = _Fusion(block)
    for chain in fusion.chains("batch_norm", "elementwise_add"):
        add, slot = chain[1]
        if len({block._var_recursive(name).shape for name in add.input_arg_names}) == 1:
            sources, attrs = _of_batch_norm(chain)
            addend = {"Z": (add, "Y" if slot == "X" else "X")}
            fusion.replace(chain, "fused_bn_add_activation", sources | addend, attrs)


def _of_batch_norm(chain: Chain) -> tuple[Sources, dict[str, Any]]:
    norm = chain[0][0]
    attrs = {name: norm.attrs.get(name, default) for name, default in find_op(norm.type).attrs.items()}
    del attrs["all_outputs"]
    return {slot: (norm, slot) for slot in norm.inputs}, attrs | {"act_type": chain[-1][0].type}


def _main_slot(op: Operator) -> str:
    return find_op(op.type).outputs[0].name


class _Fusion:
    def __init__(self, block: Block) -> None:
        self.block, self.flow = block, Dataflow(block.ops)
        self.replaced: set[Operator] = set()

    def chains(self, *types: str) -> Iterator[Chain]:
        """Ops of these types and then an activation, where nothing else sees what passes between them."""
        for first in (op for op in self.flow.ops if op.type == types[0]):
            chain = [(first, "")]
            for allowed in (*([type] for type in types[1:]), ACTIVATIONS):
                link = self._next(chain[-1][0])
                if link is None or link[0].type not in allowed or link[0] in self.replaced:
                    break
                chain.append(link)
            else:
                if self._can_move(chain) and self._grads_chain(chain):
                    yield chain

    def _next(self, op: Operator) -> tuple[Operator, str] | None:
        value: Any = self.flow.outputs[op][_main_slot(op)][0]
        readers, var = (
            [x for x in value.readers if x not in self.flow.forward],
            self.block.vars.get(value.name),
        )
        if len(readers) != 1 or var is None or var.persistable or len(self.flow.history[value.name]) > 1:
            return None
        return readers[0], next(
            slot for slot, values in self.flow.inputs[readers[0]].items() if value in values
        )

    def _can_move(self, chain: Chain) -> bool:
        """Whether all the ops can run as one, where the last of them stands."""
        last, flow = chain[-1][0], self.flow
        if len({(op.attrs.get("op_device"), op._is_backward_op()) for op, _ in chain}) > 1:
            return False
        dtypes = set()
        for op, _ in chain:
            entry, written = find_op(op.type), set(op.output_arg_names)
            operands = [self.block._var_recursive(name) for slot in "XY" for name in op.input(slot)]
            dtypes |= {TO_TORCH[x.dtype] if x.type is VarType.LOD_TENSOR else None for x in operands}
            if op.attrs.get(KEEP_ONE_AXIS) or op.elided or any(supplied_attrs(op, entry)):
                return False
            results = [v for slot, vs in flow.outputs[op].items() for v in vs if v and slot != _main_slot(op)]
            kept = results + [value for value in values_in(flow.inputs[op]) if value.name not in written]
            if not all(flow.holds_until(value, last) for value in kept):
                return False
            if any(
                flow.position[reader] < flow.position[last] for value in results for reader in value.readers
            ):
                return False
        return len(dtypes) == 1 and dtypes <= FLOAT

    def _grads_chain(self, chain: Chain) -> bool:
        """Either no op is differentiated, or each is once and passes its gradient only to the next."""
        grads = [self.flow.grads.get(op, []) for op, _ in chain]
        if not any(grads):
            return True
        if any(len(found) != 1 or found[0] in self.flow.grads for found in grads):
            return False
        for (_, slot), (grad,), earlier in zip(chain[1:], grads[1:], grads):
            passed: list[Value | None] = self.flow.outputs[grad].get(slot + GRAD, [None])
            if passed[0] is None or passed[0].readers != earlier:
                return False
        return True

    def replace(self, chain: Chain, type: str, sources: Sources, attrs: dict[str, Any]) -> None:
        ops = [op for op, _ in chain]
        first, last, result = ops[0], ops[-1], _main_slot(ops[0])
        inputs = {slot: op.input(old) for slot, (op, old) in sources.items()}
        fused = self._put(last, type, inputs, first.outputs | {result: last.output("Out")}, attrs)
        fused.elided = [self._without_effects(op) for op in ops[:-1]]
        grads = {op: grad for op in ops for grad in self.flow.grads.get(op, ())}
        if grads:
            seed = {result + GRAD: grads[last].input("Out" + GRAD)}
            outputs = {slot + GRAD: grads[op].output(old + GRAD) for slot, (op, old) in sources.items()}
            trained = [name for grad in grads.values() for name in grad.attrs.get("op_role_var", ())]
            outputs, attrs = {k: v for k, v in outputs.items() if v}, attrs | {"op_role_var": trained}
            self._put(grads[last], f"{type}_grad", inputs | seed, outputs, attrs).forward_id = fused.id
        for op in (*ops, *grads.values()):
            self.block.erase(op)
        self.replaced.update(ops)

    def _put(self, at: Operator, type: str, inputs: Slots, outputs: Slots, attrs: dict[str, Any]) -> Operator:
        op = self.block.make_op(
            type, inputs, outputs, {k: at.attrs[k] for k in _LABELS if k in at.attrs} | attrs
        )
        op.line = at.line
        return self.block.place(op, at)

    def _without_effects(self, op: Operator) -> Operator:
        """A copy that gives the op's result if that is fetched, and leaves running statistics as they are."""
        twin = op._copy_to(self.block)
        state = [slot.name for slot in find_op(op.type).outputs if slot.overwrites]
        twin.outputs = {slot: [unique_name.generate("unused")] for slot in state}
        twin.outputs[_main_slot(op)] = op.output(_main_slot(op))
        return twin
