"""From a graph that a pass has changed, back to its block's list of ops."""

from contextlib import suppress
from typing import Any

from torch.fx import GraphModule, Node

from .._core import unique_name
from .._core.dispatch import plain
from .._graph.block import Block
from .._graph.dataflow import Dataflow, is_derived_grad
from .._graph.operator import Operator, as_list
from .._graph.shapes import infer_op
from .._graph.tensor_attrs import slots_for, supplied_attrs
from .._graph.variable import EMPTY, Variable
from .._ops import find_op
from .lowering import TAPE, lower, own_attrs
from .module import Lowered, body_of, inputs_of
from .nodes import attrs_of, call_at, forward_of, op_at, op_nodes, operands, readers, results, written

LABELS = ("op_role", "op_device", "op_namescope")


def lower_for_edits(block: Block, with_fetchable: bool = False) -> Lowered:
    """Its results are what outlives the block, and `with_fetchable`, the values that a pass must not lose."""
    ops = [op for op in block.ops if op.type not in ("feed", "fetch")]
    kept = [name for op in block.ops if op.type == "fetch" for name in op.input_arg_names]
    names = (name for op in ops for name in op.output_arg_names)
    kept += [name for name in names if name not in block.vars or block.vars[name].persistable]
    for name, (*earlier, last) in Dataflow(ops).history.items() if with_fetchable else ():
        # Without its last write, a fetch of a reassigned variable would give an earlier value.
        if last.writer and (earlier or not (last.readers or _is_by_product(last.writer, name))):
            kept.append(name)
    return lower(block, ops, [], list(dict.fromkeys(kept)), edits=True)


def _is_by_product(op: Operator, name: str) -> bool:
    outputs = () if is_derived_grad(op) else find_op(op.type).outputs
    return bool(outputs) and all(slot.optional or name not in op.output(slot.name) for slot in outputs)


def write_back(module: GraphModule, block: Block) -> None:
    """Every node must be an op or part of one. Those that the pass left alone keep their Operators."""
    ops = _Writer(module, block).ops
    ends = [[op for op in block.ops if op.type == type] for type in ("feed", "fetch")]
    block.set_ops([*ends[0], *ops, *ends[1]])


class _Writer:
    def __init__(self, module: GraphModule, block: Block) -> None:
        self.module, self.block = module, block
        self.ops: list[Operator] = []
        #: The variable that holds each value, and the value that each variable holds now.
        self.names: dict[Node, str] = {}
        self.holders: dict[str, Node] = {}
        nodes, output = op_nodes(module.graph), module.graph.output_node()
        owners = {
            op_at(n): n for n in reversed(nodes) if n.meta.get("op") and op_at(n).type == call_at(n).type
        }
        self.known = set(owners.values())
        wanted = list(zip(as_list(output.args[0]), module.meta["results"], strict=True))
        # A new value takes the name under which it is read, if no op gives that any more.
        self.free = {name for op in block.ops if op not in owners for name in op.output_arg_names}
        self.free -= {name for op in owners for name in op.output_arg_names}
        self.wishes = dict(wanted)
        for op, node in owners.items() if len(self.known) < len(nodes) else ():
            for slot, given in operands(node).items():
                self.wishes.update(zip(as_list(given), op.inputs.get(slot, ())))
        for i, node in enumerate(inputs_of(module)):
            self._hold(node, node.meta.get("name") or module.meta["inputs"][i])
        for node in nodes:
            self._add(node)
        for value, name in wanted:
            self._pin(value, name, output)

    def _hold(self, value: Node, name: str) -> None:
        self.names[value], self.holders[name] = name, value

    def _make(self, type: str, inputs: Any = None, outputs: Any = None) -> Operator:
        labels = {k: v for k, v in self.ops[-1].attrs.items() if k in LABELS} if self.ops else {}
        return self.block.make_op(type, inputs, outputs, labels)

    def _fresh(self) -> str:
        return Variable(self.block, name=unique_name.generate("rewritten")).name

    def _place(self, op: Operator, is_new: bool) -> None:
        if is_new:
            with suppress(Exception):  # A node of torch's may give something that has no shape.
                infer_op(op)
        self.ops.append(op)

    def _make_room(self, name: str, node: Node) -> None:
        """A variable is about to be written. If its value is read later, that moves to a new one."""
        old = self.holders.pop(name, None)
        if old is not None and self.names[old] == name and any(user > node for user in readers(old)):
            self._hold(old, self._fresh())
            self._place(self._make("assign", {"X": name}, {"Out": self.names[old]}), is_new=True)

    def _pin(self, value: Node | None, name: str, node: Node) -> None:
        if value is not None and self.names[value] != name:
            self._make_room(name, node.prev)
            self._place(self._make("assign", {"X": self.names[value]}, {"Out": name}), is_new=False)

    def _add(self, node: Node) -> None:
        call, is_new = call_at(node), node not in self.known
        if is_new:
            node.meta["op"] = self._make(call.type)
            self._name_results(node)
        op = op_at(node)
        if (body := body_of(self.module, node)) and op.sub_block:
            write_back(body, op.sub_block)
        else:
            self._write_attrs(node, op)
        for slot, given in operands(node).items():
            values, old = as_list(given), op.inputs.get(slot, [])
            if body:  # Its block knows the values by their names.
                for value, name in zip(values, old, strict=True):
                    self._pin(value, name, node)
            elif slot != TAPE.name and (values or old):
                op.inputs[slot] = [self.names[value] if value else EMPTY for value in values]
        if (forward := forward_of(node)) and forward not in self.known:
            op.type, op.forward_id = f"{op_at(forward).type}_grad", op_at(forward).id
        made = results(node)
        for position, name in written(node):
            self._make_room(name, node)
            if position in made:
                self._hold(made[position], name)
        self._place(op, is_new)

    def _name_results(self, node: Node) -> None:
        for (slot, i), value in sorted(results(node).items(), key=lambda item: item[0]):
            name = value.meta.get("name") or self.wishes.get(value, "")
            names = op_at(node).outputs.setdefault(slot, [])
            names += [*[EMPTY] * (i - len(names)), name if name in self.free else self._fresh()]
            self.free.discard(name)

    def _write_attrs(self, node: Node, op: Operator) -> None:
        call = call_at(node)
        if call.is_grad:
            return
        old, supplied = call.entry.attrs | own_attrs(op, call.entry), dict(supplied_attrs(op, call.entry))
        for attr, value in attrs_of(node).items():
            if isinstance(value, Node):
                given = value.args[0] if value.target is plain else value
                slots = (s for s in slots_for(call.entry, attr) if s.many == isinstance(given, list))
                op.inputs[(supplied.get(attr) or next(slots)).name] = [self.names[x] for x in as_list(given)]
            elif attr in supplied or (value is not old.get(attr) and value != old.get(attr)):
                op.attrs[attr] = list(value) if isinstance(value, list) else value
                for slot in slots_for(call.entry, attr):
                    op.inputs.pop(slot.name, None)
