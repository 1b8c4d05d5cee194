"""From a list of ops, which name their variables, to an fx graph with data edges."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch.fx import Graph, Node

from .._core.dispatch import plain
from .._core.dtype import VarType
from .._core.op_table import Op, Slot, parameter_name
from .._graph.block import Block
from .._graph.dataflow import Dataflow, Value, entry_type, is_derived_grad, seed_slot
from .._graph.operator import Operator
from .._graph.shapes import KEEP_ONE_AXIS
from .._graph.tensor_attrs import supplied_attrs
from .._graph.variable import GRAD
from .._ops import find_op
from .module import Lowered, inputs_of
from .nodes import Call, after, call_at, forward_of, identifier, new_call, op_at, result, tape_of, written

#: The first input of a grad op: its forward op's tape.
TAPE = Slot("Tape", False, True, "")


def lower(
    block: Block, ops: Sequence[Operator], feeds: Sequence[str], fetches: Sequence[str], edits: bool = False
) -> Lowered:
    """A graph of values that never change. It takes the feeds, and then whatever else the ops read.

    With `edits` it is for `write_back`, so the ops that passes folded away stay so.
    """
    ops = [op for op in (ops if edits else _with_elided(ops, fetches)) if op.type not in ("feed", "fetch")]
    return _Lowering(block, Dataflow(ops), edits).run(feeds, fetches)


def _with_elided(ops: Sequence[Operator], fetches: Sequence[str]) -> Sequence[Operator]:
    """Bring back the ops that a pass folded away, where something still wants their results."""
    if not any(op.elided for op in ops):
        return ops
    wanted, kept = set(fetches), []
    for op in reversed(ops):
        for candidate in (op, *reversed(op.elided)):
            if candidate is op or wanted.intersection(candidate.output_arg_names):
                kept.append(candidate)
                wanted.update(candidate.input_arg_names)
    return kept[::-1]


def placeholder(graph: Graph, block: Block, name: str, last: Node | None) -> Node:
    with graph.inserting_after(last) if last else graph.inserting_before():
        node = graph.create_node("placeholder", "", name=identifier(name))
    node.target = node.name
    node.meta.update(name=name, var=block._find_var_recursive(name))
    return node


def own_attrs(op: Operator, entry: Op) -> dict[str, Any]:
    """Those that the entry is given."""
    attrs = {name: op.attrs[name] for name in entry.attrs if name in op.attrs and name != "sub_block"}
    if "all_outputs" in entry.attrs and any(s.optional and op.outputs.get(s.name) for s in entry.outputs):
        attrs["all_outputs"] = True
    return attrs


def call_for(op: Operator, forward: Node | None = None) -> Call:
    if not is_derived_grad(op):
        return new_call(op.type, own_attrs(op, find_op(op.type)), bool(op.attrs.get(KEEP_ONE_AXIS)))
    entry = call_at(forward).entry if forward else find_op(entry_type(op))
    call = Call(tape_of, **own_attrs(op_at(forward) if forward else op, entry)).named(op.type)
    if forward:
        takes = [s._replace(name=seed_slot(op_at(forward), s.name)) for s in call_at(forward).outputs]
    else:  # It names all that a hand-written gradient takes.
        assert entry.gradient is not None
        many = {s.name for s in entry.inputs + entry.outputs if s.many}
        names = dict.fromkeys(take.removesuffix(".shape") for take in entry.gradient.takes)
        takes = [Slot(name, name.removesuffix(GRAD) in many, True, "") for name in names]
    call.type, call.entry, call.is_grad = op.type, entry, True
    call.inputs = (TAPE, *(Slot(s.name, s.many, True, "") for s in takes))
    sources = taped_slots(forward) if forward else entry.inputs
    call.outputs = tuple(Slot(s.name + GRAD, s.many, True, "") for s in sources)
    return call


def taped_slots(node: Node) -> tuple[Slot, ...]:
    """What the op is a function of. For a grad op, that includes its forward op's inputs."""
    forward = forward_of(node)
    return (*taped_slots(forward), *call_at(node).inputs[1:]) if forward else call_at(node).inputs


