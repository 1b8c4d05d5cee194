"""Adding a bias or an activation in a user's own dygraph layer."""

from typing import Any

from .._core.tensor import Tensor
from .._ops import ops
from .framework import dygraph_only


@dygraph_only
def _append_activation_in_dygraph(
    input: Tensor, act: str | None = None, use_cudnn: Any = None, use_mkldnn: Any = None
) -> Tensor:
    return input if act is None else getattr(ops, act)(input)


@dygraph_only
def _append_bias_in_dygraph(
    input: Tensor, bias: Tensor | None = None, axis: int = 1, use_mkldnn: Any = None
) -> Tensor:
    return input if bias is None else ops.elementwise_add(input, bias, axis=axis)
