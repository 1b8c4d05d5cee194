"""`distributed.split`: a static linear or embedding layer whose weight is divided among ranks."""

from collections.abc import Sequence
from typing import Any

from .. import nn
from .._core import ranks
from .._core.checks import check_choice, check_type
from .._core.errors import at_user_line
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops

__all__ = ["split"]


def split(
    x: Tensor,
    size: Sequence[int],
    operation: str,
    axis: int = 0,
    num_partitions: int = 1,
    gather_out: bool = True,
    weight_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    """Apply a weight of shape `size`, of which this rank holds one of `num_partitions` parts along `axis`.

    The attrs describe this rank's part. Without `gather_out`, a linear layer gives this rank's columns, or
    with `axis=0` its term of the sum, without the bias.
    """
    check_type(size, "size", (list, tuple))
    check_choice(operation, "operation", ("linear", "embedding"))
    check_choice(axis, "axis", (0, 1) if operation == "linear" else (0,))
    if not state.static:
        raise ValueError(at_user_line("split is for static mode. Use the layers of fleet.meta_parallel."))
    count, world = num_partitions, ranks.world_size()
    if count < 1 or world % count:
        raise ValueError(at_user_line(f"num_partitions is {count}, which doesn't divide {world} ranks."))
    if len(size) != 2 or size[axis] % count:
        message = (
            f"size must be two numbers, and num_partitions={count} must divide size[{axis}], not {size}."
        )
        raise ValueError(at_user_line(message))
    ring = ranks.ring_among([range(first, first + count) for first in range(0, world, count)])
    place = {"ring_id": ring, "rank": ranks.rank() % count, "nranks": count}
    rows, columns = (n // count if i == axis else n for i, n in enumerate(size))
    if operation == "embedding":
        table = nn.Embedding(rows, columns, weight_attr=weight_attr, name=name).weight
        table.is_distributed = count > 1
        part = ops.c_embedding(table, x, start_index=place["rank"] * rows, vocab_size=size[0])
        return ops.mp_allreduce_sum(part, ring_id=ring)
    layer = nn.Linear(rows, columns, weight_attr, bias_attr, name)
    layer.weight.is_distributed = count > 1
    if axis == 1:
        if layer.bias is not None:
            layer.bias.is_distributed = count > 1
        part = layer(ops.c_identity(x, ring_id=ring))
        return ops.c_concat(part, **place) if gather_out else part
    part = ops.matmul_v2(ops.c_split(x, **place) if x.shape[-1] == size[0] else x, layer.weight)
    if not gather_out:
        return part
    total = ops.mp_allreduce_sum(part, ring_id=ring)
    return total if layer.bias is None else total + layer.bias
