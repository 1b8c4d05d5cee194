"""Sorting tokens by the experts that they go to, and back."""

from collections.abc import Sequence

from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = ["moe_permute", "moe_unpermute"]


def moe_permute(
    hidden_states: Tensor,
    scale: Tensor | None,
    expert_routemap_topk: Tensor,
    expert_prob_topk: Tensor,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The sorted rows, each token's row for each expert or -1, and each row's probability and scales."""
    results = ops.moe_permute(
        hidden_states,
        scale,
        expert_routemap_topk,
        expert_prob_topk,
        num_experts=num_experts,
        tokens_per_expert=tokens_per_expert,
        padding_alignment=padding_alignment,
        do_gather=do_gather,
        using_ue8m0_scale=using_ue8m0_scale,
        override_buffer_size=override_buffer_size,
    )
    return results if return_expert_indices else results[:4]


def moe_unpermute(
    hidden_states_unzipped: Tensor,
    zipped_expertwise_rowmap: Tensor,
    expert_routemap_topk: Tensor,
    token_prob_unzipped: Tensor,
    total_zipped_tokens: int,
    num_experts: int,
    using_mix_precision: bool = True,
    using_weighted_combine: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The sum of each token's rows, and the probabilities of its choices."""
    routing = zipped_expertwise_rowmap, expert_routemap_topk, token_prob_unzipped
    return ops.moe_unpermute(hidden_states_unzipped, *routing, using_weighted_combine=using_weighted_combine)
