"""Averaging gradients over replicas."""

from collections.abc import Sequence

from ..block import Block
from ..operator import OpRole
from ..variable import Variable


def scale_loss_gradient(block: Block, factor: float) -> None:
    """Scale the start of each backward pass, and so every gradient."""
    for seed in [op for op in block.ops if op.attrs.get("op_role") == OpRole.Backward | OpRole.Loss]:
        if factor != 1:
            seed._set_attr("value", seed.attr("value") * factor)


def all_reduce_gradients(block: Block, grads: Sequence[Variable], ring_id: int = 0) -> None:
    """Sum each gradient over a ring, straight after the backward pass has finished it."""
    names = {grad.name for grad in grads}
    ops = list(block.ops)
    last = {name: i for i, op in enumerate(ops) if not op._is_optimize_op() for name in op.output_arg_names}
    with block.program._backward_role_guard():
        for name in sorted(names & last.keys(), key=lambda name: (last[name], name)):
            attrs = {"ring_id": ring_id, "op_device": ops[last[name]].attrs.get("op_device", "")}
            following = ops[last[name] + 1] if last[name] + 1 < len(ops) else None
            block.place(block.make_op("c_allreduce_sum", {"X": name}, {"Out": name}, attrs), following)


def broadcast_parameters(startup: Block, ring_id: int = 0) -> None:
    """Start every replica from the first one's parameters."""
    for parameter in startup.all_parameters():
        if parameter.persistable and not parameter.is_distributed:
            startup.place(startup.make_op("c_broadcast", {"X": parameter}, {"Out": parameter}, {"ring_id": ring_id}))
