"""The nodes of a lowered graph.

An op is a node whose target is a `Call`, and whose arguments are its input slots. If it has one result, it is
that value. Otherwise `getitem` nodes pick its results. `meta["op"]` is the Operator that a node belongs to, and
a value has its variable's `meta["name"]` and `meta["var"]`.

fx prints names and arguments into source. So names are cleaned, and all else from a program stays in targets.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from operator import getitem
from typing import Any, TypeVar

import torch
from torch.fx import Graph, Node
from torch.fx import node as fx_node

from .._core.dispatch import as_slots, with_one_axis
from .._core.dtype import TO_TORCH, VarType
from .._core.lod import share_lod
from .._core.op_table import Op, Slot
from .._graph.operator import Operator
from .._graph.variable import EMPTY
from .._ops import find_op

#: One of an op's variables: its slot, and its index in the slot.
Position = tuple[str, int]
_Bound = TypeVar("_Bound", bound="Bound")
_NOT_IN_A_NAME = re.compile(r"\W", re.ASCII)


def identifier(name: str) -> str:
    return "self_" if name == "self" else _NOT_IN_A_NAME.sub("_", name[:80])


class Bound(partial[Any]):
    """A function with some of its arguments. Source shows only its name."""

    __name__: str

    def named(self: _Bound, name: str) -> _Bound:
        self.__name__, self.__module__ = identifier(name), "paddle_compat.fx"
        return self


def bound(function: Callable[..., object], /, *args: object, **kwargs: object) -> Bound:
    return Bound(function, *args, **kwargs).named(function.__name__.lstrip("_"))


class Call(Bound):
    """An entry of the op table, perhaps with attributes. A grad op has the entry of what it differentiates."""

    type: str
    entry: Op
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    #: A 0-D result gets one axis. Results take their inputs' LoD. It is a grad op with no entry of its own.
    one_axis = shares_lod = is_grad = False

    def __reduce__(self) -> tuple[Any, ...]:
        return call_of, (self.type, self.keywords, self.one_axis, self.shares_lod)


def call_of(
    type: str, attrs: Mapping[str, object] | None = None, one_axis: bool = False, shares_lod: bool = False
) -> Call:
    """With nothing but a type, it is always the same object."""
    is_plain = not (attrs or one_axis or shares_lod)
    return _plain(type) if is_plain else new_call(type, attrs or {}, one_axis, shares_lod)


@cache
def _plain(type: str) -> Call:
    return kept_if_impure(new_call(type, {}))


def kept_if_impure(call: Call) -> Call:
    """Stop fx from removing it as dead code."""
    if call.entry.impure or call.entry.overwritten:
        fx_node.has_side_effect(call)
    return call


def new_call(
    type: str, attrs: Mapping[str, object], one_axis: bool = False, shares_lod: bool = False
) -> Call:
    entry = find_op(type)
    function = (_adjusted, entry, one_axis, shares_lod) if one_axis or shares_lod else (entry.fn,)
    call = Call(*function, **attrs).named(type)
    call.type, call.entry, call.inputs, call.outputs = type, entry, entry.inputs, entry.outputs
    call.one_axis, call.shares_lod = one_axis, shares_lod
    return call


def _adjusted(entry: Op, one_axis: bool, shares_lod: bool, /, *values: object, **attrs: object) -> object:
    """The entry, with what the dispatch point does in dygraph."""
    result = entry.fn(*values, **attrs)
    if one_axis:
        result = with_one_axis(result)
    if shares_lod:
        share_lod(values, as_slots(entry, result))
    return result


def tape_of(forward: object) -> None:
    """The edge from an op to its grad ops, until `gradients` says how they are computed."""
    raise RuntimeError("A graph that a pass is given can't run its backward ops. Use to_fx for one that can.")


def call_at(node: Node) -> Call:
    assert isinstance(node.target, Call)
    return node.target


def op_type(node: object) -> str | None:
    return node.target.type if isinstance(node, Node) and isinstance(node.target, Call) else None


def op_nodes(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if isinstance(node.target, Call)]


def op_at(node: Node) -> Operator:
    return node.meta["op"]


def attrs_of(node: Node) -> dict[str, Any]:
    """Every attribute of the op. One that a tensor supplies is a node."""
    call = call_at(node)
    return call.entry.attrs | call.keywords | {k.removesuffix("_"): v for k, v in node.kwargs.items()}


def operands(node: Node) -> dict[str, Any]:
    """For each input slot: a node, a list of them or None."""
    return {slot.name: given for slot, given in zip(call_at(node).inputs, node.args)}


def dense_dtype(value: Node) -> torch.dtype | None:
    """None unless the value's variable is declared as an ordinary tensor."""
    var = value.meta.get("var")
    return TO_TORCH[var.dtype] if var is not None and var.type is VarType.LOD_TENSOR else None


