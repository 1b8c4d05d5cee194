"""Making a program's update ops, one for each parameter, one `merged_*` op for all that share their settings."""

from collections.abc import Hashable

from torch.fx import Node

from .._fx.nodes import call_at, dense_dtype, op_at, operands
from .._ops import load_all
from .editor import Editor
from .matcher import Batch, Pass, Stage


class MergedUpdates(Pass):
    name, order, stages, pattern = "merged_updates", 50, Stage.RUN, Batch()

    def key(self, node: Node) -> Hashable:
        call = call_at(node)
        if call.is_grad or f"merged_{call.type}" not in load_all():
            return None
        op = op_at(node)
        slots = [[slot for slot, names in side.items() if names] for side in (op.inputs, op.outputs)]
        supplied = [value.args for value in node.kwargs.values() if isinstance(value, Node)]
        return repr((call.type, slots, call.entry.attrs | call.keywords, supplied, op.attrs.get("op_device")))

    def interrupts(self, node: Node) -> bool:
        """A later backward pass sees the new weights, and other code may look in the scope."""
        return call_at(node).is_grad or op_at(node)._is_backward_op() or call_at(node).entry.impure

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        last, each = match[-1], list(map(operands, match))
        inputs = {slot: [own[slot] for own in each] for slot, value in each[-1].items() if value}
        outputs = {slot: [(node, slot) for node in match] for slot in op_at(last).outputs}
        merged = editor.add(last, f"merged_{call_at(last).type}", inputs, outputs, call_at(last).keywords)
        merged.kwargs = last.kwargs
        op_at(merged).inputs = op_at(last).inputs | op_at(merged).inputs
        editor.erase(*match)


class FusedOptimizer(MergedUpdates):
    """The same in the block, for dense gradients of one type."""

    name, order, stages = "fuse_optimizer", 50, Stage.PROGRAM
    switches = other_names = "fuse_all_optimizer_ops", "fuse_adamw"

    def key(self, node: Node) -> Hashable:
        if (key := super().key(node)) is None or not operands(node).keys() >= {"Param", "Grad"}:
            return None
        given = operands(node)
        return (key, given["Param"].meta["var"].dtype) if dense_dtype(given["Grad"]) else None
