"""Running a user's function of a `torch.fx.GraphModule` on a program."""

from collections.abc import Callable
from operator import getitem

from torch.fx import Graph, GraphModule, Node

from .._core.dispatch import plain
from .._core.errors import at_user_line
from .._core.lod import each_tensor
from .._core.place import current_device
from .._fx.nodes import call_at, call_of, forward_of, op_nodes, operands, producer, results, tape_of
from .._fx.standalone import spell_out
from .._fx.write_back import lower_for_edits, write_back
from .._graph.operator import as_list
from .._graph.program import Program

#: It changes the module, or returns another or a `PassResult`.
GraphPass = Callable[[GraphModule], object]


def apply_graph_pass(function: GraphPass, program: Program) -> None:
    given = lower_for_edits(program.global_block(), with_fetchable=True)
    spell_out(given)
    before, names = _differentiated(given), dict(given.meta)
    returned = function(given)
    module = getattr(returned, "graph_module", returned)
    module = module if isinstance(module, GraphModule) else given
    module.meta = names
    for part in module.modules():
        if isinstance(part, GraphModule) and "results" in part.meta:
            part.graph.lint()
            _make_ops_of_torch_nodes(part)
    if not _differentiated(module).items() <= before.items():
        message = (
            "The pass changed the inputs or results of an op that has a grad op. Apply it before minimize."
        )
        raise ValueError(at_user_line(message))
    write_back(module, program.global_block())


def _differentiated(module: GraphModule) -> dict[object, object]:
    """For each grad op, what its forward op reads and gives. An op that takes another's place takes its tape."""

    def source(value: Node) -> object:
        tape = next((user for user in producer(value).users if user.target is tape_of), value)
        return tape.meta.get("op"), value.args[1] if value.target is getitem else tape.meta.get("name")

    found: dict[object, object] = {}
    for grad in op_nodes(module.graph):
        if forward := forward_of(grad):
            slots = (
                (slot, filter(None, as_list(given))) for slot, given in operands(forward).items() if given
            )
            reads = [(slot, *map(source, values)) for slot, values in slots]
            found[grad.meta.get("op")] = (*reads, *(slot.name for slot in call_at(forward).outputs))
    return found


def _make_ops_of_torch_nodes(module: GraphModule) -> None:
    """Each node that is no part of an op becomes a `torch_call` op."""
    parts = {node.kwargs.get("sub_block") for node in op_nodes(module.graph)}
    for node in op_nodes(module.graph):
        for value in (node, *results(node).values()):
            parts |= {value, *(value.all_input_nodes if value is not node else ())}
    for node in module.graph.nodes:
        if (
            node.op not in ("placeholder", "output")
            and node not in parts
            and node.target not in (tape_of, plain)
        ):
            function, inputs = _as_function(module, node), node.all_input_nodes
            node.op, node.target = "call_function", call_of("torch_call", {"function": function})
            node.args, node.kwargs = (inputs,), {}


def _as_function(module: GraphModule, node: Node) -> Callable[..., object]:
    graph = Graph()
    inputs = {value: graph.placeholder(f"x{i}") for i, value in enumerate(node.all_input_nodes)}
    graph.output(graph.node_copy(node, inputs.__getitem__))
    alone = GraphModule(module, graph)
    if not inputs:  # A pass can't know where the program will run, so its own tensors go there.
        return lambda: each_tensor(lambda x: x.to(current_device()), alone.forward())
    return lambda *values: alone.forward(*values)