def results(node: Node) -> dict[Position, Node]:
    """The nodes that exist for the op's results."""
    call, found = call_at(node), dict[Position, Node]()
    is_whole = len(call.outputs) == 1 and not call.is_grad
    for i, held in [(0, node)] if is_whole else _items(node):
        slot = call.outputs[i]
        found |= {(slot.name, j): item for j, item in (_items(held) if slot.many else [(0, held)])}
    return found


def _items(node: Node) -> Iterator[tuple[int, Node]]:
    return ((i, user) for user in node.users if user.target is getitem and isinstance(i := user.args[1], int))


def result(node: Node, slot: str | None = None, index: int = 0) -> Node:
    """The node of one result, by default the first. It is made if need be."""
    call, op, value = call_at(node), op_at(node), node
    at = next(i for i, own in enumerate(call.outputs) if slot in (None, own.name))
    name = (op.outputs.get(call.outputs[at].name, [])[index:] or [EMPTY])[0]
    for i in [at] * (len(call.outputs) > 1 or call.is_grad) + [index] * call.outputs[at].many:
        found = next((item for j, item in _items(value) if j == i), None)
        value = found or after(value, getitem, value, i, name=identifier(name))
    value.meta["name"], value.meta["var"] = name, op.block._find_var_recursive(name)
    return value


def producer(value: Node) -> Node:
    while value.target is getitem and isinstance(value.args[0], Node):
        value = value.args[0]
    return value


def readers(value: Node) -> list[Node]:
    """What uses the value itself, and not its op's tape."""
    return [user for user in value.users if user.target is not tape_of]


def grads_of(node: Node) -> list[Node]:
    return [grad for user in node.users if user.target is tape_of for grad in user.users]


def forward_of(grad: Node) -> Node | None:
    tape = grad.args[0] if call_at(grad).is_grad else None
    return tape.all_input_nodes[0] if isinstance(tape, Node) else None


def overwrites(node: Node) -> bool:
    """Whether the op changes some of its inputs in place."""
    call = call_at(node)
    if call.is_grad or not call.entry.overwritten:
        return False
    return not (call.entry.only_reads and call.entry.only_reads(attrs_of(node)))


def written(node: Node) -> Iterator[tuple[Position, str]]:
    """The names that the op gives new values."""
    op, call = op_at(node), call_at(node)
    for slot in call.outputs:
        unchanged = op.inputs.get(slot.overwrites, ()) if slot.overwrites and not overwrites(node) else ()
        for i, name in enumerate(op.outputs.get(slot.name, ())):
            if name != EMPTY and name not in unchanged:
                yield (slot.name, i), name


def before(node: Node, target: Callable[..., object], *args: Any, **kwargs: Any) -> Node:
    """A new node, which belongs to the same op as its neighbour."""
    with node.graph.inserting_before(node):
        made = node.graph.create_node("call_function", target, args, kwargs, target.__name__)
    made.meta["op"] = node.meta.get("op")
    return made


def after(node: Node, target: Callable[..., object], *args: Any, name: str | None = None) -> Node:
    with node.graph.inserting_after(node):
        made = node.graph.create_node("call_function", target, args, None, name or target.__name__)
    made.meta["op"] = node.meta.get("op")
    return made


def make_step(given: Node, first: Node, target: Callable[..., object], *args: Node) -> None:
    """An input of the graph becomes a call, just before `first`."""
    given.op, given.target, given.args = "call_function", target, args
    first.prepend(given)


def redirect(old: Node, new: Node) -> None:
    """What read `old` reads `new`."""
    for user in readers(old):
        if user is not new:
            user.replace_input_with(old, new)
