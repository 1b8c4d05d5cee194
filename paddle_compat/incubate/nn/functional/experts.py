"""The steps of a mixture of experts."""

from collections.abc import Sequence
from typing import Any

from .... import tensor as T
from ...._core.dtype import as_dtype
from ...._core.tensor import Tensor
from ...._ops import ops

__all__ = [
    "batched_gemm",
    "build_src_rank_and_local_expert_id",
    "cal_aux_loss",
    "expand_modality_expert_id",
    "int_bincount",
    "moe_combine",
    "moe_gate_dispatch",
    "moe_gate_dispatch_partial_nosoftmaxtopk",
    "moe_gate_dispatch_permute",
]


def moe_gate_dispatch(
    x: Tensor,
    gate_logits: Tensor,
    corr_bias: Tensor | None,
    k: int,
    capacity: int,
    use_pad: bool,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """`capacity` rows for each expert; each choice's weight and row; running counts; and the chosen experts."""
    return ops.moe_gate_dispatch(x, gate_logits, corr_bias, k=k, capacity=capacity, use_pad=use_pad)


def moe_gate_dispatch_permute(
    x: Tensor,
    gate_logits: Tensor,
    corr_bias: Tensor | None,
    k: int,
    capacity: int,
    world_size: int,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """`moe_gate_dispatch`, with its rows laid out as `[a rank's experts, world_size, capacity, width]`."""
    y, *routes = moe_gate_dispatch(x, gate_logits, corr_bias, k, capacity, True)
    by_rank = T.reshape(y, [world_size, -1, capacity, x.shape[1]])
    return T.assign(T.transpose(by_rank, [1, 0, 2, 3])), *routes


def moe_gate_dispatch_partial_nosoftmaxtopk(
    x: Tensor,
    combine_weights: Tensor,
    expert_id: Tensor,
    k: int,
    capacity: int,
    num_experts: int,
    use_pad: bool,
    expert_start_index: int,
    expert_end_index: int,
    reverse_token_drop: bool,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """A range of experts' rows; each choice's weight and row; each row's token; and all and local counts."""
    return ops.moe_gate_dispatch_partial_nosoftmaxtopk(
        x,
        combine_weights,
        expert_id,
        k=k,
        capacity=capacity,
        num_experts=num_experts,
        use_pad=use_pad,
        expert_start_index=expert_start_index,
        expert_end_index=expert_end_index,
        reverse_token_drop=reverse_token_drop,
    )


def moe_combine(x: Tensor, combine_weights: Tensor, scatter_index: Tensor, name: str | None = None) -> Tensor:
    """For each token, the weighted sum of its rows of `x`."""
    return ops.moe_combine(x, combine_weights, scatter_index)


def expand_modality_expert_id(
    expert_id: Tensor,
    num_expert_per_modality: int,
    group_size: int,
    modality_offset: int,
    is_group_expert: bool,
    name: str | None = None,
) -> Tensor:
    return ops.expand_modality_expert_id(
        expert_id,
        num_expert_per_modality=num_expert_per_modality,
        group_size=group_size,
        modality_offset=modality_offset,
        is_group_expert=is_group_expert,
    )


def build_src_rank_and_local_expert_id(
    expert_num_global_tensor: Tensor,
    expert_num_global: Sequence[int],
    num_local_experts: int,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """For tokens in order of expert, the rank of each one's expert and its number there."""
    return ops.build_src_rank_and_local_expert_id(
        expert_num_global_tensor, expert_num_global=expert_num_global, num_local_experts=num_local_experts
    )


def int_bincount(x: Tensor, low: int, high: int, dtype: Any = None, name: str | None = None) -> Tensor:
    """How often each integer in `[low, high)` occurs."""
    return ops.int_bincount(x, low=low, high=high, dtype=x.dtype if dtype is None else as_dtype(dtype))


def cal_aux_loss(
    gate_prob: Tensor,
    dispatch_mask: Tensor,
    tokens_mask: Tensor | None,
    dispatch_tokens_mask: Tensor | None,
    num_experts: int,
    use_group: bool,
    moe_k: int,
    clip_min: float,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The balancing loss, the number of tokens, and each expert's share of them."""
    masks = dispatch_mask, tokens_mask, dispatch_tokens_mask
    return ops.cal_aux_loss(
        gate_prob, *masks, num_experts=num_experts, use_group=use_group, moe_k=moe_k, clip_min=clip_min
    )


def batched_gemm(
    lhs: Tensor, rhs: Tensor, batch_sizes: Sequence[int], trans_lhs: bool = False, trans_rhs: bool = False
) -> Tensor:
    """Each run of `lhs`'s rows times its own matrix, or with `trans_lhs` times the same run of `rhs`."""
    runs = T.split(lhs, list(batch_sizes))
    if trans_lhs:
        return T.stack(
            [T.matmul(a, b, True, trans_rhs) for a, b in zip(runs, T.split(rhs, list(batch_sizes)))]
        )
    return T.concat([T.matmul(run, rhs[i], False, trans_rhs) for i, run in enumerate(runs)])
