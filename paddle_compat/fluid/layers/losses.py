"""Losses. Each gives one value a sample, and leaves the mean to its caller."""

from ..._core.tensor import Tensor
from ..._ops import ops
from ..legacy import legacy

__all__ = ["cross_entropy"]


@legacy
def cross_entropy(input: Tensor, label: Tensor, soft_label: bool = False, ignore_index: int = -100) -> Tensor:
    """`input` holds probabilities, not logits."""
    return ops.cross_entropy(input, label, soft_label=soft_label, ignore_index=ignore_index)
