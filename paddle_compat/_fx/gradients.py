"""Giving each grad op a way to run: its entry's hand-written gradient, or its forward op's tape."""

from collections.abc import Callable, Collection
from operator import getitem
from typing import Any

from torch.fx import Graph, Node

from .._core.dtype import COMPLEX
from .._graph.dataflow import seed_slot
from .._graph.variable import GRAD
from .._ops import find_op
from .lowering import taped_slots
from .nodes import (
    Bound,
    Position,
    after,
    before,
    call_at,
    dense_dtype,
    forward_of,
    grads_of,
    op_at,
    op_nodes,
    operands,
    result,
    tape_of,
    written,
)
from .tape import replay, taped

#: For each op that keeps a tape, the inputs that some grad op, of any order, differentiates.
Tapes = dict[Node, set[Position]]


def plan_gradients(graph: Graph) -> Tapes:
    """A hand-written gradient gets what it takes as its arguments, and no longer asks for a tape."""
    tapes: Tapes = {}
    for grad in reversed([node for node in op_nodes(graph) if call_at(node).is_grad]):
        forward = forward_of(grad)
        if forward is None or _has_own_gradient(grad, forward):
            _take_operands(grad, forward)
        else:
            asked = {(slot.removesuffix(GRAD), i) for (slot, i), _ in written(grad)}
            tapes.setdefault(forward, set()).update(asked, tapes.get(grad, ()))
    return tapes


def _has_own_gradient(grad: Node, forward: Node) -> bool:
    call, op, inputs = call_at(forward), op_at(forward), op_at(grad).inputs
    gradient = call.entry.gradient
    if gradient is None or call.is_grad or forward.kwargs or grads_of(grad):
        return False
    if call.one_axis and not gradient.reshapes:
        return False
    seeds = {seed_slot(op, slot) for slot in op.outputs}.intersection(inputs)
    if not seeds <= set(gradient.takes) or (gradient.when and not gradient.when(**op.attrs)):
        return False
    dtypes = {dense_dtype(value) for value in (*forward.all_input_nodes, *grad.all_input_nodes[1:])}
    is_seeded = all(take in inputs for take in gradient.takes if take.endswith(GRAD))
    return is_seeded and dtypes.isdisjoint({None, *COMPLEX})


def _take_operands(grad: Node, forward: Node | None) -> None:
    call, tape = call_at(grad), grad.args[0]
    given = (operands(forward) if forward else {}) | operands(grad)
    assert call.entry.gradient is not None
    taken: list[Any] = [tuple(bool(op_at(grad).outputs.get(slot.name)) for slot in call.outputs)]
    for take in call.entry.gradient.takes:
        slot = take.removesuffix(".shape")
        value = given[slot] if slot in given or not forward else _whole_result(forward, slot)
        if slot != take and isinstance(value, Node):  # The tensor itself needn't be kept.
            value = after(forward or grad.prev, getattr, value, "shape")
        taken.append(value)
    grad.args = tuple(taken)
    if isinstance(tape, Node) and not tape.users:
        grad.graph.erase_node(tape)


def _whole_result(node: Node, slot: str) -> Node | list[Node] | None:
    items = [result(node, slot, i) for i in range(len(op_at(node).output(slot)))]
    return items if any(s.many and s.name == slot for s in call_at(node).outputs) else next(iter(items), None)


class _HandWritten(Bound):
    def __reduce__(self) -> tuple[Any, ...]:
        return _hand_written, (self.__name__.removesuffix("_grad"), self.keywords)


def _hand_written(type: str, attrs: dict[str, object]) -> Callable[..., object]:
    gradient = find_op(type).gradient
    assert gradient is not None
    return _HandWritten(gradient.fn, **attrs).named(f"{type}_grad")


def apply_gradients(
    graph: Graph, tapes: Tapes, connected: bool, watched: Callable[[Node], Callable[..., object]]
) -> None:
    """The last step, after which ops with gradients are no longer `Call`s. `watched` gives what runs an op."""
    targets: dict[Node, Callable[..., object]] = {}
    for node in op_nodes(graph):
        call, wanted = call_at(node), tapes.get(node)
        if forward := forward_of(node):
            targets[node] = _replaying(node, forward, wanted, connected)
        elif call.is_grad:
            targets[node] = _hand_written(call.entry.type, call.keywords)
        elif wanted is not None:
            slots = call.inputs, call.outputs
            targets[node] = Bound(taped, watched(node), *slots, wanted, connected).named(f"taped_{call.type}")
        elif (target := watched(node)) is not call:
            targets[node] = target
    for node, target in targets.items():
        node.target = target
        if node in tapes:  # It now gives a pair: what it gave before, and its tape.
            pair = before(node, target, *node.args, **node.kwargs)
            node.target, node.args, node.kwargs = getitem, (pair, 0), {}
            for tape in [user for user in node.users if user.target is tape_of]:
                tape.target, tape.args, tape.meta["is_tape"] = getitem, (pair, 1), True


def _replaying(grad: Node, forward: Node, wanted: Collection[Position] | None, connected: bool) -> Bound:
    call = call_at(grad)
    seeded = [(seed, output.name) for seed, output in zip(call.inputs[1:], call_at(forward).outputs)]
    counts = [len(op_at(grad).outputs.get(slot.name, ())) for slot in call.outputs]
    asked = [(slot, source.name, n) for slot, source, n in zip(call.outputs, taped_slots(forward), counts)]
    return Bound(replay, seeded, asked, wanted, connected).named(call.type)
