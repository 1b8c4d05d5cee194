"""Making a flat trace into an ONNX model: its markers become `Loop` and `If`."""

from collections.abc import Callable, Sequence

import onnx_ir as ir
import torch
from onnx_ir.passes import common
from onnx_ir.passes.common import NameFixPass, RemoveUnusedNodesPass, TopologicalSortPass
from onnxscript import opset18 as op
from onnxscript.optimizer import fold_constants
from torch.export import ExportedProgram

from .markers import GIVEN, MARK, inside
from .translations import TRANSLATIONS

_DOMAIN = "paddle_compat"


def _marker(kind: str, inputs: Sequence[ir.Value], index: int = 0) -> ir.Value:
    """The exporter records only operators that it knows, so one of those is renamed."""
    value: ir.Value = op.Sum(*inputs)  # type: ignore[type-var]
    node = value.producer()
    assert node is not None
    node.domain, node.op_type, node.meta["index"] = _DOMAIN, kind, index
    return value


def _mark(kind: str, inputs: Sequence[ir.Value]):  # type: ignore[no-untyped-def]
    return _marker(kind, inputs[1:])


def _given(marker: ir.Value, index: int, sizes: Sequence[int], dtype: int):  # type: ignore[no-untyped-def]
    return _marker("given", [marker], index)


def translate(
    program: ExportedProgram, inputs: Sequence[str], outputs: Sequence[str], opset: int | None
) -> ir.Model:
    table: dict[Callable[..., object], Callable[..., object]] = {MARK: _mark, GIVEN: _given, **TRANSLATIONS}
    result = torch.onnx.export(
        program, custom_translation_table=table, opset_version=opset, optimize=False, verbose=False
    )
    assert result is not None
    model = result.model
    RemoveUnusedNodesPass()(model)
    _widen_indices(model.graph)
    for node in list(model.graph):
        if node.domain == _DOMAIN and node.op_type in _CUTS:
            _CUTS[node.op_type](node)
    model.opset_imports.pop(_DOMAIN, None)
    TopologicalSortPass()(model)
    NameFixPass()(model)
    _optimize(model)
    _name_ends(model, inputs, outputs)
    return model


def _optimize(model: ir.Model) -> None:
    """The exporter's own optimizer also has rules that take `x + 1e-9` for `x`, and so drop an epsilon."""
    common.InlinePass()(model)
    fold_constants(model, onnx_shape_inference=True)
    ir.passes.Sequential(
        RemoveUnusedNodesPass(),
        common.RemoveUnusedFunctionsPass(),
        common.RemoveUnusedOpsetsPass(),
        common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        common.LiftSubgraphInitializersToMainGraphPass(),
        common.DeduplicateInitializersPass(),
        common.CommonSubexpressionEliminationPass(),
    )(model)


def _widen_indices(graph: ir.Graph) -> None:
    """torch also indexes with int32, which these don't take. The optimizer drops a cast that does nothing."""
    for node in list(graph):
        if node.op_type in ("GatherND", "ScatterND"):
            graph.insert_before(
                node, cast := ir.node("Cast", [node.inputs[1]], {"to": int(ir.DataType.INT64)})
            )
            node.replace_input_with(1, cast.outputs[0])


def _give_own_outputs(graph: ir.Graph) -> None:
    """The optimizer may leave a constant, an input or one value twice, where ONNX wants a node's result."""
    for i, value in enumerate(list(graph.outputs)):
        if (node := value.producer()) is None or node.graph is not graph or value in graph.outputs[:i]:
            graph.append(copy := ir.node("Identity", [value], outputs=[_like(value)]))
            graph.outputs[i] = copy.outputs[0]


