"""Averaging gradients over replicas."""

from collections.abc import Sequence

from ..._core import ranks
from ..._core.dtype import VarType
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


def sum_over_replicas(block: Block, grads: Sequence[Variable], in_fp16: bool) -> list[Variable]:
    """Sum gradients at the end of a block. With `in_fp16`, dense float32 ones travel as float16."""

    def cast(x: Variable, dtype: VarType) -> Variable:
        name = f"{x.name}.cast_{dtype.name.lower()}"
        out = Variable(block, name=name, shape=x.shape, dtype=dtype, stop_gradient=True)
        block.append_op("cast", {"X": x}, {"Out": out}, {"in_dtype": x.dtype, "out_dtype": dtype})
        return out

    narrow = (VarType.FP32, VarType.LOD_TENSOR) if in_fp16 else None
    sent = [cast(grad, VarType.FP16) if (grad.dtype, grad.type) == narrow else grad for grad in grads]
    for x in sent if ranks.world_size() > 1 else ():
        block.place(block.make_op("c_allreduce_sum", {"X": x}, {"Out": x}, {"ring_id": 0}))
    return [x if x is grad else cast(x, VarType.FP32) for x, grad in zip(sent, grads)]


def broadcast_parameters(startup: Block, ring_id: int = 0) -> None:
    """Start every replica from the first one's parameters."""
    for parameter in startup.all_parameters():
        if parameter.persistable and not parameter.is_distributed:
            startup.place(
                startup.make_op("c_broadcast", {"X": parameter}, {"Out": parameter}, {"ring_id": ring_id})
            )
