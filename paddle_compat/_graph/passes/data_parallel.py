"""Averaging gradients over replicas."""

from collections.abc import Iterable, Mapping, Sequence

from ..._core import ranks, unique_name
from ..._core.dtype import VarType
from ..block import Block
from ..operator import Operator, OpRole
from ..variable import Variable


def scale_loss_gradient(block: Block, factor: float) -> None:
    """Scale the start of each backward pass, and so every gradient."""
    for op in block.ops:
        if factor != 1 and op.attrs.get("op_role") == OpRole.Backward | OpRole.Loss:
            op._set_attr("value", op.attr("value") * factor)


def all_reduce_gradients(
    block: Block,
    grads: Sequence[Variable],
    ring_id: int = 0,
    *,
    early: bool = True,
    in_fp16: bool = False,
    roots: Mapping[str, int] | None = None,
) -> list[Variable]:
    """Sum each gradient over a ring. Returns the variables that hold the sums at the end of the block.

    Args:
        early: Each is sent as soon as the backward pass has finished it, and not at the end of the block.
        in_fp16: Dense float32 ones travel as float16.
        roots: By a gradient's name, the index in the ring of the one rank that wants its sum.
    """
    ops = list(block.ops)
    last = {name: i for i, op in enumerate(ops) if not op._is_optimize_op() for name in op.output_arg_names}
    role = {"op_role": int(OpRole.Backward)} if early else {}
    own_index = ranks.ring_ranks(ring_id).index(ranks.rank())

    def add(type: str, x: Variable, out: Variable | None, before: Operator | None, **attrs: int) -> None:
        block.place(block.make_op(type, {"X": x}, {"Out": out}, role | attrs), before)

    def cast(x: Variable, dtype: VarType, before: Operator | None = None) -> Variable:
        name = f"{x.name}.cast_{dtype.name.lower()}"
        name = unique_name.generate(name) if block._find_var_recursive(name) is not None else name
        out = Variable(block, name=name, shape=x.shape, dtype=dtype, stop_gradient=True)
        add("cast", x, out, before, in_dtype=x.dtype, out_dtype=dtype)
        return out

    narrowed: dict[str, Variable] = {}
    for grad in sorted(grads, key=lambda grad: last.get(grad.name, len(ops))):
        after = last.get(grad.name, len(ops)) + 1
        before = ops[after] if early and after < len(ops) else None
        is_dense, root = grad.type is VarType.LOD_TENSOR, (roots or {}).get(grad.name)
        is_wanted, sent = root in (None, own_index), grad
        if in_fp16 and is_dense and grad.dtype is VarType.FP32:
            sent = cast(grad, VarType.FP16, before)
            narrowed |= {grad.name: sent} if is_wanted else {}
        if root is None or not is_dense:
            add("c_allreduce_sum", sent, sent, before, ring_id=ring_id)
        else:
            add("c_reduce_sum", sent, sent if is_wanted else None, before, ring_id=ring_id, root_id=root)
    return [cast(narrowed[grad.name], VarType.FP32) if grad.name in narrowed else grad for grad in grads]


def broadcast_parameters(startup: Block, parameters: Iterable[Variable], ring_id: int) -> None:
    """Start every rank of the ring from the first one's values."""
    for parameter in parameters if len(ranks.ring_ranks(ring_id)) > 1 else ():
        startup.place(
            startup.make_op("c_broadcast", {"X": parameter}, {"Out": parameter}, {"ring_id": ring_id})
        )
