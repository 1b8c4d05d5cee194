"""What a graph of unchanging values needs to act as a program: writes in place, stores, and cut gradients."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.fx import Graph, Node

from .._core.lod import carry_lod, each_tensor
from .._graph.operator import as_list
from .nodes import (
    after,
    before,
    call_at,
    op_at,
    op_nodes,
    overwrites,
    redirect,
    result,
    results,
    written,
)
from .sharing import Sharing
from .tape import detached

#: Adds the node that saves a persistable value. Gives it, if later ops are to read and change what was saved.
Store = Callable[[Node], Node | None]


def copied(value: Any) -> Any:
    return each_tensor(lambda x: carry_lod(x, x.clone()), value)


def unversioned(value: Any) -> Any:
    """An alias whose writes no tape notices: Paddle allows a backward pass after a weight's update."""
    if isinstance(value, torch.Tensor):
        return carry_lod(value, value.data)
    if not isinstance(value, list):
        return value
    return [
        x.data if type(x) is torch.Tensor and not hasattr(x, "paddle_lod") else unversioned(x) for x in value
    ]


def cut(value: Any) -> Any:
    return each_tensor(detached, value)


def add_effects(graph: Graph, owned: Iterable[Node], store: Store | None, connected: bool) -> None:
    """`owned` are the inputs that belong to the scope alone, so that an op may change them in place."""
    own, sharing = set(owned), Sharing()
    for node in op_nodes(graph):
        call, block = call_at(node), op_at(node).block
        for value in sharing.spoiled_by(node, _rewritten(node, own)):
            _passed_through(value, copied)
        in_place = _write_in_place(node, own) if overwrites(node) else set()
        made = results(node)
        own.update(made[position] for position in in_place & made.keys())
        for position, name in written(node):
            if position in in_place or (var := block._find_var_recursive(name)) is None:
                continue
            if not (position in made or (var.persistable and store)):
                continue
            value = made.get(position) or result(node, *position)
            if connected and var.stop_gradient:
                value = _passed_through(value, cut)
            if var.persistable and store:
                if saved := store(value):
                    redirect(value, saved)
                    own.add(saved)
            elif not call.is_grad:
                sharing.note(node, value, own)
    for value in graph.output_node().all_input_nodes:
        if value in sharing:
            _passed_through(value, copied)


def _rewritten(node: Node, owned: set[Node]) -> list[Node]:
    """The scope's values that the op, or its sub-block, may change in place."""
    op = op_at(node)
    if call_at(node).is_grad or not (op.sub_block or overwrites(node)):
        return []
    names = set(op.output_arg_names)
    return [x for x in node.all_input_nodes if x in owned and x.meta["name"] in names]


def _passed_through(value: Node, function: Callable[[Any], object]) -> Node:
    new = after(value, function, value)
    new.meta |= value.meta
    redirect(value, new)
    return new


def _write_in_place(node: Node, owned: set[Node]) -> set[tuple[str, int]]:
    """The op changes its own variables where they are, and copies of all else. Gives the former's results."""
    call, op, args, in_place = call_at(node), op_at(node), list(node.args), set()
    for at, slot in enumerate(call.inputs):
        if slot.name not in call.entry.overwritten or not (items := as_list(args[at])):
            continue
        output = next(s.name for s in call.outputs if s.overwrites == slot.name)
        names = op.input(slot.name)
        targets = op.output(output) + names[len(op.output(output)) :]
        stays = [x in owned and name == target for x, name, target in zip(items, names, targets)]
        in_place |= {(output, i) for i, is_same in enumerate(stays) if is_same}
        guards = [unversioned if is_same else copied for is_same in stays]
        if len(set(guards)) == 1:
            args[at] = before(node, guards[0], args[at])
        else:
            args[at] = [before(node, guard, x) for guard, x in zip(guards, items)]
    node.args = tuple(args)
    return in_place