def _name_ends(model: ir.Model, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    graph = model.graph
    for part in (graph, *graph.subgraphs()):
        _give_own_outputs(part)
    for value, name in (*zip(graph.outputs, outputs), *zip(graph.inputs, inputs)):
        value.name = name
    for body in graph.subgraphs():  # ONNX Runtime would warn of each.
        for name in [name for name, value in body.initializers.items() if not value.uses()]:
            del body.initializers[name]
    for node in graph.all_nodes():
        node.metadata_props.clear()  # It holds stack traces, with this machine's paths.
    NameFixPass()(model)


def _like(value: ir.Value) -> ir.Value:
    return ir.Value(type=value.type, shape=value.shape)


def _inputs(node: ir.Node) -> list[ir.Value]:
    return [value for value in node.inputs if value is not None]


def _producer(value: ir.Value) -> ir.Node:
    node = value.producer()
    assert node is not None
    return node


def _given_by(marker: ir.Node) -> dict[int, ir.Node]:
    return {node.meta["index"]: node for node in marker.outputs[0].consumers() if node.op_type == "given"}


def _users(node: ir.Node) -> list[ir.Node | None]:
    """A node in a body that has been cut out counts as the node that holds the body."""
    users: list[ir.Node | None] = [None for value in node.outputs if value.is_graph_output()]
    for user in node.successors():
        while user.graph is not None and user.graph is not node.graph:
            user = user.graph.meta["holder"]
        users.append(user)
    return users


def _span(start: ir.Node, stop: ir.Node, end: ir.Node) -> list[ir.Node]:
    assert start.graph is not None
    nodes = list(start.graph)
    between = nodes[nodes.index(start) + 1 : nodes.index(stop)]
    return inside(between, _users, [end])  # type: ignore[arg-type]


def _body(
    graph: ir.Graph, inputs: Sequence[ir.Value], nodes: Sequence[ir.Node], outputs: Sequence[ir.Value]
) -> ir.Graph:
    graph.remove(nodes)
    copies = [ir.node("Identity", [value], outputs=[_like(value)]) for value in outputs]
    return ir.Graph(inputs, [copy.outputs[0] for copy in copies], nodes=[*nodes, *copies], name="body")


def _put(end: ir.Node, type: str, inputs: Sequence[ir.Value | None], count: int, **bodies: ir.Graph) -> None:
    """Put a node in place of the end marker."""
    assert end.graph is not None
    graph, node = end.graph, ir.node(type, inputs, bodies, num_outputs=count)
    for body in bodies.values():
        body.meta["holder"] = node
    graph.insert_before(end, node)
    for index, given in _given_by(end).items():
        node.outputs[index].type, node.outputs[index].shape = given.outputs[0].type, given.outputs[0].shape
        given.domain, given.op_type = "", "Identity"
        given.replace_input_with(0, node.outputs[index])
    graph.remove(end, safe=True)


def _cut_loop(end: ir.Node) -> None:
    graph, (marker, *outputs) = end.graph, _inputs(end)
    assert graph is not None
    start = _producer(marker)
    first, read, nodes = _inputs(start), _given_by(start), _span(start, end, end)
    carried = [
        _like(read[i].outputs[0]) if i in read else ir.Value(type=x.type) for i, x in enumerate(first[1:])
    ]
    for index, given in read.items():
        given.domain, given.op_type = "", "Identity"
        given.replace_input_with(0, carried[index])
    step = ir.Value(type=ir.TensorType(ir.DataType.INT64), shape=ir.Shape([]))
    body = _body(graph, [step, _like(first[0]), *carried], nodes, outputs)
    _put(end, "Loop", [None, *first], len(carried), body=body)
    graph.remove(start, safe=True)


def _cut_branches(end: ir.Node) -> None:
    graph, (first, second, *outputs) = end.graph, _inputs(end)
    assert graph is not None
    then, otherwise, count = _producer(first), _producer(second), len(outputs) // 2
    spans = _span(then, otherwise, end), _span(otherwise, end, end)
    sides = _body(graph, [], spans[0], outputs[:count]), _body(graph, [], spans[1], outputs[count:])
    _put(end, "If", _inputs(then), count, then_branch=sides[0], else_branch=sides[1])
    graph.remove([otherwise, then], safe=True)


def _cut_same(marker: ir.Node) -> None:
    _inputs(marker)[0].shape = None
    _put(marker, "Identity", _inputs(marker), 1)


_CUTS = {"end_loop": _cut_loop, "end_if": _cut_branches, "same": _cut_same}
