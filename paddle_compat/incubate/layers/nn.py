"""Layers for recommendation models."""

from collections.abc import Sequence
from typing import Any

from ..._core import unique_name
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ...nn.parameters import make_parameter
from ...static.nn.dense import activate
from ...static.variables import seed_variable

__all__ = ["batch_fc", "partial_concat", "partial_sum", "rank_attention", "shuffle_batch"]


def partial_concat(input: Tensor | Sequence[Tensor], start_index: int = 0, length: int = -1) -> Tensor:
    """`length` columns of each matrix, from `start_index`, side by side."""
    return ops.partial_concat(
        [input] if isinstance(input, Tensor) else input, start_index=start_index, length=length
    )


def partial_sum(input: Sequence[Tensor], start_index: int = 0, length: int = -1) -> Tensor:
    return ops.partial_sum(input, start_index=start_index, length=length)


def shuffle_batch(x: Tensor, seed: int | Tensor | None = None) -> Tensor:
    """The vectors along the last axis, in a new order on each run."""
    kept = seed_variable(seed, "shuffle_batch")
    out, _, following = ops.shuffle_batch(x, kept)
    write_to(kept, following)
    return out


def batch_fc(
    input: Tensor,
    param_size: Sequence[int],
    param_attr: Any,
    bias_size: Sequence[int],
    bias_attr: Any,
    act: str | None = None,
) -> Tensor:
    """A fully connected layer for each slot of `[slots, batch, features]`."""
    owner = unique_name.generate("batch_fc")
    weight = make_parameter(owner, param_attr, param_size, input.dtype)
    return activate(
        ops.batch_fc(input, weight, make_parameter(owner, bias_attr, bias_size, input.dtype)), act
    )


def rank_attention(
    input: Tensor,
    rank_offset: Tensor,
    rank_param_shape: Sequence[int],
    rank_param_attr: Any,
    max_rank: int = 3,
    max_size: int = 0,
) -> Tensor:
    """Each sample's sum over the samples of its page, with a weight for each pair of ranks."""
    if input.shape[1] * max_rank**2 != rank_param_shape[0]:
        raise ValueError(
            f"rank_param_shape must start with {input.shape[1] * max_rank**2}, not {rank_param_shape[0]}."
        )
    weight = make_parameter(
        unique_name.generate("rank_attention"), rank_param_attr, rank_param_shape, input.dtype
    )
    return ops.rank_attention(input, rank_offset, weight, MaxRank=max_rank)
