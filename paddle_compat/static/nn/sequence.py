"""Layers on LoD tensors."""

from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = ["sequence_first_step", "sequence_last_step", "sequence_pool"]


def sequence_pool(input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Tensor:
    """One row for each innermost sequence: its average, sum, sqrt, max, first or last."""
    return ops.sequence_pool(input, pooltype=pool_type.upper(), pad_value=pad_value)[0]


def sequence_first_step(input: Tensor) -> Tensor:
    return sequence_pool(input, "first")


def sequence_last_step(input: Tensor) -> Tensor:
    return sequence_pool(input, "last")
