"""Convolution over trees."""

from typing import Any

from ...._core import unique_name
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn.named_activation import activate
from ....nn.parameters import make_parameter
from ...layers._families import FLOATS, expect
from ...legacy import legacy

__all__ = ["tree_conv"]


@legacy
def tree_conv(
    nodes_vector: Tensor,
    edge_set: Tensor,
    output_size: int,
    num_filters: int = 1,
    max_depth: int = 2,
    act: str | None = "tanh",
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    """`[batch, nodes, output_size, num_filters]`, from each node and its descendants. The bias is opt-in."""
    expect(FLOATS, nodes_vector=nodes_vector)
    owner, dtype = name or unique_name.generate("tree_conv"), nodes_vector.dtype
    weight = make_parameter(owner, param_attr, [nodes_vector.shape[2], 3, output_size, num_filters], dtype)
    out = ops.tree_conv(nodes_vector, edge_set, weight, max_depth=max_depth)
    if bias_attr:
        out = ops.elementwise_add(out, make_parameter(owner, bias_attr, out.shape[1:], dtype, True), axis=1)
    return activate(out, act)
