"""Layers for recommendation models."""

from collections.abc import Sequence
from typing import Any

from ..._core import unique_name
from ..._core.checks import require
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.storage import new_state, write_to
from ..._ops import ops
from ...nn.parameters import make_parameter
from ...static.nn.dense import activate
from ...static.variables import seed_variable
from .retrieval import tdm_child as tdm_child
from .retrieval import tdm_sampler as tdm_sampler

__all__ = """batch_fc fused_embedding_seq_pool partial_concat partial_sum pow2_decay_with_linear_warmup
    rank_attention shuffle_batch tdm_child tdm_sampler""".split()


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


def fused_embedding_seq_pool(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    padding_idx: int | None = None,
    combiner: str = "sum",
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Tensor:
    """The sum of the embeddings of each sequence of ids."""
    table = make_parameter(unique_name.generate("fused_embedding_seq_pool"), param_attr, size, dtype)
    padding = -1 if padding_idx is None else padding_idx % size[0]
    return ops.fused_embedding_seq_pool(
        table, input, combiner=combiner, padding_idx=padding, is_sparse=is_sparse
    )


def pow2_decay_with_linear_warmup(
    warmup_steps: int,
    total_steps: int,
    base_lr: float,
    end_lr: float,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    """A learning rate that moves on with each run: up in a line to `base_lr`, then down a parabola to `end_lr`."""
    if not state.static:
        raise NotImplementedError("pow2_decay_with_linear_warmup needs static mode.")
    require(warmup_steps <= total_steps, "warmup_steps can't be more than total_steps.")
    rate, step = new_state(None, [1], dtype, base_lr / warmup_steps), new_state(None, [1], "int64")
    steps = {"warmup_steps": warmup_steps, "total_steps": total_steps}
    ops.pow2_decay_with_linear_warmup(rate, step, base_lr=base_lr, end_lr=end_lr, **steps)
    return rate
