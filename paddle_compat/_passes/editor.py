"""The changes that a pass makes to a graph, and what it asks about one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import getitem
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .._core import unique_name
from .._core.dispatch import plain
from .._fx.lowering import TAPE, add_op, call_for, placeholder, tape_for
from .._fx.module import inputs_of
from .._fx.nodes import call_at, op_at, op_nodes, readers, redirect, result, results, tape_of, written
from .._fx.write_back import LABELS
from .._graph.block import Block
from .._graph.operator import as_list
from .._graph.variable import EMPTY, Variable

#: What a new op's output slot stands for: a slot of an old op, or a new variable.
Output = tuple[Node, str] | str


class Editor:
    def __init__(self, module: GraphModule) -> None:
        self.module, self.graph, self.edits = module, module.graph, 0
        self.erased: set[Node] = set()
        self._last_input: Node | None = None

    @cached_property
    def _writers(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in op_nodes(self.graph):
            for _, name in written(node):
                found[name].append(node)
        return found

    def writers(self, name: str) -> list[Node]:
        return [node for node in self._writers.get(name, ()) if node not in self.erased]

    def is_unwritten(self, name: str, since: Node, until: Node) -> bool:
        return not any(since < node < until for node in self.writers(name))

    def holds(self, value: Node, until: Node, since: Node | None = None) -> bool:
        """Whether the value's variable isn't written again before a node. That may be a write in place."""
        return self.is_unwritten(value.meta.get("name", EMPTY), since or value, until)

    def is_temporary(self, value: Node) -> bool:
        var = value.meta.get("var")
        is_local = var is not None and var.block is op_at(value).block
        return is_local and not var.persistable and len(self.writers(var.name)) == 1  # type: ignore[union-attr]

    def constant(self, value: object) -> torch.Tensor | None:
        """The tensor, if the node is one of a model's values that nothing changes."""
        is_known = isinstance(value, Node) and "value" in value.meta and not self.writers(value.meta["name"])
        return value.meta["value"] if is_known else None  # type: ignore[attr-defined]

    def add_constant(self, block: Block, name: str, value: torch.Tensor) -> Node:
        if name not in block.vars:
            Variable(block, name=name, shape=value.shape, dtype=value.dtype)
        block.vars[name].persistable = True
        last = self._last_input or next(reversed(inputs_of(self.module)), None)
        node = self._last_input = placeholder(self.graph, block, name, last)
        node.meta["value"] = value
        return node

    def add(
        self,
        at: Node,
        type: str,
        inputs: Mapping[str, Node | Sequence[Node] | None],
        outputs: Mapping[str, Sequence[Output]],
        attrs: Mapping[str, object] | None = None,
        forward: Node | None = None,
    ) -> Node:
        """Put an op before `at`. What read the old results in `outputs` reads its. It may be `forward`'s grad op."""
        like, given = op_at(at), {slot: as_list(values) for slot, values in inputs.items() if values}
        takes = {slot: [value.meta["name"] for value in values] for slot, values in given.items()}
        gives = {slot: [name for old in olds for name in _names(old)] for slot, olds in outputs.items()}
        labels = {name: like.attrs[name] for name in LABELS if name in like.attrs}
        op = like.block.make_op(type, takes, gives, labels | dict(attrs or {}))
        op.line = like.line
        if forward:
            op.forward_id, given[TAPE.name] = op_at(forward).id, [tape_for(forward)]
            op.inputs = {slot: list(names) for slot, names in op_at(forward).inputs.items()} | op.inputs
        with self.graph.inserting_before(at):
            node = add_op(self.graph, op, call_for(op, forward), given)
        for slot, olds in outputs.items():
            start = 0
            for old in olds:
                for (own, i), value in () if isinstance(old, str) else results(old[0]).items():
                    if own == old[1] and readers(value):
                        redirect(value, result(node, slot, start + i))
                start += len(_names(old))
        for _, name in written(node) if "_writers" in vars(self) else ():
            self._writers[name].append(node)
        self.edits += 1
        return node

    def fix_attr(self, node: Node, key: str, source: Node, value: object) -> None:
        """The attribute that `source` reads from tensors becomes a plain one."""
        call_at(node).keywords[key.removesuffix("_")] = value
        node.kwargs = {name: x for name, x in node.kwargs.items() if name != key}
        self.erase(source)

    def erase(self, *nodes: Node | None) -> None:
        """Remove ops, the latest first, with the nodes that belong to them."""
        for node in sorted(filter(None, nodes), reverse=True):
            self.erase(*(user for user in node.users if user.target in (getitem, tape_of)))
            attrs = [value for value in node.all_input_nodes if value.target in (plain, tape_of)]
            self.graph.erase_node(node)
            for value in attrs:
                if not value.users:
                    self.graph.erase_node(value)
            self.erased.add(node)
            self.edits += 1

    def keep_fetchable(self, fused: Node, *nodes: Node) -> None:
        """An op that is fused away runs again if its result is fetched, and leaves its statistics as they are."""
        for node in nodes:
            twin, (main, *others) = op_at(node)._copy_to(op_at(node).block), call_at(node).outputs
            unused = {slot.name: [unique_name.generate("unused")] for slot in others if slot.overwrites}
            twin.outputs = unused | {main.name: twin.outputs[main.name]}
            op_at(fused).elided.append(twin)


def _names(old: Output) -> Any:
    return [old] if isinstance(old, str) else op_at(old[0]).output(old[1])
