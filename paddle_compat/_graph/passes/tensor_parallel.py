"""Pointing the ops of split layers at the ranks that share them."""

from ..._core import ranks
from ..._core.errors import at_user_line
from ..operator import Operator
from ..program import Program

_SPLIT_OPS = ("c_identity", "c_split", "c_concat", "mp_allreduce_sum", "c_softmax_with_cross_entropy")


def _joins_parts(op: Operator) -> bool:
    return op.type in _SPLIT_OPS or (
        op.type == "c_allreduce_sum" and bool(op.attrs.get("use_model_parallel"))
    )


def use_ring_for_split_layers(program: Program, ring_id: int) -> None:
    """Under tensor parallelism, Paddle's ring 0 is that of the split layers, and not the whole job."""
    members = ranks.ring_ranks(ring_id)
    for op in filter(_joins_parts, program._all_ops()):
        own = op.attrs.get("ring_id", 0)
        if own == 0 and len(members) > 1 and op.attrs.get("nranks", len(members)) == len(members):
            op._set_attr("ring_id", ring_id)
        elif len(found := ranks.ring_ranks(own)) > 1 and found != members:
            message = (
                f"A layer is split among the ranks {list(found)}, but the strategy's tensor_parallel_degree "
                f"(or mp_degree in sharding_configs) is {len(members)}. The layer was built at\n  {op.line}"
            )
            raise ValueError(at_user_line(message))