def add_op(
    graph: Graph, op: Operator, call: Call, inputs: Mapping[str, Sequence[Node | None]], **kwargs: Node
) -> Node:
    """Add the op's node at the graph's insertion point."""
    args: list[Any] = []
    for slot in call.inputs:
        items = inputs.get(slot.name, ())
        args.append(list(items) if slot.many and (items or not slot.optional) else next(iter(items), None))
    is_value = len(call.outputs) == 1 and not (call.is_grad or call.outputs[0].many)
    name = (op.outputs.get(call.outputs[0].name) or [op.type])[0] if is_value else op.type
    node = graph.create_node("call_function", call, tuple(args), {**kwargs}, identifier(name))
    node.meta["op"] = op
    return result(node) if is_value else node


def tape_for(forward: Node) -> Node:
    found = next((user for user in forward.users if user.target is tape_of), None)
    return found or after(forward, tape_of, forward, name="tape")


class _Lowering:
    def __init__(self, block: Block, flow: Dataflow, edits: bool) -> None:
        self.block, self.flow, self.edits = block, flow, edits
        self.module = Lowered.empty()
        self.graph = self.module.graph
        self.values: dict[Value, Node] = {}
        self.nodes: dict[Operator, Node] = {}
        self.last_input: Node | None = None

    def run(self, feeds: Sequence[str], fetches: Sequence[str]) -> Lowered:
        for name in feeds:
            first, node = self.flow.history.setdefault(name, [Value(name)])[0], self._input(name)
            if first.writer is None:
                self.values[first] = node
        self.fetched = [self.flow.latest(name) for name in fetches]
        self.wanted = set(self.fetched)
        for op in self.flow.ops:
            self._add(op)
        self.graph.output([self._read(value) for value in self.fetched])
        inputs = [node.meta["name"] for node in inputs_of(self.module)]
        self.module.meta.update(feeds=len(feeds), inputs=inputs, results=list(fetches))
        return self.module

    def _input(self, name: str) -> Node:
        self.last_input = placeholder(self.graph, self.block, name, self.last_input)
        return self.last_input

    def _read(self, value: Value | None, may_be_unset: bool = False) -> Node | None:
        if value is not None and value.writer is None and value not in self.values:
            node = self.values[value] = self._input(value.name)
            if node.meta["var"] is not None and node.meta["var"].type is VarType.LOD_TENSOR_ARRAY:
                node.meta["unset"] = list  # An array starts empty.
            elif may_be_unset:
                node.meta["unset"] = type(None)
        return self.values.get(value) if value else None  # An entry may lack an output, such as XShape.

    def _add(self, op: Operator) -> None:
        forward = self.nodes[self.flow.forward[op]] if op in self.flow.forward else None
        call, given = call_for(op, forward), self.flow.inputs[op]
        # A sub-block's result has no value before the sub-block runs.
        unset = set(op.output_arg_names) if op.sub_block and not call.is_grad else ()
        inputs: dict[str, Sequence[Node | None]] = {
            slot.name: [self._read(v, v is not None and v.name in unset) for v in given.get(slot.name, ())]
            for slot in call.inputs
        }
        if forward:
            inputs[TAPE.name] = [tape_for(forward)]
        node = add_op(self.graph, op, call, inputs, **({} if call.is_grad else self._supplied(op, call)))
        self.nodes[op], outputs = node, self.flow.outputs[op]
        for slot in call.outputs if call.entry.only_reads else ():
            unchanged = zip(outputs.get(slot.name, ()), inputs.get(slot.overwrites, ()))
            self.values |= {value: x for value, x in unchanged if value and x}
        for (name, i), _ in written(node):
            if (value := outputs[name][i]) and (value.readers or value in self.wanted):
                self.values[value] = result(node, name, i)

    def _supplied(self, op: Operator, call: Call) -> dict[str, Node]:
        """The attributes that are nodes: those that tensors supply, and a sub-block."""
        found = {}
        for attr, slot in supplied_attrs(op, call.entry):
            given = [self._read(value) for value in self.flow.inputs[op][slot.name]]
            like = () if isinstance(call.entry.attrs[attr], tuple) else None
            node = self.graph.create_node("call_function", plain, (given if slot.many else given[0], like))
            node.meta["op"], found[parameter_name(attr)] = op, node
            call.keywords.pop(attr, None)
        if op.sub_block is not None:
            names = op.input(call.inputs[0].name)
            body = lower(op.sub_block, op.sub_block.ops, names, names, self.edits)
            body.meta["outputs"] = [names.index(name) for name in op.output("Out")]
            body.meta["condition"] = next((names.index(name) for name in op.input("Condition")), None)
            self.module.add_module(key := f"block_{op.sub_block.idx}_{len(self.nodes)}", body)
            found["sub_block"] = self.graph.create_node("get_attr", key)
        return found
