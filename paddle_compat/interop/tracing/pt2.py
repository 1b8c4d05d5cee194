"""Making a flat trace into a program that torch can save and run: its markers become `while_loop` and `cond`."""

from collections.abc import Sequence
from operator import getitem
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_symbols

from ... import _torch_private as private
from .markers import GIVEN, MARK, inside
from .recurrent import RNN

aten = torch.ops.aten


def finish(program: ExportedProgram) -> None:
    module = program.graph_module
    private.drop_assumptions(program)
    module.graph.eliminate_dead_code()
    for node in list(module.graph.nodes):
        if node.target is RNN:
            _use_kernel(node)
        elif node.target is MARK and node.args[0] == "same":
            _replace(node, [_inputs(node)[0]])
        elif node.target is MARK and node.args[0] == "end_loop":
            _cut_loop(module, node)
        elif node.target is MARK and node.args[0] == "end_if":
            _cut_branches(module, node)
    module.graph.eliminate_dead_code()
    for spec, result in zip(program.graph_signature.output_specs, module.graph.output_node().args[0]):
        spec.arg.name = result.name
    module.recompile()
    nodes = (node for part in module.modules() for node in part.graph.nodes)
    used = set(free_symbols([node.meta["val"] for node in nodes if node.meta.get("val") is not None]))
    for symbol in program.range_constraints.keys() - used:  # torch would warn of each, at every load.
        del program.range_constraints[symbol]


def _inputs(marker: Node) -> list[Node]:
    return list(marker.args[1][1:])  # type: ignore[index, arg-type]


def _given(marker: Node) -> list[tuple[int, Node]]:
    return [(user.args[1], user) for user in marker.users if user.target is GIVEN]  # type: ignore[misc]


def _add(before: Node, target: Any, args: tuple[Any, ...], value: object) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(target, args)
    node.meta = {key: before.meta[key] for key in ("nn_module_stack", "torch_fn") if key in before.meta}
    node.meta["val"] = value
    return node


def _replace(marker: Node, values: Sequence[Node]) -> None:
    for index, node in _given(marker):
        node.target, node.args = aten.alias.default, (values[index],)
    marker.graph.erase_node(marker)


def _use_kernel(node: Node) -> None:
    arguments: Any = node.args
    kernel, x, states, weights, has_biases, layers, both_ways = arguments
    node.target, node.meta["val"] = getattr(aten, kernel).input, tuple(node.meta["val"])
    node.args = (
        x,
        states if kernel == "lstm" else states[0],
        weights,
        has_biases,
        layers,
        0.0,
        False,
        both_ways,
        False,
    )


def _between(start: Node, end: Node) -> list[Node]:
    nodes = []
    while (start := start.next) is not end:
        nodes.append(start)
    return nodes


def _body(
    owner: GraphModule, before: Node, inputs: Sequence[Node], nodes: Sequence[Node], outputs: Any
) -> Node:
    """A sub-module that gives copies of `outputs`, since torch allows it no aliases."""
    graph, copies = Graph(), {}
    for node in inputs:
        copies[node] = graph.placeholder(node.name)
        copies[node].meta["val"] = node.meta["val"]
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    end = graph.output(None)

    def result(node: Node) -> Node:
        copy = _add(end, aten.clone.default, (copies[node],), node.meta["val"])
        copy.meta = before.meta | copy.meta
        return copy

    end.args = (result(outputs) if isinstance(outputs, Node) else tuple(map(result, outputs)),)
    body, name = GraphModule(torch.nn.Module(), Graph()), f"body_{len(list(owner.modules()))}"
    for inner in (str(node.target) for node in nodes if node.op == "get_attr"):
        body.add_module(inner, getattr(owner, inner))
        delattr(owner, inner)
    body.graph = graph
    owner.add_module(name, body)
    with owner.graph.inserting_before(before):
        return owner.graph.get_attr(name)


def _captured(nodes: Sequence[Node], outputs: Sequence[Node], own: Sequence[Node]) -> list[Node]:
    wanted = dict.fromkeys([*(x for node in nodes for x in node.all_input_nodes), *outputs])
    known = {*nodes, *own}
    return [node for node in wanted if node not in known]


def _results(end: Node, call: Node, likes: Sequence[Node]) -> None:
    values = [like.meta["val"] for like in likes]
    for index, node in _given(end):
        values[index] = node.meta["val"]
        node.target, node.args = getitem, (call, index)
        if bindings := node.meta.pop("unbacked_bindings", None):
            key: object = private.pytree.SequenceKey(index)
            call.meta.setdefault("unbacked_bindings", {}).update(
                {s: (key, *path) for s, path in bindings.items()}
            )
    call.meta["val"] = tuple(values)
    end.graph.erase_node(end)


def _erase(nodes: Sequence[Node]) -> None:
    for node in reversed(nodes):
        node.graph.erase_node(node)


def _cut_loop(module: GraphModule, end: Node) -> None:
    start, *outputs = _inputs(end)
    first = _inputs(start)
    # torch's loop carries the condition too. A value that the body doesn't read still needs an input.
    read = {index + 1: node for index, node in _given(start)}
    carried = [
        read.get(i) or _add(start.next, aten.alias.default, (x,), x.meta["val"]) for i, x in enumerate(first)
    ]
    body = [
        node for node in inside(_between(start, end), lambda node: node.users, [end]) if node not in carried
    ]
    shared = _captured(body, outputs, carried)
    test = _body(module, end, carried + shared, [], carried[0])
    step = _body(module, end, carried + shared, body, outputs)
    if any(node.meta.get("unbacked_bindings") for node in carried):
        # To differentiate a loop, torch stacks each step's values, which here differ in shape.
        first, shared = ([_detached(end, node) for node in nodes] for nodes in (first, shared))
    call = _add(end, torch.ops.higher_order.while_loop, (test, step, tuple(first), tuple(shared)), None)
    for index, node in _given(end):
        node.update_arg(1, index + 1)
    _results(end, call, first)
    _erase([start, *carried, *body])


def _detached(before: Node, node: Node) -> Node:
    value = node.meta["val"]
    return _add(before, aten.detach.default, (node,), value) if isinstance(value, torch.Tensor) else node


def _cut_branches(module: GraphModule, end: Node) -> None:
    then, otherwise, *outputs = _inputs(end)
    halves = outputs[: len(outputs) // 2], outputs[len(outputs) // 2 :]
    spans = _between(then, otherwise), _between(otherwise, end)
    bodies = [inside(span, lambda node: node.users, [end]) for span in spans]
    shared = _captured(bodies[0] + bodies[1], outputs, [])
    sides = [_body(module, end, shared, body, results) for body, results in zip(bodies, halves)]
    call = _add(end, torch.ops.higher_order.cond, (_inputs(then)[0], *sides, tuple(shared)), None)
    _results(end, call, halves[0])
    _erase([then, *bodies[0], otherwise, *bodies[1]])
