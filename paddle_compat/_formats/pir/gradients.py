"""The backward kernels in a model that returns a first derivative. Each becomes the grad op of a forward op."""

from collections.abc import Mapping
from typing import Any

from ..._core.signatures import Kernel
from ..._core.state import state
from ..._graph.binding import Binding
from ..._graph.block import Block
from ..._graph.by_slots import call_by_slots
from ..._graph.dataflow import seed_slot
from ..._graph.operator import Operator, as_list, slot_names
from ..._graph.variable import GRAD
from ..._ops import ops

_RESHAPES = ("reshape", "flatten", "squeeze", "unsqueeze")


def append_gradient(
    block: Block, backward: Kernel, forward: Binding, given: Mapping[str, Any], results: Mapping[str, Any]
) -> bool:
    """`results` has variables' names by the backward kernel's. Returns False if the forward op can't be known."""
    if (undone := _undone(forward.kernel.name, given)) is not None:
        block.place(block.make_op("assign", {"X": undone}, {"Out": results[backward.results[0].name]}))
        return True
    if (op := _forward_op(block, forward, given)) is None:
        return False
    seeds = {seed_slot(op, slot): given.get(f"{name}_grad") for name, slot in forward.outputs.items()}
    wanted = {slot + GRAD: results.get(f"{name}_grad") for name, slot in forward.inputs.items()}
    wanted = {slot: names for slot, names in wanted.items() if names}
    if len(wanted) < sum(map(bool, results.values())) or not slot_names(seeds):
        return False
    block.place(block.make_op(f"{op.type}_grad", op.inputs | seeds, wanted, op.attrs)).forward_id = op.id
    return True


def _undone(name: str, given: Mapping[str, Any]) -> Any:
    """The gradient of a kernel that only rearranges, whose backward kernel lacks some of its arguments."""
    if name in _RESHAPES and "x" in given:
        return ops.reshape2(given["out_grad"], shape=ops.shape(given["x"]) if given["x"].ndim else [])
    if name == "transpose":
        order = [axis % len(given["perm"]) for axis in given["perm"]]
        return ops.transpose2(given["out_grad"], axis=[order.index(axis) for axis in range(len(order))])
    return None


def _forward_op(block: Block, forward: Binding, given: Mapping[str, Any]) -> Operator | None:
    """The op whose result the backward kernel takes, or else a new one, since export may have dropped it."""
    kernel = forward.kernel
    takes = {x.name for x in (*kernel.arguments, *kernel.attrs) if x.kind not in ("DataType", "Place")}
    made = (var.op for x in kernel.results if x.name not in takes for var in as_list(given.get(x.name)))
    if op := next((op for op in made if op and op.type == forward.entry.type and op.block is block), None):
        return op
    if not takes <= given.keys() or forward.entry.overwritten or forward.unsupported(given):
        return None
    call_by_slots(forward.entry.type, *forward.arguments(given, state.level))
    return block.ops[-1]
