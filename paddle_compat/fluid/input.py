"""Lookups that add an axis for the row, where those of `fluid.layers` replace the ids' last one."""

from .._core.tensor import Tensor
from .._ops import ops
from ..static.nn import embedding

__all__ = ["embedding", "one_hot"]


def one_hot(input: Tensor, depth: int | Tensor, allow_out_of_range: bool = False) -> Tensor:
    return ops.one_hot_v2(input, depth=depth, allow_out_of_range=allow_out_of_range)
