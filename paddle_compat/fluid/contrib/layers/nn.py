"""Shuffling a batch, and joining a range of columns."""

from collections.abc import Sequence

from ...._core.tensor import Tensor
from ...._graph.by_slots import as_list
from ...._graph.storage import write_to
from ...._ops import ops
from ...layers.images import seed_variable

__all__ = ["partial_concat", "partial_sum", "shuffle_batch"]


def shuffle_batch(x: Tensor, seed: int | Tensor | None = None) -> Tensor:
    """The vectors along the last axis, in a new order on each run."""
    state = seed_variable(seed, "shuffle_batch")
    out, _, following = ops.shuffle_batch(x, state)
    write_to(state, following)
    return out


def partial_concat(input: Tensor | Sequence[Tensor], start_index: int = 0, length: int = -1) -> Tensor:
    """`length` columns of each matrix, side by side."""
    return ops.partial_concat(as_list(input), start_index=start_index, length=length)


def partial_sum(input: Sequence[Tensor], start_index: int = 0, length: int = -1) -> Tensor:
    """`length` columns of each matrix, added together."""
    return ops.partial_sum(input, start_index=start_index, length=length)
