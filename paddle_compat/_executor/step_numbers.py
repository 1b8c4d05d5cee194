"""Reading all the numbers that a program's updates need, such as rates and step counts, in one transfer.

Each read of a tensor's value waits for the device, and Adam has two such tensors for every parameter.
"""

from collections.abc import Iterator
from operator import getitem
from typing import Any

from torch.fx import Graph, Node

from .._core.dispatch import plain
from .._fx.effects import copied, unversioned
from .._fx.nodes import before, call_at, op_nodes, op_type, operands
from .._graph.operator import as_list
from .._graph.tensor_attrs import supplied_attrs
from .._ops.peeking import is_plain
from .._ops.updates.operands import NUMBER_SLOTS, read_together, with_number


def read_numbers_together(graph: Graph) -> None:
    """Before an update that lacks one, read what it and the later ones need, as far as that exists by then."""
    updates = [node for node in op_nodes(graph) if _is_update(node)]
    needs = [list(_numbers(node)) for node in updates]
    known: dict[Node, tuple[Node, int]] = {}
    for at, node in enumerate(updates):
        if not known.keys() >= set(needs[at]):
            wanted = dict.fromkeys(x for later in needs[at:] for x in later if x not in known)
            values = [x for x in wanted if _is_ready(x, node)]
            found = before(node, read_together, values)
            known |= {x: (found, i) for i, x in enumerate(values)}
        for i, (slot, given) in enumerate(operands(node).items()):
            if slot in NUMBER_SLOTS and (places := [known[x] for x in _sources(given)]):
                reads = list(dict.fromkeys(read for read, _ in places))
                where = [(reads.index(read), index) for read, index in places]
                node.update_arg(i, before(node, _with_numbers, given, reads, where))
        for source in _supplied(node):
            source.target, source.args = getitem, known[source.all_input_nodes[0]]
            node.prepend(source)


def _is_update(node: Node) -> bool:
    call = call_at(node)
    return bool(call.entry.overwritten) and not (call.entry.differentiable or call.is_grad)


def _is_ready(value: Node, update: Node) -> bool:
    """An op that scales the rate for one parameter is moved to before the first update."""
    if value > update and op_type(value) == "scale" and all(x < update for x in value.all_input_nodes):
        update.prepend(value)
    return bool(value < update)


def _sources(given: Any) -> list[Node]:
    if isinstance(given, Node) and given.target in (copied, unversioned):
        given = given.args[0]
    return [given] if isinstance(given, Node) else [x for item in as_list(given) for x in _sources(item)]


def _supplied(node: Node) -> Iterator[Node]:
    for attr, slot in supplied_attrs(node.meta["op"], call_at(node).entry):
        source = node.kwargs.get(attr)
        if slot.name in NUMBER_SLOTS and isinstance(source, Node) and source.target is plain:
            yield source


def _numbers(node: Node) -> Iterator[Node]:
    yield from (x for slot, given in operands(node).items() if slot in NUMBER_SLOTS for x in _sources(given))
    yield from (source.all_input_nodes[0] for source in _supplied(node))


def _with_numbers(given: Any, reads: list[list[float | None]], where: list[tuple[int, int]]) -> Any:
    if is_plain(*as_list(given)):  # The op reads them again sooner than aliases are made.
        return given
    numbered = [with_number(x, reads[read][i]) for x, (read, i) in zip(as_list(given), where)]
    return numbered if isinstance(given, list) else numbered[0]
